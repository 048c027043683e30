// Starts a browser, for the tests and the tools: Chromium, or Firefox with CLWEAVE_BROWSER=firefox.

import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import puppeteer from "puppeteer-core";

/** @import { Browser } from "puppeteer-core" */

export const IS_FIREFOX = process.env.CLWEAVE_BROWSER === "firefox";
/** No test waits for a time; this only ends one that would wait for ever. */
const PATIENCE_MS = 120_000;

/** @param {string[]} names */
function onPath(...names) {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const path = names.flatMap((name) => folders.map((it) => join(it, name))).find(existsSync);
  if (!path) throw new Error(`${names[0]} is not on PATH; run scripts/setup`);
  return path;
}

export function launch() {
  const common = { timeout: PATIENCE_MS, defaultViewport: null };
  if (IS_FIREFOX) {
    const executablePath = onPath("firefox-esr", "firefox");
    return puppeteer.launch({ ...common, browser: "firefox", executablePath });
  }
  const executablePath = onPath("chromium", "chromium-browser", "google-chrome");
  // Chromium's sandbox cannot be had by root, nor in most containers.
  const unboxed = process.getuid?.() === 0 || process.env.CI ? ["--no-sandbox"] : [];
  const args = ["--disable-quic", "--disable-gpu", "--disable-component-update", ...unboxed];
  return puppeteer.launch({ ...common, executablePath, args });
}

/**
 * A tab that opens one timeline after another. `faults` collects every error, and every request for
 * anything but a page.
 * @param {Browser} browser
 */
export async function newTab(browser) {
  const page = await browser.newPage();
  /** @type {string[]} */
  const faults = [];
  let [address, loads] = ["", 0];
  page.setDefaultTimeout(PATIENCE_MS);
  page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  page.on("request", (request) => {
    if (![address, "data:"].some((own) => request.url().startsWith(own)))
      faults.push(request.url());
  });
  page.on("pageerror", (error) => faults.push(`${error instanceof Error ? error.stack : error}`));
  /**
   * Waits for the first frame, or for the page's excuse.
   * @param {string} path
   * @param {{hash?: string, width?: number, height?: number, scale?: number}} options
   */
  const open = async (path, { hash = "", width = 1280, height = 720, scale = 1 } = {}) => {
    address = pathToFileURL(path).href;
    await page.setViewport({ width, height, deviceScaleFactor: scale });
    // An address that differs only in its hash would not be loaded again.
    await page.goto(`${address}?${loads++}${hash}`);
    await page.waitForFunction(() => Boolean(window.clweave) || document.body.role === "alert");
  };
  return { page, faults, open };
}
