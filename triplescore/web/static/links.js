// The URL of each view.
import { h } from "./dom.js";

export const encode = (values) =>
  new URLSearchParams(Object.entries(values)
    .flatMap(([name, value]) => [value].flat().map((one) => [name, one]))
    .filter(([, value]) => value != null && value !== ""));

export function href(view, values = {}) {
  const query = String(encode(values));
  return `#/${view}${query && "?"}${query}`;
}

export const nodeLink = ({ iri, label }, attributes = {}) =>
  h("a", { href: href("entity", { name: iri }), title: iri, ...attributes }, label);

// Give the current state its URL without drawing the view again.
export function remember(url) {
  if (location.hash !== url) history.pushState(null, "", url);
}

export function place() {
  const [, view, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/s);
  return { view, asked: Object.fromEntries(new URLSearchParams(query)) };
}
