// The keyboard and the header's buttons.

import { frame } from "#page/camera";
import { byId, copyButton } from "#page/dom";
import { GUTTER_PX } from "#page/geometry";
import { goBack, navigate, writePermalink } from "#page/permalink";
import { nextMatch } from "#page/search";
import { stepAcrossRows, stepInRow, switchBranch, walk } from "#page/selection";

/** @import { App } from "#page/app" */

/**
 * W, A, S and D move smoothly for as long as they are held, wherever the keyboard's layout has
 * them. Gives the function that takes a key press, and says whether it was one of them.
 * @param {App} app
 */
function smoothKeys(app) {
  /** @type {Set<string>} */
  const held = new Set();
  let [pointerPx, lastMs, request] = [NaN, 0, 0];
  const step = (/** @type {number} */ ms) => {
    const direction = (/** @type {string} */ less, /** @type {string} */ more) =>
      Number(held.has(more)) - Number(held.has(less));
    const aroundPx = pointerPx > GUTTER_PX ? pointerPx : GUTTER_PX + app.axis.widthPx / 2;
    app.axis.zoom(Math.exp(direction("KeyW", "KeyS") * ms * 0.004), aroundPx);
    app.axis.pan(direction("KeyA", "KeyD") * ms * 1.2);
    app.redraw();
  };
  const glide = () => {
    const now = performance.now();
    step(Math.min(50, now - lastMs));
    [lastMs, request] = [now, held.size ? requestAnimationFrame(glide) : 0];
  };
  app.canvas.addEventListener("pointermove", (event) => (pointerPx = event.offsetX));
  app.canvas.addEventListener("pointerleave", () => (pointerPx = NaN));
  addEventListener("keyup", (event) => held.delete(event.code));
  addEventListener("blur", () => held.clear());
  return (/** @type {KeyboardEvent} */ { code, repeat }) => {
    if (!/^Key[WASD]$/.test(code)) return false;
    held.add(code);
    if (!repeat) step(50);
    lastMs = performance.now();
    request ||= requestAnimationFrame(glide);
    return true;
  };
}

/**
 * @param {App} app
 * @returns {Record<string, () => void>}
 */
function shortcuts(app) {
  return {
    arrowleft: () => walk(app, "back"),
    arrowright: () => walk(app, "on"),
    arrowup: () => switchBranch(app, -1),
    arrowdown: () => switchBranch(app, 1),
    "shift+arrowup": () => stepAcrossRows(app, -1),
    "shift+arrowdown": () => stepAcrossRows(app, 1),
    "[": () => app.overview.step(-1),
    "]": () => app.overview.step(1),
    backspace: () => goBack(app),
    ",": () => stepInRow(app, -1),
    ".": () => stepInRow(app, 1),
    escape: () =>
      navigate(app, () => (app.selection || app.range ? app.select(-1) : app.search(""))),
    f: () => frame(app, app.selection ? [app.selection.item] : [], app.range),
    r: () => {
      app.setView("time");
      navigate(app, () => app.setRange([Math.round(app.axis.from), Math.round(app.axis.to)]));
    },
    0: () => app.axis.show(...app.axis.limits),
    o: () => app.setView(app.layout.name === "time" ? "order" : "time"),
    c: () => app.toggle("path"),
    i: () => app.toggle("idle"),
    t: () => {
      app.setTheme(!app.theme.dark);
      writePermalink(app);
    },
    "/": () => byId("search").focus(),
    "?": () => /** @type {HTMLDialogElement} */ (byId("help")).showModal(),
  };
}

/** @param {App} app */
export function listenToControls(app) {
  const keys = shortcuts(app);
  const takesKey = smoothKeys(app);
  const search = /** @type {HTMLInputElement} */ (byId("search"));
  const press = (/** @type {string} */ key) => {
    keys[key]();
    app.redraw();
  };
  addEventListener("keydown", (event) => {
    const { target, key, shiftKey } = event;
    const isTyped = target instanceof Element && target.matches("input, select");
    const elsewhere = isTyped || event.defaultPrevented || document.querySelector("dialog[open]");
    // With AltGr, which some layouts need for brackets, Windows reports Ctrl and Alt.
    const isModified = (event.ctrlKey || event.altKey) && !event.getModifierState("AltGraph");
    if (elsewhere || isModified || event.metaKey || takesKey(event)) return;
    const isPanel = target instanceof Element && target.matches("#details, #list");
    if (isPanel && !shiftKey && /^Arrow(Up|Down)$/.test(key) && !app.selection?.branches.length)
      return;
    const names = [`${shiftKey ? "shift+" : ""}${key}`, key].map((name) => name.toLowerCase());
    const name = names.find((name) => Object.hasOwn(keys, name));
    if (name === undefined) return;
    event.preventDefault();
    press(name);
  });
  app.canvas.addEventListener("keydown", (event) => {
    const by = { PageUp: -1, PageDown: 1 }[event.key];
    if (!by) return;
    event.preventDefault();
    app.scrollBy(by * app.heightPx * 0.8);
  });
  search.addEventListener("input", () => app.search(search.value));
  search.addEventListener("keydown", (event) => {
    if (event.key === "Enter") navigate(app, () => nextMatch(app, event.shiftKey ? -1 : 1));
    if (event.key !== "Escape" && event.key !== "ArrowDown") return;
    event.preventDefault();
    app.canvas.focus();
  });
  byId("view-time").onclick = () => app.setView("time");
  byId("view-order").onclick = () => app.setView("order");
  byId("whole").onclick = () => press("0");
  byId("theme").onclick = () => press("t");
  byId("help-button").onclick = () => press("?");
  const permalink = () => {
    writePermalink(app);
    return location.href;
  };
  copyButton("Copy link", permalink, byId("link"));
  const part = /** @type {HTMLSelectElement} */ (byId("part"));
  part.onchange = () => navigate(app, () => app.setPart(part.selectedIndex));
  matchMedia("(prefers-color-scheme: dark)").onchange = () => app.setTheme(null);
}
