// A query's answer as a table with links.
import { post } from "./api.js";
import { code, empty, table } from "./dom.js";
import { nodeLink } from "./links.js";

function cell({ text, iri, is_node, words }, inWords) {
  if (words && inWords) return words;
  if (is_node) return nodeLink({ iri, label: text });
  return iri ? code(text, { title: words ?? iri }) : text;
}

// One page of it, for `paged`.
export async function results(question, { inWords = false, signal } = {}) {
  const { columns, rows, total, is_capped } = await post("api/table", question, signal);
  const content = rows.length ? table(columns, rows.map((row) => row.map((one) => cell(one, inWords)))) : empty("No results.");
  return { total, content, isCapped: is_capped, columns };
}
