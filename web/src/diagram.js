// The small picture of which queue waits on which.

import { element, muted } from "#page/dom";
import { number } from "#page/format";
import { ARROWS } from "#page/theme";

/** @import { App } from "#page/app" */
/** @import { QueueWait } from "./types.d.ts" */
/** @typedef {{x: number, y: number, name: string, halfWidth: number}} NodeBox */

const compact = new Intl.NumberFormat("en-US", { notation: "compact" });
const MOST_NODES = 8;
const [WIDTH, HEIGHT, HALF_HEIGHT] = [260, 160, 11];

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {(Node | string)[]} children
 */
function svg(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.append(...children);
  return made;
}

/**
 * Where the line from a node's centre towards a point leaves its box.
 * @param {NodeBox} node
 * @param {number} x
 * @param {number} y
 */
function border(node, x, y) {
  const [dx, dy] = [x - node.x, y - node.y];
  const share = Math.min((node.halfWidth + 3) / Math.abs(dx), (HALF_HEIGHT + 3) / Math.abs(dy));
  return [node.x + dx * share, node.y + dy * share];
}

/**
 * An arrow that bends to its left, so that one each way can be told apart.
 * @param {App} app
 * @param {QueueWait} wait
 * @param {NodeBox} from
 * @param {NodeBox} to
 */
function arrow(app, wait, from, to) {
  const { colour, dash } = ARROWS[wait.waiter === null ? "host" : "list"];
  const stroke = app.theme.pick(colour);
  const x = (from.x + to.x) / 2 + (to.y - from.y) * 0.16;
  const y = (from.y + to.y) / 2 - (to.x - from.x) * 0.16;
  const [[x0, y0], [x1, y1]] = [border(from, x, y), border(to, x, y)];
  const turn = (Math.atan2(y1 - y, x1 - x) * 180) / Math.PI;
  const middle = { x: 0.36 * x0 + 0.48 * x + 0.16 * x1, y: 0.36 * y0 + 0.48 * y + 0.16 * y1 };
  return svg(
    "g",
    { role: "img" },
    svg("title", {}, `${to.name} waits for ${from.name} ${number(wait.count)} times`),
    svg("path", {
      d: `M${x0} ${y0}Q${x} ${y} ${x1} ${y1}`,
      fill: "none",
      stroke,
      "stroke-dasharray": dash.join(" "),
    }),
    svg("path", {
      d: "M1 0l-8 3.5v-7z",
      fill: stroke,
      transform: `translate(${x1} ${y1}) rotate(${turn})`,
    }),
    svg("text", { class: "count", ...middle }, compact.format(wait.count)),
  );
}

/** @param {App} app */
export function diagram(app) {
  const { queues, queueWaits } = app.trace.meta;
  const busiest = queueWaits.toSorted((one, other) => other.count - one.count);
  const all = [...new Set(busiest.flatMap((wait) => [wait.producer, wait.waiter]))];
  const nodes = all.slice(0, MOST_NODES).sort((one, other) => (one ?? -1) - (other ?? -1));
  const nodeBoxes = new Map(
    nodes.map((node, index) => {
      const angle = (2 * Math.PI * index) / nodes.length;
      const full = node === null ? "host" : queues[node];
      const name = full.length > 13 ? `${full.slice(0, 12)}…` : full;
      const [x, y] = [WIDTH / 2 - Math.sin(angle) * 86, HEIGHT / 2 - Math.cos(angle) * 66];
      return [node, { x, y, name, halfWidth: 9 + name.length * 3.1 }];
    }),
  );
  const arrows = queueWaits.flatMap((wait) => {
    const [from, to] = [nodeBoxes.get(wait.producer), nodeBoxes.get(wait.waiter)];
    return from && to ? [arrow(app, wait, from, to)] : [];
  });
  const boxes = [...nodeBoxes.values()].flatMap(({ x, y, name, halfWidth }) => [
    svg("rect", {
      x: x - halfWidth,
      y: y - HALF_HEIGHT,
      width: 2 * halfWidth,
      height: 2 * HALF_HEIGHT,
      rx: 6,
    }),
    svg("text", { x, y }, name),
  ]);
  const bottom = Math.max(0, ...[...nodeBoxes.values()].map((box) => box.y)) + 20;
  const shown =
    all.length > nodes.length ? ` The ${nodes.length} busiest of ${number(all.length)}.` : "";
  return element(
    "div",
    { id: "diagram" },
    element("h3", {}, "Who waits for whom"),
    nodes.length
      ? svg("svg", { viewBox: `0 0 ${WIDTH} ${bottom}`, role: "group" }, ...arrows, ...boxes)
      : "",
    muted(
      nodes.length ? `Arrows point at the one that waits.${shown}` : "Nothing waits for a queue.",
    ),
  );
}
