// For each relation, queues of doubtful facts, suggestions and unsure scores, to decide by keyboard.
import { get } from "../api.js";
import { decisionsFor } from "../decisions.js";
import { button, count, empty, folded, h, heading, note, put } from "../dom.js";
import { chance, explanation, factExplanation } from "../explanation.js";
import { href, nodeLink, remember } from "../links.js";
import { failure, load } from "../loading.js";
import { paged } from "../pager.js";
import { field } from "../picker.js";

const PAGE = 12;
const QUEUES = {
  doubtful: { title: "Doubtful facts", path: "api/check", said: { true: "kept", false: "to retract" },
    legend: "Stored facts, with the chance that each is right. Accept keeps one, and Reject retracts it." },
  suggested: { title: "Suggestions", path: "api/suggest", said: { true: "to add", false: "rejected" },
    legend: "Facts that the graph lacks, with the chance that each holds. Accept adds one." },
  unsure: { title: "Unsure scores", path: "api/unsure",
    legend: "Scores that most need a person's judgement, from 0 for not at all to 7 for a main type." },
};

export async function review(asked) {
  const [relations, { store }] = await Promise.all([get("api/relations"), get("api/status")]);
  if (!relations.length) return [heading("Review"), empty("This store has no facts that link two nodes.")];
  const relation = relations.find(({ name, predicate }) => [name, predicate].includes(asked.relation)) ?? relations[0];
  const queues = Object.keys(QUEUES).filter((name) => name !== "unsure" || relation.is_scored);
  const queue = queues.includes(asked.queue) ? asked.queue : queues[0], { path, said, legend } = QUEUES[queue];
  const url = (changes) => href("review", { relation: relation.name, queue, ...changes });
  const decisions = decisionsFor(store), files = h("div", { class: "actions" });
  const why = h("article", { class: "card why", "aria-label": "Reasons" }), list = h("div", { class: "card stack" });
  const choices = said ? [["Accept (a)", "a", true], ["Reject (r)", "r", false]] : [0, 1, 2, 3, 4, 5, 6, 7].map((n) => [String(n), String(n), n]);
  const actions = [...choices.map(([text, key, verdict]) => ({ text, key, act: () => decide(verdict) })), { text: "Undo (u)", key: "u", act: undo }];
  const decided = [];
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

  const turn = (name) => list.querySelector(`[name=${name}]:enabled`)?.click();

  async function reasons({ entity, relation, value, node }) {
    const pair = { entity, type: value, relation };
    const [{ description }, content] = await Promise.all([get("api/entity", { name: entity }),
      said ? get("api/check/explain", { entity, relation, value }).then(factExplanation) : get("api/explain", pair).then((why) => explanation(why, pair))]);
    const [verdict, ...rest] = content;
    return [
      h("div", { class: "actions" }, actions.map(({ text, act }) => button(text, act)), nodeLink(node)),
      verdict, description && folded(description), rest,
    ];
  }

  function select(at, isChosen = true) {
    if (at >= items.length) turn("Next");
    const item = items[(current = Math.max(0, Math.min(at, items.length - 1)))];
    refresh();
    if (item) load(why, () => reasons(item), { text: "Explaining…", isRevealed: isChosen });
  }

  function decide(verdict) {
    if (!items[current]) return;
    decisions.set(items[current], verdict);
    decided.push(items[current]);
    select(current + 1);
  }

  // A decision moves on to the next item, so the one to undo is mostly the one before.
  function undo() {
    const isDecided = (item) => item && decisions.of(item) !== undefined;
    const item = isDecided(items[current]) ? items[current] : decided.findLast(isDecided);
    if (!item) return;
    decisions.set(item, undefined);
    const at = items.findIndex(({ entity, value }) => entity === item.entity && value === item.value);
    if (at >= 0) select(at);
    else {
      onturn(item.page);
      show(item.page);
    }
  }

  async function page(offset) {
    const awaited = (items = []);
    const { total, facts, scores } = await get(path, { relation: relation.predicate, limit: PAGE, offset });
    // The keys act on `items`, which must stay those of the page in view.
    if (items !== awaited) throw new Error("Another page was asked for meanwhile.");
    items = (facts ?? scores).map(({ entity, value, type, probability, score }, at) => {
      const tag = h("span", { class: "tag" });
      const row = h("button", { type: "button", class: "queued", onclick: () => select(at) },
        h("span", {}, h("strong", {}, entity.label), " ", (value ?? type).label, " ", tag), h("b", {}, said ? chance(probability) : score));
      return { queue, entity: entity.iri, relation: relation.predicate, value: (value ?? type).iri, node: entity, page: offset / PAGE + 1, row, tag };
    });
    select(items.findIndex((item) => decisions.of(item) === undefined), false);
    return { total, content: items.length ? h("div", {}, items.map(({ row }) => row)) : empty("There is nothing to review here.") };
  }

  function onkeydown(event) {
    if (!list.isConnected) return removeEventListener("keydown", onkeydown);
    if (event.target.matches("input, select, textarea") || event.ctrlKey || event.metaKey || event.altKey) return;
    const step = { j: 1, ArrowDown: 1, k: -1, ArrowUp: -1 }[event.key], action = actions.find(({ key }) => key === event.key);
    if (step && current + step < 0) turn("Previous");
    else if (step) select(current + step);
    else if (action) action.act();
    else return;
    event.preventDefault();
  }

  const onturn = (to) => remember(url({ page: to }));
  const show = (first) => paged(PAGE, page, { place: list, page: first, onturn });
  addEventListener("keydown", onkeydown);
  show(asked.page);
  refresh();
  const chooser = h("select", { "aria-label": "Relation", onchange: () => (location.hash = url({ relation: chooser.value })) },
    relations.map(({ name }) => h("option", { value: name, selected: name === relation.name }, name)));
  return [
    heading("Review", `Keys: j and k move, ${said ? "a accepts, r rejects" : "0 to 7 give a score"}, and u undoes. Your decisions stay in this browser until you download them for kb load.`),
    h("div", { class: "actions review" }, field("Relation", chooser),
      queues.map((name) => h("a", { class: name === queue ? "button primary" : "button", href: url({ queue: name }) }, QUEUES[name].title)), files),
    note(legend),
    h("div", { class: "split wide" }, list, why),
  ];
}
