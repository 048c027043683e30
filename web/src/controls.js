// The keyboard and the header's buttons.

import { byId } from "#page/dom";
import { GUTTER_PX } from "#page/geometry";
import { writePermalink } from "#page/permalink";
import { nextMatch } from "#page/search";
import { stepInRow, switchBranch, walk } from "#page/selection";

/** @import { App } from "#page/app" */

/**
 * W, A, S and D move smoothly for as long as they are held, wherever the keyboard's layout has
 * them. Gives the function that takes a key press, and says whether it was one of them.
 * @param {App} app
 */
function smoothKeys(app) {
  /** @type {Set<string>} */
  const held = new Set();
  let [pointerPx, lastMs, frame] = [NaN, 0, 0];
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
    [lastMs, frame] = [now, held.size ? requestAnimationFrame(glide) : 0];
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
    frame ||= requestAnimationFrame(glide);
    return true;
  };
}

/** @param {App} app */
async function copyLink(app) {
  writePermalink(app);
  const button = byId("link");
  const copied = navigator.clipboard?.writeText(location.href) ?? Promise.reject();
  button.textContent = await copied.then(
    () => "Copied",
    () => "Copy the address",
  );
  setTimeout(() => (button.textContent = "Copy link"), 1500);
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
    ",": () => stepInRow(app, -1),
    ".": () => stepInRow(app, 1),
    escape: () => (app.selection || app.range ? app.select(-1) : app.search("")),
    f: () =>
      app.range ? app.axis.frame(app.range, 0.05) : app.zoomTo([app.selection?.item ?? -1]),
    0: () => app.axis.show(...app.axis.limits),
    o: () => app.setView(app.layout.name === "time" ? "order" : "time"),
    c: () => app.toggle("path"),
    i: () => app.toggle("idle"),
    t: () => app.setTheme(!app.theme.dark),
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
    const elsewhere = event.target === search || byId("help").hasAttribute("open");
    if (elsewhere || event.ctrlKey || event.metaKey || event.altKey || takesKey(event)) return;
    if (!Object.hasOwn(keys, event.key.toLowerCase())) return;
    event.preventDefault();
    press(event.key.toLowerCase());
  });
  search.addEventListener("input", () => app.search(search.value));
  search.addEventListener("keydown", (event) => {
    if (event.key === "Enter") nextMatch(app, event.shiftKey ? -1 : 1);
    if (event.key === "Escape" || event.key === "ArrowDown") app.canvas.focus();
  });
  byId("view-time").onclick = () => app.setView("time");
  byId("view-order").onclick = () => app.setView("order");
  byId("whole").onclick = () => press("0");
  byId("theme").onclick = () => press("t");
  byId("help-button").onclick = () => press("?");
  byId("link").onclick = () => copyLink(app);
  matchMedia("(prefers-color-scheme: dark)").onchange = (event) => app.setTheme(event.matches);
}
