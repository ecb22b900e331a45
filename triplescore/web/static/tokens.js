// Split a line of SPARQL into the kinds of token that the editor tells apart.

const KEYWORDS = `as asc ask base bind by construct desc describe distinct exists filter from graph group having in limit
  minus named not offset optional order prefix reduced select service undef union values where`.split(/\s+/);
const KINDS = {
  comment: /#.*/,
  // One that is still being typed runs to the end of the line.
  string: /"(?:[^"\\]|\\.)*"?|'(?:[^'\\]|\\.)*'?/,
  term: /<[^\s<>]*>|[\w-]*:(?:[\p{L}\p{N}_.%-]|\\.)*/u,
  variable: /[?$][\p{L}\p{N}_]+/u,
  keyword: new RegExp(`(?:${KEYWORDS.join("|")})\\b|[a-z]\\w+(?=\\()`),
};
const named = Object.entries(KINDS).map(([kind, { source }]) => `(?<${kind}>${source})`);
const TOKEN = new RegExp(`${named.join("|")}|[\\p{L}\\p{N}_]+|\\s+|.`, "giu");

export const tokens = (line) =>
  [...line.matchAll(TOKEN)].map(({ 0: text, groups }) => ({ text, kind: Object.keys(groups).find((kind) => groups[kind]) }));
