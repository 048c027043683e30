// Slots too narrow to draw one by one become the pixels of a strip. Each pixel takes the colour
// of its longest slot, and is as strong as it is busy.

import { isHollow } from "#page/shapes";
import { firstAtLeast } from "#page/sorted";

/** @import { Blocks } from "#page/blocks" */
/** @import { Layout, Row } from "#page/layout" */
/** @import { Theme } from "#page/theme" */

/** Top, middle and bottom, so that hollow slots stay hollow. */
const BANDS = 3;
/** Of the slots that share a pixel, so many are offered to be drawn alone. */
const MOST_OFFERED = 3;

/**
 * @typedef {object} Scene
 * @property {Layout} layout
 * @property {Theme} theme
 * @property {{from: number, to: number}} axis
 * @property {Uint8Array | null} matches the items to leave bright
 */

export class Strips {
  /**
   * @param {number} width in CSS pixels
   * @param {number} count
   */
  constructor(width, count) {
    this.width = Math.max(1, Math.ceil(width));
    this.count = Math.max(1, count);
    this.image = new ImageData(this.width, this.count * BANDS);
    this.pixels = new Uint32Array(this.image.data.buffer);
    this.canvas = new OffscreenCanvas(this.width, this.count * BANDS);
    // For each pixel of the row that is being painted.
    this.busy = new Float64Array(this.width);
    this.longest = new Float64Array(this.width);
    this.longestSlot = new Int32Array(this.width);
  }

  /**
   * Paints the slots of a row that `drawnAlone` does not take.
   * @param {number} strip
   * @param {Scene} scene
   * @param {Row} row
   * @param {(slot: number, widthPx: number) => boolean} drawnAlone
   */
  paint(strip, scene, row, drawnAlone) {
    this.busy.fill(0);
    this.longest.fill(-1);
    this.#gather(scene, row, drawnAlone);
    this.#colour(strip, scene);
  }

  /**
   * @param {Scene} scene
   * @param {Row} row
   * @param {(slot: number, widthPx: number) => boolean} drawnAlone
   */
  #gather({ layout, axis }, row, drawnAlone) {
    const { start, end, reach } = layout;
    const [coarse, fine] = layout.blocks;
    const { from } = axis;
    const scale = this.width / (axis.to - from);
    const [first, last] = layout.slotsIn(row, from, axis.to);
    /** @type {(blocks: Blocks, slot: number) => boolean} */
    const standsFor = ({ size, width }, slot) =>
      (slot & (size - 1)) === 0 && slot + size <= last && width[(slot / size) | 0] * scale < 1;
    for (let slot = first, column = -1, offered = 0; slot < last;) {
      const blocks = standsFor(coarse, slot) ? coarse : standsFor(fine, slot) ? fine : null;
      if (blocks) {
        const block = (slot / blocks.size) | 0;
        const left = Math.floor((blocks.start[block] - from) * scale);
        this.#add(
          left,
          blocks.busy[block] * scale,
          blocks.longest[block] * scale,
          blocks.longestSlot[block],
        );
        slot += blocks.size;
        continue;
      }
      const left = Math.floor(Math.max(0, start[slot] - from) * scale);
      const widthPx = (end[slot] - start[slot]) * scale;
      offered = left === column ? offered + 1 : 0;
      column = left;
      if (widthPx < 1) {
        if (offered >= MOST_OFFERED || !drawnAlone(slot, widthPx))
          this.#add(left, widthPx, widthPx, slot);
        slot++;
        continue;
      }
      if (!drawnAlone(slot, widthPx)) {
        const right = Math.min(
          this.width,
          Math.max(left + 1, Math.round((end[slot] - from) * scale)),
        );
        for (let at = left; at < right; at++) this.#add(at, 1, widthPx, slot);
      }
      // Only a row that has overflowed holds slots that lie under this one.
      const under = slot + 1 < last && start[slot + 1] < end[slot];
      slot = under ? firstAtLeast(reach, reach[slot] + 1 / scale, slot + 1, last) : slot + 1;
    }
  }

  /**
   * @param {number} column
   * @param {number} busyPx
   * @param {number} longestPx
   * @param {number} slot
   */
  #add(column, busyPx, longestPx, slot) {
    if (column < 0 || column >= this.width) return;
    this.busy[column] += busyPx;
    if (longestPx <= this.longest[column]) return;
    this.longest[column] = longestPx;
    this.longestSlot[column] = slot;
  }

  /**
   * @param {number} strip
   * @param {Scene} scene
   */
  #colour(strip, { layout, theme, matches }) {
    const { width, pixels } = this;
    for (let column = 0, at = strip * BANDS * width; column < width; column++, at++) {
      if (this.longest[column] < 0) continue;
      const slot = this.longestSlot[column];
      const appearance = layout.appearanceOf(slot);
      const faded = matches && !matches[layout.item[slot]];
      const alpha = faded ? 30 : 90 + 165 * Math.min(1, this.busy[column]);
      if (pixels[at] >>> 24 > alpha) continue;
      pixels[at] = pixels[at + 2 * width] = theme.paint(appearance).pixel | (alpha << 24);
      pixels[at + width] = isHollow(appearance) ? 0 : pixels[at];
    }
  }

  /** Ends the painting; `draw` may follow. */
  finish() {
    this.canvas.getContext("2d")?.putImageData(this.image, 0, 0);
    this.pixels.fill(0);
  }

  /**
   * @param {CanvasRenderingContext2D} pen
   * @param {number} strip
   * @param {number} leftPx
   * @param {number} topPx
   * @param {number} heightPx
   */
  draw(pen, strip, leftPx, topPx, heightPx) {
    const { canvas, width } = this;
    pen.drawImage(canvas, 0, strip * BANDS, width, BANDS, leftPx, topPx, width, heightPx);
  }
}
