// Why a pair has its score.
import { TOP, estimate } from "./bars.js";
import { asA, code, count, empty, h, note, number, percent, spaced } from "./dom.js";
import { graph } from "./graph.js";
import { href } from "./links.js";

const PATHS_DRAWN = 6;
const signed = (value, digits = 2) => `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(digits)}`;
const section = (title, ...content) => h("section", {}, h("h3", {}, title), content);

function quote(text, words) {
  const escaped = words.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  const parts = text.split(new RegExp(`(?<![a-z])(${escaped.join("|")})(?![a-z])`, "i"));
  return h("blockquote", {}, parts.map((part, at) => (at % 2 ? h("mark", {}, part) : part)));
}

function distribution(shares, score) {
  const most = Math.max(...shares), told = (share, at) => `${at}: ${Math.round(100 * share)}%`;
  return h("div", { class: "distribution", role: "img", "aria-label": `Chance of each score. ${shares.map(told).join(", ")}` },
    shares.map((share, at) => h("div", { title: told(share, at), class: at === score && "chosen" },
      h("span", {}, h("i", { style: { height: percent(share / most) } })), at)));
}

function summary(why) {
  return h("header", { class: "verdict" },
    h("div", { class: "score" }, h("b", {}, why.score), `of ${TOP}`),
    h("div", {},
      h("h2", {}, `${why.entity}: `, h("a", { href: why.typeUrl }, why.type)),
      note(`${asA(why.relation)}. ${why.is_human ? "A human score" : `Expected ${estimate(why)}`}.`)),
    why.distribution && distribution(why.distribution, why.score));
}

const vote = ({ scorer, score, raw }) =>
  h("li", { title: raw != null && `Raw value ${number(raw)}` },
    h("span", {}, scorer),
    score == null ? h("small", {}, "abstains") : h("span", { class: "pips", "aria-hidden": "true" },
      Array.from({ length: TOP }, (_, at) => h("i", { class: at < score && "on" }))),
    h("b", {}, score ?? "–"));

function reasons(all) {
  const most = Math.max(...all.map(({ weight }) => Math.abs(weight)));
  return h("ul", { class: "meters" }, all.map(({ reason, weight }) =>
    h("li", {}, h("span", {}, reason),
      h("span", { class: weight < 0 ? "pull against" : "pull", "aria-hidden": "true" },
        h("i", { style: { width: percent(Math.abs(weight) / most / 2) } })),
      h("b", {}, signed(weight)))));
}

const features = (all) =>
  h("ul", { class: "features" }, all.map((one) =>
    h("li", {}, h("b", {}, signed(one.weight, 3)), code(one.feature), one.count !== 1 && h("small", {}, `× ${number(one.count)}`))));

function rules(all, isAgainstFirst) {
  const isLater = ({ weight }) => weight > 0 === isAgainstFirst;
  return h("ul", { class: "plain" }, all.toSorted((a, b) => isLater(a) - isLater(b)).map(({ text, weight, example }) =>
    h("li", {}, h("b", {}, weight > 0 ? "For: " : "Against: "), text, example && note(example))));
}

function paths(why, pair) {
  // Each kind of path gets one example before any gets a second.
  const routes = why.paths
    .flatMap(({ examples }) => examples.map((route, at) => ({ route, at })))
    .sort((a, b) => a.at - b.at).slice(0, PATHS_DRAWN).map(({ route }) => route);
  return [
    routes.length ? graph(routes, why.predicate_labels) : note("No path speaks for this pair."),
    why.paths.length > 0 && h("details", {},
      h("summary", {}, `Weights of ${count(why.paths.length, "kind")} of path`), features(why.paths)),
    note(h("a", { href: href("paths", { from: pair.entity, to: pair.type }) }, "All paths between the two")),
  ];
}

// A passage is quoted once, with all of the words that it has.
function passages({ trigger, words }) {
  const quoted = [];
  for (const { word, sentence } of [trigger, ...words].filter((one) => one?.sentence)) {
    const earlier = quoted.find(({ text }) => text.toLowerCase().includes(word.toLowerCase()));
    if (!earlier) quoted.push({ text: sentence.text, words: [word] });
    else if (!earlier.words.some((one) => one.toLowerCase() === word.toLowerCase())) earlier.words.push(word);
  }
  return quoted.length > 0 && section("Passages", h("ul", { class: "quotes" },
    quoted.map(({ text, words }) => h("li", {}, h("strong", {}, words.join(", ")), quote(text, words)))));
}

export const chance = (share) => (share > 0.995 ? "over 99%" : share < 0.005 ? "under 1%" : `${Math.round(100 * share)}%`);

const verdict = (fact) =>
  note(fact.is_stored ? `The graph states it. The chance that it is right is ${chance(fact.probability_if_stated)}.`
    : `The graph lacks it. The chance that it holds is ${chance(fact.probability)}.`);

// A stored fact is listed for what speaks against it, and a suggestion for what speaks for it.
export const factReasons = (fact) =>
  (fact.rules.length ? rules(fact.rules, fact.is_stored) : empty("No rule is clear enough to show."));

export const factExplanation = (fact) => [
  h("header", { class: "verdict" }, h("div", {}, h("h2", {}, `${fact.entity}, ${spaced(fact.relation)}, ${fact.value}`), verdict(fact))),
  factReasons(fact),
];

const truth = (fact) => section("Is it true?", verdict(fact),
  rules(fact.rules, (fact.is_stored ? fact.probability_if_stated : fact.probability) < 0.5));

export function explanation(why, pair) {
  return [
    summary({ ...why, typeUrl: href("type", { name: pair.type, relation: pair.relation ?? why.relation }) }),
    h("ul", { class: "plain" }, why.sentences.map((sentence) => h("li", {}, sentence))),
    section("Paths", paths(why, pair)),
    passages(why),
    why.fact?.rules.length > 0 && truth(why.fact),
    h("details", {}, h("summary", {}, "How the model got there"),
      h("div", { class: "columns" },
        section("Votes", h("ul", { class: "meters" }, why.votes.map(vote))),
        why.reasons?.length > 0 && section("What moved the score", reasons(why.reasons))),
      why.facts.length > 0 && section("Facts", features(why.facts))),
  ];
}
