// Handling, on a recording with one of everything and scripted device times.

import assert from "node:assert/strict";
import { test } from "node:test";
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
  const viewer = await visit(t, path);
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
    `clEnqueueNDRangeKernel, call ${call}`,
    "case.h:",
  ]) {
    assert.ok(details.includes(fact), `${fact} in ${details}`);
  }
  assert.deepEqual((await viewer.locate("q0#1")).colour, related.colour);
  assert.notDeepEqual((await viewer.locate("q2#0")).colour, unrelated.colour);
  assert.equal((await viewer.press("Escape")).selected, null);
});

test("the why chain is the library's, and its links lead on", async (t) => {
  const viewer = await visit(t, path);
  await viewer.click("q1#3");
  const shown = (await viewer.text("#details .chain")).match(/q\d#\d/g) ?? [];
  const chain = JSON.parse(run.run("why", "trace.clweave", "q1#3", "--json")).chain;
  const commands = chain
    .map((/** @type {{node: string}} */ { node }) => node)
    .filter((/** @type {string} */ node) => node.includes("#"));
  assert.ok(shown.length >= 2);
  assert.deepEqual(shown, commands.slice(1, shown.length + 1));
  await viewer.page.click("#details .chain a");
  assert.equal((await viewer.state()).selected, shown[0]);
});

test("arrows can be followed by click and by key, and switched off", async (t) => {
  const viewer = await visit(t, path);
  const arrows = await viewer.arrows("wait list");
  assert.deepEqual(
    arrows.map((arrow) => arrow.ends),
    ["q0#0 > q1#0", "q0#1 > q1#2", "q0#2 > q1#4"],
  );
  await viewer.page.mouse.click(arrows[1].x, arrows[1].y);
  assert.equal((await viewer.state()).selected, "q1#2");
  assert.equal((await viewer.press("ArrowLeft")).selected, "q0#1");
  assert.equal((await viewer.press("ArrowRight")).selected, "q1#2");
  assert.equal((await viewer.press("ArrowDown")).selected, "q0#2");
  assert.equal((await viewer.press(",")).selected, "q0#1");
  await viewer.press("Escape");
  await viewer.page.getByRole("button", { name: "wait list" }).click();
  assert.deepEqual(await viewer.arrows("wait list"), []);
});

test("overlapping commands stack", async (t) => {
  const viewer = await visit(t, path);
  const [first, second] = [await viewer.locate("q2#0"), await viewer.locate("q2#1")];
  assert.ok(second.y - first.y > 20 && second.left < first.right);
});

test("the wheel, WASD, a drag and the overview zoom and pan", async (t) => {
  const viewer = await visit(t, path);
  const [whole, spot] = [await viewer.state(), await viewer.locate("q1#2")];
  await viewer.page.mouse.move(spot.x, spot.y);
  await viewer.page.mouse.wheel(0, -300);
  await viewer.page.waitForFunction(
    (width) => window.clweave.axis.to - window.clweave.axis.from < width / 2,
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
  const all = await viewer.press("0");
  const y = ((await viewer.page.locator("#overview").boundingBox())?.y ?? 0) + 10;
  const part = await viewer.drag({ x: 500, y }, { x: 621, y });
  assert.ok(Math.abs(part.width / all.width - 0.1) < 0.01);
});

test("a range adds up what lies in it", async (t) => {
  const viewer = await visit(t, path);
  const [from, to] = [await viewer.locate("q0#0"), await viewer.locate("q1#3")];
  await viewer.page.keyboard.down("Shift");
  await viewer.drag(from, to);
  assert.match(await viewer.text("#details"), /add_one\s+2\s+1\.60 s/);
});

test("the table of lines is the report's, and each place searches for its own calls", async (t) => {
  const viewer = await visit(t, path);
  await viewer.page.click("#tabs button:text('Lines')");
  /** @type {{place: string, commands: number}[]} */
  const lines = JSON.parse(run.run("report", "--json")).lines;
  const shown = await viewer.page.locator("#list tbody a").allTextContents();
  assert.deepEqual(shown.toSorted(), lines.map(({ place }) => place).toSorted());
  const wrapped = lines.find(({ place, commands }) => place.includes(" from ") && commands === 1);
  assert.ok(wrapped);
  const [line, caller] = wrapped.place.split(" from ");
  for (const query of [
    wrapped.place,
    wrapped.place.toUpperCase(),
    `cases/${line} from ${caller}`,
  ]) {
    await viewer.search(query);
    assert.equal(await viewer.text("#matches"), "2 found", "the command and its call");
  }
  assert.equal((await viewer.search(line.slice(0, -1))).selected, null);
});

test("search finds names, ids and source lines", async (t) => {
  const viewer = await visit(t, path);
  assert.equal((await viewer.search("ADD_one")).selected, "q1#0");
  assert.equal(await viewer.text("#matches"), "3 found");
  assert.equal((await viewer.press("Enter")).selected, "q1#2");
  assert.equal((await viewer.press("Shift+Enter", "Shift+Enter")).selected, "q1#4");
  assert.equal((await viewer.search("q2#1")).selected, "q2#1");
  const { line } = json.calls[json.commands[0].call].site[0];
  assert.equal((await viewer.search(`scene.c:${line}`)).selected, `call ${json.commands[0].call}`);
  assert.equal((await viewer.search("no such thing")).selected, null);
  assert.equal(await viewer.text("#matches"), "0 found");
});

test("the table of kernels sorts, and the diagram counts waits", async (t) => {
  const viewer = await visit(t, path);
  const names = () => viewer.page.locator("#list td:first-child").allInnerTexts();
  assert.deepEqual(await names(), ["add_one", "write", "read", "fill"]);
  await viewer.page.getByRole("button", { name: "Name" }).click();
  assert.deepEqual(await names(), ["add_one", "fill", "read", "write"]);
  await viewer.page.getByRole("link", { name: "fill" }).click();
  assert.equal((await viewer.state()).selected, "q2#0");
  assert.match((await viewer.page.textContent("#diagram")) ?? "", /q1 waits for q0 upload 3 times/);
});

test("idle gaps say their cause", async (t) => {
  const viewer = await visit(t, path);
  const kernel = await viewer.locate("q1#2");
  await viewer.page.mouse.move(kernel.left - 10, kernel.y + 17);
  assert.match(await viewer.text("#tooltip"), /Idle, waiting for another queue/);
});

test("a link restores the view, and a broken one does no harm", async (t) => {
  const viewer = await visit(t, path);
  await viewer.click("q1#2");
  const before = await viewer.press("f");
  await viewer.page.click("#link");
  const after = await (await visit(t, path, { hash: new URL(viewer.page.url()).hash })).state();
  assert.equal(after.selected, "q1#2");
  assert.ok(Math.abs(after.from - before.from) <= 1 && Math.abs(after.width - before.width) <= 2);
  const hash = "#view=x&span=9_NaN&select=q9%239&finding=7&fold=a_99&scroll=1e99&range=2_1";
  const broken = await (await visit(t, path, { hash })).state();
  assert.ok(broken.view === "time" && broken.selected === null && broken.width > 0);
});

test("help, themes and HiDPI", async (t) => {
  const viewer = await visit(t, path, { colorScheme: "dark", deviceScaleFactor: 2 });
  const paper = () => viewer.page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  assert.equal(await paper(), "rgb(20, 23, 28)");
  await viewer.press("t", "?");
  assert.equal(await paper(), "rgb(255, 255, 255)");
  assert.ok(await viewer.page.isVisible("#help"));
  assert.equal(await viewer.page.getAttribute("#timeline", "width"), "2800");
});
