import { get } from "../api.js";
import { bar, legend } from "../bars.js";
import { asA, empty, h, note } from "../dom.js";
import { href, remember } from "../links.js";
import { paged } from "../pager.js";

const PAGE = 30;

export function holders(node, relation, page) {
  async function ranking(offset) {
    const { scores, total } = await get("api/rank", { type: node.iri, relation, limit: PAGE, offset });
    const why = (row) => href("entity", { name: row.entity.iri, relation, type: node.iri });
    const bars = scores.map((row, at) => bar(row, [h("small", {}, `${offset + at + 1}. `), row.entity.label], { href: why(row) }));
    return { total, content: bars.length ? h("ol", { class: "bars ranked" }, bars) : empty("There are none here.") };
  }
  const onturn = (to) => remember(href("type", { name: node.iri, relation, page: to }));
  return h("section", { class: "card stack" },
    h("div", {}, h("h2", {}, asA(relation)), note("Who has it, strongest first. Choose one to see why.")),
    paged(PAGE, ranking, { page, onturn, text: "Ranking…" }), legend());
}
