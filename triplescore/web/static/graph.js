// Draw paths that share their two ends. Paths that start alike are merged, so no edges cross.
import { h, put, svg } from "./dom.js";
import { href } from "./links.js";

const LINE = 14, ROW = 62, BEND = 22, NARROW = 600;
const ruler = document.createElement("canvas").getContext("2d");

// Words are never cut. One that is wider than its place is drawn a little narrower.
function wrap(text, width) {
  ruler.font = `600 12px ${getComputedStyle(document.body).fontFamily}`;
  const fits = (line) => ruler.measureText(line).width <= width;
  const lines = [];
  for (const word of text.split(/\s+|(?<=[_/-])/).slice(0, 24)) {
    const longer = lines.length && lines.at(-1) + (/[_/-]$/.test(lines.at(-1)) ? "" : " ") + word;
    if (longer && fits(longer)) lines[lines.length - 1] = longer;
    else lines.push(word);
  }
  return lines.map((line) => ({ line, squeezed: !fits(line) && width }));
}

const text = (lines, x, top) => lines.map(({ line, squeezed }, at) =>
  svg("text", { x, y: top + (at + 0.75) * LINE, textLength: squeezed, lengthAdjust: squeezed && "spacingAndGlyphs" }, line));

// The height of a row that has room for the longest label.
const rowFor = (nodes, least, boxWidth, edgeWidth) => Math.max(least, ...nodes.flatMap((node) =>
  [wrap(node.label, boxWidth - 14).length * LINE + 18, node.words ? 2 * wrap(node.words, edgeWidth).length * LINE + 8 : 0]));

function treeOf(routes, predicateLabels) {
  const root = { iri: routes[0].iris[0], label: routes[0].labels[0], depth: 0, children: [] };
  for (const { iris, labels, steps } of routes) {
    let parent = root;
    steps.forEach((step, at) => {
      const iri = iris[at + 1], predicate = step.replace(/^\^/, "");
      let node = parent.children.find((child) => child.iri === iri && child.step === step);
      if (!node) {
        node = { iri, step, parent, label: labels[at + 1], depth: at + 1, children: [],
          backwards: step !== predicate, words: predicateLabels[predicate] ?? predicate };
        parent.children.push(node);
      }
      parent = node;
    });
  }
  return root;
}

const flatten = (node) => [node, ...node.children.flatMap(flatten)];

function box(node, x, y, width) {
  const lines = wrap(node.label, width - 14), height = lines.length * LINE + 12;
  const role = !node.parent ? "start" : node.children.length ? "" : "end";
  return svg("a", { class: `node ${role}`, href: href("entity", { name: node.iri }) },
    svg("title", {}, node.label),
    svg("rect", { x, y: y - height / 2, width, height, rx: 8 }),
    text(lines, x + width / 2, y - height / 2 + 6));
}

function edge(node, d, arrow, label) {
  return svg("g", { class: "edge" },
    svg("title", {}, node.step),
    svg("path", { d }),
    svg("path", { class: "arrow", d: "M4 0L-4 4V-4Z",
      transform: `translate(${arrow.x} ${arrow.y}) rotate(${arrow.angle + 180 * node.backwards})` }),
    label);
}

function across(root, width) {
  const nodes = flatten(root), leaves = nodes.filter((node) => !node.children.length);
  const steps = Math.max(...leaves.map((leaf) => leaf.depth));
  const size = Math.min(150, width / 7.2), pitch = (width - size - 2) / steps;
  const row = rowFor(nodes, ROW, size, pitch - size - 2 * BEND + 6), height = leaves.length * row + 8;
  leaves.forEach((leaf, at) => (leaf.y = (at + 0.5) * row + 6));
  for (const node of nodes.toReversed()) {
    const { children } = node;
    if (children.length) node.y = (children[0].y + children.at(-1).y) / 2;
    node.x = 1 + pitch * (children.length ? node.depth : steps);
  }
  const curve = (x, from, to) => `C${x + BEND / 2} ${from} ${x + BEND / 2} ${to} ${x + BEND} ${to}`;
  const edges = nodes.slice(1).map((node) => {
    const { parent, y } = node, left = parent.x + size, isEnd = !node.children.length;
    const right = node.x - BEND * isEnd, middle = (left + BEND + right) / 2;
    const d = `M${left} ${parent.y}${curve(left, parent.y, y)}H${right}${isEnd ? curve(right, y, root.y) : ""}`;
    const lines = wrap(node.words, right - left - BEND + 6);
    return edge(node, d, { x: middle, y, angle: 0 }, text(lines, middle, y - 5 - lines.length * LINE));
  });
  const boxes = nodes.filter((node) => node.children.length).map((n) => box(n, n.x, n.y, size));
  return svg("svg", { width, height }, edges, boxes, box(leaves[0], leaves[0].x, root.y, size));
}

function down(root, width) {
  const nodes = flatten(root), indent = 20, size = (width - 2 * indent) * 0.5;
  const row = rowFor(nodes, 46, size, width - size - 4 * indent);
  nodes.forEach((node, at) => (node.y = (at + 0.5) * row));
  const x = (node) => (node.parent ? width - size - 1 : 1);
  const edges = nodes.slice(1).map((node) => {
    const { parent } = node, left = node.depth * indent - 8, y = node.y + 7;
    const top = parent.parent ? parent.y + 7 : parent.y;
    const lines = wrap(node.words, x(node) - left - 14);
    const label = svg("g", { class: "left" }, text(lines, left + 7, y - 3 - lines.length * LINE));
    return edge(node, `M${left} ${top}V${y - 6}q0 6 6 6H${x(node)}`, { x: x(node) - 9, y, angle: 0 }, label);
  });
  return svg("svg", { width, height: nodes.length * row }, edges,
    nodes.map((node) => box(node, x(node), node.y, size)));
}

export function graph(routes, predicateLabels) {
  const place = h("div", { class: "graph", role: "group", "aria-label": "Paths" });
  let drawn = 0;
  const observer = new ResizeObserver(() => {
    const width = place.clientWidth;
    if (!place.isConnected) observer.disconnect();
    if (!width || width === drawn) return;
    drawn = width;
    const layout = width < NARROW ? down : across;
    // Drawing changes the height, which must not happen inside the observer's own call.
    requestAnimationFrame(() => put(place, layout(treeOf(routes, predicateLabels), width)));
  });
  observer.observe(place);
  return place;
}
