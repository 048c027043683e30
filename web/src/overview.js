// The strip that shows the whole run, and the part of it in view. The loop gets most of it, with
// a bar for each iteration; start-up and tear-down are squeezed in at its ends.

import { byId, drag, element, sharpContext, showTooltip } from "#page/dom";
import { duration, number } from "#page/format";
import { GUTTER_PX } from "#page/geometry";
import { holdsItems } from "#page/layout";
import { navigate } from "#page/permalink";
import { drawText } from "#page/shapes";
import { clamp } from "#page/sorted";
import { Strips } from "#page/strips";
import { FONT } from "#page/theme";

/** @import { App } from "#page/app" */
/** @import { Iterations } from "#page/iterations" */
/** @import { Span } from "./types.d.ts" */
/** @typedef {{from: number, to: number, leftPx: number, widthPx: number, bars: Iterations | null}} Section */

const MOST_STRIPS = 10;
/** The share of the width for start-up or tear-down, however long it took. */
const END_SHARE = 0.06;
/** The least distance between bars. */
const BAR_PX = 2;
const MARGIN_PX = 5;

/**
 * @param {App} app
 * @returns {Section[]} what comes before the loop, the loop, and what follows it
 */
function sections({ run, layout, matches, axis }) {
  const { excerpt, steadySpan, loop } = run.meta;
  const byTime = layout.name === "time";
  const [first, last] = byTime && excerpt ? excerpt.span : layout.extent;
  // Without a loop the end may be the point, as in a hang.
  const judged = [steadySpan[0], loop ? steadySpan[1] : last];
  const steady = byTime && judged[1] > judged[0] ? judged : [first, last];
  const [from, to] = (byTime && loop ? loop.span : steady).map((at) => clamp(at, first, last));
  // Steady work outside the main loop keeps its share.
  const [before, after] = [
    [from - first, from - steady[0]],
    [last - to, steady[1] - to],
  ].map(([all, kept]) => {
    const least = Math.min(END_SHARE, all / Math.max(1, to - from));
    return Math.round(axis.widthPx * clamp(kept / (steady[1] - steady[0]), least, 0.4));
  });
  const bars = byTime && !(matches && !excerpt) ? run.iterations : null;
  const middlePx = axis.widthPx - before - after;
  return [
    { from: first, to: from, leftPx: GUTTER_PX, widthPx: before, bars: null },
    { from, to, leftPx: GUTTER_PX + before, widthPx: middlePx, bars },
    { from: to, to: last, leftPx: GUTTER_PX + before + middlePx, widthPx: after, bars: null },
  ].filter((section) => section.widthPx > 0 && section.to > section.from);
}

export class Overview {
  /** @type {Section[]} */
  sections = [];
  /** All but the window, which alone moves from frame to frame. */
  #picture = element("canvas");
  #heightPx = 0;

  /** @param {App} app */
  constructor(app) {
    this.app = app;
    this.canvas = /** @type {HTMLCanvasElement} */ (byId("overview"));
    this.canvas.addEventListener("pointerdown", (press) => this.#grab(press));
    this.canvas.addEventListener("pointermove", (event) => this.#hover(event));
    this.canvas.addEventListener("pointerleave", () => showTooltip(""));
    this.canvas.addEventListener("keydown", (event) => this.#press(event));
    this.canvas.addEventListener("focus", () => this.#describe());
  }

  /** @param {number} at */
  px(at) {
    const section = this.sections.findLast(({ from }) => from <= at) ?? this.sections[0];
    if (!section) return GUTTER_PX;
    const { bars, leftPx, widthPx } = section;
    const bar = bars?.barAt(at) ?? 0;
    const [from, to] = bars?.span(bar) ?? [section.from, section.to];
    const within = clamp((at - from) / Math.max(1, to - from), 0, 1);
    return leftPx + (widthPx * (bar + within)) / (bars?.bars ?? 1);
  }

  /** @param {number} xPx */
  #sectionAt(xPx) {
    return this.sections.findLast(({ leftPx }) => leftPx <= xPx) ?? this.sections[0];
  }

  /** @param {number} xPx */
  at(xPx) {
    const { bars, leftPx, widthPx, ...section } = this.#sectionAt(xPx);
    const position = clamp((xPx - leftPx) / widthPx, 0, 1) * (bars?.bars ?? 1);
    const bar = Math.min(Math.floor(position), (bars?.bars ?? 1) - 1);
    const [from, to] = bars?.span(bar) ?? [section.from, section.to];
    return from + (position - bar) * (to - from);
  }

  /** The bar under the pointer; of several, the slowest. -1 if there is none. @param {number} xPx */
  #barAt(xPx) {
    const { bars, leftPx, widthPx } = this.#sectionAt(xPx) ?? {};
    if (!bars || xPx < GUTTER_PX) return -1;
    const reachPx = widthPx / bars.bars < 2 * BAR_PX ? BAR_PX : 0;
    const [first, last] = [xPx - reachPx, xPx + reachPx].map((px) =>
      clamp(Math.floor(((px - leftPx) * bars.bars) / widthPx), 0, bars.bars - 1),
    );
    return bars.slowestOf(first, last + 1);
  }

  /** The part whose mark is under the pointer, or -1. @param {number} xPx */
  #partAt(xPx) {
    const { run, layout } = this.app;
    if (!run.hasGaps || layout.name !== "time") return -1;
    return run.partAt([this.at(xPx - 3), this.at(xPx + 3)]);
  }

  /** Paints it anew, after a change of layout, width, theme or search. */
  repaint() {
    const { widthPx, theme } = this.app;
    if (!widthPx) return;
    [this.sections, this.#heightPx] = [sections(this.app), this.canvas.clientHeight];
    const pen = sharpContext(this.#picture, widthPx, this.#heightPx);
    pen.clearRect(0, 0, widthPx, this.#heightPx);
    for (const section of this.sections) {
      if (section.bars) this.#paintBars(pen, section, section.bars);
      else this.#paintStrips(pen, section);
      pen.fillStyle = theme.base.rule;
      pen.fillRect(section.leftPx - 1, 0, 1, this.#heightPx);
    }
    this.#paintParts(pen);
    const [title, detail] = this.#names();
    Object.assign(pen, { font: `600 12px ${FONT}`, fillStyle: theme.base.ink });
    drawText(pen, title, 14, this.#heightPx / 2 - (detail ? 7 : 0), GUTTER_PX - 20);
    Object.assign(pen, { font: `11px ${FONT}`, fillStyle: theme.base.muted });
    drawText(pen, detail, 14, this.#heightPx / 2 + 8, GUTTER_PX - 20);
  }

  #names() {
    const bars = this.sections.find((section) => section.bars)?.bars;
    const whole = this.app.run.meta.window ? "Window" : "Whole trace";
    if (this.app.layout.name === "order" || !this.sections.length) return [whole, ""];
    const length = duration(this.sections[this.sections.length - 1].to - this.sections[0].from);
    if (!bars) return [whole, length];
    const { trace, median } = bars.loop;
    return [
      `${number(bars.count)} iterations`,
      `median ${duration(median)}${trace ? `, ${trace}` : ""}`,
    ];
  }

  /**
   * @param {CanvasRenderingContext2D} pen
   * @param {Section} section
   */
  #paintStrips(pen, section) {
    const { layout, theme, matches } = this.app;
    const rows = layout.rows.filter(holdsItems);
    const strips = new Strips(section.widthPx, Math.min(rows.length, MOST_STRIPS));
    rows.forEach((row, index) => {
      const strip = Math.floor((index * strips.count) / rows.length);
      strips.paint(strip, { layout, theme, matches, axis: section }, row, () => false);
    });
    strips.finish();
    const stripPx = Math.floor((this.#heightPx - 2 * MARGIN_PX + 1) / strips.count);
    for (let strip = 0; strip < strips.count; strip++)
      strips.draw(pen, strip, section.leftPx, MARGIN_PX + strip * stripPx, stripPx - 1);
  }

  /**
   * Where a column stands for several iterations, it is solid up to their mean, and pale up to the longest.
   * @param {CanvasRenderingContext2D} pen
   * @param {Section} section
   * @param {Iterations} bars
   */
  #paintBars(pen, { leftPx, widthPx }, bars) {
    const { theme } = this.app;
    const { median } = bars.loop;
    const full = clamp(bars.longest[bars.slowestOf(0, bars.bars)], 1.5 * median, 3 * median) || 1;
    const [floorPx, tallPx] = [this.#heightPx - MARGIN_PX, this.#heightPx - 2 * MARGIN_PX];
    const columns = Math.min(bars.bars, Math.floor(widthPx / BAR_PX));
    const gapPx = clamp(Math.floor(widthPx / columns / 3), 0, 3);
    for (let column = 0; column < columns; column++) {
      const [first, end] = [column, column + 1].map((it) => Math.floor((it * bars.bars) / columns));
      const [xPx, nextPx] = [column, column + 1].map((it) => Math.round((it * widthPx) / columns));
      const works = [bars.longest[bars.slowestOf(first, end)], bars.meanOf(first, end)];
      for (const [index, work] of works.entries()) {
        const heightPx = clamp((tallPx * work) / full, 1, tallPx);
        pen.globalAlpha = index ? 1 : 0.5;
        pen.fillStyle = bars.isSlow(work) ? theme.base.critical : theme.base.bar;
        pen.fillRect(leftPx + xPx + gapPx / 2, floorPx - heightPx, nextPx - xPx - gapPx, heightPx);
      }
    }
  }

  /** Marks the parts that the page holds in full. @param {CanvasRenderingContext2D} pen */
  #paintParts(pen) {
    const { run, theme, layout } = this.app;
    pen.fillStyle = theme.base.link;
    for (const { span } of run.hasGaps && layout.name === "time" ? run.meta.parts : []) {
      const [leftPx, rightPx] = (span ?? []).map((at) => this.px(at));
      pen.fillRect(leftPx - 3, this.#heightPx - 4, rightPx - leftPx + 6, 4);
    }
  }

  draw() {
    const { axis, theme, widthPx } = this.app;
    const heightPx = this.#heightPx;
    const pen = sharpContext(this.canvas, widthPx, heightPx);
    pen.fillStyle = theme.base.band;
    pen.fillRect(0, 0, widthPx + 1, heightPx + 1);
    const leftPx = this.px(axis.from);
    const windowPx = Math.max(4, this.px(axis.to) - leftPx);
    pen.fillStyle = theme.base.paper;
    pen.fillRect(leftPx, 0, windowPx, heightPx);
    if (widthPx) pen.drawImage(this.#picture, 0, 0, widthPx, heightPx);
    pen.strokeStyle = theme.base.link;
    pen.lineWidth = 2;
    pen.strokeRect(leftPx, 1, windowPx - 1, heightPx - 2);
  }

  /** @param {number} bar */
  open(bar) {
    const span = this.app.run.iterations?.span(bar) ?? null;
    this.app.show({ part: null, items: [], span });
  }

  /** Opens the iteration before or after the one in view. @param {number} by */
  step(by) {
    const { run, range, axis } = this.app;
    const bars = run.iterations;
    if (!bars) return axis.pan(by * axis.widthPx * 0.5);
    this.app.setView("time");
    const [from, to] = range ?? [this.app.axis.from, this.app.axis.to];
    this.open(clamp(bars.barAt((from + to) / 2) + by, 0, bars.bars - 1));
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const by = { ArrowLeft: -1, ArrowRight: 1, Home: -1e15, End: 1e15 }[event.key];
    if (!by || event.altKey) return;
    event.preventDefault();
    this.step(by);
    this.app.redraw();
    this.#describe();
  }

  #describe() {
    const { axis, range, run } = this.app;
    const bar = range && run.iterations ? run.iterations.barWith(range) : -1;
    const share = (this.px((axis.from + axis.to) / 2) - GUTTER_PX) / axis.widthPx;
    this.canvas.ariaValueNow = String(Math.round(100 * share));
    this.canvas.ariaValueText = bar < 0 ? null : (run.iterations?.title(bar) ?? null);
  }

  /** @param {PointerEvent} event */
  #hover(event) {
    const [bar, section] = [this.#barAt(event.offsetX), this.#sectionAt(event.offsetX)];
    const isEnd = section && section.widthPx < this.app.axis.widthPx / 2;
    const end = isEnd && event.offsetX >= GUTTER_PX ? section : null;
    const side = end === this.sections[0] ? "Before" : "After";
    const what = this.app.run.iterations ? "the loop" : "the steady work";
    const words =
      bar >= 0
        ? `${section.bars?.title(bar)}\n${section.bars?.facts(bar)}`
        : end
          ? `${side} ${what}\n${duration(end.to - end.from)}`
          : "";
    showTooltip(event.buttons ? "" : words, event);
    this.canvas.style.cursor = bar >= 0 ? "pointer" : "";
  }

  /**
   * Dragging the window moves it, and dragging elsewhere makes a new one. A click opens a bar, or
   * else centres the window.
   * @param {PointerEvent} press
   */
  #grab(press) {
    if (!this.sections.length) return;
    const { app } = this;
    const { from, to } = app.axis;
    const [pressed, leftPx, rightPx] = [this.at(press.offsetX), this.px(from), this.px(to)];
    const zoomed = rightPx - leftPx < 0.99 * app.axis.widthPx;
    const inside = zoomed && press.offsetX > leftPx - 4 && press.offsetX < rightPx + 4;
    const slide = (/** @type {number} */ by) => app.axis.show(from + by, to + by);
    let moved = false;
    /** @type {(event: PointerEvent) => Span} */
    const dragged = ({ offsetX }) => {
      const at = this.at(offsetX);
      return [Math.min(at, pressed), Math.max(at, pressed)];
    };
    const move = (/** @type {PointerEvent} */ event) => {
      moved ||= Math.abs(event.offsetX - press.offsetX) > 3;
      if (!moved) return;
      if (inside) slide(this.at(event.offsetX) - pressed);
      else if (app.trace.holds(dragged(event))) app.axis.show(...dragged(event));
      app.redraw();
    };
    drag(press, move, (event) => {
      const [bar, section] = [this.#barAt(press.offsetX), this.#sectionAt(press.offsetX)];
      /** @type {Span} */
      const span = moved ? dragged(event) : [pressed, pressed];
      const show = (/** @type {Span} */ span) =>
        navigate(app, () => app.show({ part: null, items: [], span }));
      const part = this.#partAt(press.offsetX);
      if (!moved && part >= 0 && part !== app.trace.part) navigate(app, () => app.setPart(part));
      else if (!moved && bar >= 0) navigate(app, () => this.open(bar));
      else if (app.layout.name === "time" && !app.trace.holds(span) && !(moved && inside))
        show(moved ? span : [section.from, section.to]);
      else if (!moved) slide(pressed - (from + to) / 2);
      app.redraw();
    });
  }
}
