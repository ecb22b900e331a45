// A long list, a page at a time.
import { button, h, note, number } from "./dom.js";
import { load } from "./loading.js";

// `draw(offset)` gives { total, content }, and `isCapped` if there are more than were counted.
export function paged(size, draw, { page: first, onturn = () => {}, place = h("div"), ...options } = {}) {
  const turn = (to, focused) => (onturn(to), show(to, focused, { ...options, isRevealed: true }));

  function controls(page, pages, inAll, focused) {
    const step = (name, to) => button(name, () => turn(to, name), { name, disabled: to < 1 || to > pages });
    const jump = h("input", { type: "number", min: 1, max: pages, value: page, "aria-label": "Page",
      onchange: () => jump.reportValidity() && jump.value && turn(Number(jump.value)) });
    const bar = h("div", { class: "actions pager" }, step("Previous", page - 1), step("Next", page + 1),
      h("label", { class: "note" }, jump, ` of ${number(pages)} pages; ${inAll}`));
    if (focused) requestAnimationFrame(() => bar.querySelector(`[name=${focused}]`).focus({ preventScroll: true }));
    return bar;
  }

  async function drawn(page, focused) {
    const { total, content, isCapped } = await draw((page - 1) * size);
    const pages = Math.max(Math.ceil(total / size), 1), inAll = `${isCapped ? "over " : ""}${number(total)} in all.`;
    if (page > pages) return drawn(pages, focused);
    return [content, pages > 1 ? controls(page, pages, inAll, focused) : total > 1 && note(inAll)];
  }

  const show = (page, focused, how) => load(place, () => drawn(page, focused), how);
  return show(Math.max(1, parseInt(first) || 1), null, options);
}
