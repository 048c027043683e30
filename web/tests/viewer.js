// Uses a page as a person does, with the mouse and the keyboard.

import assert from "node:assert/strict";
import { after } from "node:test";
import { launch, open } from "./browser.js";

/** @import { TestContext } from "node:test" */
/** @import { Page } from "playwright-core" */

const browser = await launch();
after(() => browser.close());

/**
 * Opens a page for one test, which fails if the page errs or reaches for the network.
 * @param {TestContext} test
 * @param {string} path
 * @param {Parameters<typeof open>[2]} [options]
 */
export async function visit(test, path, options) {
  const { page, faults } = await open(browser, path, options);
  test.after(async () => {
    await page.close();
    assert.deepEqual(faults, []);
  });
  return new Viewer(page);
}

class Viewer {
  /** @param {Page} page */
  constructor(page) {
    this.page = page;
  }

  /** What the page shows, once it has drawn. */
  state() {
    return this.page.evaluate(async () => {
      await new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn)));
      const { axis, layout, selection, trace, arrows, canvas } = window.clweave;
      const { x, y } = canvas.getBoundingClientRect();
      return {
        view: layout.name,
        from: axis.from,
        width: axis.to - axis.from,
        selected: selection && trace.id(selection.item),
        arrows: arrows.map(({ from, to, kind, line }) => ({
          ends: `${trace.id(from)} > ${trace.id(to)}`,
          kind: trace.meta.edgeKinds[kind].name,
          x: x + (line[0] + line[2]) / 2,
          y: y + (line[1] + line[3]) / 2,
        })),
      };
    });
  }

  /** The arrows of one kind that are drawn. @param {string} kind */
  async arrows(kind) {
    return (await this.state()).arrows.filter((arrow) => arrow.kind === kind);
  }

  /** Where an item is in the window, and the colour near its lower edge. @param {string} id */
  async locate(id) {
    await this.state();
    return this.page.evaluate((id) => {
      const app = window.clweave;
      const { leftPx, rightPx, topPx, heightPx } = app.boxOf(app.layout.slotOf[app.trace.find(id)]);
      const { x, y } = app.canvas.getBoundingClientRect();
      const [xPx, yPx] = [(leftPx + rightPx) / 2, topPx + heightPx - 4];
      const pixel = app.canvas
        .getContext("2d")
        ?.getImageData(xPx * devicePixelRatio, yPx * devicePixelRatio, 1, 1);
      return {
        x: x + xPx,
        y: y + topPx + heightPx / 2,
        left: x + leftPx,
        right: x + rightPx,
        colour: [...(pixel?.data ?? [])],
      };
    }, id);
  }

  /** @param {string} id */
  async click(id) {
    const { x, y } = await this.locate(id);
    await this.page.mouse.click(x, y);
  }

  /** Presses keys in turn, and gives the state after the last. @param {string[]} keys */
  async press(...keys) {
    for (const key of keys) await this.page.keyboard.press(key);
    return this.state();
  }

  /** Searches, and goes to the first match. @param {string} query */
  async search(query) {
    await this.page.fill("#search", query);
    return this.press("Enter");
  }

  /**
   * @param {{x: number, y: number}} from
   * @param {{x: number, y: number}} to
   */
  async drag(from, to) {
    await this.page.mouse.move(from.x, from.y);
    await this.page.mouse.down();
    await this.page.mouse.move(to.x, to.y, { steps: 3 });
    await this.page.mouse.up();
    return this.state();
  }

  /** @param {string} selector */
  text(selector) {
    return this.page.innerText(selector);
  }

  /** The lanes' names. */
  lanes() {
    return this.page.evaluate(() =>
      window.clweave.trace.meta.lanes.map((lane) => `${lane.title}: ${lane.detail}`),
    );
  }
}
