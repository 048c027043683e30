// Starts Chromium, for the tests and the tools.

import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

/** @import { Browser, BrowserContextOptions } from "playwright-core" */

export function launch() {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const names = ["chromium", "chromium-browser", "google-chrome"];
  const executablePath = names
    .flatMap((name) => folders.map((folder) => join(folder, name)))
    .find(existsSync);
  if (!executablePath) throw new Error("chromium is not on PATH; run scripts/setup");
  return chromium.launch({ executablePath, args: ["--disable-quic"] });
}

/**
 * Opens a timeline offline, and waits for its first frame. `faults` collects every error and
 * every request for anything but the page.
 * @param {Browser} browser
 * @param {string} path
 * @param {BrowserContextOptions & {hash?: string}} options
 */
export async function open(browser, path, { hash = "", ...options } = {}) {
  const page = await browser.newPage({
    viewport: { width: 1400, height: 800 },
    offline: true,
    ...options,
  });
  const address = pathToFileURL(path).href;
  /** @type {string[]} */
  const faults = [];
  page.setDefaultTimeout(120_000);
  page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  page.on("request", (request) => request.url().startsWith(address) || faults.push(request.url()));
  const crashed = new Promise((_, reject) =>
    page.on("pageerror", (error) => {
      faults.push(String(error.stack));
      reject(error);
    }),
  );
  await Promise.race([
    crashed,
    page.goto(address + hash).then(() => page.waitForFunction(() => Boolean(window.clweave))),
  ]);
  return { page, faults };
}
