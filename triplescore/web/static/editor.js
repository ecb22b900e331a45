// A text area for SPARQL, over a coloured copy of its text. It numbers lines and completes terms.
import { get } from "./api.js";
import { h, put } from "./dom.js";
import { tokens } from "./tokens.js";

const SHOWN = 8, LONGEST_COLOURED = 30000;

const coloured = (line) => tokens(line).map(({ text, kind }) => (kind ? h("span", { class: kind }, text) : text));

export function editor({ value, vocabulary, oninput, onrun }) {
  let offers = [], active = 0, turn = 0, faulty = 0;
  const copy = h("pre", { "aria-hidden": "true" }), list = h("ul", { id: "completions", role: "listbox", "aria-label": "Completions", hidden: true });
  const area = h("textarea", { spellcheck: "false", autocapitalize: "off", "aria-label": "Query", "aria-controls": "completions",
    "aria-autocomplete": "list", onkeydown, onblur: () => offer([]), onclick: () => offer([]),
    oninput(event) {
      mark(0);
      oninput();
      if (event.inputType === "insertText" && event.data?.length === 1) complete();
      else offer([]);
    } }, value);

  function mark(line) {
    faulty = line;
    const paint = area.value.length > LONGEST_COLOURED ? (text) => text : coloured;
    put(copy, area.value.split("\n").map((text, at) => h("div", { class: at + 1 === faulty && "faulty" }, paint(text), "\u200b")));
  }

  // Typing the text, unlike setting it, leaves a step to undo.
  function type(text, start, end) {
    area.focus();
    area.setSelectionRange(start, end);
    document.execCommand("insertText", false, text);
  }

  function offer(found, at = 0) {
    turn++;
    [offers, active] = [found.slice(0, SHOWN), at];
    list.hidden = !offers.length;
    put(list, offers.map((one, number) => h("li", { role: "option", "aria-selected": String(number === active),
      onmousedown: (event) => (event.preventDefault(), take(one)) }, h("strong", {}, one.iri), h("small", {}, one.label))));
    const line = copy.children[before().split("\n").length - 1];
    list.style.top = `${line.offsetTop + line.offsetHeight + 4}px`;
  }

  const before = () => area.value.slice(0, area.selectionStart);
  const typed = () => before().match(/(?:^|[\s(/|^{,;])([\p{L}\p{N}_:.-]{2,})$/u)?.[1] ?? "";
  const take = ({ iri }) => type(iri.endsWith(":") ? iri : `${iri} `, area.selectionStart - typed().length, area.selectionStart);

  async function complete(isAsked = false) {
    const word = typed(), wanted = word.toLowerCase();
    // A word in capitals is the start of a keyword.
    const { kind } = tokens(before().split("\n").at(-1)).at(-1) ?? {};
    const isOther = ["comment", "string", "keyword"].includes(kind) || /^[A-Z_]+$/.test(word);
    if (!word || (isOther && !isAsked)) return offer([]);
    const prefixes = Object.entries(vocabulary.prefixes).map(([name, label]) => ({ iri: `${name}:`, label }));
    const [, prefix = "", rest] = wanted.match(/^([^:]*:)?(.*)$/);
    const terms = [
      ...prefixes.filter(({ iri }) => iri.startsWith(wanted) && iri !== wanted),
      ...vocabulary.terms.filter(({ iri, label }) => iri !== word && iri.startsWith(prefix) && `${iri} ${label}`.toLowerCase().includes(rest)),
    ];
    offer(terms, -1);
    const mine = turn, hits = rest.length > 2 ? await get("api/search", { q: rest, limit: SHOWN }).catch(() => []) : [];
    const names = hits.map(({ id, iri, label }) => ({ iri: id === iri ? `<${iri}>` : id, label }));
    const fitting = names.filter(({ iri }) => iri.startsWith(prefix));
    if (mine === turn) offer([...terms.slice(0, Math.max(SHOWN / 2, SHOWN - fitting.length)), ...fitting], -1);
  }

  const run = (event) => (offer([]), onrun(event));

  function onkeydown(event) {
    const step = offers.length && { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) run(event);
    else if (event.key === " " && event.ctrlKey) complete(true);
    else if (step) offer(offers, (Math.max(active, -Math.max(step, 0)) + step + offers.length) % offers.length);
    else if (offers.length && (event.key === "Tab" || (event.key === "Enter" && active >= 0))) take(offers[Math.max(active, 0)]);
    else if (event.key === "Escape") offer([]);
    else return;
    event.preventDefault();
  }

  mark(0);
  return { element: h("div", { class: "editor picker" }, copy, area, list), area, mark, replace: (text) => type(text, 0, area.value.length) };
}
