// Whatever clweave prints works in the search.

import assert from "node:assert/strict";
import { test } from "node:test";
import { scenario } from "./record.js";
import { visit } from "./viewer.js";

test("search takes names, places and ids in each printed form", async (t) => {
  const viewer = await visit(t, scenario("pipeline").path);
  /** @type {[string, number][]} */
  const cases = [
    ["pipeline.c:8", 0],
    ["pipeline.c:82", 40],
    ["pipeline.c:82 in submit", 40],
    ["pipeline.c", 166],
    ["submit", 120],
    ["scramble q1#3", 1],
    ["q1#3 (scramble)", 1],
    ["kernel scramble", 20],
    ["clFinish at pipeline.c:87", 20],
    ["clFlush at pipeline.c:87", 0],
    ["compute", 20],
    ["q1 compute", 20],
    ["q2", 20],
    ["odd_input", 20],
    ['buffer 1 "odd_input"', 20],
    ["driver latency", 40],
    ["q7#0", 0],
  ];
  for (const [query, count] of cases)
    assert.equal(await viewer.type(query), `${count} found`, query);
});

test("search takes every node and time of `why`, and the windows of `report`", async (t) => {
  const { path, run } = scenario("slow");
  const viewer = await visit(t, path);
  const steps = [...run("why", "q0#5").matchAll(/^ *(\d+\.\d+ms) .*?(\S+[#:]\d+) +solve/gm)];
  assert.ok(steps.length > 5);
  for (const [, time, node] of steps.slice(0, 6)) {
    assert.equal(await viewer.type(node), "1 found", node);
    assert.match(await viewer.type(time), /^[1-9] found/, time);
  }
  const [, slowest, window] =
    /(#\d+) took[^]*?\((--from\s+\S+\s+--to\s+\S+)\)/.exec(run("report")) ?? [];
  const byWindow = await viewer.search(window.replace(/\s+/g, " "));
  const byIndex = await viewer.search(slowest);
  assert.ok(
    byIndex.range && byWindow.range && Math.abs(byIndex.range[0] - byWindow.range[0]) <= 500,
  );
  assert.match(await viewer.text("#details"), /Iteration #30: 11\.1 ms/);
});

test("Enter reaches every match that is counted, in either view", async (t) => {
  const viewer = await visit(t, scenario("hang").path, { hash: "#view=order" });
  const count = parseInt(await viewer.type("prepare"));
  const seen = new Set();
  for (let rank = 1; rank <= count; rank++) {
    seen.add((await viewer.press("Enter")).selected);
    assert.equal(await viewer.text("#matches"), `${rank} of ${count}`);
  }
  assert.deepEqual([...seen], ["user event 0", "q0#0", "q1#0"]);
  assert.equal((await viewer.search("clFlush")).view, "time");
});

test("the count of matches does not cover the query", async (t) => {
  const viewer = await visit(t, scenario("pipeline").path);
  await viewer.search("time in clEnqueueWriteBuffer");
  assert.ok((await viewer.box("#search")).right <= (await viewer.box("#matches")).x);
});
