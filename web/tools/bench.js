// Measures the page of a long run: `cargo bench --bench page`, or with a page that is already
// written, `node tools/bench.js PAGE.html`.

import { statSync } from "node:fs";
import { launch, newTab } from "../tests/browser.js";
import { record } from "../tests/record.js";

/** @import { ViewName } from "../src/types.d.ts" */

const COMMANDS = 1_000_000;
const FRAMES = 60;

function writePage() {
  console.log(`Recording ${COMMANDS.toLocaleString("en")} commands on PoCL...`);
  const run = record("programs/view/relay.c", { args: [`${COMMANDS}`] });
  const began = performance.now();
  const path = run.view();
  console.log(`clweave view   ${((performance.now() - began) / 1000).toFixed(2)} s`);
  return path;
}

/**
 * Runs in the page: the times of frames while it pans at one zoom. Reading a pixel back makes
 * the browser paint, so a frame's time includes that.
 * @param {{view: ViewName, zoom: number, frames: number}} test
 */
async function frameTimes({ view, zoom, frames }) {
  const app = window.clweave;
  if (app.layout.name !== view) app.setView(view);
  const [from, to] = app.axis.limits;
  app.axis.show((from + to - (to - from) / zoom) / 2, (from + to + (to - from) / zoom) / 2);
  const times = [];
  for (let frame = 0; frame < frames; frame++) {
    await new Promise(requestAnimationFrame);
    const began = performance.now();
    app.axis.pan(9);
    app.draw();
    app.canvas.getContext("2d")?.getImageData(0, 0, 1, 1);
    times.push(performance.now() - began);
  }
  return times.sort((one, other) => one - other);
}

const path = process.argv[2] ?? writePage();
const browser = await launch();
const { page, open } = await newTab(browser);
await open(path, { width: 1920, height: 1080 });
const opened = await page.evaluate(() => performance.getEntriesByName("first frame")[0].startTime);
const session = await page.createCDPSession();
await session.send("Performance.enable");

/** The processor time of the page's own thread, which a busy machine does not inflate. */
async function cpuSeconds() {
  const { metrics } = await session.send("Performance.getMetrics");
  return metrics.find((metric) => metric.name === "ThreadTime")?.value ?? NaN;
}

console.log(await page.$eval("#counts", (counts) => counts.textContent));
console.log(`file size      ${(statSync(path).size / 1e6).toFixed(1)} MB (limit 40)`);
console.log(`first frame    ${(opened / 1000).toFixed(2)} s (limit 3)`);
console.log("frame time in ms (limit 16), painted without a GPU at 1920 x 1080:");
const rows = [];
for (const view of /** @type {const} */ (["time", "order"])) {
  for (const zoom of [1, 10, 100, 1e3, 3e3, 1e4, 3e4, 1e5, 1e6]) {
    await page.evaluate(frameTimes, { view, zoom, frames: 1 });
    const before = await cpuSeconds();
    const times = await page.evaluate(frameTimes, { view, zoom, frames: FRAMES });
    const cpu = Number((((await cpuSeconds()) - before) * (1000 / FRAMES)).toFixed(1));
    const [median, p95] = [0.5, 0.95].map((rank) =>
      Number(times[Math.floor(FRAMES * rank)].toFixed(1)),
    );
    rows.push({ view, zoom, median, p95, "mean processor time": cpu });
  }
}
console.table(rows);
await browser.close();
