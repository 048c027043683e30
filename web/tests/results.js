// From the report's results to their places, and back. The figures are the command line's.

import assert from "node:assert/strict";
import { test } from "node:test";
import { scenario } from "./record.js";
import { visit } from "./viewer.js";

test("the verdict leads to a typical wait with all that takes part, and back", async (t) => {
  const { path, run } = scenario("pipeline");
  const viewer = await visit(t, path);
  const { verdict, loop } = JSON.parse(run("report", "--json"));
  assert.equal(await viewer.text("#verdict"), verdict.text);
  const before = await viewer.press("0");
  const { lit } = await viewer.follow("#verdict a");
  assert.deepEqual(lit.slice(1), [`q2#${loop.typical.index}`, `q0#${loop.typical.index + 1}`]);
  assert.match(await viewer.text("#details"), /clFinish[^]*pipeline\.c:87/);
  for (const id of lit) assert.ok((await viewer.locate(id)).inView, id);
  const after = await viewer.returnBy(() => viewer.follow("#details nav a", "Back"));
  assert.ok(after.selected === null && Math.abs(after.width - before.width) <= 2);
});

test("every advice, share, sentence and row is a link to something in view", async (t) => {
  const viewer = await visit(t, scenario("pipeline").path);
  const tryAll = async (/** @type {string} */ rows) => {
    const count = (await viewer.texts(rows)).length;
    assert.ok(count > 0, rows);
    for (let index = 0; index < count; index++) {
      await viewer.page.$$eval(rows, (all, at) => all[at].querySelector("a")?.click(), index);
      const { selected, range } = await viewer.state();
      assert.ok(selected ? (await viewer.locate(selected)).inView : range, `${rows} ${index}`);
      await viewer.page.$eval("#details nav a:last-child", (summary) => summary.click());
    }
  };
  for (const rows of [".advice li", ".share-names > *", ".phase", "#list tbody tr"])
    await tryAll(rows);
  for (const tab of ["Lines", "Memory"]) {
    await viewer.follow("#tabs button", tab);
    await tryAll("#list tbody tr");
  }
});

test("a kernel's slowest launch is one click, and is the one of `why`", async (t) => {
  const { path, run } = scenario("slow");
  const viewer = await visit(t, path);
  const { selected } = await viewer.follow("#list a", "9.00 ms");
  assert.ok(run("why", "norm").startsWith(`${selected} `));
  await viewer.follow("#list a", "norm");
  assert.match(await viewer.text("#details"), /Took\s+1\.00 ms/);
});

test("a preview shows the iteration as it is above the iteration as it would be", async (t) => {
  const viewer = await visit(t, scenario("pipeline").path);
  await viewer.follow(".advice button", "Preview");
  const [before, after] = await viewer.texts("#preview h3");
  // A write of 4 ms, a kernel of 6 and a read of 2 take turns; then only the kernels count.
  assert.match(before, /^As it is: 1[23]\.\d ms an iteration$/);
  assert.match(after, /^As it would be: 6\.0\d ms an iteration, 5\d% less$/);
  const gaps = await viewer.page.$$eval("#preview section", (sections) =>
    sections.map((section) => {
      const bars = [...section.querySelectorAll('.bar[title^="scramble"]')].slice(-2);
      const [one, next] = bars.map((bar) => bar.getBoundingClientRect());
      return next.left - one.right;
    }),
  );
  assert.ok(gaps[0] > 100 && gaps[1] < 3, `${gaps}`);
  await viewer.returnBy(() => viewer.press("Escape"));
  assert.deepEqual([await viewer.text("#preview"), await viewer.focused()], ["", "Preview"]);
});

test("the overview is the loop, and a bar opens its iteration", async (t) => {
  const { path, run } = scenario("slow");
  const viewer = await visit(t, path);
  const { loop } = JSON.parse(run("report", "--json"));
  const [slow] = loop.slowest;
  const [first, x, last] = await viewer.page.evaluate(
    (times) => times.map((at) => window.clweave.overview.px(at)),
    [loop.from_ns, (slow.from_ns + slow.to_ns) / 2, loop.to_ns],
  );
  assert.ok(last - first > 900, "two seconds of start-up take little room");
  const point = { x, y: (await viewer.box("#overview")).y + 20 };
  assert.equal(await viewer.hover(point), "Iteration #30\n11.1 ms, 3.6 times the median");
  const { range, from, width } = await viewer.clickAt(point);
  assert.deepEqual(range, [slow.from_ns, slow.to_ns]);
  assert.ok(from < slow.from_ns && width < 1.5 * slow.work_ns);
  assert.equal((await viewer.press("]")).range?.[0], slow.to_ns);
});

test("the lane and the table of memory are the report's", async (t) => {
  const { path, run } = scenario("pipeline");
  const viewer = await visit(t, path);
  assert.equal(JSON.parse(run("report", "--json")).memory[0].peak_bytes, 20 << 20);
  const y = (await viewer.lane(/^Memory asked for: peak 20\.0 MiB/))?.y ?? 0;
  assert.match(await viewer.hover({ x: 700, y }), /^12\.0 MiB asked for/);
  await viewer.clickAt({ x: 700, y });
  const rows = (await viewer.texts("#list tbody tr")).map((row) => row.replace(/\s+/g, " "));
  assert.deepEqual(rows.toSorted(), [
    "pipeline.c:30 2 8.00 MiB 40%",
    "pipeline.c:31 2 4.00 MiB 20%",
    "pipeline.c:33 1 8.00 MiB 40%",
  ]);
});

test("the critical path names a long enqueue as the report does", async (t) => {
  const { path, run } = scenario("enqueue");
  const viewer = await visit(t, path);
  assert.match(run("report"), /time in clEnqueueWriteBuffer/);
  assert.match(await viewer.text(".share-names"), /time in clEnqueueWriteBuffer/);
  const { selected } = await viewer.search("clEnqueueWriteBuffer");
  const { x } = await viewer.locate(selected ?? "");
  const y = (await viewer.lane(/^Critical path/))?.y ?? 0;
  assert.match(await viewer.hover({ x, y }), /^Critical path: time in clEnqueueWriteBuffer/);
});

test("the chain of a hung wait leads to its cause, and a first launch says that it compiled", async (t) => {
  const hang = await visit(t, scenario("hang").path);
  await hang.follow("#tabs button", "Lines");
  assert.match(await hang.text("#list"), /clFinish\s*1\s*–\s*never returned/);
  await hang.search("clFinish");
  const steps = await hang.texts(".chain li");
  assert.match(steps[0], /^marker q1#0 .*never finished, at app\.c:7 in prepare/);
  assert.match(steps[1], /^fill q0#0 .*never finished/);
  assert.match(steps[2], /^user event .*never set, at app\.c:5 in prepare/);

  const { path, run } = scenario("slow");
  const viewer = await visit(t, path);
  await viewer.search("q0#0");
  assert.match(run("why", "q0#0"), /117 ms in its first\s+launch/);
  assert.match(await viewer.text(".chain"), /^117 ms in a first launch, which compiles/);
});
