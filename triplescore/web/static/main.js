// Show the view that the URL names, and keep the header alive.
import { get, load } from "./api.js";
import { empty, h, heading, put } from "./dom.js";
import { href } from "./links.js";
import { picker } from "./picker.js";
import { entity } from "./views/entity.js";
import { home } from "./views/home.js";
import { paths } from "./views/paths.js";
import { reference } from "./views/reference.js";
import { sparql } from "./views/sparql.js";
import { type } from "./views/type.js";

const views = new Map(Object.entries({ "": home, entity, type, paths, sparql, api: reference }));
const missing = () => [heading("No such view"), empty(h("a", { href: href("") }, "Go to the start"))];
const main = document.querySelector("main");
let nextCheck;

async function watchTraining() {
  const { relations } = await get("/api/status").catch(() => ({ relations: [] }));
  const names = relations.filter(({ status }) => status === "training").map(({ name }) => name);
  const banner = document.querySelector("#training");
  const text = names.length ? `Training the models for ${names.join(" and ")}. Search, paths and SPARQL already work.` : "";
  if (banner.textContent !== text) put(banner, text && h("p", { class: "loading" }, text));
  clearTimeout(nextCheck);
  if (text) nextCheck = setTimeout(watchTraining, 2000);
}

function route() {
  const [, name, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/s);
  const asked = Object.fromEntries(new URLSearchParams(query));
  const section = href(["entity", "type"].includes(name) ? "" : name);
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === section;
  document.title = "kb";
  put(main, load(h("div", { class: "view" }), () => (views.get(name) ?? missing)(asked)));
  watchTraining();
}

function open(name) {
  search.set(null);
  location.hash = href("entity", { name });
}

async function onsubmit(event) {
  event.preventDefault();
  const q = search.name();
  if (!q) return;
  // With no hit it may still be an IRI, and if not, the view suggests close names.
  const [best] = await get("/api/search", { q, limit: 1 }).catch(() => []);
  open(best?.iri ?? q);
}

const search = picker({ label: "Search", placeholder: "Search by name (press /)", onpick: (hit) => open(hit.iri) });
put(document.querySelector("#search"), h("form", { onsubmit }, search.element));
document.querySelector("#skip").addEventListener("click", () => main.focus());
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("input, textarea, select")) return;
  event.preventDefault();
  search.input.focus();
});
addEventListener("hashchange", () => {
  route();
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
});
route();
