// Dependency arrows, thinned where they would crowd, and the highlight around a selection.

import { drawSlot } from "#page/draw-slots";
import { GUTTER_PX } from "#page/geometry";
import { holdsItems } from "#page/layout";
import { drawArrow } from "#page/shapes";
import { clamp, firstAtLeast } from "#page/sorted";
import { ARROWS, FONT } from "#page/theme";

/** @import { App } from "#page/app" */
/** @import { LinePx } from "#page/shapes" */
/** @import { Edge } from "#page/trace" */
/** @typedef {Edge & {line: LinePx}} Arrow */

/** About how many arrows of one kind a picture can hold and still be read. */
const MOST_ARROWS = 120;

/**
 * Where an edge between two slots runs.
 * @param {App} app
 * @param {number} kind
 * @param {number} from
 * @param {number} to
 * @returns {LinePx}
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
  return [left, y0, right, y1];
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {App} app
 * @param {Arrow} arrow
 * @param {number} widthPx
 */
function stroke(pen, app, { kind, line }, widthPx) {
  if (Math.hypot(line[2] - line[0], line[3] - line[1]) < 4) return;
  const { colour, dash } = ARROWS[app.trace.meta.edgeKinds[kind].style];
  pen.strokeStyle = app.theme.pick(colour);
  pen.lineWidth = widthPx;
  pen.setLineDash(dash);
  drawArrow(pen, line, app.layout.name === "order" && line[2] - line[0] > 12, 4.5 + 2 * widthPx);
  pen.setLineDash([]);
}

/**
 * Picks the arrows of a kind that have one end in view: every one while there is room, else an
 * even spread. `total` counts those with their heads in view.
 * @param {App} app
 * @param {number[]} rows
 * @param {number} kind
 * @param {"from" | "to"} end
 */
function pick(app, rows, kind, end) {
  const { layout, axis } = app;
  const { keys, values } = layout.edgesBy(kind, end);
  const runs = rows.map((index) => {
    const slots = layout.slotsIn(layout.rows[index], axis.from, axis.to);
    return slots.map((slot) => firstAtLeast(keys, slot));
  });
  const total = runs.reduce((sum, [first, last]) => sum + last - first, 0);
  const { spacingPx } = ARROWS[app.trace.meta.edgeKinds[kind].style];
  const crowded = total > Math.min(MOST_ARROWS, axis.widthPx / spacingPx);
  const busyRows = runs.filter(([first, last]) => last > first).length;
  const apart = axis.perPx * spacingPx * Math.max(2, 1.5 * busyRows);
  /** @type {[from: number, to: number][]} */
  const pairs = [];
  for (const [first, last] of runs) {
    for (let edge = first; edge < last;) {
      const [near, far] = [keys[edge], values[edge]];
      pairs.push(end === "to" ? [far, near] : [near, far]);
      // Cells fixed to the axis keep the choice steady while the view pans.
      const cell = (Math.floor(layout.start[near] / apart) + 1) * apart;
      const slot = crowded ? firstAtLeast(layout.start, cell, near + 1, keys[last - 1] + 1) : 0;
      edge = firstAtLeast(keys, slot, edge + 1, last);
    }
  }
  return { pairs, total, crowded };
}

/**
 * Draws the arrows in view, and says how many it left out.
 * @param {CanvasRenderingContext2D} pen
 * @param {App} app
 * @param {number[]} rowsInView
 */
export function drawArrows(pen, app, rowsInView) {
  const { layout, axis } = app;
  const rows = rowsInView.filter((index) => holdsItems(layout.rows[index]));
  const inView = (/** @type {number} */ slot) =>
    layout.start[slot] <= axis.to && rows.includes(layout.rowIndexOf(slot));
  /** @type {Arrow[]} */
  const arrows = [];
  let omitted = 0;
  // Wait lists are the first kind, and lie on top.
  for (const [kind, { style }] of [...app.trace.meta.edgeKinds.entries()].reverse()) {
    if (!ARROWS[style].views.includes(layout.name) || app.hidden.has(style)) continue;
    const { pairs, total, crowded } = pick(app, rows, kind, "to");
    omitted += total - pairs.length;
    const leaving = pick(app, rows, kind, "from").pairs.filter(([, to]) => !inView(to));
    pen.globalAlpha = crowded || app.matches ? 0.4 : 0.85;
    for (const [from, to] of pairs.concat(leaving)) {
      const line = route(app, kind, from, to);
      arrows.push({ from: layout.item[from], to: layout.item[to], kind, line });
      stroke(pen, app, arrows[arrows.length - 1], crowded ? 1 / devicePixelRatio : 1.1);
    }
  }
  pen.globalAlpha = 1;
  return { arrows, omitted };
}

/**
 * Veils the picture, then draws the selection and its relations over it.
 * @param {CanvasRenderingContext2D} pen
 * @param {App} app
 */
export function drawSelection(pen, app) {
  const { layout, selection, theme } = app;
  if (!selection) return [];
  pen.globalAlpha = 0.6;
  for (const { lane, topPx, heightPx } of app.lanesInView()) {
    pen.fillStyle = app.trace.meta.lanes[lane].heading ? theme.base.band : theme.base.paper;
    pen.fillRect(GUTTER_PX, topPx, app.widthPx, heightPx - 0.5);
  }
  pen.globalAlpha = 1;
  pen.font = `500 11.5px ${FONT}`;
  const edges = selection.lit.filter(
    (edge) => Math.min(layout.slotOf[edge.from], layout.slotOf[edge.to]) >= 0,
  );
  const outlined = [selection.item, ...selection.companions];
  for (const item of new Set([...edges.flatMap((edge) => [edge.from, edge.to]), ...outlined])) {
    const slot = layout.slotOf[item];
    if (slot < 0 || !app.boxOf(slot).heightPx) continue;
    drawSlot(pen, app, slot);
    if (!outlined.includes(item)) continue;
    const { leftPx, rightPx, topPx, heightPx } = app.boxOf(slot);
    const roomPx = rightPx - leftPx < 12 ? 8 : 2;
    pen.strokeStyle = selection.companions.length ? theme.base.error : theme.base.ink;
    pen.lineWidth = item === selection.item ? 2 : 1;
    pen.beginPath();
    pen.roundRect(leftPx - roomPx, topPx - 2, rightPx - leftPx + 2 * roomPx, heightPx + 4, 3);
    pen.stroke();
  }
  return edges.map((edge) => {
    const line = route(app, edge.kind, layout.slotOf[edge.from], layout.slotOf[edge.to]);
    const direct = edge.from === selection.item || edge.to === selection.item;
    stroke(pen, app, { ...edge, line }, direct ? 1.8 : 1.2);
    return { ...edge, line };
  });
}
