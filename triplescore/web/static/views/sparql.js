import { get, load, post } from "../api.js";
import { count, empty, h, heading, note, number, put, table } from "../dom.js";
import { href, remember } from "../links.js";
import { field, picker } from "../picker.js";
import { results } from "../results.js";

const FIRST = "SELECT ?subject ?relation ?object\nWHERE {\n  ?subject ?relation ?object\n}\nLIMIT 20\n";

async function featuresOf(definition, { entity, target }) {
  if (!entity) {
    const trial = await post("/api/features/preview", definition);
    return [
      note(`${count(trial.features, "feature")} on a sample of ${count(trial.rows, "row")}, by ${trial.engine}`,
        trial.reason && ` (${trial.reason})`, ". Choose an entity to see all of its own."),
      trial.samples.length > 0 &&
        table(["row", "feature", "value"], trial.samples.map(([row, name, value]) => [row, name, number(value)])),
    ];
  }
  const { total, features, rows } = await post("/api/features", { ...definition, entities: [entity], targets: target && [target] });
  if (!total) return empty("The query gives this entity no features.");
  return [
    note(count(total, "feature"), total > features.length ? `; these are the largest ${features.length}.` : "."),
    table(["feature", "value"], features.map((name, at) => [name, number(rows[0][at])])),
  ];
}

function download(text, name) {
  const url = URL.createObjectURL(new Blob([text], { type: "application/sparql-query" }));
  h("a", { href: url, download: `${name}.rq` }).click();
  setTimeout(() => URL.revokeObjectURL(url), 1000);
}

export async function sparql(asked) {
  const stored = await get("/api/queries");
  const editor = h("textarea", {
    rows: 13, spellcheck: "false", wrap: "off", "aria-label": "Query", oninput: showFields,
    onkeydown: (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && run(event),
  }, asked.query ?? stored.find(({ name }) => name === asked.example)?.text ?? FIRST);
  const variables = ["entity", "target"].map((name) => {
    const control = picker({ label: `$${name}`, placeholder: "A name or an IRI", value: asked[name] });
    return { name, control, element: field(`$${name}`, control.element) };
  });
  // Any website can link here, so a query in the URL waits to be run.
  const place = put(h("section", { class: "card", "aria-label": "Results" }), empty("Run the query to see its results."));
  const example = () => stored.find(({ text }) => text === editor.value)?.name;

  function showFields() {
    for (const { name, element } of variables) element.hidden = !new RegExp(`[$?]${name}\\b`).test(editor.value);
    for (const button of examples) button.ariaPressed = button.value === example();
  }

  const bound = () => Object.fromEntries(
    variables.filter(({ control, element }) => !element.hidden && control.name())
      .map(({ name, control }) => [name, control.name()]));
  const keep = () => remember(href("sparql", { example: example(), query: example() ? null : editor.value, ...bound() }));

  function run(event) {
    event.preventDefault();
    keep();
    const missing = variables.find(({ name }) => editor.value.includes(`$${name}`) && !bound()[name]);
    missing?.control.input.focus();
    load(place, async () => missing ? empty(`Choose a value for $${missing.name}, or preview the features on a sample.`)
      : results(await post("/api/table", { query: editor.value, bind: bound() })), "Running…");
  }

  function preview() {
    keep();
    load(place, () => featuresOf(example() ? { name: example() } : { query: editor.value }, bound()), "Making features…");
  }

  const examples = stored.map(({ name, summary, text }) =>
    h("button", { type: "button", value: name, onclick() {
      editor.value = text;
      showFields();
      keep();
      put(place, empty("Run the query to see its results."));
      editor.focus();
    } }, h("strong", {}, name), h("small", {}, summary)));

  showFields();
  return [
    heading("SPARQL", "Read-only. Ctrl+Enter runs the query. A query that mentions $entity defines features."),
    h("div", { class: "split reversed" },
      h("div", { class: "stack" },
        h("form", { class: "card stack", onsubmit: run },
          editor,
          h("div", { class: "actions" }, variables.map(({ element }) => element)),
          h("div", { class: "actions" },
            h("button", { class: "button primary" }, "Run"),
            h("button", { class: "button", type: "button", onclick: preview }, "Preview features"),
            h("button", { class: "button", type: "button", onclick: () => download(editor.value, example() ?? "query") }, "Download .rq"))),
        place),
      h("section", { class: "card examples" }, h("h2", {}, "Stored queries"), h("div", {}, examples))),
  ];
}
