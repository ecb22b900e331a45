// Build elements. A string child always becomes a text node, so data is never markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value == null || value === false) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  return put(element, children);
}

export function put(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export const h = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const number = (value) => value.toLocaleString("en", { maximumFractionDigits: 3 });
export const count = (value, noun, plural = `${noun}s`) =>
  `${number(value)} ${value === 1 ? noun : plural}`;
export const spaced = (name) => name.replaceAll("_", " ");
export const asA = (noun) => `As ${/^[aeio]/.test(noun) ? "an" : "a"} ${spaced(noun)}`;
export const percent = (share) => `${100 * Math.min(Math.max(share, 0), 1)}%`;
export const note = (...children) => h("p", { class: "note" }, children);
export const empty = (...children) => h("p", { class: "empty" }, children);
export const button = (text, onclick, attributes = {}) => h("button", { class: "button", type: "button", onclick, ...attributes }, text);

// Text of which two lines show, and the rest on a click.
export function folded(text) {
  const toggle = () => element.setAttribute("aria-expanded", element.getAttribute("aria-expanded") !== "true");
  const element = button(h("span", {}, text), toggle, { class: "description", "aria-expanded": "false" });
  return element;
}

// Scroll to an element, unless its start is well in view already.
export function reveal(element) {
  const { top } = element.getBoundingClientRect();
  if (top < 0 || top > 0.75 * innerHeight) element.scrollIntoView();
}

// An identifier, which may break after its punctuation instead of inside a word.
export const code = (text, attributes = {}) =>
  h("code", attributes, text.split(/(?<=[./_])(?=\w)/).map((part) => [part, h("wbr")]));

export function heading(title, subtitle) {
  document.title = `${title} · kb`;
  return h("header", { class: "heading" }, h("h1", {}, title), subtitle && note(subtitle));
}

export function table(columns, rows) {
  return h("div", { class: "scroll", tabindex: 0, role: "group", "aria-label": "Table" },
    h("table", {},
      h("thead", {}, h("tr", {}, columns.map((name) => h("th", { scope: "col" }, name)))),
      h("tbody", {}, rows.map((row) => h("tr", {}, row.map((cell) => h("td", {}, cell)))))));
}

// A feature's value as a query gives it: the shortest decimal that is the same 32-bit float.
export function exact(value) {
  const rounded = [6, 7, 8, 9].map((digits) => Number(value.toPrecision(digits)));
  return String(Number.isInteger(value) ? value : rounded.find((one) => Math.fround(one) === Math.fround(value)));
}

export function save(content, name) {
  const url = URL.createObjectURL(new Blob([content]));
  h("a", { href: url, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(url), 10000);
}
