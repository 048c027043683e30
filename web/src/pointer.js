// The mouse and the touchpad on the timeline.

import { byId, drag } from "#page/dom";
import { COUNTER_LEVELS } from "#page/draw-slots";
import { duration, level } from "#page/format";
import { GUTTER_PX, RULER_PX } from "#page/geometry";
import { holdsItems } from "#page/layout";
import { clamp, firstAtLeast } from "#page/sorted";
import { STYLES } from "#page/theme";

/** @import { App } from "#page/app" */
/** @typedef {{offsetX: number, offsetY: number}} Point */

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
  if (!row || app.hidden.has(row.role)) return -1;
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
 * @param {App} app
 * @param {Point} point
 */
function arrowAt(app, { offsetX, offsetY }) {
  return app.arrows.find(({ line: [x0, y0, x1, y1] }) => {
    const [dx, dy] = [x1 - x0, y1 - y0];
    const along = clamp(((offsetX - x0) * dx + (offsetY - y0) * dy) / (dx * dx + dy * dy), 0, 1);
    return Math.hypot(x0 + along * dx - offsetX, y0 + along * dy - offsetY) < REACH_PX;
  });
}

/**
 * @param {App} app
 * @param {Point} point
 */
function laneAt(app, { offsetY }) {
  const yPx = offsetY + app.scrollPx;
  const [placed] = app.positions.lanesIn(yPx, yPx);
  return placed && yPx < placed.topPx + placed.heightPx ? placed.lane : -1;
}

/**
 * What the pointer is over: words for it, and what a click does.
 * @param {App} app
 * @param {Point} point
 * @returns {{words: string, click?: () => void}}
 */
function target(app, point) {
  const { trace, layout, folded } = app;
  if (point.offsetY < RULER_PX) return { words: "" };
  if (point.offsetX < GUTTER_PX) {
    const index = laneAt(app, point);
    const lane = trace.meta.lanes[index];
    if (!lane?.heading) return { words: lane ? `${lane.title}\n${lane.detail}` : "" };
    const others = [...folded].filter((other) => other !== index);
    return {
      words: "",
      click: () => app.setFolded(folded.has(index) ? others : [...others, index]),
    };
  }
  const slot = slotAt(app, point);
  if (slot >= 0) return slotTarget(app, slot);
  const arrow = arrowAt(app, point);
  if (!arrow) return { words: "" };
  const { from, to, kind } = arrow;
  const words = `${trace.title(to)} waits for ${trace.title(from)}\n${trace.meta.edgeKinds[kind].name}`;
  const far = app.selection?.item === to || layout.end[layout.slotOf[from]] < app.axis.from;
  return { words, click: () => app.goTo(far ? from : to) };
}

/**
 * @param {App} app
 * @param {number} slot
 */
function slotTarget(app, slot) {
  const { trace, layout } = app;
  const row = layout.rows[layout.rowIndexOf(slot)];
  const item = layout.item[slot];
  if (row.role === "counter") {
    const { full, detail: unit } = trace.meta.lanes[row.lane];
    return {
      words: `${level(((full ?? 0) * item) / COUNTER_LEVELS)} ${unit}`,
    };
  }
  if (holdsItems(row)) {
    const { appearance, start, end } = trace.describe(item);
    const length = {
      plain: duration(end - start),
      inferred: `≈ ${duration(end - start)}, inferred`,
    };
    const facts =
      appearance.state === "plain" || appearance.state === "inferred"
        ? length[appearance.state]
        : appearance.state;
    const words = [trace.title(item), facts, ...trace.stack(item).slice(0, 1)].join("\n");
    return { words, click: () => app.select(item) };
  }
  const { name, style } = layout.appearanceOf(slot);
  const what =
    row.role === "idle" ? `Idle, waiting for ${STYLES[style].label}` : `Critical path: ${name}`;
  return {
    words: `${what}\n${duration(layout.end[slot] - layout.start[slot])}`,
    click: () => app.select(item),
  };
}

/**
 * @param {App} app
 * @param {PointerEvent} event
 */
function hover(app, event) {
  const { words, click } = event.buttons ? { words: "" } : target(app, event);
  const tooltip = Object.assign(byId("tooltip"), { textContent: words, hidden: !words });
  tooltip.style.left = `${Math.min(event.clientX + 14, innerWidth - tooltip.offsetWidth - 4)}px`;
  tooltip.style.top = `${event.clientY + 18}px`;
  app.canvas.style.cursor = click ? "pointer" : event.offsetY < RULER_PX ? "col-resize" : "";
}

/**
 * @param {App} app
 * @param {PointerEvent} press
 */
function grab(app, press) {
  const ranging = (press.shiftKey || press.offsetY < RULER_PX) && app.layout.name === "time";
  const anchor = app.axis.at(press.offsetX);
  let [last, moved] = [press, false];
  const move = (/** @type {PointerEvent} */ event) => {
    moved ||= Math.hypot(event.x - press.x, event.y - press.y) > 3;
    if (!moved) return;
    const at = app.axis.at(Math.max(GUTTER_PX, event.offsetX));
    if (ranging) app.range = [Math.min(anchor, at), Math.max(anchor, at)];
    else app.axis.pan(last.x - event.x);
    app.scrollBy(ranging ? 0 : last.y - event.y);
    last = event;
  };
  drag(press, move, () => {
    if (!moved) (target(app, press).click ?? (() => app.select(-1)))();
    else if (ranging) app.setRange(app.range);
  });
}

/**
 * @param {App} app
 * @param {WheelEvent} event
 */
function wheel(app, event) {
  event.preventDefault();
  const [xPx, yPx] = [event.deltaX, event.deltaY].map(
    (delta) => delta * (event.deltaMode ? 30 : 1),
  );
  if (event.offsetX < GUTTER_PX) app.scrollBy(yPx);
  else if (event.shiftKey || Math.abs(xPx) > Math.abs(yPx)) app.axis.pan(xPx || yPx);
  else app.axis.zoom(Math.exp(clamp(yPx * (event.ctrlKey ? 0.01 : 0.003), -1, 1)), event.offsetX);
  byId("tooltip").hidden = true;
  app.redraw();
}

/** @param {App} app */
export function listenToPointer(app) {
  const { canvas } = app;
  canvas.addEventListener("pointerdown", (press) => press.button === 0 && grab(app, press));
  canvas.addEventListener("pointermove", (event) => hover(app, event));
  canvas.addEventListener("pointerleave", () => (byId("tooltip").hidden = true));
  canvas.addEventListener("wheel", (event) => wheel(app, event), { passive: false });
  canvas.addEventListener("dblclick", () => app.selection && app.zoomTo([app.selection.item]));
  byId("splitter").addEventListener("pointerdown", (press) => {
    const { heightPx } = app;
    drag(press, (event) => {
      const wantedPx = clamp(heightPx + event.y - press.y, 80, innerHeight - 200);
      byId("timeline-box").style.height = `${wantedPx}px`;
    });
  });
}
