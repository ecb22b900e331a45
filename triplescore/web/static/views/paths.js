import { get } from "../api.js";
import { button, count, empty, h, heading, note, put } from "../dom.js";
import { graph } from "../graph.js";
import { href, remember } from "../links.js";
import { load } from "../loading.js";
import { paged } from "../pager.js";
import { field, picker } from "../picker.js";

const KINDS = 12, EXAMPLES = 3, MOST_EXAMPLES = 1000;

function card(asked, kind, offset, labels) {
  const place = h("div");
  const drawn = ({ examples, count: all }) => [
    graph(examples, labels),
    examples.length < all && h("div", { class: "actions" },
      examples.length < MOST_EXAMPLES && button("More examples", () => more(5 * examples.length)),
      note(`${examples.length} of ${count(all, "path")}.`)),
  ];
  const more = (wanted) => load(place, async () =>
    drawn((await get("api/paths", { ...asked, offset, limit: 1, examples: Math.min(wanted, MOST_EXAMPLES) })).kinds[0]));
  const words = kind.examples[0].steps.map((step) => (step.startsWith("^") ? `${labels[step.slice(1)]} (backwards)` : labels[step])).join(" · ");
  return h("section", { class: "card kind" },
    h("header", {}, h("h2", {}, count(kind.count, "path")), h("small", { title: kind.name }, words),
      h("a", { href: href("sparql", { query: kind.sparql, entity: asked.from, target: asked.to }) }, "Open as a query")),
    put(place, drawn(kind)));
}

async function found(asked, offset) {
  const { total, kinds, predicate_labels } = await get("api/paths", { ...asked, offset, limit: KINDS, examples: EXAMPLES });
  if (!total) return { total, content: empty(`No path of up to ${count(Number(asked.max_length), "edge")} joins them.`) };
  const cards = kinds.map((kind, at) => card(asked, kind, offset + at, predicate_labels));
  return { total, content: [note(`${count(total, "kind")} of path, shortest first.`), cards] };
}

export function paths(asked) {
  const from = picker({ label: "From", placeholder: "A name or an IRI", value: asked.from });
  const to = picker({ label: "To", placeholder: "A name or an IRI", value: asked.to });
  from.input.required = to.input.required = true;
  const length = h("select", { "aria-label": "Most edges" },
    ["1", "2", "3"].map((n) => h("option", { selected: n === (asked.max_length ?? "3") }, n)));
  const place = h("div", { class: "stack" });
  const values = () => ({ from: from.name(), to: to.name(), max_length: length.value });

  function find(page) {
    const pair = values(), onturn = (to) => remember(href("paths", { ...pair, page: to }));
    paged(KINDS, (offset) => found(pair, offset), { place, page, onturn, text: "Looking for paths…" });
  }

  function onsubmit(event) {
    event.preventDefault();
    remember(href("paths", values()));
    find();
  }

  if (asked.from && asked.to) find(asked.page);
  else put(place, empty("Choose two entities to see what joins them."));
  return [
    heading("Paths", "How two entities are connected, grouped by the relations along the way."),
    h("form", { class: "card actions", onsubmit },
      field("From", from.element), field("To", to.element), field("Most edges", length),
      h("button", { class: "button primary" }, "Find paths")),
    place,
  ];
}
