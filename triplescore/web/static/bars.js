// Scores as ranked bars.
import { h, note, percent } from "./dom.js";

export const TOP = 7;

export const estimate = ({ expected, spread }) => `${expected.toFixed(1)}\u00a0±\u00a0${spread.toFixed(1)}`;

export function bar(row, label, attributes) {
  const range = { left: percent((row.expected - row.spread) / TOP),
    right: percent(1 - (row.expected + row.spread) / TOP) };
  return h("li", {},
    h("a", { class: row.has_evidence ? "bar" : "bar guess", ...attributes },
      h("span", { class: "name" }, label),
      h("small", {}, row.is_human ? "human score" : row.has_evidence ? estimate(row) : "no evidence"),
      h("span", { class: "track", "aria-hidden": "true" },
        h("span", { class: "fill", style: { width: percent(row.score / TOP) } }),
        h("span", { class: "range", style: range })),
      h("b", { "aria-label": `score ${row.score} of ${TOP}` }, row.score)));
}

export const legend = () =>
  note(`A bar is the score, from 0 to ${TOP}. Its whisker is the expected value ± its spread.`);
