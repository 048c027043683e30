// Handling, on a recording with one of everything and scripted device times.

import assert from "node:assert/strict";
import { test } from "node:test";
import { IS_FIREFOX } from "./browser.js";
import { record } from "./record.js";
import { visit } from "./viewer.js";

// Long enough that a loaded machine's delays leave each command some pixels.
const env = { TEST_DRIVER_COMMANDS: "add_one=800ms,write=500ms,*=300ms" };
const run = record("programs/view/scene.c", {
  driver: "test",
  env,
  options: ["--cpu-metrics", "cpu-time"],
});
const path = run.view();
/** All its lanes fit. */
const TALL = { height: 900 };
const json = JSON.parse(run.run("export", "--format", "json"));

test("lanes name threads, annotations, counters and queues", async (t) => {
  const lanes = (await (await visit(t, path)).lanes()).join("\n");
  assert.match(lanes, new RegExp(`^scene: host thread ${json.threads[0].tid}$`, "m"));
  for (const lane of [
    /driver thread \d+/,
    /^Ranges/m,
    /cpu-time: % of a core/,
    /q0 upload: in-order/,
    /q2: out-of-order/,
  ]) {
    assert.match(lanes, lane);
  }
  const other = path.replace("trace.html", "pthread.html");
  run.view("--thread-id", "pthread", "-o", other);
  assert.match((await (await visit(t, other)).lanes()).join(), /host thread 0x[0-9a-f]+/);
});

test("a click shows a command's facts and lights its relations", async (t) => {
  const viewer = await visit(t, path, TALL);
  const [related, unrelated] = [await viewer.locate("q0#1"), await viewer.locate("q2#0")];
  await viewer.click("q1#2");
  const details = await viewer.text("#details");
  const call = json.commands.find((/** @type {{id: string}} */ { id }) => id === "q1#2").call;
  const facts = [
    "add_one q1#2",
    "on the critical path",
    "800 ms",
    "Queued",
    "Submitted",
    "Started",
    "Ended",
  ];
  for (const fact of [
    ...facts,
    "256",
    '"pixels"',
    `clEnqueueNDRangeKernel, call\u00a0${call}`,
    "case.h:",
  ]) {
    assert.ok(details.includes(fact), `${fact} in ${details}`);
  }
  assert.deepEqual((await viewer.locate("q0#1")).colour, related.colour);
  assert.notDeepEqual((await viewer.locate("q2#0")).colour, unrelated.colour);
  assert.equal((await viewer.press("Escape")).selected, null);
});

test("the why chain is the library's, and its links lead on", async (t) => {
  const viewer = await visit(t, path, TALL);
  await viewer.click("q1#3");
  const shown = (await viewer.text("#details .chain")).match(/q\d#\d/g) ?? [];
  const chain = JSON.parse(run.run("why", "trace.clweave", "q1#3", "--json")).chain;
  const commands = chain
    .map((/** @type {{node: string}} */ { node }) => node)
    .filter((/** @type {string} */ node) => node.includes("#"));
  assert.ok(shown.length >= 2);
  assert.deepEqual(shown, commands.slice(1, shown.length + 1));
  assert.equal((await viewer.follow("#details .chain a")).selected, shown[0]);
});

test("arrows can be followed by click and by key, and switched off", async (t) => {
  const viewer = await visit(t, path, TALL);
  const arrows = await viewer.arrows("wait list");
  assert.deepEqual(
    arrows.map((arrow) => arrow.ends),
    ["q0#0 > q1#0", "q0#1 > q1#2", "q0#2 > q1#4"],
  );
  assert.equal((await viewer.clickAt(arrows[1])).selected, "q1#2");
  assert.equal((await viewer.press("ArrowLeft")).selected, "q0#1");
  assert.equal((await viewer.press("ArrowRight")).selected, "q1#2");
  assert.equal((await viewer.press("ArrowDown")).selected, "q0#2");
  assert.equal((await viewer.press(",")).selected, "q0#1");
  await viewer.press("Escape");
  await viewer.follow("#legend button", "wait list");
  assert.deepEqual(await viewer.arrows("wait list"), []);
});

test("overlapping commands stack", async (t) => {
  const viewer = await visit(t, path, TALL);
  const [first, second] = [await viewer.locate("q2#0"), await viewer.locate("q2#1")];
  assert.ok(second.y - first.y > 20 && second.left < first.right);
});

test("the wheel, WASD, a drag and the overview zoom and pan", async (t) => {
  const viewer = await visit(t, path, TALL);
  const [whole, spot] = [await viewer.state(), await viewer.locate("q1#2")];
  await viewer.hover(spot);
  await viewer.page.mouse.wheel({ deltaY: -300 });
  await viewer.page.waitForFunction(
    (width) => window.clweave.axis.to - window.clweave.axis.from < width / 2,
    {},
    whole.width,
  );
  assert.ok(
    Math.abs((await viewer.locate("q1#2")).x - spot.x) < 3,
    "what is under the pointer stays there",
  );
  const zoomed = await viewer.state();
  const dragged = await viewer.drag(spot, { x: spot.x - 100, y: spot.y });
  assert.ok(dragged.from > zoomed.from && dragged.selected === null);
  const nearer = await viewer.press("w");
  assert.ok(nearer.width < dragged.width);
  const right = await viewer.press("d");
  assert.ok(right.from > nearer.from);
  assert.ok((await viewer.press("a")).from < right.from);
  assert.ok((await viewer.press("s")).width > nearer.width);
  await viewer.press("0");
  const y = (await viewer.box("#overview")).y + 10;
  const part = await viewer.drag({ x: 500, y }, { x: 620, y });
  const ends = await viewer.page.evaluate(
    (times) => times.map((at) => Math.round(window.clweave.overview.px(at))),
    [part.from, part.from + part.width],
  );
  assert.deepEqual(ends, [500, 620]);
});

test("a range adds up what lies in it", async (t) => {
  const viewer = await visit(t, path, TALL);
  const [from, to] = [await viewer.locate("q0#0"), await viewer.locate("q1#3")];
  await viewer.drag(from, to, "Shift");
  assert.match(await viewer.text("#details"), /add_one on q1\s+2\s+1\.60 s/);
});

test("the table of lines is the report's, and each place searches for its own calls", async (t) => {
  const viewer = await visit(t, path, TALL);
  await viewer.follow("#tabs button", "Lines");
  /** @type {{place: string, commands: number}[]} */
  const lines = JSON.parse(run.run("report", "--json")).lines;
  const shown = await viewer.texts("#list tbody a");
  assert.deepEqual(shown.toSorted(), lines.map(({ place }) => place).toSorted());
  const wrapped = lines.find(({ place, commands }) => place.includes(" from ") && commands === 1);
  assert.ok(wrapped);
  const [line, caller] = wrapped.place.split(" from ");
  for (const query of [
    wrapped.place,
    wrapped.place.toUpperCase(),
    `cases/${line} from ${caller}`,
  ]) {
    assert.equal(await viewer.type(query), "2 found", "the command and its call");
  }
  assert.equal((await viewer.search(line.slice(0, -1))).selected, null);
});

test("search finds names, ids and source lines", async (t) => {
  const viewer = await visit(t, path, TALL);
  assert.equal((await viewer.search("ADD_one")).selected, "q1#0");
  assert.equal(await viewer.text("#matches"), "1 of 3");
  assert.equal((await viewer.press("Enter")).selected, "q1#2");
  assert.equal((await viewer.press("Shift+Enter", "Shift+Enter")).selected, "q1#4");
  assert.equal((await viewer.search("q2#1")).selected, "q2#1");
  const { line } = json.calls[json.commands[0].call].site[0];
  assert.equal((await viewer.search(`scene.c:${line}`)).selected, `call ${json.commands[0].call}`);
  assert.equal((await viewer.search("no such thing")).selected, null);
  assert.equal(await viewer.text("#matches"), "0 found");
});

test("the table of kernels sorts, and the diagram counts waits", async (t) => {
  const viewer = await visit(t, path, TALL);
  const names = () => viewer.texts("#list td:first-child");
  assert.deepEqual(await names(), ["add_one", "write", "read", "fill"]);
  await viewer.follow("#list button", "Name");
  assert.deepEqual(await names(), ["add_one", "fill", "read", "write"]);
  assert.match((await viewer.follow("#list a", "fill")).selected ?? "", /^q2#[01]$/);
  await viewer.follow("#tabs button", "Queues");
  assert.match(
    (await viewer.page.$eval("#diagram", (it) => it.textContent)) ?? "",
    /q1 waits for q0 upload 3 times/,
  );
});

test("idle gaps say their cause", async (t) => {
  const viewer = await visit(t, path, TALL);
  const kernel = await viewer.locate("q1#2");
  assert.match(
    await viewer.hover({ x: kernel.left - 20, y: kernel.y + 16 }),
    /Idle, waiting for another queue/,
  );
});

test("a link restores the view, and a broken one does no harm", async (t) => {
  const viewer = await visit(t, path, TALL);
  await viewer.click("q1#2");
  const before = await viewer.press("f");
  await viewer.page.click("#link");
  const copied = await viewer.page.evaluate(() => location.hash);
  const after = await (await visit(t, path, { hash: copied })).state();
  assert.equal(after.selected, "q1#2");
  assert.ok(Math.abs(after.from - before.from) <= 1 && Math.abs(after.width - before.width) <= 2);
  const hash =
    "#view=x&span=9_NaN&select=q9%239&finding=7&fold=a_99&scroll=1e99&range=2_1&part=4&tab=x&preview=9&with=y";
  const broken = await (await visit(t, path, { hash })).state();
  assert.ok(broken.view === "time" && broken.selected === null && broken.width > 0);
});

test("help and themes", async (t) => {
  const viewer = await visit(t, path, { hash: IS_FIREFOX ? "#theme=dark" : "" });
  // Only Chromium can pretend that the system is dark.
  if (!IS_FIREFOX)
    await viewer.page.emulateMediaFeatures([{ name: "prefers-color-scheme", value: "dark" }]);
  t.after(() => IS_FIREFOX || viewer.page.emulateMediaFeatures());
  await viewer.page.waitForFunction(() => window.clweave.theme.dark);
  const paper = () => viewer.page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  assert.equal(await paper(), "rgb(20, 23, 28)");
  await viewer.press("t", "?");
  assert.equal(await paper(), "rgb(255, 255, 255)");
  assert.match(await viewer.text("#help"), /Reading the timeline/);
});
