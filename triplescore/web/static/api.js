// Calls to the server. Addresses are relative, so that the page works under any path.
import { encode } from "./links.js";

export const keepToken = (token) => sessionStorage.setItem("kb token", token);

export function send(url, { headers, ...options } = {}) {
  const token = sessionStorage.getItem("kb token");
  return fetch(url, { ...options, headers: { ...headers, ...(token && { Authorization: `Bearer ${token}` }) } });
}

async function call(url, options) {
  const response = await send(url, options).catch(() => {
    throw new Error(options?.signal?.aborted ? "Stopped." : "The server does not answer. Is kb serve still running?");
  });
  if (response.ok) return response;
  const body = await response.json().catch(() => ({ error: `The server answered ${response.status}.` }));
  throw Object.assign(new Error(body.error), { code: body.code, asked: body.name });
}

const posted = (path, body, signal) =>
  call(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body), signal });

export const get = async (path, values = {}) => (await call(`${path}?${encode(values)}`)).json();
export const post = async (...request) => (await posted(...request)).json();
export const postForFile = async (...request) => (await posted(...request)).blob();
