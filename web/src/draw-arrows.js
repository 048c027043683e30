// Dependency arrows, thinned where they would crowd, and the highlight around a selection.

import { drawLabels, drawSlot, NAME_FONT } from "#page/draw-slots";
import { GUTTER_PX } from "#page/geometry";
import { holdsItems } from "#page/layout";
import { drawArrow } from "#page/shapes";
import { clamp, firstAtLeast } from "#page/sorted";
import { ARROWS } from "#page/theme";

/** @import { App } from "#page/app" */
/** @import { Label } from "#page/draw-slots" */
/** @import { LinePx } from "#page/shapes" */
/** @import { Edge } from "#page/trace" */
/** @typedef {Edge & {line: LinePx, curved: boolean}} Arrow */

/** About how many arrows of one kind a picture can hold and still be read. */
const MOST_ARROWS = 120;
/** How many are drawn if they meet at a few moments, which no zoom would part. */
const MOST_BUNDLED = 256;
/** Of more edges than this, a sample tells how many leave the view. */
const MOST_COUNTED = 500;
/** How far all but the selection fades. */
const VEIL = 0.6;

/**
 * The arrow of an edge between two slots.
 * @param {App} app
 * @param {number} kind
 * @param {number} from
 * @param {number} to
 * @returns {Arrow}
 */
function route(app, kind, from, to) {
  const { layout, axis } = app;
  const [source, target] = [app.boxOf(from), app.boxOf(to)];
  const { fromStart, toEnd } = app.trace.meta.edgeKinds[kind];
  const byTime = layout.name === "time";
  let x0 = axis.px(byTime && fromStart ? layout.start[from] : layout.end[from]);
  let x1 = axis.px(byTime && toEnd ? layout.end[to] : layout.start[to]);
  if (byTime && !fromStart && layout.appearanceOf(from).state === "unfinished") {
    // It has no end, so the arrow crosses where both are stuck.
    const leftPx = Math.max(source.leftPx, target.leftPx, GUTTER_PX);
    x0 = x1 = (leftPx + Math.min(source.rightPx, target.rightPx)) / 2 + (toEnd ? 40 : 0);
  }
  const side = byTime ? Math.sign(target.topPx - source.topPx) : 0;
  let y0 = source.topPx + (source.heightPx * (1 + side)) / 2;
  let y1 = target.topPx + (target.heightPx * (1 - side)) / 2;
  // Far outside the canvas, coordinates lose their precision and dashes take for ever.
  const [left, right] = [x0, x1].map((x) => clamp(x, 0, app.widthPx + GUTTER_PX));
  const slope = (y1 - y0) / (x1 - x0);
  if (Number.isFinite(slope)) [y0, y1] = [y0 + (left - x0) * slope, y1 + (right - x1) * slope];
  const curved = !byTime && right - left > 12;
  return {
    from: layout.item[from],
    to: layout.item[to],
    kind,
    line: [left, y0, right, y1],
    curved,
  };
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {App} app
 * @param {Arrow} arrow
 * @param {number} widthPx
 */
function stroke(pen, app, { kind, line, curved }, widthPx) {
  if (Math.hypot(line[2] - line[0], line[3] - line[1]) < 4) return;
  const { colour, dash } = ARROWS[app.trace.meta.edgeKinds[kind].style];
  pen.strokeStyle = app.theme.pick(colour);
  pen.lineWidth = widthPx;
  pen.setLineDash(dash);
  drawArrow(pen, line, curved, 4.5 + 2 * widthPx);
  pen.setLineDash([]);
}

/**
 * The edges of a kind that have one end in view, as runs of their sorted list.
 * @param {App} app
 * @param {number[]} rows
 * @param {number} kind
 * @param {"from" | "to"} end
 */
function edgesInView({ layout, axis }, rows, kind, end) {
  const { keys, values } = layout.edgesBy(kind, end);
  const runs = rows.map((index) => {
    const slots = layout.slotsIn(layout.rows[index], axis.from, axis.to);
    return slots.map((slot) => firstAtLeast(keys, slot));
  });
  const total = runs.reduce((sum, [first, last]) => sum + last - first, 0);
  return { keys, values, total, runs: runs.filter(([first, last]) => last > first) };
}

/** @typedef {ReturnType<typeof edgesInView>} Edges */

/**
 * Every edge if there are no more than `most`, else that many at even steps.
 * @param {Edges} edges
 * @param {number} most
 */
function sample({ runs, total }, most) {
  const stride = Math.ceil(total / most);
  const picked = [];
  for (const [first, last] of runs)
    for (let edge = Math.ceil(first / stride) * stride; edge < last; edge += stride)
      picked.push(edge);
  return picked;
}

/**
 * Picks every edge while their slots' starts have room, else an even spread.
 * @param {App} app
 * @param {Edges} edges
 * @param {number} spacingPx
 */
function pick({ layout, axis }, edges, spacingPx) {
  const { keys, runs } = edges;
  let room = Math.min(MOST_ARROWS, axis.widthPx / spacingPx);
  const isFaint = edges.total > room;
  /** The first edge of a run whose slot begins at a position or later. @type {(at: number, edge: number, last: number) => number} */
  const edgeFrom = (at, edge, last) => {
    const slot = firstAtLeast(layout.start, at, keys[edge] + 1, keys[last - 1] + 1);
    return firstAtLeast(keys, slot, edge + 1, last);
  };
  for (const [first, last] of runs)
    for (let edge = first; edge < last && room >= 0; room--)
      edge = edgeFrom(layout.start[keys[edge]] + 1, edge, last);
  if (room >= 0) return { picked: sample(edges, MOST_BUNDLED), isFaint, isSpread: false };
  const apart = axis.perPx * spacingPx * Math.max(2, 1.5 * runs.length);
  const picked = [];
  for (const [first, last] of runs) {
    for (let edge = first; edge < last;) {
      picked.push(edge);
      // Cells fixed to the axis keep the choice steady while the view pans.
      const cell = (Math.floor(layout.start[keys[edge]] / apart) + 1) * apart;
      edge = edgeFrom(cell, edge, last);
    }
  }
  return { picked, isFaint, isSpread: true };
}

/**
 * The arrows of a kind to draw, and how many more have an end in view.
 * @param {App} app
 * @param {number[]} rows
 * @param {number} kind
 */
function choose(app, rows, kind) {
  const { layout, axis } = app;
  const { spacingPx } = ARROWS[app.trace.meta.edgeKinds[kind].style];
  const [heads, tails] = [edgesInView(app, rows, kind, "to"), edgesInView(app, rows, kind, "from")];
  const [arriving, leaving] = [pick(app, heads, spacingPx), pick(app, tails, spacingPx)];
  const leavesView = (/** @type {number} */ edge) => {
    const slot = tails.values[edge];
    const isWithin = layout.start[slot] <= axis.to && layout.reach[slot] >= axis.from;
    return !isWithin || !rows.includes(layout.rowIndexOf(slot));
  };
  const pairs = arriving.picked.map((edge) => [heads.values[edge], heads.keys[edge]]);
  const drawn = new Set(pairs.map(String));
  // Those that a bundle has no room for appear once their tails are few.
  const isCut = !arriving.isSpread && pairs.length < heads.total && !leaving.isFaint;
  for (const edge of leaving.picked) {
    const pair = [tails.keys[edge], tails.values[edge]];
    if (leavesView(edge) || (isCut && !drawn.has(String(pair)))) pairs.push(pair);
  }
  const counted = sample(tails, MOST_COUNTED);
  const outbound = (counted.filter(leavesView).length * tails.total) / (counted.length || 1);
  const omitted = Math.max(0, Math.round(heads.total + outbound) - pairs.length);
  return { pairs, omitted, isFaint: arriving.isFaint || leaving.isFaint };
}

/**
 * Draws the arrows in view, and says how many it left out.
 * @param {CanvasRenderingContext2D} pen
 * @param {App} app
 * @param {number[]} rowsInView
 */
export function drawArrows(pen, app, rowsInView) {
  const { layout } = app;
  const rows = rowsInView.filter((index) => holdsItems(layout.rows[index]));
  /** @type {Arrow[]} */
  const arrows = [];
  let omitted = 0;
  // Wait lists are the first kind, and lie on top.
  for (const [kind, { style }] of [...app.trace.meta.edgeKinds.entries()].reverse()) {
    if (!ARROWS[style].views.includes(layout.name) || app.hidden.has(style)) continue;
    const chosen = choose(app, rows, kind);
    omitted += chosen.omitted;
    pen.globalAlpha = chosen.isFaint || app.matches ? 0.4 : 0.85;
    for (const [from, to] of chosen.pairs) {
      arrows.push(route(app, kind, from, to));
      stroke(pen, app, arrows[arrows.length - 1], chosen.isFaint ? 1 / devicePixelRatio : 1.1);
    }
  }
  pen.globalAlpha = 1;
  return { arrows, omitted };
}

/**
 * Veils the picture, then draws the selection and its relations over it, and last all the labels.
 * @param {CanvasRenderingContext2D} pen
 * @param {App} app
 * @param {Label[]} labels
 */
export function drawSelection(pen, app, labels) {
  const { layout, selection, theme } = app;
  if (!selection) {
    drawLabels(pen, app, labels, 0);
    return [];
  }
  pen.globalAlpha = VEIL;
  for (const { lane, topPx, heightPx } of app.lanesInView()) {
    pen.fillStyle = app.trace.meta.lanes[lane].heading ? theme.base.band : theme.base.paper;
    pen.fillRect(GUTTER_PX, topPx, app.widthPx, heightPx - 0.5);
  }
  pen.globalAlpha = 1;
  pen.font = NAME_FONT;
  const litLabels = [];
  const edges = selection.lit.filter(
    (edge) => Math.min(layout.slotOf[edge.from], layout.slotOf[edge.to]) >= 0,
  );
  const outlined = [selection.item, ...selection.companions];
  for (const item of new Set([...edges.flatMap((edge) => [edge.from, edge.to]), ...outlined])) {
    const slot = layout.slotOf[item];
    if (slot < 0 || !app.boxOf(slot).heightPx) continue;
    litLabels.push(drawSlot(pen, app, slot));
    if (!outlined.includes(item)) continue;
    const { leftPx, rightPx, topPx, heightPx } = app.boxOf(slot);
    const roomPx = rightPx - leftPx < 12 ? 8 : 2;
    pen.strokeStyle = selection.finding ? theme.base.error : theme.base.ink;
    pen.lineWidth = item === selection.item ? 2 : 1;
    pen.beginPath();
    pen.roundRect(leftPx - roomPx, topPx - 2, rightPx - leftPx + 2 * roomPx, heightPx + 4, 3);
    pen.stroke();
  }
  const arrows = edges.map((edge) => {
    const arrow = route(app, edge.kind, layout.slotOf[edge.from], layout.slotOf[edge.to]);
    const direct = edge.from === selection.item || edge.to === selection.item;
    stroke(pen, app, arrow, direct ? 1.8 : 1.2);
    return arrow;
  });
  drawLabels(pen, app, labels, VEIL);
  drawLabels(
    pen,
    app,
    litLabels.filter((label) => label !== undefined),
    0,
  );
  return arrows;
}
