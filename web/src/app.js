// The page's state, and every change that a user can make to it.

import { showDetails } from "#page/details";
import { showDiagram } from "#page/diagram";
import { byId } from "#page/dom";
import { drawFrame } from "#page/draw-frame";
import { number } from "#page/format";
import { Axis, GUTTER_PX, RULER_PX, RowPositions } from "#page/geometry";
import { ORDER_STEP } from "#page/layout";
import { showLegend } from "#page/legend";
import { writePermalink } from "#page/permalink";
import { showLists } from "#page/lists";
import { Overview } from "#page/overview";
import { matching } from "#page/search";
import { Selection } from "#page/selection";
import { clamp, firstAtLeast } from "#page/sorted";
import { Theme } from "#page/theme";

/** @import { Arrow } from "#page/draw-arrows" */
/** @import { Trace } from "#page/trace" */
/** @import { Finding, Span, ViewName } from "./types.d.ts" */

const ORDER_STEP_PX = 136;
/** The least height of all that lies above and below the timeline. */
const AROUND_PX = 350;

export class App {
  /** @type {Selection | null} */
  selection = null;
  /** @type {Span | null} */
  range = null;
  query = "";
  /** For each item, whether the search found it. @type {Uint8Array | null} */
  matches = null;
  /** Arrow styles and row roles that are switched off. @type {Set<string>} */
  hidden = new Set();
  /** @type {Set<number>} */
  folded = new Set();
  /** The arrows of the last frame. @type {Arrow[]} */
  arrows = [];
  scrollPx = 0;
  widthPx = 0;
  heightPx = 0;
  /** @type {Partial<Record<ViewName, Axis>>} */
  #axes = {};
  #frame = 0;
  #linkTimer = 0;

  /** @param {Trace} trace */
  constructor(trace) {
    this.trace = trace;
    this.canvas = /** @type {HTMLCanvasElement} */ (byId("timeline"));
    this.theme = new Theme(matchMedia("(prefers-color-scheme: dark)").matches, []);
    this.layout = trace.layout(trace.meta.view);
    this.axis = this.#axisOfLayout();
    this.positions = this.#fittedPositions();
    this.overview = new Overview(this);
    this.setTheme(this.theme.dark);
    this.setView(trace.meta.view);
    new ResizeObserver(() => this.#measure()).observe(this.canvas);
  }

  #axisOfLayout() {
    const { name, extent } = this.layout;
    if (this.#axes[name]) return this.#axes[name];
    const axis = (this.#axes[name] = new Axis(extent, name === "time" ? 20 : 4 * ORDER_STEP));
    if (name === "time") axis.frame(this.trace.meta.firstSpan, 0.02);
    else axis.show(-0.1 * ORDER_STEP, ((innerWidth - GUTTER_PX) / ORDER_STEP_PX) * ORDER_STEP);
    return axis;
  }

  /** The roomiest spacing that shows every lane, or else the tightest. */
  #fittedPositions() {
    const choices = [18, 14, 10, 6, 4].map(
      (paddingPx) => new RowPositions(this.layout, this.folded, paddingPx),
    );
    return (
      choices.find((positions) => positions.heightPx < innerHeight - AROUND_PX - 50) ?? choices[4]
    );
  }

  #measure() {
    const { clientWidth, clientHeight } = this.canvas;
    const widthPx = Math.max(1, clientWidth - GUTTER_PX);
    [this.widthPx, this.heightPx, this.axis.widthPx] = [clientWidth, clientHeight, widthPx];
    this.overview.repaint();
    this.scrollBy(0);
  }

  /** Draws at the next frame, and keeps the address up to date. */
  redraw() {
    if (!this.#frame) this.#frame = requestAnimationFrame(() => this.draw());
    clearTimeout(this.#linkTimer);
    this.#linkTimer = window.setTimeout(() => writePermalink(this), 200);
  }

  draw() {
    this.#frame = 0;
    const { arrows, omitted } = drawFrame(this);
    this.arrows = arrows;
    this.overview.draw();
    // A rounded count seldom changes, which spares each frame a new layout of the page.
    const count = omitted < 100 ? omitted : `about ${number(Number(omitted.toPrecision(1)))}`;
    const thinned = omitted ? `zoom in for ${count} more` : "";
    if (byId("thinned").textContent !== thinned) byId("thinned").textContent = thinned;
  }

  /** A position on the screen, kept near the canvas. @param {number} at */
  clampedPx(at) {
    return clamp(this.axis.px(at), GUTTER_PX - 40, this.widthPx + 40);
  }

  /** @param {number} slot */
  boxOf(slot) {
    const row = this.layout.rowIndexOf(slot);
    return {
      leftPx: this.clampedPx(this.layout.start[slot]),
      rightPx: this.clampedPx(this.layout.end[slot]),
      topPx: this.positions.rowTopPx[row] - this.scrollPx,
      heightPx: this.positions.rowHeightPx[row],
    };
  }

  lanesInView() {
    const lanes = this.positions.lanesIn(this.scrollPx, this.scrollPx + this.heightPx);
    return lanes.map((lane) => ({ ...lane, topPx: lane.topPx - this.scrollPx }));
  }

  /** @param {number} byPx */
  scrollBy(byPx) {
    this.scrollPx = Math.round(
      clamp(this.scrollPx + byPx, 0, this.positions.heightPx - this.heightPx),
    );
    this.redraw();
  }

  /** @param {ViewName} name */
  setView(name) {
    const anchor = this.#commandInView();
    this.layout = this.trace.layout(name);
    this.axis = this.#axisOfLayout();
    this.positions = this.#fittedPositions();
    for (const view of ["time", "order"]) byId(`view-${view}`).ariaPressed = String(view === name);
    byId("timeline-box").style.height =
      `min(${this.positions.heightPx + 2}px, 100vh - ${AROUND_PX}px)`;
    this.range = null;
    showLegend(this);
    showDetails(this);
    this.#measure();
    if (this.selection) this.reveal(this.selection.item);
    else if (anchor >= 0) this.#panTo(this.layout.slotOf[anchor]);
  }

  /** The first of the commands that lie wholly in view, or -1. */
  #commandInView() {
    const { layout, axis } = this;
    const firsts = layout.rows
      .filter((row) => row.role === "command")
      .flatMap((row) => {
        const slot = firstAtLeast(layout.start, axis.from, row.first, row.end);
        return slot < row.end && layout.end[slot] <= axis.to ? [layout.item[slot]] : [];
      });
    return firsts.sort((one, other) => one - other)[0] ?? -1;
  }

  /** Centres a slot if it is out of sight. @param {number} slot */
  #panTo(slot) {
    const { axis, layout } = this;
    const { leftPx, rightPx } = this.boxOf(slot);
    if (rightPx >= GUTTER_PX + 10 && leftPx <= this.widthPx - 10) return;
    axis.pan(axis.px(layout.start[slot]) - GUTTER_PX - axis.widthPx / 2);
  }

  /** @param {boolean} dark */
  setTheme(dark) {
    this.theme = new Theme(dark, this.trace.meta.kernels);
    this.theme.apply();
    for (const show of [showLegend, showDetails, showLists, showDiagram]) show(this);
    this.overview.repaint();
    this.redraw();
  }

  /** Switches an arrow style, the critical path or the idle causes. @param {string} name */
  toggle(name) {
    if (!this.hidden.delete(name)) this.hidden.add(name);
    showLegend(this);
    this.redraw();
  }

  /** @param {Iterable<number>} lanes the headings to have folded */
  setFolded(lanes) {
    this.folded = new Set(lanes);
    this.positions = this.#fittedPositions();
    this.scrollBy(0);
  }

  /** @param {string} query */
  search(query) {
    this.query = /** @type {HTMLInputElement} */ (byId("search")).value = query;
    this.matches = query.trim() ? matching(this.trace, query.trim()) : null;
    const count = this.matches?.reduce((sum, match) => sum + match, 0);
    byId("matches").textContent = count === undefined ? "" : `${number(count)} found`;
    this.overview.repaint();
    this.select(-1);
  }

  /** @param {Span | null} range */
  setRange(range) {
    [this.selection, this.range] = [null, range];
    showDetails(this);
    this.redraw();
  }

  /**
   * @param {number} item -1 for nothing
   * @param {Finding} [finding] the finding to light up with it
   */
  select(item, finding) {
    this.selection = item < 0 ? null : new Selection(this.trace, item, finding);
    this.range = null;
    showDetails(this);
    this.redraw();
  }

  /** Selects an item and brings it into view. @param {number} item */
  goTo(item) {
    this.select(item);
    this.reveal(item);
  }

  /** @param {Finding} finding */
  goToFinding(finding) {
    if (!finding.items.length) return;
    this.select(finding.items[0], finding);
    this.reveal(finding.items[0]);
    this.zoomTo(finding.items);
  }

  /** Moves the view no more than it takes to make an item out. @param {number} item */
  reveal(item) {
    if (this.layout.slotOf[item] < 0) return this.setView("time");
    const { axis, layout } = this;
    const slot = layout.slotOf[item];
    if (!this.boxOf(slot).heightPx) this.setFolded([]);
    const { topPx, heightPx } = this.boxOf(slot);
    const [from, to] = this.#neighbourhood(slot, 6);
    if (to > from && to - from < 60 * axis.perPx) this.zoomTo([item]);
    else this.#panTo(slot);
    const outside = topPx < RULER_PX || topPx + heightPx > this.heightPx;
    this.scrollBy(outside ? topPx - this.heightPx / 2 : 0);
  }

  /**
   * The span of a slot and so many of its neighbours on each side.
   * @param {number} slot
   * @param {number} count
   * @returns {Span}
   */
  #neighbourhood(slot, count) {
    const { rows, start, reach } = this.layout;
    const { first, end } = rows[this.layout.rowIndexOf(slot)];
    return [start[Math.max(first, slot - count)], reach[Math.min(end - 1, slot + count)]];
  }

  /** @param {number[]} items */
  zoomTo(items) {
    const { layout } = this;
    const slots = items.map((item) => layout.slotOf[item]).filter((slot) => slot >= 0);
    if (!slots.length) return;
    const from = Math.min(...slots.map((slot) => layout.start[slot]));
    const to = Math.max(...slots.map((slot) => layout.end[slot]));
    // A lone command is shown among its neighbours, unless they would dwarf it.
    const [before, after] = this.#neighbourhood(slots[0], 2);
    const most = Math.max(10 * (to - from), 20000);
    const room = slots.length > 1 ? 0 : Math.min(most, Math.max(from - before, after - to));
    const least = layout.name === "order" ? 4 * ORDER_STEP : 0;
    this.axis.frame([from - Math.max(room, least), to + Math.max(room, least)], 0.15);
    this.redraw();
  }
}
