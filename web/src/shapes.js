// Single shapes, for the timeline and its legend alike.

import { clamp } from "#page/sorted";
import { STYLES } from "#page/theme";

/** @import { Appearance } from "./types.d.ts" */
/** @import { Theme } from "#page/theme" */
/** @typedef {{leftPx: number, rightPx: number, topPx: number, heightPx: number}} Box */
/** @typedef {[x0: number, y0: number, x1: number, y1: number]} LinePx */

/** @type {Map<string, CanvasPattern>} */
const hatches = new Map();

/** @param {string} colour */
function hatch(colour) {
  let pattern = hatches.get(colour);
  if (!pattern) {
    const tile = new OffscreenCanvas(16, 16);
    const pen = /** @type {OffscreenCanvasRenderingContext2D} */ (tile.getContext("2d"));
    Object.assign(pen, { strokeStyle: colour, lineWidth: 3, globalAlpha: 0.28 });
    pen.stroke(new Path2D("M-4 4l8-8M0 16L16 0M12 20l8-8"));
    pattern = /** @type {CanvasPattern} */ (pen.createPattern(tile, "repeat"));
    pattern.setTransform({ a: 0.5, d: 0.5 });
    hatches.set(colour, pattern);
  }
  return pattern;
}

/** @type {Map<string, number>} */
const widthsPx = new Map();

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {string} text
 */
export function textWidthPx(pen, text) {
  if (widthsPx.size > 20000) widthsPx.clear();
  const key = pen.font + text;
  const widthPx = widthsPx.get(key) ?? pen.measureText(text).width;
  widthsPx.set(key, widthPx);
  return widthPx;
}

/**
 * As much of a text as fits, which may be nothing.
 * @param {CanvasRenderingContext2D} pen
 * @param {string} text
 * @param {number} roomPx
 */
export function fitted(pen, text, roomPx) {
  if (roomPx < 22) return "";
  const widthPx = textWidthPx(pen, text);
  const fitting = Math.floor((text.length * (roomPx - 10)) / widthPx);
  return widthPx <= roomPx ? text : fitting > 2 ? `${text.slice(0, fitting)}…` : "";
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {string} text
 * @param {number} xPx
 * @param {number} yPx
 * @param {number} roomPx
 */
export function drawText(pen, text, xPx, yPx, roomPx) {
  pen.fillText(fitted(pen, text, roomPx), xPx, yPx, roomPx);
}

/** Solid is measured. All else is hollow, so that a guess never passes for a fact. @param {Appearance} appearance */
export const isHollow = (appearance) =>
  (appearance.state !== "plain" && appearance.state !== "failed") || appearance.style === "lost";

/**
 * Draws a slot's body, and gives the colours for text on it and for behind that text.
 * @param {CanvasRenderingContext2D} pen
 * @param {Theme} theme
 * @param {Appearance} appearance
 * @param {Box} box
 */
export function drawBox(pen, theme, appearance, { leftPx, rightPx, topPx, heightPx }) {
  const { fill, text } = theme.paint(appearance);
  const widthPx = rightPx - leftPx;
  const { glyph } = STYLES[appearance.style];
  if (!isHollow(appearance) && !glyph) {
    pen.fillStyle = fill;
    pen.fillRect(leftPx, topPx, widthPx, heightPx);
    return { text, fill };
  }
  const hatched = appearance.state === "unfinished" || appearance.style === "lost";
  pen.fillStyle = hatched ? hatch(glyph ? theme.base.muted : fill) : theme.base.band;
  pen.fillRect(leftPx, topPx, widthPx, heightPx);
  pen.strokeStyle = glyph ? theme.base.muted : fill;
  pen.lineWidth = 1;
  pen.setLineDash(
    appearance.state === "inferred" ? [4, 2] : appearance.state === "untimed" ? [1, 2] : [],
  );
  pen.strokeRect(leftPx + 0.5, topPx + 0.5, widthPx - 1, heightPx - 1);
  pen.setLineDash([]);
  return { text: theme.base.ink, fill: theme.base.band };
}

const GLYPHS = {
  diamond: new Path2D("M0-6.5L6 0 0 6.5-6 0z"),
  bar: new Path2D("M-4.5-10h9v2.5h-3v15h3v2.5h-9v-2.5h3v-15h-3z"),
  hourglass: new Path2D("M-5-8h10L1 0 5 8h-10L-1 0z"),
  dot: new Path2D("M-4.5 0a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0-9 0"),
};

/**
 * Draws the shape of a command that has no length.
 * @param {CanvasRenderingContext2D} pen
 * @param {Theme} theme
 * @param {Appearance} appearance
 * @param {number} xPx
 * @param {number} yPx
 */
export function drawGlyph(pen, theme, appearance, xPx, yPx) {
  const path = GLYPHS[STYLES[appearance.style].glyph ?? "dot"];
  const colours = [theme.paint(appearance).fill, theme.base.paper];
  [pen.fillStyle, pen.strokeStyle] = isHollow(appearance) ? colours.reverse() : colours;
  pen.lineWidth = 2;
  pen.translate(xPx, yPx);
  pen.stroke(path);
  pen.fill(path);
  pen.translate(-xPx, -yPx);
}

/**
 * How far a point is from an arrow as `drawArrow` draws it.
 * @param {LinePx} line
 * @param {boolean} curved
 * @param {number} xPx
 * @param {number} yPx
 */
export function distanceToArrowPx([x0, y0, x1, y1], curved, xPx, yPx) {
  const pieces = curved ? 24 : 1;
  let [leastPx, x, y] = [Infinity, x0, y0];
  for (let piece = 1; piece <= pieces; piece++) {
    const t = piece / pieces;
    const [dx, dy] = [
      x0 + (x1 - x0) * (1.5 * t * (1 - t) + t ** 3) - x,
      y0 + (y1 - y0) * t * t * (3 - 2 * t) - y,
    ];
    const along = clamp(((xPx - x) * dx + (yPx - y) * dy) / (dx * dx + dy * dy || 1), 0, 1);
    leastPx = Math.min(leastPx, Math.hypot(x + along * dx - xPx, y + along * dy - yPx));
    [x, y] = [x + dx, y + dy];
  }
  return leastPx;
}

/**
 * Draws an arrow in the pen's stroke colour. A curved one leaves and arrives level.
 * @param {CanvasRenderingContext2D} pen
 * @param {LinePx} line
 * @param {boolean} curved
 * @param {number} headPx
 */
export function drawArrow(pen, [x0, y0, x1, y1], curved, headPx) {
  const angle = curved ? 0 : Math.atan2(y1 - y0, x1 - x0);
  const [dx, dy] = [Math.cos(angle) * headPx, Math.sin(angle) * headPx];
  pen.beginPath();
  pen.moveTo(x0, y0);
  if (curved) pen.bezierCurveTo((x0 + x1) / 2, y0, (x0 + x1) / 2, y1, x1 - dx, y1);
  else pen.lineTo(x1 - dx, y1 - dy);
  pen.stroke();
  pen.beginPath();
  pen.moveTo(x1, y1);
  pen.lineTo(x1 - dx - dy * 0.45, y1 - dy + dx * 0.45);
  pen.lineTo(x1 - dx + dy * 0.45, y1 - dy - dx * 0.45);
  pen.fillStyle = pen.strokeStyle;
  pen.fill();
}
