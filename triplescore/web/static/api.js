// Calls to the server, and the loading and error states around them.
import { h, put } from "./dom.js";
import { encode } from "./links.js";

async function call(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new Error("The server does not answer. Is kb serve still running?");
  });
  const body = await response.json().catch(() => ({ error: `The server answered ${response.status}.` }));
  if (!response.ok) throw Object.assign(new Error(body.error), { code: body.code });
  return body;
}

export const get = (path, values = {}) => call(`${path}?${encode(values)}`);
export const post = (path, body) =>
  call(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });

const waiting = (text) => h("p", { class: "loading", role: "status" }, text);
const latest = new WeakMap();

// Fill `place` with what `draw` gives. Only the latest call for a place counts.
export function load(place, draw, text = "Loading…") {
  const attempt = async () => {
    try {
      const content = await draw();
      if (latest.get(place) === attempt) put(place, content);
    } catch (error) {
      if (latest.get(place) !== attempt) return;
      if (error.code !== "training") {
        put(place, h("p", { class: "error", role: "alert" }, error.message));
        return;
      }
      put(place, waiting("The models are being trained. This fills in when they are ready."));
      setTimeout(() => place.isConnected && latest.get(place) === attempt && attempt(), 1500);
    }
  };
  latest.set(place, attempt);
  put(place, waiting(text));
  attempt();
  return place;
}
