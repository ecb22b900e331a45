import { get } from "../api.js";
import { count, h, heading, note, spaced } from "../dom.js";
import { href } from "../links.js";

const SHOWN = 12;

const chips = (nodes, url) =>
  h("ul", { class: "chips" }, nodes.map(({ iri, label }) => h("li", {}, h("a", { href: url(iri) }, label))));

const card = (relation) =>
  h("section", { class: "card" },
    h("h2", { class: "relation" }, spaced(relation.name)),
    note(`${count(relation.pairs, "pair")} of ${count(relation.entities, "entity", "entities")} and ${count(relation.types, "type")}`),
    relation.error && h("p", { class: "error" }, relation.error),
    h("h3", {}, "Best linked"),
    chips(relation.best_linked_entities, (name) => href("entity", { name, relation: relation.name })),
    h("h3", {}, "Commonest types"),
    chips(relation.commonest_types, (name) => href("type", { name, relation: relation.name })));

async function unscored() {
  const largest = (await get("api/relations")).slice(0, SHOWN).map(({ name }) => ({ iri: name, label: name }));
  return h("section", { class: "card" },
    h("h2", {}, "Nothing is scored"),
    note("This store has no type-like relation. To score one, load a .kb file, or start kb serve with --relation. All else works without."),
    largest.length > 0 && [h("h3", {}, "Largest relations to review"), chips(largest, (relation) => href("review", { relation }))]);
}

export async function home() {
  const { nodes, predicates, relations } = await get("api/status");
  return [
    heading("Score, check and complete a graph",
      `Search for a name, or start below. The store has ${count(nodes, "node")} and ${count(predicates, "predicate")}.`),
    relations.length ? h("div", { class: "columns" }, relations.map(card)) : await unscored(),
    h("div", { class: "columns" },
      h("a", { class: "card", href: href("review") }, h("h2", {}, "Review the graph"), note("Go through doubtful facts, suggestions and unsure scores.")),
      h("a", { class: "card", href: href("paths") }, h("h2", {}, "Find paths"), note("See how any two entities are connected.")),
      h("a", { class: "card", href: href("sparql") }, h("h2", {}, "Write a query"), note("Run SPARQL, and preview the features that it would give."))),
  ];
}
