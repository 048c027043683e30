// The mouse and the touchpad on the timeline.

import { frame } from "#page/camera";
import { drag, showTooltip } from "#page/dom";
import { GUTTER_PX, RULER_PX, scrollBar } from "#page/geometry";
import { hit } from "#page/hit";
import { navigate } from "#page/permalink";
import { clamp } from "#page/sorted";

/** @import { App } from "#page/app" */
/** @import { Span } from "./types.d.ts" */

/** A drag that is no longer than this is a click. */
const TREMBLE_PX = 3;

/**
 * @param {App} app
 * @param {PointerEvent} event
 */
function hover(app, event) {
  const onBar = event.offsetX >= (scrollBar(app)?.leftPx ?? Infinity);
  const { words, click } = event.buttons || onBar ? { words: "" } : hit(app, event);
  showTooltip(words, event);
  app.canvas.style.cursor = click ? "pointer" : event.offsetY < RULER_PX ? "col-resize" : "";
}

/**
 * @param {App} app
 * @param {PointerEvent} press
 * @param {NonNullable<ReturnType<typeof scrollBar>>} bar
 */
function grabScrollBar(app, press, { topPx, heightPx, scale }) {
  const onThumb = press.offsetY >= topPx && press.offsetY <= topPx + heightPx;
  const heldPx = onThumb ? press.offsetY - topPx : heightPx / 2;
  const move = (/** @type {PointerEvent} */ { offsetY }) =>
    app.scrollBy((offsetY - heldPx - RULER_PX) / scale - app.scrollPx);
  move(press);
  drag(press, move);
}

/**
 * @param {App} app
 * @param {PointerEvent} press
 */
function grabRange(app, press) {
  const within = (/** @type {PointerEvent} */ { offsetX }) =>
    clamp(offsetX, GUTTER_PX, app.widthPx);
  const [anchorPx, before] = [within(press), app.range];
  /** @type {(event: PointerEvent) => Span | null} */
  const rangeTo = (event) => {
    const [from, to] = [anchorPx, within(event)].map((xPx) => Math.round(app.axis.at(xPx)));
    const isWide = Math.abs(within(event) - anchorPx) > TREMBLE_PX && from !== to;
    return isWide ? [Math.min(from, to), Math.max(from, to)] : null;
  };
  const move = (/** @type {PointerEvent} */ event) => {
    app.range = rangeTo(event);
    app.redraw();
  };
  drag(press, move, (event) => {
    app.range = before;
    navigate(app, () => app.setRange(rangeTo(event)));
  });
}

/**
 * @param {App} app
 * @param {PointerEvent} press
 */
function grab(app, press) {
  const bar = scrollBar(app);
  if (bar && press.offsetX >= bar.leftPx) return grabScrollBar(app, press, bar);
  if ((press.shiftKey || press.offsetY < RULER_PX) && app.layout.name === "time")
    return grabRange(app, press);
  const { click = () => navigate(app, () => app.select(-1)) } = hit(app, press);
  let [last, moved] = [press, false];
  const move = (/** @type {PointerEvent} */ event) => {
    moved ||= Math.hypot(event.x - press.x, event.y - press.y) > TREMBLE_PX;
    if (!moved) return;
    app.axis.pan(last.x - event.x);
    app.scrollBy(last.y - event.y);
    last = event;
  };
  drag(press, move, () => moved || click());
}

/**
 * @param {App} app
 * @param {WheelEvent} event
 */
function wheel(app, event) {
  const [xPx, yPx] = [event.deltaX, event.deltaY].map(
    (delta) => delta * (event.deltaMode ? 30 : 1),
  );
  if (event.offsetX < GUTTER_PX) {
    const { scrollPx } = app;
    app.scrollBy(yPx);
    // Past the last lane, a page that is higher than its window scrolls on.
    if (app.scrollPx === scrollPx) return;
  } else if (event.shiftKey || Math.abs(xPx) > Math.abs(yPx)) app.axis.pan(xPx || yPx);
  else app.axis.zoom(Math.exp(clamp(yPx * (event.ctrlKey ? 0.01 : 0.003), -1, 1)), event.offsetX);
  event.preventDefault();
  app.redraw();
}

/** @param {App} app */
export function listenToPointer(app) {
  const { canvas } = app;
  /** Firefox forgets an event's offsets once it has been handled. @type {PointerEvent | null} */
  let resting = null;
  canvas.addEventListener("pointerdown", (press) => press.button === 0 && grab(app, press));
  for (const type of /** @type {const} */ (["pointermove", "pointerup"])) {
    canvas.addEventListener(type, (event) => {
      const { offsetX, offsetY, clientX, clientY, buttons } = event;
      resting = /** @type {PointerEvent} */ ({ offsetX, offsetY, clientX, clientY, buttons });
      hover(app, resting);
    });
  }
  canvas.addEventListener("pointerleave", () => {
    resting = null;
    showTooltip("");
  });
  // The picture may move under a pointer that does not.
  app.addEventListener("drawn", () => resting && hover(app, resting));
  canvas.addEventListener("wheel", (event) => wheel(app, event), { passive: false });
  canvas.addEventListener(
    "dblclick",
    () => app.selection && frame(app, [app.selection.item], null),
  );
}
