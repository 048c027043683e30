// Slots too narrow to draw one by one become pixels of a strip, so that a frame costs a few
// searches for each pixel, however many slots there are.

import { isHollow } from "#page/shapes";
import { firstAtLeast } from "#page/sorted";

/** @import { Layout, Row } from "#page/layout" */
/** @import { Theme } from "#page/theme" */

/** Top, middle and bottom, so that hollow slots stay hollow. */
const BANDS = 3;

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
  }

  /**
   * Paints a row's narrow slots, each pixel as strong as it is busy, and hands over the others.
   * @param {number} strip
   * @param {object} scene
   * @param {Layout} scene.layout
   * @param {Theme} scene.theme
   * @param {{from: number, to: number}} scene.axis
   * @param {Uint8Array | null} scene.matches items to leave bright
   * @param {Row} row
   * @param {(slot: number, widthPx: number) => boolean} drawnAlone
   */
  paint(strip, { layout, theme, axis, matches }, row, drawnAlone) {
    const { start, end, reach, covered } = layout;
    const { width, pixels } = this;
    const perPx = (axis.to - axis.from) / width;
    const top = strip * BANDS * width;
    const [first, last] = layout.slotsIn(row, axis.from, axis.to);
    for (let slot = first, next; slot < last; slot = next) {
      const widthPx = (end[slot] - start[slot]) / perPx;
      const left = Math.max(0, Math.floor((start[slot] - axis.from) / perPx));
      let [right, shown, share] = [left + 1, slot, 1];
      const alone = drawnAlone(slot, widthPx);
      if (alone || widthPx >= 1) {
        right = Math.max(right, Math.round((end[slot] - axis.from) / perPx));
        // Only a row that has overflowed holds slots that lie under this one.
        const under = slot + 1 < last && start[slot + 1] < end[slot];
        next = under ? firstAtLeast(reach, reach[slot] + perPx, slot + 1, last) : slot + 1;
        if (alone) continue;
      } else {
        next = firstAtLeast(start, axis.from + right * perPx, slot + 1, last);
        if (end[next - 1] - start[next - 1] >= perPx) next--;
        const busy = covered[next] - covered[slot];
        shown = firstAtLeast(covered, covered[slot] + busy / 2, slot + 1, next) - 1;
        share = Math.min(1, busy / perPx);
      }
      const look = layout.lookOf(shown);
      const faded = matches && !matches[layout.item[shown]];
      const pixel = theme.paint(look).pixel | ((faded ? 36 : 120 + 135 * share) << 24);
      const middle = isHollow(look) ? 0 : pixel;
      for (let at = top + left; at < top + Math.min(right, width); at++) {
        if (pixels[at] >>> 24 > pixel >>> 24) continue;
        pixels[at] = pixels[at + 2 * width] = pixel;
        pixels[at + width] = middle;
      }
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
