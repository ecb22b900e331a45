// A reviewer's decisions, kept in the browser for each store, and the files that they make.
import { postForFile } from "./api.js";
import { save } from "./dom.js";

export function decisionsFor(store) {
  const name = `kb review ${store}`, read = () => JSON.parse(localStorage.getItem(name) ?? "{}");
  const keyOf = ({ queue, entity, relation, value }) => JSON.stringify([queue, entity, relation, value]);
  const all = () => Object.entries(read()).map(([key, verdict]) => [...JSON.parse(key), verdict]);
  const facts = (queue, verdict) => all().filter((row) => row[0] === queue && row[4] === verdict).map((row) => row.slice(1, 4));
  const changes = () => ({ add: facts("suggested", true), retract: facts("doubtful", false) });
  const scores = (relation) => all().filter((row) => row[0] === "unsure" && row[2] === relation);
  return {
    of: (item) => read()[keyOf(item)],
    // Read anew each time, so that two tabs do not undo each other.
    set: (item, verdict) => localStorage.setItem(name, JSON.stringify({ ...read(), [keyOf(item)]: verdict })),
    changeCount: () => Object.values(changes()).flat().length,
    scoreCount: (relation) => scores(relation).length,
    saveChanges: async () => save(await postForFile("api/patch", changes()), "review.rdfp"),
    saveScores: ({ predicate, stem }) => save(
      ["entity\ttype\tscore\n", ...scores(predicate).map(([, entity, , type, score]) => `${entity}\t${type}\t${score}\n`)].join(""),
      `${stem}.review.train`),
  };
}
