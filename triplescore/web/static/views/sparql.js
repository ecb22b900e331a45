import { get, post, postForFile } from "../api.js";
import { button, code, count, empty, exact, h, heading, note, put, save, table } from "../dom.js";
import { editor } from "../editor.js";
import { href, remember } from "../links.js";
import { failure, load } from "../loading.js";
import { paged } from "../pager.js";
import { field, picker } from "../picker.js";
import { results } from "../results.js";

const FIRST = "SELECT ?subject ?relation ?object\nWHERE {\n  ?subject ?relation ?object\n}\nLIMIT 20\n";
const DRAFT = "kb draft", ROWS = 200;

async function featuresOf(definition, { entity, target }, signal) {
  if (!entity) {
    const trial = await post("api/features/preview", definition, signal);
    return [
      note(`${count(trial.features, "feature")} on a sample of ${count(trial.rows, "row")}, drawn from the type-like relations and from the `,
        `edges that the query names. Engine: ${trial.engine}`, trial.reason && ` (${trial.reason})`, ". Choose an entity to see all of its own."),
      trial.samples.length > 0 && table(["row", "feature", "value"], trial.samples.map(([row, name, value]) => [row, code(name), exact(value)])),
    ];
  }
  const { total, features, rows } = await post("api/features", { ...definition, entities: [entity], targets: target && [target], limit: 1000 }, signal);
  if (!total) return empty("The query gives this entity no features.");
  return [
    note(count(total, "feature"), total > features.length ? `; these are the largest ${features.length}. Run shows all answers.` : "."),
    table(["feature", "value"], features.map((name, at) => [code(name), exact(rows[0][at])])),
  ];
}

export async function sparql(asked) {
  const [stored, vocabulary] = await Promise.all([get("api/queries"), get("api/vocabulary")]);
  const draft = () => localStorage.getItem(DRAFT);
  const text = editor({
    value: asked.query ?? stored.find(({ name }) => name === asked.example)?.text ?? draft() ?? FIRST,
    vocabulary, onrun: run, oninput() {
      if (!example()) {
        localStorage.setItem(DRAFT, area.value);
        history.replaceState(null, "", href("sparql"));
      }
      showFields();
    },
  });
  const { area } = text, example = () => stored.find((one) => one.text === area.value)?.name;
  const variables = ["entity", "target"].map((name) => {
    const control = picker({ label: `$${name}`, placeholder: "A name or an IRI", value: asked[name] });
    return { name, control, element: Object.assign(field(`$${name}`, control.element), { hidden: true }) };
  });
  // Any website can link here, so a query in the URL waits to be run.
  const place = put(h("section", { class: "card stack", "aria-label": "Results" }), empty("Run the query to see its results."));
  const stop = button("Stop", () => running.abort(), { hidden: true });
  const back = button("Back to my query", () => text.replace(draft()));
  let running;

  async function showFields() {
    const query = area.value;
    back.hidden = !draft() || draft() === query;
    for (const one of examples) one.setAttribute("aria-pressed", one.value === example());
    const needed = await post("api/parameters", { query }).catch(() => null);
    if (needed && query === area.value) for (const { name, element } of variables) element.hidden = !needed.includes(name);
  }

  const bound = () => Object.fromEntries(
    variables.filter(({ control, element }) => !element.hidden && control.name()).map(({ name, control }) => [name, control.name()]));

  // One request at a time: a new one cancels the last, and the server then stops its work.
  async function alone(request) {
    running?.abort();
    const mine = (running = new AbortController());
    stop.hidden = false;
    try {
      return await request(mine.signal);
    } catch (error) {
      text.mark(Number(error.message.match(/^query, line (\d+)/)?.[1] ?? 0));
      throw Object.assign(error, { message: error.message.replace(/^query[,:] (\w)/, (_, first) => first.toUpperCase()) });
    } finally {
      if (running === mine) stop.hidden = true;
    }
  }

  async function prepare() {
    await showFields();
    remember(href("sparql", { example: example(), query: example() ? null : area.value, ...bound() }));
  }

  function downloads(question, isTriples) {
    const problem = h("div");
    const download = (format) => postForFile("api/download", { ...question, format })
      .then((file) => save(file, `answer.${format}`), async (error) => put(problem, await failure(error)));
    const formats = isTriples ? { nt: "N-Triples" } : { csv: "CSV", json: "JSON" };
    return [h("div", { class: "actions" }, Object.entries(formats).map(([format, name]) => button(`Save as ${name}`, () => download(format)))), problem];
  }

  function askForMissing() {
    const missing = variables.find(({ name, element }) => !element.hidden && !bound()[name]);
    if (!missing) return false;
    running?.abort();
    missing.control.input.focus();
    load(place, () => empty(`Choose a value for $${missing.name}. With no values, the features can be previewed on a sample.`));
    return true;
  }

  async function run(event) {
    event.preventDefault();
    await prepare();
    const question = { query: area.value, bind: bound() };
    if (askForMissing()) return;
    paged(ROWS, (offset) => alone(async (signal) => {
      const page = await results({ ...question, limit: ROWS, offset }, { signal });
      return { ...page, content: [page.content, page.total > 0 && downloads(question, page.isTriples)] };
    }), { place, text: "Running…" });
    place.scrollIntoView({ block: "nearest" });
  }

  async function preview() {
    await prepare();
    if (Object.keys(bound()).length && askForMissing()) return;
    const definition = example() ? { name: example() } : { query: area.value };
    load(place, () => alone((signal) => featuresOf(definition, bound(), signal)), { text: "Making features…" });
    place.scrollIntoView({ block: "nearest" });
  }

  const examples = stored.map(({ name, summary, text: own, error }) =>
    h("button", { type: "button", value: name, onclick() {
      text.replace(own);
      text.mark(Number(error?.match(/\.rq, line (\d+)/)?.[1] ?? 0));
      remember(href("sparql", { example: name }));
      load(place, () => (error ? failure(new Error(error)) : empty("Run the query to see its results.")));
    } }, h("strong", {}, name), h("small", { class: error && "bad" }, error ? "This file has a fault." : summary)));

  addEventListener("hashchange", () => running?.abort(), { once: true });
  showFields();
  return [
    heading("SPARQL", "Read-only. Ctrl+Enter runs the query, and Tab completes a term. A query that mentions $entity defines features."),
    h("div", { class: "split reversed" },
      h("div", { class: "stack" },
        h("form", { class: "card stack", onsubmit: run },
          text.element,
          h("div", { class: "actions" }, variables.map(({ element }) => element)),
          h("div", { class: "actions" },
            h("button", { class: "button primary" }, "Run"), stop, button("Preview features", preview),
            button("Download .rq", () => save(area.value, `${example() ?? "query"}.rq`)), back)),
        place),
      h("section", { class: "card examples" }, h("h2", {}, "Stored queries"), h("div", {}, examples))),
  ];
}
