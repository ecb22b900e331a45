// For each relation, queues of doubtful facts, suggestions and unsure scores, to decide by keyboard.
import { get } from "../api.js";
import { decisionsFor } from "../decisions.js";
import { count, empty, h, heading, note, put } from "../dom.js";
import { chance, explanation, factExplanation } from "../explanation.js";
import { href, nodeLink, remember } from "../links.js";
import { failure, load } from "../loading.js";
import { paged } from "../pager.js";
import { field } from "../picker.js";

const PAGE = 12;
const QUEUES = {
  doubtful: { title: "Doubtful facts", path: "api/check", said: { true: "kept", false: "to retract" } },
  suggested: { title: "Suggestions", path: "api/suggest", said: { true: "to add", false: "rejected" } },
  unsure: { title: "Unsure scores", path: "api/unsure" },
};
const button = (text, onclick, attributes = {}) => h("button", { class: "button", type: "button", onclick, ...attributes }, text);

export async function review(asked) {
  const [relations, { store }] = await Promise.all([get("api/relations"), get("api/status")]);
  if (!relations.length) return [heading("Review"), empty("This store has no facts that link two nodes.")];
  const relation = relations.find(({ name, predicate }) => [name, predicate].includes(asked.relation)) ?? relations[0];
  const queues = Object.keys(QUEUES).filter((name) => name !== "unsure" || relation.is_scored);
  const queue = queues.includes(asked.queue) ? asked.queue : queues[0], { path, said } = QUEUES[queue];
  const url = (changes) => href("review", { relation: relation.name, queue, ...changes });
  const decisions = decisionsFor(store), files = h("div", { class: "actions" });
  const why = h("article", { class: "card why", "aria-label": "Reasons" }), list = h("div", { class: "card stack" });
  const choices = said ? [["Accept (a)", "a", true], ["Reject (r)", "r", false]] : [0, 1, 2, 3, 4, 5, 6, 7].map((n) => [String(n), String(n), n]);
  choices.push(["Undo (u)", "u", undefined]);
  let items = [], current = 0;

  function refresh() {
    items.forEach((item, at) => {
      const verdict = decisions.of(item);
      item.row.setAttribute("aria-current", at === current);
      put(item.tag, verdict !== undefined && (said?.[verdict] ?? `scored ${verdict}`));
    });
    const changes = decisions.changeCount(), scores = decisions.scoreCount(relation.predicate);
    const saveChanges = () => decisions.saveChanges().catch(async (error) => put(why, await failure(error)));
    put(files, button(`Download ${count(changes, "change")}`, saveChanges, { disabled: !changes }),
      relation.is_scored && button(`Download ${count(scores, "score")}`, () => decisions.saveScores(relation), { disabled: !scores }));
  }

  function select(at) {
    if (at >= items.length) list.querySelector("[name=Next]:enabled")?.click();
    const item = items[(current = Math.max(0, Math.min(at, items.length - 1)))];
    refresh();
    if (!item) return;
    const { entity, relation, value } = item, pair = { entity, type: value, relation };
    load(why, async () => [
      h("div", { class: "actions" }, choices.map(([text, , verdict]) => button(text, () => decide(verdict))), nodeLink(item.node)),
      said ? factExplanation(await get("api/check/explain", { entity, relation, value })) : explanation(await get("api/explain", pair), pair),
    ], "Explaining…");
  }

  function decide(verdict) {
    if (!items[current]) return;
    decisions.set(items[current], verdict);
    select(current + (verdict !== undefined));
  }

  async function page(offset) {
    items = [];
    const { total, facts, scores } = await get(path, { relation: relation.predicate, limit: PAGE, offset });
    items = (facts ?? scores).map(({ entity, value, type, probability, score }, at) => {
      const tag = h("span", { class: "tag" });
      const onclick = () => (select(at), why.offsetTop > list.offsetTop && why.scrollIntoView());
      const row = h("button", { type: "button", class: "queued", onclick },
        h("span", {}, h("strong", {}, entity.label), " ", (value ?? type).label, " ", tag), h("b", {}, said ? chance(probability) : score));
      return { queue, entity: entity.iri, relation: relation.predicate, value: (value ?? type).iri, node: entity, row, tag };
    });
    select(items.findIndex((item) => decisions.of(item) === undefined));
    return { total, content: items.length ? h("div", {}, items.map(({ row }) => row)) : empty("There is nothing to review here.") };
  }

  function onkeydown(event) {
    if (!list.isConnected) return removeEventListener("keydown", onkeydown);
    if (event.target.matches("input, select, textarea") || event.ctrlKey || event.metaKey || event.altKey) return;
    const step = { j: 1, ArrowDown: 1, k: -1, ArrowUp: -1 }[event.key], choice = choices.find(([, key]) => key === event.key);
    if (step) select(current + step);
    else if (choice) decide(choice[2]);
    else return;
    event.preventDefault();
  }

  addEventListener("keydown", onkeydown);
  paged(PAGE, page, { place: list, page: Math.max(1, parseInt(asked.page) || 1), onturn: (to) => remember(url({ page: to })) });
  refresh();
  const chooser = h("select", { "aria-label": "Relation", onchange: () => (location.hash = url({ relation: chooser.value })) },
    relations.map(({ name }) => h("option", { value: name, selected: name === relation.name }, name)));
  return [
    heading("Review", `j and k move, and ${said ? "a and r accept and reject a fact" : "0 to 7 give a score"}. Your decisions stay in this browser until you download them for kb load.`),
    h("div", { class: "actions review" }, field("Relation", chooser),
      queues.map((name) => h("a", { class: name === queue ? "button primary" : "button", href: url({ queue: name }) }, QUEUES[name].title)), files),
    h("div", { class: "split wide" }, list, why),
    note("A doubtful fact shows the chance that it is right, and a suggestion the chance that it holds."),
  ];
}
