// The page's state, and every change that a user can make to it.

import { centreOfView, frame, panTo, reveal, scrollTo } from "#page/camera";
import { showDetails } from "#page/details";
import { byId, setText } from "#page/dom";
import { drawFrame } from "#page/draw-frame";
import { number } from "#page/format";
import { Axis, GUTTER_PX, RowPositions } from "#page/geometry";
import { showHeadings } from "#page/headings";
import { holdsItems, ORDER_STEP } from "#page/layout";
import { showLegend } from "#page/legend";
import { firstTab, showLists } from "#page/lists";
import { Overview } from "#page/overview";
import { writePermalink } from "#page/permalink";
import { matching, showMatches } from "#page/search";
import { Selection } from "#page/selection";
import { clamp } from "#page/sorted";
import { roomForLanesPx } from "#page/splitter";
import { Theme } from "#page/theme";

/** @import { Arrow } from "#page/draw-arrows" */
/** @import { Row } from "#page/layout" */
/** @import { Run } from "#page/trace" */
/** @import { Finding, Span, Target, ViewName } from "./types.d.ts" */

const ORDER_STEP_PX = 136;

export class App extends EventTarget {
  /** @type {Selection | null} */
  selection = null;
  /** A stretch of time, whichever view is shown. @type {Span | null} */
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
  /** The index of the advice whose preview is open, or -1. */
  previewed = -1;
  scrollPx = 0;
  widthPx = 0;
  heightPx = 0;
  /** @type {Partial<Record<ViewName, Axis>>} */
  #axes = {};
  /** Where the last switch of view led. From there, the other view is shown as it was left. */
  #arrival = "";
  #frame = 0;
  #linkTimer = 0;

  /** @param {Run} run */
  constructor(run) {
    super();
    this.run = run;
    this.trace = run.part(0);
    this.canvas = /** @type {HTMLCanvasElement} */ (byId("timeline"));
    this.theme = new Theme(null, []);
    this.tab = firstTab(run.meta);
    this.layout = this.trace.layout(run.meta.view);
    this.axis = this.#axisOfLayout();
    this.positions = new RowPositions(this.layout, this.folded, 4);
    this.overview = new Overview(this);
    this.setTheme(null);
    this.#useLayout(run.meta.view);
    new ResizeObserver(() => this.#measure()).observe(this.canvas);
    addEventListener("resize", () => this.fitLanes());
  }

  #axisOfLayout() {
    const { name, extent } = this.layout;
    if (this.#axes[name]) return this.#axes[name];
    const axis = (this.#axes[name] = new Axis(extent, name === "time" ? 20 : 4 * ORDER_STEP));
    const { firstSpan } = this.trace.meta;
    if (name === "time") axis.frame(firstSpan, 0.02);
    else axis.show(-0.1 * ORDER_STEP, ((innerWidth - GUTTER_PX) / ORDER_STEP_PX) * ORDER_STEP);
    return axis;
  }

  /** Takes the roomiest spacing that shows every lane, or else the tightest. */
  fitLanes() {
    const roomPx = roomForLanesPx();
    const choices = [14, 10, 7, 5, 3].map(
      (paddingPx) => new RowPositions(this.layout, this.folded, paddingPx),
    );
    this.positions = choices.find((positions) => positions.heightPx < roomPx) ?? choices[4];
    byId("timeline-box").style.setProperty("--lanes", `${this.positions.heightPx + 1}px`);
    this.#measure();
  }

  #measure() {
    const { clientWidth, clientHeight } = this.canvas;
    const widthPx = Math.max(1, clientWidth - GUTTER_PX);
    [this.widthPx, this.heightPx, this.axis.widthPx] = [clientWidth, clientHeight, widthPx];
    this.overview.repaint();
    this.scrollBy(0);
    showHeadings(this);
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
    setText(byId("thinned"), omitted ? `zoom in for ${count} more` : "");
    this.dispatchEvent(new Event("drawn"));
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
    const before = this.scrollPx;
    this.scrollPx = Math.round(clamp(before + byPx, 0, this.positions.heightPx - this.heightPx));
    if (this.scrollPx !== before) showHeadings(this);
    this.redraw();
  }

  /** @param {ViewName} name */
  #useLayout(name) {
    this.layout = this.trace.layout(name);
    this.axis = this.#axisOfLayout();
    for (const view of ["time", "order"]) byId(`view-${view}`).ariaPressed = String(view === name);
    showLegend(this);
    showMatches(this);
    this.fitLanes();
  }

  /** Shows the same place in another layout. @param {ViewName} name */
  setView(name) {
    if (name === this.layout.name) return;
    const here = () => [this.axis.from, this.axis.to, this.selection?.item, this.range].join();
    const moved = here() !== this.#arrival;
    const anchor = centreOfView(this, this.trace.layout(name));
    this.#useLayout(name);
    if (moved && anchor >= 0) panTo(this, anchor);
    if (this.selection) scrollTo(this, [this.selection.item]);
    this.#arrival = here();
  }

  /** Shows another part of a run that is too large for a page. @param {number} index */
  setPart(index) {
    if (index === this.trace.part || !this.run.meta.parts[index]) return;
    this.trace = this.run.part(index);
    [this.#axes, this.selection, this.range, this.matches] = [{}, null, null, null];
    /** @type {HTMLSelectElement} */ (byId("part")).selectedIndex = index;
    this.folded.clear();
    this.#useLayout(this.layout.name);
    this.search(this.query);
  }

  /** @param {boolean | null} dark null to follow the system */
  setTheme(dark) {
    this.theme = new Theme(dark, this.trace.meta.kernels);
    this.theme.apply();
    for (const show of [showLegend, showDetails, showLists]) show(this);
    this.overview.repaint();
    this.redraw();
  }

  /** @param {string} name */
  setTab(name) {
    this.tab = name;
    showLists(this);
    byId("list").scrollTop = 0;
  }

  /** Switches an arrow style, the critical path or the idle causes. @param {string} name */
  toggle(name) {
    if (!this.hidden.delete(name)) this.hidden.add(name);
    showLegend(this);
    this.redraw();
  }

  /** Rows of items always show, though a style of arrow has the name of their role. @param {Row} row */
  hides(row) {
    return !holdsItems(row) && this.hidden.has(row.role);
  }

  /** @param {Iterable<number>} lanes the headings to have folded */
  setFolded(lanes) {
    this.folded = new Set(lanes);
    this.fitLanes();
  }

  /** @param {number} lane a heading */
  toggleFold(lane) {
    if (!this.folded.delete(lane)) this.folded.add(lane);
    this.fitLanes();
  }

  /** @param {string} query */
  search(query) {
    this.query = /** @type {HTMLInputElement} */ (byId("search")).value = query;
    this.matches = query.trim() ? matching(this.trace, query.trim()) : null;
    this.overview.repaint();
    this.select(-1);
  }

  /** @param {Span | null} range */
  setRange(range) {
    this.#setSubject(null, range);
  }

  /**
   * @param {number} item -1 for nothing
   * @param {number[]} companions the items to light up with it
   * @param {Finding} [finding] that they make up
   */
  select(item, companions = [], finding) {
    this.#setSubject(item < 0 ? null : new Selection(this.trace, item, companions, finding), null);
  }

  /**
   * @param {Selection | null} selection
   * @param {Span | null} range
   */
  #setSubject(selection, range) {
    [this.selection, this.range] = [selection, range];
    showDetails(this);
    byId("details").scrollTop = 0;
    const heading = byId("details").querySelector("h2");
    setText(byId("status"), heading?.textContent ?? "");
    showMatches(this);
    this.redraw();
  }

  /** Selects an item and brings it into view. @param {number} item */
  goTo(item) {
    if (this.layout.slotOf[item] < 0) this.setView("time");
    this.select(item);
    reveal(this, item);
  }

  /**
   * Follows a link: selects its first item or else its stretch, and brings all of it into view.
   * @param {Target} target
   * @param {Finding} [finding]
   */
  show({ part, items, span }, finding) {
    this.setPart(part ?? (span ? this.run.partAt(span) : -1));
    if (!items.length || this.layout.slotOf[items[0]] < 0) this.setView("time");
    if (items.length) this.select(items[0], items, finding);
    else this.setRange(span);
    frame(this, items, span);
    scrollTo(this, items);
  }
}
