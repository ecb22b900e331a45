// A query's answer as a table with links.
import { post } from "./api.js";
import { code, empty, h, table } from "./dom.js";
import { nodeLink } from "./links.js";

function cell({ text, iri, is_node, words }, inWords) {
  if (words && inWords) return words;
  if (is_node) return nodeLink({ iri, label: text });
  if (!iri) return text;
  // An id such as wdt:P106 says nothing without its words.
  return [code(text, { title: iri }), words && /\d$/.test(text) && !text.endsWith(words) && h("small", {}, ` ${words}`)];
}

// One page of it, for `paged`.
export async function results(question, { inWords = false, signal } = {}) {
  const { columns, rows, total, is_capped, is_triples } = await post("api/table", question, signal);
  const content = rows.length ? table(columns, rows.map((row) => row.map((one) => cell(one, inWords)))) : empty("No results.");
  return { total, content, isCapped: is_capped, isTriples: is_triples };
}
