// Show the view that the URL names, and keep the header alive.
import { get } from "./api.js";
import { empty, h, heading, put, spaced } from "./dom.js";
import { href, place } from "./links.js";
import { load } from "./loading.js";
import { picker } from "./picker.js";
import { entity } from "./views/entity.js";
import { home } from "./views/home.js";
import { paths } from "./views/paths.js";
import { reference } from "./views/reference.js";
import { review } from "./views/review.js";
import { sparql } from "./views/sparql.js";

const views = new Map(Object.entries({ "": home, entity, type: (asked) => entity(asked, true), review, paths, sparql, api: reference }));
const missing = () => [heading("No such view"), empty(h("a", { href: href("") }, "Go to the start"))];
const main = document.querySelector("main");
let revision;

async function watch() {
  const status = await get("api/status").catch(() => null);
  const names = (status?.relations ?? []).filter((one) => one.status === "training").map(({ name }) => name);
  const meanwhile = status?.is_stale ? "Until then, scores are those from before the last load." : "Search, paths and SPARQL already work.";
  const text = names.length ? `Training the models for ${new Intl.ListFormat("en").format(names.map(spaced))}. ${meanwhile}` : "";
  const banner = document.querySelector("#training");
  if (banner.textContent !== text) put(banner, text && h("p", { class: "loading" }, text));
  const isChanged = status && revision && revision !== status.revision;
  revision = status?.revision ?? revision;
  if (isChanged && ["", "entity", "type", "review"].includes(place().view)) route();
  setTimeout(watch, 2000);
}

function route() {
  const { view, asked } = place(), section = href(["entity", "type"].includes(view) ? "" : view);
  for (const link of document.querySelectorAll("nav a")) link.setAttribute("aria-current", link.hash === section);
  document.title = "kb";
  put(main, load(h("div", { class: "view" }), () => (views.get(view) ?? missing)(asked)));
}

function open(name) {
  search.set(null);
  location.hash = href("entity", { name });
}

// A name that is not exact leads to a choice, and never to a guess.
function onsubmit(event) {
  event.preventDefault();
  if (search.name()) open(search.name());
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
watch();
