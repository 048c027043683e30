// Roles, the focus, and use without a mouse.

import assert from "node:assert/strict";
import { test } from "node:test";
import { scenario } from "./record.js";
import { visit } from "./viewer.js";

test("Tab reaches every part, and each has a role and a name", async (t) => {
  const viewer = await visit(t, scenario("slow").path);
  await viewer.page.focus("#help-button");
  const stops = [];
  while (stops.at(-1) !== "list" && stops.length < 60) {
    await viewer.page.keyboard.press("Tab");
    stops.push(await viewer.focused());
  }
  const parts = ["overview", "timeline", "splitter", "details", "tab-Kernels", "list"];
  assert.deepEqual(
    stops.filter((stop) => parts.includes(stop ?? "")),
    parts,
  );
  const described = await viewer.page.evaluate(
    (ids) =>
      ids.map((id) => {
        const part = document.getElementById(id);
        const named = part?.ariaLabel ?? part?.getAttribute("aria-labelledby") ?? part?.textContent;
        return named && (part?.role ?? part?.localName);
      }),
    parts,
  );
  assert.deepEqual(described, ["slider", "application", "separator", "section", "tab", "tabpanel"]);
});

test("keys select, cross rows, fold, resize, change tabs and open iterations", async (t) => {
  const viewer = await visit(t, scenario("pipeline").path);
  await viewer.page.focus("#timeline");
  const { selected, from, height } = await viewer.press(".");
  assert.ok((await viewer.locate(selected ?? "")).inView);
  assert.match((await viewer.page.$eval("#status", (it) => it.textContent)) ?? "", /q\d#\d+/);
  await viewer.click("q1#11");
  assert.match((await viewer.press("Shift+ArrowUp")).selected ?? "", /^q0#/);
  assert.equal((await viewer.state()).from, from);

  assert.ok((await viewer.press("Tab", "Tab", "Enter")).height < height - 100);
  assert.match((await viewer.focused()) ?? "", /context 0/);
  assert.equal((await viewer.press("Enter")).height, height);
  await viewer.page.focus("#splitter");
  assert.equal((await viewer.press("ArrowUp")).height, height - 30);
  await viewer.page.focus("#tab-Kernels");
  await viewer.press("ArrowRight", "ArrowRight");
  assert.equal(await viewer.focused(), "tab-Memory");
  await viewer.page.focus("#overview");
  await viewer.press("Home", "ArrowRight");
  assert.match(await viewer.text("#details h2"), /^Iteration #1:/);
});

test("a click keeps the focus, and a table its order", async (t) => {
  const viewer = await visit(t, scenario("pipeline").path);
  for (const [selector, words] of [
    ["#legend button", "wait list"],
    ["#list th button", "Name"],
  ]) {
    await viewer.follow(selector, words);
    assert.equal(await viewer.focused(), words);
  }
  await viewer.follow("#tabs button", "Lines");
  await viewer.follow("#tabs button", "Kernels");
  assert.equal(await viewer.focused(), "tab-Kernels");
  await viewer.press("t");
  assert.deepEqual(await viewer.texts("#list td:first-child"), ["read", "scramble", "write"]);
  await viewer.follow(".advice a");
  assert.equal(await viewer.focused(), "details");
});
