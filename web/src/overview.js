// The strip that shows the whole trace, and the part of it in view.

import { byId, drag, sharpContext } from "#page/dom";
import { duration } from "#page/format";
import { Axis, GUTTER_PX } from "#page/geometry";
import { holdsItems } from "#page/layout";
import { Strips } from "#page/strips";
import { FONT } from "#page/theme";

/** @import { App } from "#page/app" */

const MOST_STRIPS = 10;

export class Overview {
  /** @param {App} app */
  constructor(app) {
    this.app = app;
    this.canvas = /** @type {HTMLCanvasElement} */ (byId("overview"));
    this.axis = new Axis([0, 1], 1);
    this.strips = new Strips(1, 1);
    this.canvas.addEventListener("pointerdown", (press) => this.#grab(press));
  }

  /** Paints the strips anew, after a change of layout, width, theme or search. */
  repaint() {
    const { layout, theme, matches, axis } = this.app;
    this.axis = Object.assign(new Axis(layout.extent, 1), { widthPx: axis.widthPx });
    const rows = layout.rows.filter(holdsItems);
    const strips = (this.strips = new Strips(axis.widthPx, Math.min(rows.length, MOST_STRIPS)));
    rows.forEach((row, index) => {
      const strip = Math.floor((index * strips.count) / rows.length);
      strips.paint(strip, { layout, theme, matches, axis: this.axis }, row, () => false);
    });
    strips.finish();
  }

  draw() {
    const { axis, layout, theme, widthPx } = this.app;
    const heightPx = this.canvas.clientHeight;
    const pen = sharpContext(this.canvas, widthPx, heightPx);
    pen.fillStyle = theme.base.band;
    pen.fillRect(0, 0, widthPx, heightPx);
    const leftPx = this.axis.px(axis.from);
    const windowPx = Math.max(3, this.axis.px(axis.to) - leftPx);
    pen.fillStyle = theme.base.paper;
    pen.fillRect(leftPx, 0, windowPx, heightPx);
    const stripPx = Math.floor((heightPx - 8) / this.strips.count);
    for (let strip = 0; strip < this.strips.count; strip++) {
      this.strips.draw(pen, strip, GUTTER_PX, 5 + strip * stripPx, stripPx - 1);
    }
    pen.strokeStyle = theme.base.link;
    pen.lineWidth = 2;
    pen.strokeRect(leftPx, 1, windowPx - 1, heightPx - 3);
    pen.font = `11px ${FONT}`;
    pen.fillStyle = theme.base.muted;
    const length =
      layout.name === "time" ? `, ${duration(layout.extent[1] - layout.extent[0])}` : "";
    pen.fillText(`Whole trace${length}`, 14, heightPx / 2);
  }

  /**
   * Dragging the window moves it, dragging elsewhere makes a new one, and a click centres it.
   * @param {PointerEvent} press
   */
  #grab(press) {
    const { app } = this;
    const { from, to } = app.axis;
    const pressed = this.axis.at(press.offsetX);
    const reach = 4 * this.axis.perPx;
    const zoomed = to - from < 0.99 * (this.axis.to - this.axis.from);
    const inside = zoomed && pressed > from - reach && pressed < to + reach;
    const slide = (/** @type {number} */ by) => app.axis.show(from + by, to + by);
    const move = (/** @type {PointerEvent} */ event) => {
      const at = this.axis.at(event.offsetX);
      if (inside) slide(at - pressed);
      else if (Math.abs(at - pressed) < reach) slide(pressed - (from + to) / 2);
      else app.axis.show(Math.min(at, pressed), Math.max(at, pressed));
      app.redraw();
    };
    drag(press, move, move);
  }
}
