// Where things are on the screen. Names that end in `Px` are CSS pixels from the canvas's corner;
// `from`, `to` and `at` are on the layout's own axis.

import { clamp, firstAtLeast } from "#page/sorted";

/** @import { Layout } from "#page/layout" */
/** @import { Span } from "./types.d.ts" */

export const GUTTER_PX = 190;
export const RULER_PX = 24;
const HEADING_PX = 20;
const ROW_PX = { path: 20, host: 20, command: 24, idle: 5, counter: 26, memory: 24 };

const SCROLL_BAR_PX = 12;

/**
 * The scroll bar's thumb, and how far it moves for each pixel scrolled; null if all lanes fit.
 * @param {{positions: RowPositions, widthPx: number, heightPx: number, scrollPx: number}} view
 */
export function scrollBar({ positions, widthPx, heightPx, scrollPx }) {
  const [trackPx, hiddenPx] = [heightPx - RULER_PX, positions.heightPx - heightPx];
  if (hiddenPx < 1 || trackPx < 30) return null;
  const thumbPx = Math.max(20, trackPx ** 2 / (trackPx + hiddenPx));
  const scale = (trackPx - thumbPx) / hiddenPx;
  const leftPx = widthPx - SCROLL_BAR_PX;
  return { leftPx, topPx: RULER_PX + scrollPx * scale, heightPx: thumbPx, scale };
}

/** The horizontal mapping. */
export class Axis {
  /**
   * @param {Span} extent
   * @param {number} narrowest
   */
  constructor(extent, narrowest) {
    const margin = (extent[1] - extent[0]) * 0.02;
    /** @type {Span} */
    this.limits = [extent[0] - margin, extent[1] + margin];
    this.narrowest = narrowest;
    this.from = this.limits[0];
    this.to = this.limits[1];
    this.widthPx = 1;
  }

  get perPx() {
    return (this.to - this.from) / this.widthPx;
  }

  /** @param {number} at */
  px(at) {
    return GUTTER_PX + (at - this.from) / this.perPx;
  }

  /** @param {number} xPx */
  at(xPx) {
    return this.from + (xPx - GUTTER_PX) * this.perPx;
  }

  /** @param {number} width */
  #allowed(width) {
    return Math.max(this.narrowest, Math.min(width, this.limits[1] - this.limits[0]));
  }

  /**
   * @param {number} from
   * @param {number} to
   */
  show(from, to) {
    const width = this.#allowed(to - from);
    this.from = clamp((from + to - width) / 2, this.limits[0], this.limits[1] - width);
    this.to = this.from + width;
  }

  /**
   * Shows a span with room around it, as a share of its width.
   * @param {Span} span
   * @param {number} room
   */
  frame([from, to], room) {
    this.show(from - (to - from) * room, to + (to - from) * room);
  }

  /**
   * @param {number} factor
   * @param {number} aroundPx
   */
  zoom(factor, aroundPx) {
    const width = this.#allowed((this.to - this.from) * factor);
    const from = this.at(aroundPx) - (width * (aroundPx - GUTTER_PX)) / this.widthPx;
    this.show(from, from + width);
  }

  /** @param {number} byPx */
  pan(byPx) {
    this.show(this.from + byPx * this.perPx, this.to + byPx * this.perPx);
  }
}

/** The vertical stacking of lanes and rows, before scrolling. */
export class RowPositions {
  /**
   * @param {Layout} layout
   * @param {Set<number>} folded the lanes of folded headings
   * @param {number} paddingPx above and below each lane's rows
   */
  constructor(layout, folded, paddingPx) {
    const { lanes } = layout.trace.meta;
    /** @type {{lane: number, topPx: number, heightPx: number}[]} */
    this.lanes = [];
    this.rowTopPx = new Float64Array(layout.rows.length);
    /** 0 for a row that is folded away; its arrows then meet its heading. */
    this.rowHeightPx = new Float64Array(layout.rows.length);
    let [yPx, row, foldedDepth] = [RULER_PX, 0, Infinity];
    lanes.forEach(({ heading, depth }, lane) => {
      if (depth <= foldedDepth) foldedDepth = Infinity;
      const first = row;
      while (layout.rows[row]?.lane === lane) row++;
      if (depth > foldedDepth) return void this.rowTopPx.fill(yPx - HEADING_PX / 2, first, row);
      if (!heading && first === row) return;
      const topPx = yPx;
      const marginPx = layout.rows[first]?.role === "path" ? Math.min(5, paddingPx) : paddingPx;
      yPx += heading ? HEADING_PX : marginPx;
      for (let index = first; index < row; index++) {
        this.rowTopPx[index] = yPx;
        this.rowHeightPx[index] = ROW_PX[layout.rows[index].role];
        yPx += this.rowHeightPx[index] + 2;
      }
      if (!heading) yPx = Math.max(yPx + marginPx - 2, topPx + (lanes[lane].detail ? 31 : 0));
      else if (folded.has(lane)) foldedDepth = depth;
      this.lanes.push({ lane, topPx, heightPx: yPx - topPx });
    });
    this.heightPx = yPx;
    this.laneTopPx = Float64Array.from(this.lanes, (lane) => lane.topPx);
  }

  /**
   * The lanes that reach into a band.
   * @param {number} topPx
   * @param {number} bottomPx
   */
  lanesIn(topPx, bottomPx) {
    const first = Math.max(0, firstAtLeast(this.laneTopPx, topPx) - 1);
    return this.lanes.slice(first, firstAtLeast(this.laneTopPx, bottomPx));
  }

  /**
   * The indices of the unfolded rows that reach into a band.
   * @param {number} topPx
   * @param {number} bottomPx
   */
  rowsIn(topPx, bottomPx) {
    const rows = [];
    let row = Math.max(0, firstAtLeast(this.rowTopPx, topPx) - 1);
    for (; this.rowTopPx[row] < bottomPx; row++) {
      const heightPx = this.rowHeightPx[row];
      if (heightPx > 0 && this.rowTopPx[row] + heightPx >= topPx) rows.push(row);
    }
    return rows;
  }
}
