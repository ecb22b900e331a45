// A text box that completes names, following the ARIA combobox pattern.
import { get } from "./api.js";
import { h, put, spaced } from "./dom.js";

let made = 0;

export function picker({ label, placeholder, value = "", onpick = () => {}, filter = {}, takesFirst = false }) {
  const id = `picker-${made++}`;
  let hits = [], active = -1, picked = null, turn = 0, timer, pending = null;
  const list = h("ul", { id, role: "listbox", "aria-label": label, hidden: true,
    onmousedown: (event) => event.preventDefault() });
  const input = h("input", {
    type: "text", role: "combobox", placeholder, value, maxlength: 2000, autocomplete: "off",
    spellcheck: "false", "aria-label": label, "aria-controls": id, "aria-expanded": "false",
    "aria-autocomplete": "list", onblur: close, onkeydown,
    oninput() {
      picked = null;
      turn++;
      hits = [];
      pending = null;
      activate(-1);
      clearTimeout(timer);
      timer = setTimeout(() => (pending = search()), 80);
    },
  });

  function close() {
    turn++;
    clearTimeout(timer);
    hits = [];
    pending = null;
    activate(-1);
    list.hidden = true;
    input.setAttribute("aria-expanded", "false");
  }

  function activate(index) {
    active = index;
    [...list.children].forEach((item, at) => item.setAttribute("aria-selected", at === index));
    list.children[index]?.scrollIntoView({ block: "nearest" });
    if (index < 0) input.removeAttribute("aria-activedescendant");
    else input.setAttribute("aria-activedescendant", `${id}-${index}`);
  }

  function set(node) {
    picked = node;
    input.value = node?.label ?? "";
  }

  function pick(hit) {
    close();
    set(hit);
    onpick(hit);
  }

  const option = (hit, at) =>
    h("li", { id: `${id}-${at}`, role: "option", onclick: () => pick(hit) },
      h("strong", {}, hit.label),
      hit.type_of.map((relation) => h("span", { class: "tag" }, spaced(relation))),
      h("small", {}, hit.description ?? hit.id));

  async function search() {
    const q = input.value.trim(), mine = ++turn;
    if (!q) return close();
    let message = "Nothing has that name.";
    const found = await get("api/search", { q, limit: 8, ...filter }).catch((error) => {
      message = error.message;
      return [];
    });
    if (mine !== turn) return;
    hits = found;
    put(list, hits.length ? hits.map(option) : h("li", { class: "note", role: "status" }, message));
    list.hidden = false;
    input.setAttribute("aria-expanded", "true");
  }

  // Keys that come before the hits of the text as it now is wait for those, in order.
  let keys = Promise.resolve(), isMoving = false;
  function whenFound(act) {
    clearTimeout(timer);
    const found = (pending ??= search());
    keys = keys.then(() => found).then(act);
  }

  function onkeydown(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) {
      event.preventDefault();
      isMoving = true;
      whenFound(() => {
        isMoving = false;
        if (hits.length) activate((Math.max(active, -Math.max(step, 0)) + step + hits.length) % hits.length);
      });
    } else if (event.key === "Enter" && (active >= 0 || isMoving || takesFirst)) {
      event.preventDefault();
      whenFound(() => hits.length && pick(hits[Math.max(active, 0)]));
    } else if (event.key === "Escape" || event.key === "Enter") close();
  }

  // A name from a URL may be an IRI, so show its label. A bad one is reported where it is used.
  if (value) {
    get("api/entity", { name: value }).then((node) => input.value === value && set(node), () => {});
  }
  const name = () => picked?.iri ?? input.value.trim();
  return { element: h("div", { class: "picker" }, input, list), input, set, name };
}

export const field = (text, control) =>
  h("div", { class: "field" }, h("span", { "aria-hidden": "true" }, text), control);
