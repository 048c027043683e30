// Rows that hold an amount over time: CPU counters, and device memory with its peak.

import { GUTTER_PX } from "#page/geometry";
import { COUNTER_LEVELS } from "#page/layout";
import { firstAtLeast } from "#page/sorted";
import { STYLES } from "#page/theme";

/** @import { App } from "#page/app" */

/**
 * Of the slots that share two pixels, the highest is drawn, so that no peak is lost.
 * @param {CanvasRenderingContext2D} pen
 * @param {App} app
 * @param {number} index of the row
 */
export function drawLevels(pen, app, index) {
  const { layout, axis, theme } = app;
  const row = layout.rows[index];
  const [first, last] = layout.slotsIn(row, axis.from, axis.to);
  const [topPx, heightPx] = [app.positions.rowTopPx[index], app.positions.rowHeightPx[index]];
  const floorPx = topPx + heightPx - app.scrollPx;
  const isMemory = row.role === "memory";
  const fill = theme.pick(STYLES[isMemory ? "amount" : "counter"].colour);
  for (let slot = first; slot < last;) {
    const leftPx = Math.floor(Math.max(GUTTER_PX, app.clampedPx(layout.start[slot])));
    const next = firstAtLeast(layout.reach, axis.at(leftPx + 2), slot + 1, last);
    const widthPx = Math.max(2, Math.floor(app.clampedPx(layout.end[next - 1])) - leftPx);
    const level = layout.highest(slot, next);
    const levelPx = Math.max(level || !isMemory ? 1 : 0, (heightPx * level) / COUNTER_LEVELS);
    pen.fillStyle = fill;
    pen.fillRect(leftPx, floorPx - levelPx, widthPx, levelPx);
    if (isMemory && level === COUNTER_LEVELS) {
      pen.fillStyle = theme.base.muted;
      pen.fillRect(leftPx, floorPx - levelPx, widthPx, 1.5);
    }
    slot = next;
  }
}
