// Arrows, the order view and ranges.

import assert from "node:assert/strict";
import { test } from "node:test";
import { scenario } from "./record.js";
import { visit } from "./viewer.js";

test("a click anywhere along a curved arrow picks that wait", async (t) => {
  const viewer = await visit(t, scenario("pipeline").path, { hash: "#view=order&select=q1%2310" });
  await viewer.press("Escape");
  const arrows = (await viewer.arrows("host wait")).filter(({ x }) => x > 300 && x < 1100);
  assert.ok(arrows.length > 0);
  const [{ ends, line }] = arrows;
  for (const along of [0.25, 0.5, 0.75]) {
    const x = line[0] + (line[2] - line[0]) * (1.5 * along * (1 - along) + along ** 3);
    const y = line[1] + (line[3] - line[1]) * along ** 2 * (3 - 2 * along);
    const { lit } = await viewer.clickAt({ x, y });
    assert.equal(lit.toReversed().join(" > "), ends, `at ${along}`);
    await viewer.press("Escape");
  }
});

test("an arrow takes a click from the idle strip under it", async (t) => {
  const viewer = await visit(t, scenario("pipeline").path);
  const arrow = (await viewer.arrows("wait list")).find(({ ends }) => ends === "q0#11 > q1#11");
  assert.ok(arrow);
  const point = { x: arrow.line[0], y: arrow.line[1] + 4 };
  assert.match(await viewer.hover(point), /scramble q1#11 waits for write q0#11/);
  assert.equal((await viewer.clickAt(point)).selected, "q1#11");
});

test("no arrow strikes through a label, and hiding the host's arrows keeps its calls", async (t) => {
  const viewer = await visit(t, scenario("crowd").path, { height: 1300, hash: "#span=0_40000000" });
  // The arrow to the first worker's clFinish runs up through the label of the last worker's.
  const [arrow] = (await viewer.arrows("host wait")).filter(({ ends }) => ends.startsWith("q8#0"));
  const label = await viewer.locate(arrow.ends.split(" > ")[1]);
  const crossing = (await viewer.locate("q0#0")).right - label.left;
  assert.ok(crossing > 8 && crossing < 42, `${crossing} px into the label`);
  const pixels = () =>
    viewer.page.evaluate(({ left, y }) => {
      const { canvas } = window.clweave;
      const area = [left + 5, y - canvas.getBoundingClientRect().y - 5, 40, 10];
      const [x0, y0, width, height] = area.map((px) => px * devicePixelRatio);
      return canvas.getContext("2d")?.getImageData(x0, y0, width, height).data.join();
    }, label);
  const withArrows = await pixels();
  await viewer.follow("#legend button", "host wait");
  assert.equal(await pixels(), withArrows);
});

test("Order keeps the place, whatever is selected", async (t) => {
  const viewer = await visit(t, scenario("pipeline").path);
  const before = await viewer.state();
  const after = await viewer.press("o", "o", "o", "o");
  assert.deepEqual([after.from, after.width], [before.from, before.width]);
  for (const [query, near] of [
    ["range 17", "q1#17"],
    ["clEnqueueNDRangeKernel", "q1#0"],
  ]) {
    const { selected } = await viewer.search(query);
    assert.equal((await viewer.follow("#view-order")).view, "order");
    assert.ok((await viewer.locate(near)).inView, query);
    assert.equal((await viewer.follow("#view-time")).selected, selected);
  }
});

test("the legend counts every hidden arrow, and zooming in shows them", async (t) => {
  const fan = await visit(t, scenario("fan").path, { height: 1000 });
  assert.equal((await fan.arrows("host wait")).length, 200);
  assert.equal((await fan.arrows("user event")).length, 200);
  assert.equal(await fan.text("#thinned"), "");

  const viewer = await visit(t, scenario("slow").path, { width: 950 });
  const all = await viewer.press("0");
  const hidden = Number((await viewer.text("#thinned")).match(/\d+/));
  assert.equal(all.arrows.length + hidden, 51);
  await viewer.search("#10");
  assert.equal(await viewer.text("#thinned"), "");
});

test("a range has sensible totals however it is dragged", async (t) => {
  const viewer = await visit(t, scenario("pipeline").path);
  const [upper, lower] = [await viewer.locate("q0#10"), await viewer.locate("q2#13")];
  assert.equal((await viewer.drag(upper, { x: upper.x, y: lower.y }, "Shift")).range, null);
  await viewer.drag(upper, lower, "Shift");
  const shares = (await viewer.text("#details")).match(/\S+(?=%)/g)?.map(Number) ?? [];
  assert.ok(shares.length > 8 && shares.every((share) => share >= 0 && share <= 100), `${shares}`);
  assert.match(await viewer.text("#details"), /the host on q1 compute/);
  const { range, from } = await viewer.drag({ x: 50, y: upper.y }, lower, "Shift");
  assert.equal(range?.[0], Math.round(from));

  const fan = await visit(t, scenario("fan").path);
  await fan.press("0", "r");
  assert.match(await fan.text("#details"), /tile\s+200\s+1\.00 s\s+[67]\d%/);
});
