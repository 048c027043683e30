// Windows of each size, lanes that do not fit, and the address.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { scenario } from "./record.js";
import { visit } from "./viewer.js";

/** 1280 x 720 at 200%. */
const ZOOMED = { width: 640, height: 360, scale: 2 };

test("a laptop's screen shows every lane, and the kernels' names", async (t) => {
  const viewer = await visit(t, scenario("pipeline").path);
  assert.ok((await viewer.box("#list td")).width > 100);
  assert.equal(await viewer.text("#list td"), "scramble");
  const overflow = await viewer.page.evaluate(() => {
    const { positions, heightPx } = window.clweave;
    return positions.heightPx - heightPx;
  });
  assert.ok(overflow <= 0, `${overflow} px`);
  const { bottom } = await viewer.box("#list");
  assert.ok(Math.round(bottom) <= 720, `${bottom} px`);
});

test("at 200% the lanes and every button can be reached", async (t) => {
  const viewer = await visit(t, scenario("pipeline").path, ZOOMED);
  assert.ok((await viewer.state()).height > 250);
  const widths = await viewer.page.$$eval("button, input, canvas, table", (all) =>
    all.map((it) => it.getBoundingClientRect().right),
  );
  assert.ok(Math.max(...widths) <= 640);
  const { top, height, selected } = await viewer.follow("#list a", "scramble");
  assert.ok(top > -1 && top + height < 361, "the link brings the timeline back");
  assert.ok((await viewer.locate(selected ?? "")).inView);
});

test("the timeline's height survives folding and a switch of view", async (t) => {
  const viewer = await visit(t, scenario("pipeline").path);
  const whole = await viewer.state();
  assert.ok((await viewer.clickAt(await viewer.lane(/context 0/))).height < whole.height - 100);
  await viewer.press("o", "o");
  assert.equal((await viewer.clickAt(await viewer.lane(/context 0/))).height, whole.height);
  const { y } = await viewer.box("#splitter");
  const lower = await viewer.drag({ x: 400, y: y + 2 }, { x: 400, y: y - 98 });
  assert.ok(Math.abs(whole.height - lower.height - 100) < 2);
  assert.equal((await viewer.press("o", "o")).height, lower.height);
});

test("the scroll bar follows the pointer, and folding the threads keeps the queues", async (t) => {
  const viewer = await visit(t, scenario("crowd").path);
  const { top, from } = await viewer.state();
  const down = await viewer.drag({ x: 1274, y: top + 40 }, { x: 1274, y: top + 140 });
  assert.ok(down.scrollPx > 150 && down.from === from);
  assert.equal((await viewer.drag({ x: 1274, y: top + 140 }, { x: 1274, y: top })).scrollPx, 0);
  await viewer.clickAt(await viewer.lane(/process \d+/));
  assert.equal(await viewer.lane(/host thread/), undefined);
  assert.ok(await viewer.lane(/^q0/));
});

test("a link shows its selection in a smaller window", async (t) => {
  const viewer = await visit(t, scenario("crowd").path, { height: 1300 });
  assert.equal((await viewer.click("q8#1")).scrollPx, 0);
  await viewer.page.click("#link");
  const hash = await viewer.page.evaluate(() => location.hash);
  const small = await visit(t, scenario("crowd").path, { hash, width: 1000, height: 600 });
  assert.ok((await small.locate("q8#1")).inView);
});

test("a reload keeps the theme and the tab, and Back the last selection", async (t) => {
  const viewer = await visit(t, scenario("pipeline").path);
  await viewer.follow("#tabs button", "Lines");
  await viewer.press("t");
  await viewer.page.reload();
  await viewer.page.waitForFunction(() => Boolean(window.clweave));
  assert.ok(await viewer.page.evaluate(() => window.clweave.theme.dark));
  assert.match(await viewer.text("#list"), /pipeline\.c:82/);
  const first = await viewer.click("q1#10");
  await viewer.click("q0#11");
  await viewer.press("f");
  const again = await viewer.back();
  assert.equal(again.selected, "q1#10");
  assert.ok(Math.abs(again.width - first.width) <= 2);
  assert.equal((await viewer.back()).selected, null);
});

test("a page that is inline in a notebook has a way back too", async (t) => {
  const { path } = scenario("pipeline");
  const notebook = path.replace(".html", "-notebook.html");
  const escaped = readFileSync(path, "utf8").replaceAll("&", "&amp;").replaceAll('"', "&quot;");
  const frame = `<iframe sandbox="allow-scripts" width=1200 height=700 srcdoc="${escaped}"></iframe>`;
  writeFileSync(notebook, `<body role=alert>${frame}`);
  const { page } = await visit(t, notebook);
  const inner = await (await page.$("iframe"))?.contentFrame();
  await inner?.waitForFunction(() => Boolean(window.clweave));
  const selected = await inner?.evaluate(() =>
    ["#verdict a", "#list a", "#details nav a"].map((link) => {
      /** @type {HTMLElement} */ (document.querySelector(link)).click();
      return window.clweave.selection?.item;
    }),
  );
  assert.ok(selected && selected[0] !== selected[1]);
  assert.equal(selected[2], selected[0]);
});

test("the details start at their top, and a tooltip follows the view", async (t) => {
  const viewer = await visit(t, scenario("pipeline").path);
  await viewer.click("q1#10");
  await viewer.page.$eval("#details", (panel) => (panel.scrollTop = 80));
  await viewer.click("q1#11");
  assert.equal(await viewer.page.$eval("#details", (panel) => panel.scrollTop), 0);
  assert.match(await viewer.text("#tooltip"), /q1#11/);
  await viewer.press("0");
  assert.doesNotMatch(await viewer.text("#tooltip"), /q1#11/);
});

test("a file that is cut anywhere says so", async (t) => {
  const { path } = scenario("pipeline");
  const [whole, cut] = [readFileSync(path, "latin1"), path.replace(".html", "-cut.html")];
  for (const length of [whole.indexOf("importmap") - 99, whole.indexOf("data-column") + 99, -60]) {
    writeFileSync(cut, whole.slice(0, length), "latin1");
    assert.match(await (await visit(t, cut)).text("body"), /^This file is cut short/);
  }
});

for (const scale of [1, 2]) {
  test(`every sort of row is drawn and answers the pointer at scale ${scale}`, async (t) => {
    const viewer = await visit(t, scenario("mixed").path, { scale });
    assert.equal(await viewer.page.$eval("canvas#timeline", (it) => it.width), 1280 * scale);
    assert.match(await viewer.text("#legend"), /callback[^]*lost records[^]*time inferred/);
    /** @type {[string, RegExp][]} */
    const cases = [
      ["q0#2", /^blur q0#2\n4\.00 ms/],
      ["q0#3", /≈ 4\.00 ms, inferred/],
      ["callback 1", /callback\n1\.00 ms/],
      ["loss 0", /^lost records/],
      ["clGetEventInfo", /^clGetEventInfo\n8\.\d+ ms/],
    ];
    for (const [query, words] of cases) {
      const spot = await viewer.locate((await viewer.search(query)).selected ?? "");
      assert.ok(spot.inView && spot.colour[3] > 0, query);
      assert.match(await viewer.hover(spot), words);
    }
    assert.match(await viewer.text("#details"), /\d\d calls, drawn as one/);
    const [counter, busy] = [await viewer.lane(/^cpu-time/), await viewer.locate("q0#2")];
    assert.match(await viewer.hover({ x: busy.x, y: counter?.y ?? 0 }), /% of a core/);

    const crowded = await visit(t, scenario("fan").path, { scale });
    assert.ok((await crowded.locate((await crowded.search("q0#199")).selected ?? "")).inView);
    assert.equal((await crowded.click("q0#14")).selected, "q0#14");
  });
}
