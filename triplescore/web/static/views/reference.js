// The OpenAPI document, with a form to try each route.
import { get, post, send as request } from "../api.js";
import { h, heading, note } from "../dom.js";
import { encode } from "../links.js";
import { load } from "../loading.js";
import { field } from "../picker.js";

const SHOWN = 20000;
const prose = (text = "") => text.split("`").map((part, at) => (at % 2 ? h("code", {}, part) : part));

// A schema in the notation of TypeScript.
function shape(schema, schemas, indent = "") {
  const of = (inner, deeper = indent) => shape(inner, schemas, deeper);
  if (schema.$ref) return of(schemas[schema.$ref.split("/").pop()]);
  if (schema.anyOf) return schema.anyOf.map((one) => of(one)).join(" | ");
  if (schema.enum) return schema.enum.map((one) => JSON.stringify(one)).join(" | ");
  if (schema.prefixItems) return `[${schema.prefixItems.map((one) => of(one)).join(", ")}]`;
  if (schema.items) return `${of(schema.items)}[]`;
  if (schema.additionalProperties) return `{ [string]: ${of(schema.additionalProperties)} }`;
  if (!schema.properties) return schema.type;
  const lines = Object.entries(schema.properties).map(([name, inner]) =>
    `${indent}  ${name}${schema.required?.includes(name) ? "" : "?"}: ${of(inner, `${indent}  `)}\n`);
  return `{\n${lines.join("")}${indent}}`;
}

function operation(path, method, { description, parameters = [], requestBody, responses }, schemas, bodies) {
  const [mediaType, sent] = Object.entries(requestBody?.content ?? {})[0] ?? [];
  const given = responses[200].content?.["application/json"];
  const inputs = parameters.map(({ name, required, schema }) =>
    h("input", { name, required, "aria-label": name, placeholder: schema.default ?? (required ? "required" : "optional") }));
  const body = sent && h("textarea", { rows: 4, required: true, "aria-label": "Body", spellcheck: "false" },
    typeof bodies[path] === "string" ? bodies[path] : JSON.stringify(bodies[path]));
  const place = h("div");
  const block = (title, { schema }) => h("div", {}, h("h3", {}, title), h("pre", {}, shape(schema, schemas)));

  async function send() {
    const query = String(encode(Object.fromEntries(inputs.map(({ name, value }) => [name, value]))));
    const url = query ? `${path}?${query}` : path;
    const response = await request(`.${url}`, { method, body: body?.value, headers: sent && { "Content-Type": mediaType } });
    let text = await response.text();
    if (response.headers.get("Content-Type")?.includes("json")) text = JSON.stringify(JSON.parse(text), null, 2);
    return [note(`${response.status} from `, h("code", {}, url)),
      h("pre", { tabindex: 0 }, text.slice(0, SHOWN), text.length > SHOWN && "\n…")];
  }

  return h("details", { class: "operation" },
    h("summary", {}, h("span", { class: "tag" }, method.toUpperCase()), h("code", {}, path), h("span", {}, prose(description))),
    h("div", { class: "stack" },
      h("div", { class: "columns" }, sent && block("Body", sent), given && block("Answer", given)),
      h("form", { class: "actions", onsubmit(event) { event.preventDefault(); load(place, send); } },
        inputs.map((input) => field(input.name, input)), body, h("button", { class: "button primary" }, "Send")),
      place));
}

async function exampleFact() {
  const [scored] = (await get("api/status")).relations;
  if (scored?.pairs) return [scored.best_linked_entities[0].label, scored.name, scored.commonest_types[0].label];
  const [largest] = await get("api/relations");
  const query = `SELECT ?s ?o { ?s <${largest?.predicate}> ?o FILTER(isIRI(?s) && isIRI(?o)) } LIMIT 1`;
  const ends = largest && (await post("api/table", { query })).rows[0];
  return ends ? [ends[0].iri, largest.name, ends[1].iri] : ["ENTITY", "RELATION", "TYPE"];
}

// Bodies that work as they are, since they name what this store holds.
async function exampleBodies() {
  const triples = [await exampleFact()], [[entity, relation, type]] = triples, query = "SELECT ?s ?p ?o { ?s ?p ?o } LIMIT 3";
  return {
    "/api/score": { pairs: [[entity, type]], relation },
    "/api/check": { triples },
    "/api/patch": { add: triples, retract: [] },
    "/api/features": { name: "neighbours", entities: [entity], limit: 5 },
    "/api/features/preview": { name: "hypernyms" },
    "/api/parameters": { query: "SELECT ?p { $entity ?p ?o }" },
    "/api/table": { query },
    "/api/download": { query, format: "csv" },
    "/sparql": query,
  };
}

export async function reference() {
  const { paths, components } = await get("openapi.json");
  const groups = {}, bodies = await exampleBodies();
  for (const [path, methods] of Object.entries(paths)) {
    for (const [method, details] of Object.entries(methods)) {
      (groups[details.tags[0]] ??= []).push(operation(path, method, details, components.schemas, bodies));
    }
  }
  return [
    heading("API", ["Open a route to see its shapes and try it. Programs can read ", h("a", { href: "openapi.json" }, "openapi.json"), "."]),
    h("div", { class: "stack" }, Object.entries(groups).map(([tag, items]) => h("section", { class: "card" }, h("h2", {}, tag), items))),
  ];
}
