// What different recordings look like.

import assert from "node:assert/strict";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { record } from "./record.js";
import { visit } from "./viewer.js";

const RELAY = "programs/view/relay.c";

test("markers open in the order view, with one arrow for every wait", async (t) => {
  const viewer = await visit(t, record(RELAY, { args: ["7", "markers"] }).view());
  assert.equal((await viewer.state()).view, "order");
  assert.match(
    await viewer.text("#counts"),
    /1 context · 3 queues · 7 commands · 6 cross-queue edges/,
  );
  const ids = [0, 1, 2, 3, 4, 5, 6].map((index) => `q${index % 3}#${Math.floor(index / 3)}`);
  const hops = ids
    .slice(1)
    .map((id, index) => `${ids[index]} > ${id}`)
    .sort();
  const drawn = async () => (await viewer.arrows("wait list")).map((arrow) => arrow.ends).sort();
  assert.deepEqual(await drawn(), hops);
  assert.ok((await viewer.locate("q1#0")).left > (await viewer.locate("q0#0")).right);
  assert.equal((await viewer.press("o")).view, "time");
  assert.deepEqual(await drawn(), hops);
});

test("a clock that cannot be used is admitted", async (t) => {
  const viewer = await visit(t, record(RELAY, { driver: "rusticl", args: ["6"] }).view());
  assert.equal((await viewer.state()).view, "order");
  await viewer.click("q1#0");
  assert.match(await viewer.text("#details"), /inferred/);
  assert.doesNotMatch(await viewer.text("#details"), /Submitted/);
  await viewer.press("o");
  assert.match(await viewer.text("#legend"), /time inferred/);
  await viewer.follow("#tabs button", "Notes");
  assert.match(await viewer.text("#list"), /clock|times/);
});

test("a hang opens on its cause, and the finding leads to its commands", async (t) => {
  const viewer = await visit(t, record("cases/user_event_hang.c").view());
  assert.match(
    await viewer.text("#verdict"),
    /clFinish is blocked by a user event that was never set/,
  );
  assert.equal((await viewer.state()).selected, "user event 0");
  assert.match(await viewer.text("#legend"), /never finished/);
  assert.equal((await viewer.press("ArrowRight")).selected, "q0#0");
  assert.equal((await viewer.press("ArrowRight")).selected, "q1#0");
  await viewer.press("ArrowRight");
  assert.match(await viewer.text("#details"), /clFinish[^]*never/);
  assert.equal((await viewer.follow(".finding li:nth-child(2) a")).selected, "q0#0");
});

test("a race lights both of its commands", async (t) => {
  const viewer = await visit(t, record("cases/buffer_race.c").view());
  await viewer.press("Escape");
  const { lit } = await viewer.follow(".finding p a");
  assert.deepEqual(lit, ["q0#0", "q1#0"]);
});

test("a program's names stay text", async (t) => {
  const viewer = await visit(
    t,
    record("cases/odd_names.c", { args: ["</script><b>&amp;"] }).view("--with-arguments"),
  );
  assert.equal(await viewer.text("#title"), "odd_names </script><b>&amp;");
  assert.equal((await viewer.search("größe_核")).selected, "q0#0");
  const details = await viewer.text("#details");
  assert.ok(details.includes("größe_核 q0#0") && details.includes('"<b>\\&'), details);
  assert.deepEqual(await viewer.texts("b, i"), []);
});

test("lost records have a lane and a warning", async (t) => {
  const run = record(RELAY, { driver: "test", args: ["20000"] });
  const bytes = readFileSync(run.trace);
  writeFileSync(run.trace, bytes.fill(7, bytes.length >> 1, (bytes.length >> 1) + 64));
  const viewer = await visit(t, run.view());
  assert.match(await viewer.text("#warning"), /damaged/);
  assert.ok((await viewer.lanes()).includes("Lost records: "));
  assert.equal((await viewer.search("lost records")).selected, "loss 0");
});

test("an empty or cut trace is no all-clear", async (t) => {
  const cut = record(RELAY, { driver: "test", args: ["20000"] });
  const bytes = readFileSync(cut.trace);
  writeFileSync(cut.trace, bytes.subarray(0, bytes.length >> 1));
  const empty = record("programs/host/header_only.c");
  for (const run of [cut, empty]) {
    const viewer = await visit(t, run.view());
    assert.match(await viewer.text("#warning"), /incomplete, because/);
    assert.match(await viewer.text("#list"), /incomplete, because/);
    assert.doesNotMatch(await viewer.text("#list"), /No crash/);
  }
});

test("a crash heads the page, even one before any call", async (t) => {
  for (const mode of ["abort", "early"]) {
    const viewer = await visit(t, record("programs/check/endings.c", { args: [mode] }).view());
    assert.match(await viewer.text("#verdict"), /Error: process \d+ crashed with SIG/);
    assert.match(await viewer.text("#list"), /crashed/);
  }
});

test("sampled times are marked as estimates", async (t) => {
  const run = record(RELAY, { args: ["300"], options: ["--timing", "sampled"] });
  const viewer = await visit(t, run.view());
  assert.match(await viewer.text("#verdict"), /estimate/);
  assert.match(await viewer.text("#list"), /add_one\s+100\s+≈/);
});

test("a program without commands has a page too", async (t) => {
  const viewer = await visit(t, record(RELAY, { args: ["0"] }).view());
  assert.match(await viewer.text("#counts"), /3 queues · 0 commands/);
  assert.equal((await viewer.press("ArrowLeft", "f", "o", "w", "0")).view, "order");
});

test("a long run has thinned arrows, and every command can be reached", async (t) => {
  const run = record(RELAY, { driver: "test", args: ["180000"], options: ["--timing", "all"] });
  const path = run.view();
  assert.ok(statSync(path).size < 180_000 * 40);
  const viewer = await visit(t, path);
  const { arrows } = await viewer.press("0");
  assert.ok(arrows.length > 20 && arrows.length < 400, `${arrows.length} arrows`);
  assert.match(await viewer.text("#thinned"), /more/);
  assert.equal((await viewer.search("q2#59999")).selected, "q2#59999");
  const { selected } = await viewer.press("Escape", "ArrowLeft", "ArrowRight", "f");
  assert.equal(selected, "q2#59999");
  assert.ok(
    (await viewer.arrows("wait list")).some((arrow) => arrow.ends === "q1#59999 > q2#59999"),
  );
});
