// The contents of rows: commands, calls, idle gaps, counters and the critical path.

import { duration } from "#page/format";
import { GUTTER_PX } from "#page/geometry";
import { holdsItems } from "#page/layout";
import { drawBox, drawGlyph, drawText, isHollow, textWidthPx } from "#page/shapes";
import { firstAtLeast } from "#page/sorted";
import { Strips } from "#page/strips";
import { FONT, STYLES } from "#page/theme";

/** @import { App } from "#page/app" */
/** @import { Appearance } from "./types.d.ts" */

const BOX_PX = 6;
const LABELLED_PX = 30;
export const COUNTER_LEVELS = 1000;

let strips = new Strips(1, 1);

/** @param {Appearance} appearance */
const hasGlyph = (appearance) =>
  Boolean(STYLES[appearance.style].glyph) || appearance.state === "untimed";

/**
 * The words after a slot's name, when there is room.
 * @param {App} app
 * @param {number} slot
 */
function labelSuffix({ layout, trace }, slot) {
  const { state, style } = layout.appearanceOf(slot);
  const item = layout.item[slot];
  if (state === "failed") return "failed";
  if (state === "unfinished") {
    if (trace.isCommand(item)) return `${trace.id(item)}, never finished`;
    return style === "user" ? "never set" : style === "range" ? "never ended" : "never returned";
  }
  if (layout.name === "order") return trace.isCommand(item) ? trace.id(item) : "";
  return (state === "inferred" ? "≈ " : "") + duration(layout.end[slot] - layout.start[slot]);
}

/**
 * Draws one slot in full.
 * @param {CanvasRenderingContext2D} pen
 * @param {App} app
 * @param {number} slot
 */
export function drawSlot(pen, app, slot) {
  const { theme, layout } = app;
  const appearance = layout.appearanceOf(slot);
  const box = app.boxOf(slot);
  const widthPx = box.rightPx - box.leftPx;
  const middlePx = box.topPx + box.heightPx / 2;
  if (hasGlyph(appearance) && widthPx < LABELLED_PX) {
    return drawGlyph(pen, theme, appearance, (box.leftPx + box.rightPx) / 2, middlePx);
  }
  // A hair between neighbours tells them apart.
  box.rightPx = box.leftPx + Math.max(2, widthPx - (widthPx > BOX_PX ? 0.5 : 0));
  const ink = drawBox(pen, theme, appearance, box);
  if (widthPx < LABELLED_PX || box.heightPx < 12) return;
  let xPx = Math.max(box.leftPx, GUTTER_PX) + 5;
  if (STYLES[appearance.style].glyph) {
    drawGlyph(pen, theme, appearance, xPx + 6, middlePx);
    xPx += 16;
  }
  pen.fillStyle = ink;
  const roomPx = box.rightPx - xPx - 3;
  // Cut short, every enqueue would read "clEnqu…".
  const brief = appearance.name.replace(/^clEnqueue/, "");
  const name = textWidthPx(pen, appearance.name) > roomPx ? brief : appearance.name;
  xPx += drawText(pen, name, xPx, middlePx, roomPx) + 5;
  const words = labelSuffix(app, slot);
  if (box.rightPx - xPx < 22 || textWidthPx(pen, words) > box.rightPx - xPx - 2) return;
  const alpha = pen.globalAlpha;
  pen.globalAlpha *= isHollow(appearance) ? 1 : 0.8;
  pen.fillText(words, xPx, middlePx);
  pen.globalAlpha = alpha;
}

/**
 * Names the cause of a long gap, in the empty row above its strip.
 * @param {CanvasRenderingContext2D} pen
 * @param {App} app
 * @param {number} slot
 */
function nameGap(pen, app, slot) {
  const { leftPx, rightPx, topPx } = app.boxOf(slot);
  const words = `waiting for ${STYLES[app.layout.appearanceOf(slot).style].label}`;
  const endPx = Math.min(rightPx, app.widthPx);
  const roomPx = endPx - Math.max(leftPx, GUTTER_PX);
  const underBar = app.trace.describe(app.layout.item[slot]).appearance.state === "unfinished";
  if (underBar || roomPx < words.length * 6 + 20) return;
  pen.fillStyle = app.theme.base.muted;
  pen.textAlign = "center";
  pen.fillText(words, endPx - roomPx / 2, topPx - 10);
  pen.textAlign = "left";
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {App} app
 * @param {number} index
 */
function drawCounter(pen, app, index) {
  const { layout, axis } = app;
  const [first, last] = layout.slotsIn(layout.rows[index], axis.from, axis.to);
  pen.fillStyle = app.theme.pick(STYLES.counter.colour);
  for (let slot = first; slot < last;) {
    const { leftPx, rightPx, topPx, heightPx } = app.boxOf(slot);
    const levelPx = Math.max(1, (heightPx * layout.item[slot]) / COUNTER_LEVELS);
    pen.fillRect(leftPx, topPx + heightPx - levelPx, Math.max(2, rightPx - leftPx), levelPx);
    slot = firstAtLeast(layout.reach, axis.at(leftPx + 2), slot + 1, last);
  }
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {App} app
 * @param {number[]} rows the indices of those in view
 */
export function drawRows(pen, app, rows) {
  const { layout, axis, positions, matches } = app;
  if (strips.width !== axis.widthPx || strips.count < rows.length) {
    strips = new Strips(axis.widthPx, rows.length);
  }
  /** @type {[number[], number[], number[]]} */
  const [boxes, glyphs, gaps] = [[], [], []];
  const shown = rows.filter((index) => !app.hidden.has(layout.rows[index].role));
  shown.forEach((index, strip) => {
    const row = layout.rows[index];
    if (row.role === "counter") return drawCounter(pen, app, index);
    const [isQueue, isIdle] = [row.role === "command", row.role === "idle"];
    const [own, room] = [holdsItems(row), 30 * axis.perPx];
    // A shape needs room, which it has when its nearest neighbours are spread out.
    const roomy = (/** @type {number} */ slot) =>
      slot - 3 < row.first ||
      slot + 3 >= row.end ||
      layout.start[slot + 3] - layout.start[slot - 3] > room;
    strips.paint(strip, app, row, (slot, widthPx) => {
      if (isIdle && widthPx > 100) gaps.push(slot);
      if (isIdle || (widthPx < BOX_PX && !(own && roomy(slot)))) return false;
      const glyph = own && widthPx < LABELLED_PX && hasGlyph(layout.appearanceOf(slot));
      if (glyph) glyphs.push(slot);
      else if (isQueue || widthPx >= 1) boxes.push(slot);
      return glyph || isQueue || widthPx >= 1;
    });
  });
  strips.finish();
  shown.forEach((index, strip) => {
    const topPx = positions.rowTopPx[index] - app.scrollPx;
    strips.draw(pen, strip, GUTTER_PX, topPx, positions.rowHeightPx[index]);
  });
  pen.font = `11px ${FONT}`;
  for (const slot of gaps) nameGap(pen, app, slot);
  pen.font = `500 11.5px ${FONT}`;
  for (const slot of boxes.concat(glyphs)) {
    pen.globalAlpha = matches && !matches[layout.item[slot]] ? 0.18 : 1;
    drawSlot(pen, app, slot);
  }
  pen.globalAlpha = 1;
}

/**
 * Traces the critical path along the top of the rows that it runs through.
 * @param {CanvasRenderingContext2D} pen
 * @param {App} app
 */
export function drawCriticalPath(pen, app) {
  const { layout, axis, positions } = app;
  const path = layout.rows.find((row) => row.role === "path");
  if (!path || app.hidden.has("path")) return;
  const [first, last] = layout.slotsIn(path, axis.from, axis.to);
  const joined = last - first < axis.widthPx / 6;
  pen.fillStyle = app.theme.base.critical;
  let previousPx = NaN;
  for (let slot = first; slot < last;) {
    const { leftPx, rightPx } = app.boxOf(slot);
    const yPx =
      positions.rowTopPx[layout.rowIndexOf(layout.slotOf[layout.item[slot]])] - app.scrollPx - 3;
    pen.fillRect(leftPx, yPx, Math.max(joined ? 1.5 : 3, rightPx - leftPx), 3);
    if (joined && Math.abs(yPx - previousPx) > 0) {
      pen.globalAlpha = 0.55;
      pen.fillRect(leftPx - 0.75, Math.min(yPx, previousPx), 1.5, Math.abs(yPx - previousPx) + 3);
      pen.globalAlpha = 1;
    }
    previousPx = yPx;
    const skipped = joined ? -Infinity : axis.at(Math.max(rightPx, leftPx + 3));
    slot = firstAtLeast(layout.reach, skipped, slot + 1, last);
  }
}
