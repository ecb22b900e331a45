import { get, load } from "../api.js";
import { bar, legend } from "../bars.js";
import { empty, h, heading, note, number } from "../dom.js";
import { href } from "../links.js";

const PAGE = 30;

export function typeView(node, asked) {
  const relation = asked.relation ?? node.type_of[0];
  const page = Math.max(1, parseInt(asked.page) || 1), offset = (page - 1) * PAGE;
  const turn = (to, text) => h("a", { class: "button", href: href("type", { name: node.iri, relation, page: to }) }, text);

  async function ranking() {
    const { scores, total } = await get("/api/rank", { type: node.iri, relation, limit: PAGE, offset });
    if (!scores.length) return empty(total ? "There are no more." : "No entity has this type.");
    const why = (row) => href("entity", { name: row.entity.iri, relation, type: node.iri });
    return [
      h("ol", { class: "bars ranked" }, scores.map((row, at) =>
        bar(row, [h("small", {}, `${offset + at + 1}. `), row.entity.label], { href: why(row) }))),
      h("div", { class: "actions" },
        page > 1 && turn(page - 1, "Previous"),
        offset + PAGE < total && turn(page + 1, "Next"),
        note(`${number(offset + 1)} to ${number(offset + scores.length)} of ${number(total)}`)),
    ];
  }

  return [
    heading(node.label, `Who has this ${relation ?? "type"}, strongest first. Choose one to see why.`),
    load(h("section", { class: "card" }), ranking, "Ranking…"),
    legend(),
  ];
}

export const type = async (asked) => typeView(await get("/api/entity", { name: asked.name }), asked);
