import { get, load } from "../api.js";
import { code, count, empty, h, heading, note, put } from "../dom.js";
import { graph } from "../graph.js";
import { href, remember } from "../links.js";
import { field, picker } from "../picker.js";

const KINDS = 12;

async function found(asked) {
  const { kinds, predicate_labels } = await get("/api/paths", { ...asked, limit: KINDS, examples: 3 });
  if (!kinds.length) return empty(`No path of up to ${count(Number(asked.max_length), "edge")} joins them.`);
  const card = ({ name, count: paths, sparql, examples }) =>
    h("section", { class: "card kind" },
      h("header", {},
        h("h2", {}, count(paths, "path")),
        code(name),
        h("a", { href: href("sparql", { query: sparql, entity: asked.from, target: asked.to }) }, "Open as a query")),
      graph(examples, predicate_labels));
  const size = count(kinds.length, "kind");
  return [
    note(`${kinds.length === KINDS ? `The first ${size}` : size} of path, shortest first, with up to three examples each.`),
    kinds.map(card),
  ];
}

export function paths(asked) {
  const from = picker({ label: "From", placeholder: "A name or an IRI", value: asked.from });
  const to = picker({ label: "To", placeholder: "A name or an IRI", value: asked.to });
  from.input.required = to.input.required = true;
  const length = h("select", { "aria-label": "Most edges" },
    ["1", "2", "3"].map((n) => h("option", { selected: n === (asked.max_length ?? "3") }, n)));
  const place = h("div", { class: "stack" });
  const values = () => ({ from: from.name(), to: to.name(), max_length: length.value });
  const find = () => load(place, () => found(values()), "Looking for paths…");

  function onsubmit(event) {
    event.preventDefault();
    remember(href("paths", values()));
    find();
  }

  if (asked.from && asked.to) find();
  else put(place, empty("Choose two entities to see what joins them."));
  return [
    heading("Paths", "How two entities are connected, grouped by the relations along the way."),
    h("form", { class: "card actions", onsubmit },
      field("From", from.element), field("To", to.element), field("Most edges", length),
      h("button", { class: "button primary" }, "Find paths")),
    place,
  ];
}
