// A query's answer as a table with links.
import { code, count, empty, note, table } from "./dom.js";
import { nodeLink } from "./links.js";

function cell({ text, iri, is_node }) {
  if (is_node) return nodeLink({ iri, label: text });
  return iri ? code(text, { title: iri }) : text;
}

export function results({ columns, rows, has_more }) {
  if (!rows.length) return empty("No results.");
  const size = count(rows.length, "row");
  return [
    note(has_more ? `Stopped at the first ${size}. There are more.` : `${size}.`),
    table(columns, rows.map((row) => row.map(cell))),
  ];
}
