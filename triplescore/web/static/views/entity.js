import { get, load, post } from "../api.js";
import { bar, legend } from "../bars.js";
import { asA, h, heading, note } from "../dom.js";
import { explanation } from "../explanation.js";
import { href, remember } from "../links.js";
import { picker } from "../picker.js";
import { results } from "../results.js";
import { typeView } from "./type.js";

const FACTS = "SELECT ?relation ?value WHERE { $entity ?relation ?value }";
const MENTIONS = "SELECT ?subject ?relation WHERE { ?subject ?relation $entity }";

function about(node) {
  const toggle = (event) => event.currentTarget.setAttribute("aria-expanded", event.currentTarget.ariaExpanded !== "true");
  return [
    heading(node.label),
    node.description && h("button", { class: "description", type: "button", "aria-expanded": "false", onclick: toggle },
      h("span", {}, node.description)),
    h("p", { class: "note links" },
      h("code", { title: node.iri }, node.id),
      h("a", { href: href("paths", { from: node.iri }) }, "Paths from here"),
      h("a", { href: href("sparql", { query: FACTS, entity: node.iri }) }, "Query its facts"),
      node.type_of.map((relation) => h("a", { href: href("type", { name: node.iri, relation }) }, asA(relation)))),
  ];
}

function facts(node) {
  const card = (title, query) => h("section", { class: "card" }, h("h2", {}, title),
    load(h("div"), async () => results(await post("/api/table", { query, bind: { entity: node.iri }, limit: 50 }))));
  return h("div", { class: "columns" }, card("Its facts", FACTS), card("Facts that name it", MENTIONS));
}

function scores(node, asked) {
  const why = h("article", { class: "card why", "aria-label": "Explanation" });
  const side = h("div", { class: "side" });
  const url = (type, relation) => href("entity", { name: node.iri, relation, type });
  let shown = { type: asked.type, relation: asked.relation };

  function show(type, relation) {
    shown = { type, relation };
    for (const link of side.querySelectorAll("a.bar")) link.ariaCurrent = link.hash === url(type, relation);
    const pair = { entity: node.iri, type, relation };
    load(why, async () => explanation(await get("/api/explain", pair), pair), "Explaining…");
  }

  function choose(type, relation) {
    remember(url(type, relation));
    show(type, relation);
    if (why.offsetTop > side.offsetTop) why.scrollIntoView();
  }

  const ranking = (relation) => async () => {
    const { scores, total } = await get("/api/rank", { entity: node.iri, relation, limit: 200 });
    if (!shown.type && relation === relations[0]) show(scores[0].type.iri, relation);
    const bars = scores.map((row) => bar(row, row.type.label, {
      href: url(row.type.iri, relation),
      "aria-current": String(row.type.iri === shown.type && relation === shown.relation),
      onclick(event) {
        if (event.ctrlKey || event.metaKey || event.shiftKey) return;
        event.preventDefault();
        choose(row.type.iri, relation);
      },
    }));
    return [h("ol", { class: "bars" }, bars), total > scores.length && note(`The first ${scores.length} of ${total}.`)];
  };

  const relations = node.entity_of.toSorted((a, b) => (b === asked.relation) - (a === asked.relation));
  const other = picker({ label: "Another type", placeholder: "Score another type…",
    onpick: (hit) => choose(hit.iri, hit.type_of[0] ?? relations[0]) });
  side.append(
    ...relations.map((relation) => h("section", { class: "card" },
      h("h2", { class: "relation" }, relation), load(h("div"), ranking(relation)))),
    other.element, legend());
  if (shown.type) show(shown.type, shown.relation);
  return h("div", { class: "split" }, side, why);
}

async function unresolved(name, message) {
  const hits = await get("/api/search", { q: name });
  return [
    heading(name),
    h("p", { class: "error", role: "alert" }, message),
    hits.map((hit) => h("a", { class: "card", href: href("entity", { name: hit.iri }) },
      h("h2", {}, hit.label, " ", h("span", { class: "tag" }, hit.id)), note(hit.description))),
  ];
}

export async function entity(asked) {
  let node;
  try {
    node = await get("/api/entity", { name: asked.name });
  } catch (error) {
    if (error.code !== "unknown_name") throw error;
    return unresolved(asked.name, error.message);
  }
  if (node.entity_of.length || asked.type) return [about(node), scores(node, asked)];
  return node.type_of.length ? typeView(node, asked) : [about(node), facts(node)];
}
