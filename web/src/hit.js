// What lies under the pointer on the timeline: words for it, and what a click does.

import { bytes, duration, level } from "#page/format";
import { GUTTER_PX, RULER_PX } from "#page/geometry";
import { COUNTER_LEVELS, holdsItems } from "#page/layout";
import { navigate } from "#page/permalink";
import { distanceToArrowPx } from "#page/shapes";
import { firstAtLeast } from "#page/sorted";
import { STYLES } from "#page/theme";

/** @import { App } from "#page/app" */
/** @import { Arrow } from "#page/draw-arrows" */
/** @typedef {{offsetX: number, offsetY: number}} Point */
/** @typedef {{words: string, click?: () => void}} Hit */

const REACH_PX = 6;

/**
 * The slot under the pointer, or the nearest within reach, or -1.
 * @param {App} app
 * @param {Point} point
 */
function slotAt(app, { offsetX, offsetY }) {
  const { layout, axis, scrollPx } = app;
  const [index] = app.positions.rowsIn(offsetY + scrollPx, offsetY + scrollPx + 1);
  const row = layout.rows[index];
  if (!row || app.hides(row)) return -1;
  const at = axis.at(offsetX);
  const after = firstAtLeast(layout.reach, at, row.first, row.end);
  const distancePx = (/** @type {number} */ slot) =>
    Math.max(layout.start[slot] - at, at - layout.end[slot], 0) / axis.perPx;
  const near = [after - 1, after, after + 1].filter(
    (slot) => slot >= row.first && slot < row.end && distancePx(slot) <= REACH_PX,
  );
  // A marker's shape lies over its neighbours, and so takes the click.
  const rank = (/** @type {number} */ slot) =>
    distancePx(slot) - (STYLES[layout.appearanceOf(slot).style].glyph ? REACH_PX : 0);
  return near.sort((one, other) => rank(one) - rank(other))[0] ?? -1;
}

/**
 * The nearest arrow within reach.
 * @param {App} app
 * @param {Point} point
 */
function arrowAt(app, { offsetX, offsetY }) {
  /** @type {Arrow | undefined} */
  let nearest;
  let leastPx = REACH_PX;
  for (const arrow of app.arrows) {
    const distancePx = distanceToArrowPx(arrow.line, arrow.curved, offsetX, offsetY);
    if (distancePx < leastPx) [nearest, leastPx] = [arrow, distancePx];
  }
  return nearest;
}

/**
 * @param {App} app
 * @param {Arrow} arrow
 * @returns {Hit}
 */
function arrowHit(app, { from, to, kind }) {
  const { trace, layout } = app;
  const words = `${trace.title(to)} waits for ${trace.title(from)}\n${trace.meta.edgeKinds[kind].name}`;
  const far = app.selection?.item === to || layout.end[layout.slotOf[from]] < app.axis.from;
  const follow = () => {
    app.goTo(far ? from : to);
    app.select(far ? from : to, [from, to]);
  };
  return { words, click: () => navigate(app, follow) };
}

/**
 * @param {App} app
 * @param {number} slot
 * @returns {Hit}
 */
function slotHit(app, slot) {
  const { trace, layout } = app;
  const [row, item] = [layout.rowOf(slot), layout.item[slot]];
  if (row.role === "counter") {
    const { full, detail: unit } = trace.meta.lanes[row.lane];
    return { words: `${level(((full ?? 0) * item) / COUNTER_LEVELS)} ${unit}` };
  }
  if (row.role === "memory") {
    const words = `${bytes(trace.memoryAt(slot))} asked for\nClick for the lines that hold the peak`;
    return { words, click: () => navigate(app, () => app.setTab("Memory")) };
  }
  const click = () => navigate(app, () => app.select(item));
  if (holdsItems(row)) {
    const { appearance, start, end } = trace.describe(item);
    /** @type {Record<string, string>} */
    const facts = {
      plain: duration(end - start),
      inferred: `≈ ${duration(end - start)}, inferred`,
    };
    const lines = [trace.title(item), facts[appearance.state] ?? appearance.state];
    return { words: [...lines, ...trace.stack(item).slice(0, 1)].join("\n"), click };
  }
  const { name, style } = layout.appearanceOf(slot);
  const what =
    row.role === "idle" ? `Idle, waiting for ${STYLES[style].label}` : `Critical path: ${name}`;
  return { words: `${what}\n${duration(layout.end[slot] - layout.start[slot])}`, click };
}

/**
 * @param {App} app
 * @param {Point} point
 * @returns {Hit}
 */
export function hit(app, point) {
  if (point.offsetY < RULER_PX) return { words: "" };
  const placed = app.lanesInView().findLast(({ topPx }) => topPx <= point.offsetY);
  const within = placed && point.offsetY < placed.topPx + placed.heightPx ? placed.lane : -1;
  const lane = app.trace.meta.lanes[within];
  const fold = lane?.heading ? { words: "", click: () => app.toggleFold(within) } : null;
  if (point.offsetX < GUTTER_PX)
    return fold ?? { words: lane ? `${lane.title}\n${lane.detail}` : "" };
  // Commands and calls lie over arrows, and arrows over all else.
  const slot = slotAt(app, point);
  const arrow = slot >= 0 && holdsItems(app.layout.rowOf(slot)) ? null : arrowAt(app, point);
  if (arrow) return arrowHit(app, arrow);
  return slot >= 0 ? slotHit(app, slot) : (fold ?? { words: "" });
}
