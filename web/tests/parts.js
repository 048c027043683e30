// A trace that is too large for a page, a window of one, and several together.

import assert from "node:assert/strict";
import { copyFileSync } from "node:fs";
import { test } from "node:test";
import { record, scenario } from "./record.js";
import { visit } from "./viewer.js";

/** Batches of 1,000 commands make a trace of 5,000 too large. */
const long = () => scenario("long", { CLWEAVE_BATCH: "1000" });

test("a large trace has the whole run's figures, and its telling parts in full", async (t) => {
  const { path, run } = long();
  const viewer = await visit(t, path);
  const { loop, counts } = JSON.parse(run("report", "--json"));
  assert.equal(counts.commands, 5002);
  assert.match(await viewer.text("#counts"), /5,002 commands/);
  const { lit } = await viewer.state();
  assert.ok(
    ["user event 0", "q0#5001"].every((id) => lit.includes(id)),
    "it opens on the hang",
  );

  await viewer.press("Escape");
  const { range } = await viewer.follow(".phase a", "iterations");
  assert.deepEqual(range, [loop.typical.from_ns, loop.typical.to_ns]);
  assert.match(await viewer.text("#details"), /advance\s+1\s+2\.00 ms/);
  await viewer.follow("#tabs button", "Kernels");
  assert.equal((await viewer.follow("#list a", "20.0 ms")).selected, "q0#1500");
  assert.match(await viewer.text(".chain"), /advance q0#1499/);
  assert.ok((await viewer.locate("q0#1500")).inView);
  assert.deepEqual((await viewer.back()).range, range);
  assert.doesNotMatch(await viewer.text("#legend"), /never/, "only the end of the run shows that");
  const held = await viewer.page.evaluate(() => window.clweave.trace.firstCall);
  assert.ok(held < 1000, `${held} commands`);
});

test("a bar that the page does not hold gives the command that opens it", async (t) => {
  const { path, run } = long();
  const viewer = await visit(t, path);
  const { range } = await viewer.search("#3500");
  assert.match(await viewer.text("#details h2"), /^Iterations? #(349\d|3500)/);
  const [program, ...words] = (await viewer.text(".command code")).split(" ");
  assert.deepEqual([program, ...words.slice(0, 2)], ["clweave", "view", "trace.clweave"]);
  run(...words, "--no-open");
  const part = await visit(t, path.replace("trace.html", "trace.part.html"));
  assert.match(await part.text("#verdict"), /the window's time/);
  assert.match(await part.text(".notice"), /^The figures are only those from/);
  const { selected, from } = await part.search("q0#3500");
  assert.ok(selected && range && Math.abs(from - range[0]) < 3e6);
  assert.equal(await part.type("q0#2500"), "0 found here");
});

test("the command for another part keeps the flags of this one", async (t) => {
  const { path, run } = long();
  run("view", "--no-open", "--mine", "app*", "--thread-id", "pthread", "-o", "flags.html");
  const viewer = await visit(t, path.replace("trace.html", "flags.html"));
  await viewer.search("#3500");
  assert.match(await viewer.text(".command code"), / --mine 'app\*' --thread-id pthread -o /);
});

test("a call from before the recording has no times", async (t) => {
  const options = ["--paused"];
  const made = record("programs/part/part.c", { driver: "test", args: ["windows"], options });
  const viewer = await visit(t, made.view());
  await viewer.search("clCreateKernel");
  assert.match(await viewer.text("#details .facts"), /before recording was started/);
  assert.doesNotMatch(await viewer.text("#details .facts"), /Took/);
});

test("each of several traces has its heading, and the page says how they were lined up", async (t) => {
  const { path, run } = scenario("enqueue");
  copyFileSync(scenario("slow").trace, path.replace("trace.html", "other.clweave"));
  run("view", "trace.clweave", "other.clweave", "--no-open", "-o", "both.html");
  const viewer = await visit(t, path.replace("trace.html", "both.html"));
  assert.match(await viewer.text("#counts"), /^2 traces/);
  assert.match(await viewer.text("#verdict"), /^In other\S*, which ends last: /);
  assert.match(await viewer.text("#axis"), /aligned|clock/);
  await viewer.clickAt(await viewer.lane(/^Host/));
  assert.ok(await viewer.lane(/^q0 \(trace/));
  await viewer.clickAt(await viewer.lane(/^trace\S*: app/));
  assert.equal(await viewer.lane(/^q0 /), undefined);
  assert.ok(await viewer.lane(/^q1 \(other/));
});
