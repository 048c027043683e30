// One frame of the timeline: lanes, ruler and names around the rows and arrows.

import { sharpContext } from "#page/dom";
import { drawArrows, drawSelection } from "#page/draw-arrows";
import { drawCriticalPath, drawRows } from "#page/draw-slots";
import { duration, level, moment, number } from "#page/format";
import { GUTTER_PX, RULER_PX, scrollBar } from "#page/geometry";
import { ORDER_STEP } from "#page/layout";
import { drawText, textWidthPx } from "#page/shapes";
import { FONT } from "#page/theme";

/** @import { App } from "#page/app" */

/** Round positions about 130 pixels apart, with their labels. @param {App} app */
function ticks({ axis, layout }) {
  const unit = layout.name === "time" ? 1 : ORDER_STEP;
  const least = Math.max(1, (axis.perPx * (layout.name === "time" ? 130 : 70)) / unit);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((factor) => power * factor >= least) ?? 10);
  const found = [];
  for (let index = Math.ceil(axis.from / unit / step); index * step * unit < axis.to; index++) {
    const at = index * step;
    const label = layout.name === "time" ? moment(at, step, axis.to) : `step ${number(at + 1)}`;
    found.push({ xPx: Math.round(axis.px(at * unit)), label });
  }
  return found;
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {App} app
 */
function drawLanes(pen, app) {
  const { base } = app.theme;
  for (const { lane, topPx, heightPx } of app.lanesInView()) {
    pen.fillStyle = base.band;
    if (app.trace.meta.lanes[lane].heading) pen.fillRect(0, topPx, app.widthPx, heightPx);
    pen.fillStyle = base.rule;
    pen.fillRect(0, topPx + heightPx - 0.5, app.widthPx, 0.5);
  }
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {App} app
 */
function drawLaneNames(pen, app) {
  const { base } = app.theme;
  const outermost = app.trace.meta.lanes[1]?.depth ?? 0;
  for (const { lane, topPx, heightPx } of app.lanesInView()) {
    const { title, detail, heading, depth, full } = app.trace.meta.lanes[lane];
    const xPx = 14 + Math.max(0, depth - outermost) * 8;
    const yPx = topPx + Math.min(heightPx, 60) / 2;
    pen.font = `${heading ? 500 : 600} ${heading ? 11 : 12}px ${FONT}`;
    if (heading) {
      // Arrows pass behind a heading's words.
      const words = `${app.folded.has(lane) ? "▸" : "▾"} ${title}${detail && `  ·  ${detail}`}`;
      pen.fillStyle = base.band;
      pen.fillRect(xPx, topPx + 2, textWidthPx(pen, words) + 4, heightPx - 4);
      pen.fillStyle = base.muted;
      drawText(pen, words, xPx, yPx, app.widthPx - xPx);
      continue;
    }
    pen.fillStyle = base.ink;
    drawText(pen, title, xPx, detail ? yPx - 7 : yPx, GUTTER_PX - xPx - 6);
    pen.font = `11px ${FONT}`;
    pen.fillStyle = base.muted;
    drawText(
      pen,
      full ? `0 to ${level(full)} ${detail}` : detail,
      xPx,
      yPx + 8,
      GUTTER_PX - xPx - 6,
    );
  }
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {App} app
 */
function drawRuler(pen, app) {
  const { base } = app.theme;
  pen.fillStyle = base.paper;
  pen.fillRect(0, 0, app.widthPx, RULER_PX);
  pen.font = `11px ${FONT}`;
  for (const { xPx, label } of ticks(app)) {
    pen.fillStyle = base.rule;
    pen.fillRect(xPx, 5, 1, RULER_PX - 5);
    pen.fillStyle = base.muted;
    pen.fillText(label, xPx + 5, RULER_PX / 2);
  }
  const width = duration(app.axis.to - app.axis.from);
  pen.fillStyle = base.muted;
  pen.fillText(
    app.layout.name === "time" ? `${width} in view` : "Dependency order, not time",
    14,
    RULER_PX / 2,
  );
  pen.fillStyle = base.rule;
  pen.fillRect(0, RULER_PX - 1, app.widthPx, 1);
  pen.fillRect(GUTTER_PX - 1, 0, 1, RULER_PX);
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {App} app
 */
function drawRange(pen, app) {
  if (!app.range || app.layout.name !== "time") return;
  const [leftPx, rightPx] = app.range.map((at) => app.clampedPx(at));
  pen.fillStyle = app.theme.base.link;
  pen.fillRect(leftPx, 0, 1, app.heightPx);
  pen.fillRect(rightPx, 0, 1, app.heightPx);
  pen.globalAlpha = 0.07;
  pen.fillRect(leftPx, 0, rightPx - leftPx, app.heightPx);
  pen.globalAlpha = 1;
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {App} app
 */
function drawScrollBar(pen, app) {
  const bar = scrollBar(app);
  if (!bar) return;
  pen.fillStyle = app.theme.base.band;
  pen.fillRect(bar.leftPx, RULER_PX, app.widthPx, app.heightPx);
  pen.fillStyle = app.theme.base.muted;
  pen.beginPath();
  pen.roundRect(bar.leftPx + 3, bar.topPx + 2, app.widthPx - bar.leftPx - 6, bar.heightPx - 4, 3);
  pen.fill();
}

/**
 * Draws everything, and gives the arrows that it drew and the number that it left out.
 * @param {App} app
 */
export function drawFrame(app) {
  const pen = sharpContext(app.canvas, app.widthPx, app.heightPx);
  const rows = app.positions.rowsIn(app.scrollPx + RULER_PX, app.scrollPx + app.heightPx);
  // At a fractional scale the canvas is up to half a pixel larger.
  pen.clearRect(0, 0, app.widthPx + 1, app.heightPx + 1);
  drawLanes(pen, app);
  pen.save();
  pen.beginPath();
  pen.rect(GUTTER_PX, 0, app.widthPx, app.heightPx);
  pen.clip();
  drawCriticalPath(pen, app);
  const labels = drawRows(pen, app, rows);
  const { arrows, omitted } = drawArrows(pen, app, rows);
  const lit = drawSelection(pen, app, labels);
  drawRange(pen, app);
  pen.restore();
  drawLaneNames(pen, app);
  drawRuler(pen, app);
  drawScrollBar(pen, app);
  return { arrows: lit.concat(arrows), omitted };
}
