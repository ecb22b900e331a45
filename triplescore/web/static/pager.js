// A long list, a page at a time.
import { h, note, number } from "./dom.js";
import { load } from "./loading.js";

// `draw(offset)` gives { total, content }, and `isCapped` if there are more than were counted.
export function paged(size, draw, { page: first = 1, onturn = () => {}, text, place = h("div") } = {}) {
  function show(page, focused) {
    return load(place, async () => {
      const { total, content, isCapped } = await draw((page - 1) * size);
      const pages = Math.max(Math.ceil(total / size), 1);
      if (pages === 1 && page === 1) return [content, total > 0 && note(`${number(total)} in all.`)];
      const turn = (to, name) => (onturn(to), show(to, name));
      const button = (name, to) =>
        h("button", { class: "button", type: "button", name, disabled: to < 1 || to > pages, onclick: () => turn(to, name) }, name);
      const jump = h("input", { type: "number", min: 1, max: pages, value: page, "aria-label": "Page",
        onchange: () => jump.reportValidity() && jump.value && turn(Number(jump.value)) });
      const bar = h("div", { class: "actions pager" }, button("Previous", Math.min(page - 1, pages)), button("Next", page + 1), jump,
        note(`of ${number(pages)} pages; ${isCapped ? "over " : ""}${number(total)} in all.`));
      if (focused) requestAnimationFrame(() => bar.querySelector(`[name=${focused}]`).focus());
      return [content, bar];
    }, text);
  }
  return show(first);
}
