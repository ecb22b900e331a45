import { get } from "../api.js";
import { bar, legend } from "../bars.js";
import { button, empty, folded, h, heading, note, put, spaced } from "../dom.js";
import { chance, explanation, factReasons } from "../explanation.js";
import { href, nodeLink, remember } from "../links.js";
import { load } from "../loading.js";
import { paged } from "../pager.js";
import { picker } from "../picker.js";
import { results } from "../results.js";
import { holders } from "./type.js";

const ROWS = 50, FEW = 5;
const FACTS = "SELECT ?relation ?value WHERE { $entity ?relation ?value }";
const MENTIONS = "SELECT ?subject ?relation WHERE { ?subject ?relation $entity }";

function about(node) {
  return [
    heading(node.label),
    node.description && folded(node.description),
    h("p", { class: "note links" },
      h("code", { title: node.iri }, node.id),
      h("a", { href: href("paths", { from: node.iri }) }, "Paths from here"),
      h("a", { href: href("sparql", { query: FACTS, entity: node.iri }) }, "Query its facts")),
  ];
}

function facts(node) {
  const card = (title, query) => h("section", { class: "card facts" }, h("h2", {}, title),
    paged(ROWS, (offset) => results({ query, bind: { entity: node.iri }, group_by: "relation", limit: ROWS, offset }, { inWords: true })));
  return h("div", { class: "columns" }, card("Its facts", FACTS), card("Facts that name it", MENTIONS));
}

// Scored relations are learned anyway. Learning all others can take minutes, so that is asked for.
function checks(node) {
  const item = ({ relation, value, probability }) => {
    const reasons = h("div"), fact = { entity: node.iri, relation: relation.iri, value: value.iri };
    const ontoggle = () => reasons.hasChildNodes() || load(reasons, async () => factReasons(await get("api/check/explain", fact)));
    return h("details", { class: "fact", ontoggle },
      h("summary", {}, h("small", {}, `${spaced(relation.label)} `), nodeLink(value), h("b", {}, chance(probability))), reasons);
  };
  const list = (path, relations) => paged(FEW, async (offset) => {
    const asked = relations.map((relation) => get(path, { entity: node.iri, relation, limit: Math.min(offset + FEW, 1000) }));
    const found = await Promise.all(asked), sign = path === "api/check" ? 1 : -1;
    const all = found.flatMap(({ facts }) => facts).sort((a, b) => sign * (a.probability - b.probability));
    const content = all.length ? all.slice(offset, offset + FEW).map(item) : empty("None.");
    return { total: found.reduce((sum, { total }) => sum + total, 0), content };
  });
  const cards = (relations) => h("div", { class: "columns" },
    h("section", { class: "card" }, h("h2", {}, "Its most doubtful facts"), note("With the chance that each is right."), list("api/check", relations)),
    h("section", { class: "card" }, h("h2", {}, "Suggested facts"), note("With the chance that each holds."), list("api/suggest", relations)));
  const place = h("div", { class: "stack" }, node.entity_of.length > 0 && cards(node.entity_of),
    h("div", { class: "actions" }, button("Check and suggest facts of every relation", () => put(place, cards([null])))));
  return place;
}

function scores(node, asked) {
  const why = h("article", { class: "card why", "aria-label": "Explanation" });
  const side = h("div", { class: "side" });
  const url = (type, relation) => href("entity", { name: node.iri, relation, type });
  let shown = { type: asked.type, relation: asked.relation };

  function show(type, relation, isChosen = false) {
    shown = { type, relation };
    for (const link of side.querySelectorAll("a.bar")) link.setAttribute("aria-current", link.hash === url(type, relation));
    const pair = { entity: node.iri, type, relation };
    load(why, async () => explanation(await get("api/explain", pair), pair), { text: "Explaining…", isRevealed: isChosen });
  }

  function choose(type, relation) {
    remember(url(type, relation));
    show(type, relation, true);
  }

  const ranking = (relation) => async (offset) => {
    const { scores, total } = await get("api/rank", { entity: node.iri, relation, limit: ROWS, offset });
    if (!shown.type && relation === relations[0] && scores.length) show(scores[0].type.iri, relation);
    const bars = scores.map((row) => bar(row, row.type.label, {
      href: url(row.type.iri, relation),
      "aria-current": String([row.type.iri, row.type.label].includes(shown.type) && relation === (shown.relation ?? relation)),
      onclick(event) {
        if (event.ctrlKey || event.metaKey || event.shiftKey) return;
        event.preventDefault();
        choose(row.type.iri, relation);
      },
    }));
    return { total, content: h("ol", { class: "bars" }, bars) };
  };

  const relations = node.entity_of.toSorted((a, b) => (b === asked.relation) - (a === asked.relation));
  const other = picker({ label: "Another type", placeholder: "Score another type…", takesFirst: true,
    filter: { types_only: true, relation: relations },
    onpick: (hit) => choose(hit.iri, relations.find((one) => hit.type_of.includes(one)) ?? hit.type_of[0]) });
  side.append(
    other.element,
    ...relations.map((relation) => h("section", { class: "card" },
      h("h2", { class: "relation" }, spaced(relation)), paged(ROWS, ranking(relation)))),
    legend());
  if (shown.type) show(shown.type, shown.relation);
  return h("div", { class: "split" }, side, why);
}

export async function entity(asked, isAsType = false) {
  const node = await get("api/entity", { name: asked.name });
  const ranked = isAsType && asked.relation ? [asked.relation] : node.type_of;
  const hasScores = !isAsType && (node.entity_of.length > 0 || asked.type);
  return [
    about(node),
    hasScores && scores(node, asked),
    ranked.map((relation) => holders(node, relation, asked.page)),
    checks(node),
    facts(node),
  ];
}
