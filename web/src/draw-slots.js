// The contents of rows: commands, calls, idle gaps, counters and the critical path.

import { drawLevels } from "#page/draw-levels";
import { duration } from "#page/format";
import { GUTTER_PX } from "#page/geometry";
import { holdsItems } from "#page/layout";
import { drawBox, drawGlyph, fitted, textWidthPx } from "#page/shapes";
import { firstAtLeast } from "#page/sorted";
import { Strips } from "#page/strips";
import { FONT, STYLES } from "#page/theme";

/** @import { App } from "#page/app" */
/** @import { Appearance } from "./types.d.ts" */

const BOX_PX = 6;
const LABELLED_PX = 30;
export const NAME_FONT = `500 11.5px ${FONT}`;
const GAP_FONT = `11px ${FONT}`;

/**
 * Words that are drawn last, on their own ground, so that no arrow strikes through them.
 * @typedef {object} Label
 * @property {string} words
 * @property {string} font
 * @property {number} xPx
 * @property {number} yPx
 * @property {number} widthPx
 * @property {{text: string, fill: string}} colours
 * @property {number} strength from 0 to 1
 */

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
  const { state } = layout.appearanceOf(slot);
  const item = layout.item[slot];
  if (state === "failed") return "failed";
  if (state === "unfinished")
    return `${trace.isCommand(item) ? `${trace.id(item)}, ` : ""}${trace.unfinished(item)}`;
  if (layout.name === "order") return trace.isCommand(item) ? trace.id(item) : "";
  return (state === "inferred" ? "≈ " : "") + duration(layout.end[slot] - layout.start[slot]);
}

/**
 * Draws one slot, and gives its label if it has room for one. The pen must have `NAME_FONT`.
 * @param {CanvasRenderingContext2D} pen
 * @param {App} app
 * @param {number} slot
 * @returns {Label | undefined}
 */
export function drawSlot(pen, app, slot) {
  const { theme, layout } = app;
  const appearance = layout.appearanceOf(slot);
  const box = app.boxOf(slot);
  const widthPx = box.rightPx - box.leftPx;
  const middlePx = box.topPx + box.heightPx / 2;
  if (hasGlyph(appearance) && widthPx < LABELLED_PX) {
    return void drawGlyph(pen, theme, appearance, (box.leftPx + box.rightPx) / 2, middlePx);
  }
  // A hair between neighbours tells them apart.
  box.rightPx = box.leftPx + Math.max(2, widthPx - (widthPx > BOX_PX ? 0.5 : 0));
  const colours = drawBox(pen, theme, appearance, box);
  if (widthPx < LABELLED_PX || box.heightPx < 12) return;
  let xPx = Math.max(box.leftPx, GUTTER_PX) + 5;
  if (STYLES[appearance.style].glyph) {
    drawGlyph(pen, theme, appearance, xPx + 6, middlePx);
    xPx += 16;
  }
  const roomPx = Math.min(box.rightPx, app.widthPx) - xPx - 3;
  // Cut short, every enqueue would read "clEnqu…".
  const brief = appearance.name.replace(/^(time in )?clEnqueue/, "");
  const name = textWidthPx(pen, appearance.name) > roomPx ? brief : appearance.name;
  const whole = `${name}  ${labelSuffix(app, slot)}`.trimEnd();
  const words = textWidthPx(pen, whole) <= roomPx ? whole : fitted(pen, name, roomPx);
  if (!words) return;
  const wordsPx = Math.min(roomPx, textWidthPx(pen, words));
  const strength = pen.globalAlpha;
  return { words, font: NAME_FONT, xPx, yPx: middlePx, widthPx: wordsPx, colours, strength };
}

/**
 * Names the cause of a long gap, in the empty row above its strip.
 * @param {CanvasRenderingContext2D} pen
 * @param {App} app
 * @param {number} slot
 * @returns {Label | undefined}
 */
function gapLabel(pen, app, slot) {
  const { leftPx, rightPx, topPx } = app.boxOf(slot);
  const words = `waiting for ${STYLES[app.layout.appearanceOf(slot).style].label}`;
  const [startPx, endPx] = [Math.max(leftPx, GUTTER_PX), Math.min(rightPx, app.widthPx)];
  const underBar = app.trace.describe(app.layout.item[slot]).appearance.state === "unfinished";
  const widthPx = textWidthPx(pen, words);
  if (underBar || endPx - startPx < widthPx + 24) return;
  const colours = { text: app.theme.base.muted, fill: app.theme.base.paper };
  const xPx = (startPx + endPx - widthPx) / 2;
  return { words, font: GAP_FONT, xPx, yPx: topPx - 12, widthPx, colours, strength: 1 };
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {App} app
 * @param {Label[]} labels
 * @param {number} veil how far they fade into the paper, from 0 to 1
 */
export function drawLabels(pen, app, labels, veil) {
  let current = "";
  for (const { words, font, xPx, yPx, widthPx, colours, strength } of labels) {
    const fading = 1 - strength * (1 - veil);
    const ground = () =>
      pen.fillRect(Math.floor(xPx) - 1, Math.round(yPx) - 7, Math.ceil(widthPx) + 2, 14);
    if (font !== current) pen.font = current = font;
    pen.fillStyle = colours.fill;
    ground();
    pen.fillStyle = colours.text;
    pen.fillText(words, xPx, yPx, widthPx);
    if (!fading) continue;
    Object.assign(pen, { fillStyle: app.theme.base.paper, globalAlpha: fading });
    ground();
    pen.globalAlpha = 1;
  }
}

/**
 * Gives the labels that are yet to be drawn.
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
  const shown = rows.filter((index) => !app.hides(layout.rows[index]));
  shown.forEach((index, strip) => {
    const row = layout.rows[index];
    if (row.role === "counter" || row.role === "memory") return drawLevels(pen, app, index);
    const [isQueue, isIdle] = [row.role === "command", row.role === "idle"];
    const [own, room] = [holdsItems(row), 30 * axis.perPx];
    // A shape needs room, which it has when its nearest neighbours are spread out.
    const roomy = (/** @type {number} */ slot) =>
      slot - 3 < row.first ||
      slot + 3 >= row.end ||
      layout.start[slot + 3] - layout.start[slot - 3] > room;
    strips.paint(strip, app, row, (slot, widthPx) => {
      if (isIdle && widthPx > 100 && !app.selection) gaps.push(slot);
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
  pen.font = GAP_FONT;
  const labels = gaps.map((slot) => gapLabel(pen, app, slot));
  pen.font = NAME_FONT;
  for (const slot of boxes.concat(glyphs)) {
    pen.globalAlpha = matches && !matches[layout.item[slot]] ? 0.18 : 1;
    labels.push(drawSlot(pen, app, slot));
  }
  pen.globalAlpha = 1;
  return labels.filter((label) => label !== undefined);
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
