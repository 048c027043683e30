// Uses a page as a person does, with the mouse and the keyboard.

import assert from "node:assert/strict";
import { after } from "node:test";
import { launch, newTab } from "./browser.js";

/** @import { TestContext } from "node:test" */
/** @import { KeyInput, Page } from "puppeteer-core" */
/** @typedef {{x: number, y: number}} Point */

const browser = await launch();
const tab = await newTab(browser);
after(() => browser.close());

/**
 * Opens a page in place of the last. The test fails if it errs or reaches for the network.
 * @param {TestContext} test
 * @param {string} path
 * @param {Parameters<typeof tab.open>[1]} [options]
 */
export async function visit(test, path, options) {
  test.after(() => assert.deepEqual(tab.faults.splice(0), []));
  await tab.page.mouse.move(0, 0);
  await tab.open(path, { scale: Number(process.env.CLWEAVE_SCALE ?? 1), ...options });
  return new Viewer(tab.page);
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
      const { axis, layout, selection, trace, arrows, canvas, range, scrollPx } = window.clweave;
      const { x, y, height } = canvas.getBoundingClientRect();
      return {
        view: layout.name,
        from: axis.from,
        width: axis.to - axis.from,
        top: y,
        height,
        range,
        scrollPx,
        selected: selection && trace.id(selection.item),
        lit: selection ? [selection.item, ...selection.companions].map((it) => trace.id(it)) : [],
        arrows: arrows.map(({ from, to, kind, line }) => ({
          ends: `${trace.id(from)} > ${trace.id(to)}`,
          kind: trace.meta.edgeKinds[kind].name,
          line: line.map((px, index) => px + (index % 2 ? y : x)),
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
      const { x, y, width, height } = app.canvas.getBoundingClientRect();
      const [xPx, yPx] = [(leftPx + rightPx) / 2, topPx + heightPx - 3];
      const pixel = app.canvas
        .getContext("2d")
        ?.getImageData(xPx * devicePixelRatio, yPx * devicePixelRatio, 1, 1);
      const isAcross = leftPx >= app.axis.px(app.axis.from) && rightPx <= width;
      return {
        x: x + xPx,
        y: y + topPx + heightPx / 2,
        left: x + leftPx,
        right: x + rightPx,
        colour: [...(pixel?.data ?? [])],
        inView: isAcross && heightPx > 0 && topPx >= 24 && topPx + heightPx <= height,
      };
    }, id);
  }

  /** A point on the name of the first lane in view whose words fit. @param {RegExp} words */
  async lane(words) {
    const { top } = await this.state();
    const lanes = await this.page.evaluate(() => {
      const app = window.clweave;
      return app
        .lanesInView()
        .map((placed) => ({ ...placed, ...app.trace.meta.lanes[placed.lane] }));
    });
    const lane = lanes.find(({ title, detail }) => words.test(`${title}: ${detail}`));
    return lane && { x: 60, y: top + lane.topPx + lane.heightPx / 2 };
  }

  /** @param {string} id */
  async click(id) {
    return this.clickAt(await this.locate(id));
  }

  /** @param {Point | undefined} point */
  async clickAt(point) {
    assert.ok(point);
    await this.page.mouse.click(Math.round(point.x), Math.round(point.y));
    return this.state();
  }

  /** The tooltip at a point. @param {Point} point */
  async hover({ x, y }) {
    await this.page.mouse.move(Math.round(x), Math.round(y));
    await this.state();
    return this.text("#tooltip");
  }

  /**
   * Clicks the first of some elements whose text holds these words.
   * @param {string} selector
   * @param {string} words
   */
  async follow(selector, words = "") {
    const index = (await this.texts(selector)).findIndex((text) => text.includes(words));
    assert.ok(index >= 0, `no ${selector} says "${words}"`);
    await (await this.page.$$(selector))[index].click();
    return this.state();
  }

  /** Presses keys such as `o` or `Shift+Enter` in turn, and gives the state. @param {string[]} keys */
  async press(...keys) {
    for (const key of keys) {
      const chord = /** @type {KeyInput[]} */ (key.split("+"));
      for (const part of chord) await this.page.keyboard.down(part);
      for (const part of chord.toReversed()) await this.page.keyboard.up(part);
    }
    return this.state();
  }

  /** Does something that goes back in the history, and waits until it has. @param {() => Promise<unknown>} act */
  async returnBy(act) {
    const popped = await this.page.evaluateHandle(() => ({
      event: new Promise((done) => addEventListener("popstate", () => done(true), { once: true })),
    }));
    await act();
    await popped.evaluate((it) => it.event);
    return this.state();
  }

  /** The browser's own Back. */
  back() {
    return this.returnBy(() => this.page.evaluate(() => history.back()));
  }

  /** Pastes a query. @param {string} query */
  async type(query) {
    await this.page.$eval(
      "input#search",
      (input, value) => {
        input.focus();
        Object.assign(input, { value }).dispatchEvent(new Event("input"));
      },
      query,
    );
    return this.text("#matches");
  }

  /** Searches, and goes to the first match. @param {string} query */
  async search(query) {
    await this.type(query);
    return this.press("Enter");
  }

  /**
   * @param {Point} from
   * @param {Point} to
   * @param {KeyInput} [held]
   */
  async drag(from, to, held) {
    const { mouse, keyboard } = this.page;
    if (held) await keyboard.down(held);
    await mouse.move(Math.round(from.x), Math.round(from.y));
    await mouse.down();
    await mouse.move(Math.round(to.x), Math.round(to.y), { steps: 2 });
    await mouse.up();
    if (held) await keyboard.up(held);
    return this.state();
  }

  /** The text that is shown in each such element. @param {string} selector */
  texts(selector) {
    return this.page.$$eval(selector, (all) =>
      all.map((it) => (it instanceof HTMLElement && it.checkVisibility() ? it.innerText : "")),
    );
  }

  /** @param {string} selector */
  async text(selector) {
    return (await this.texts(selector))[0];
  }

  /** @param {string} selector */
  box(selector) {
    return this.page.$eval(selector, (it) => {
      const { x, y, width, height, right, bottom } = it.getBoundingClientRect();
      return { x, y, width, height, right, bottom };
    });
  }

  /** The id of what has the focus, or else its words. */
  focused() {
    return this.page.evaluate(() => {
      const { id, ariaLabel, textContent } = document.activeElement ?? document.body;
      return ariaLabel && id.startsWith("heading") ? ariaLabel : id || textContent?.slice(0, 60);
    });
  }

  /** The lanes' names. */
  lanes() {
    return this.page.evaluate(() =>
      window.clweave.trace.meta.lanes.map((lane) => `${lane.title}: ${lane.detail}`),
    );
  }
}
