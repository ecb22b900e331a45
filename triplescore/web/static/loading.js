// The waiting and error states around a part of the page.
import { get, keepToken } from "./api.js";
import { h, note, put, reveal } from "./dom.js";
import { href, place as current } from "./links.js";

const waiting = (text) => h("p", { class: "loading", role: "status" }, text);
const latest = new WeakMap();

function tokenForm() {
  const input = h("input", { type: "password", "aria-label": "Token", required: true, pattern: "[!-~]+" });
  const onsubmit = (event) => (event.preventDefault(), keepToken(input.value), location.reload());
  return h("form", { class: "card stack", onsubmit },
    h("h2", {}, "This server needs its token"), input, h("button", { class: "button primary" }, "Open"));
}

// Each choice is this very view, with the name that failed replaced.
async function choices({ asked: name, message }) {
  const hits = await get("api/search", { q: name }).catch(() => []);
  const { view, asked } = current();
  const instead = (iri) => Object.values(asked).includes(name)
    ? href(view, Object.fromEntries(Object.entries(asked).map(([key, value]) => [key, value === name ? iri : value])))
    : href("entity", { name: iri });
  const question = /is the name of \d+ nodes/.test(message) ? `Several nodes are called "${name}". Which do you mean?`
    : `Nothing is called "${name}". Did you mean ${hits.length > 1 ? "one of these" : "this"}?`;
  return h("div", { class: "stack" },
    h("p", { class: "error", role: "alert" }, hits.length ? question : message),
    hits.map((hit) => h("a", { class: "card", href: instead(hit.iri) },
      h("h2", {}, hit.label, " ", h("span", { class: "tag" }, hit.id)), hit.description && note(hit.description))));
}

export function failure(error) {
  if (error.code === "token") return tokenForm();
  return error.asked ? choices(error) : h("p", { class: "error", role: "alert" }, error.message);
}

// Fill `place` with what `draw` gives. Only the latest call for a place counts.
export function load(place, draw, { text = "Loading…", isRevealed = false } = {}) {
  // The page may be too short to scroll far enough until the content is there.
  const fill = (content, isWanted) => (put(place, content), isWanted && reveal(place));
  const attempt = async () => {
    let content, isTraining = false;
    try {
      content = await draw();
    } catch (error) {
      isTraining = error.code === "training";
      content = isTraining ? waiting(error.message.replace("Ask again shortly", "This fills in by itself")) : await failure(error);
      if (isTraining) setTimeout(() => place.isConnected && latest.get(place) === attempt && attempt(), 1500);
    }
    if (latest.get(place) === attempt) fill(content, isRevealed && !isTraining);
  };
  latest.set(place, attempt);
  fill(waiting(text), isRevealed);
  attempt();
  return place;
}
