// An advice's replay: the iteration as it is, above the iteration as it would be.

import { byId, element, muted } from "#page/dom";
import { duration, number, percent } from "#page/format";
import { goBack } from "#page/permalink";

/** @import { App } from "#page/app" */
/** @import { Bar, Preview, Schedule, Span } from "./types.d.ts" */

/**
 * Puts an element over a stretch of the picture.
 * @param {HTMLElement} made
 * @param {Span} span
 * @param {Preview} preview
 */
function placed(made, [start, end], { span: [from, to] }) {
  const [left, right] = [Math.max(start, from), Math.min(end, to)];
  made.style.left = `${(100 * (left - from)) / (to - from)}%`;
  made.style.width = `${(100 * (right - left)) / (to - from)}%`;
  return made;
}

/**
 * @param {App} app
 * @param {Bar} bar
 * @param {Preview} preview
 */
function drawBar({ theme }, { appearance, span, own }, preview) {
  const [length, { fill, text }] = [span[1] - span[0], theme.paint(appearance)];
  const title = `${appearance.name}, ${duration(length)}`;
  const [from, to] = preview.span;
  const named = Math.min(span[1], to) - Math.max(span[0], from) > (to - from) / 25;
  const made = element("span", { className: own ? "bar own" : "bar", title });
  made.style.setProperty("--fill", fill);
  made.style.setProperty("--text", text);
  if (named) made.append(appearance.name);
  return placed(made, span, preview);
}

/**
 * @param {App} app
 * @param {string} heading
 * @param {Schedule} schedule
 * @param {Preview} preview
 */
function picture(app, heading, { length, ends, rows }, preview) {
  const isLoop = preview.averaged > 0;
  const saved = 1 - length / preview.before.length;
  const figure = `${duration(length)}${isLoop ? " an iteration" : ""}`;
  const lines = rows.flatMap(({ title, bars }) => [
    element("span", { className: "name", title }, title),
    element(
      "div",
      { className: "track" },
      ...ends.map((end) => placed(element("span", { className: "end" }), [end, end], preview)),
      ...bars.map((bar) => drawBar(app, bar, preview)),
    ),
  ]);
  return element(
    "section",
    {},
    element("h3", {}, `${heading}: ${figure}`, saved > 0 && `, ${percent(saved)} less`),
    element("div", { className: "lanes", role: "img", ariaLabel: heading }, ...lines),
  );
}

/**
 * @param {App} app
 * @param {number} index of an advice; -1 closes the preview
 */
export function showPreview(app, index) {
  const dialog = /** @type {HTMLDialogElement} */ (byId("preview"));
  const advice = app.run.meta.advice[index];
  app.previewed = advice?.preview ? index : -1;
  if (!advice?.preview) return dialog.close();
  const { worth, remark, preview, doubt } = advice;
  const { iteration, averaged, before, after, span } = preview;
  const about =
    averaged === 0
      ? "Both are replays of the steady work"
      : `${iteration === null ? "One iteration" : `Iteration #${iteration}`} is bright, and a line ends each iteration. The lengths are ` +
        `means of ${number(averaged)}. Both are replays`;
  const scale = ` on one scale, ${duration(span[1] - span[0])} wide, without compilation or recording.`;
  dialog.replaceChildren(
    element("form", { method: "dialog" }, element("h2", {}, worth), element("button", {}, "Close")),
    picture(app, "As it is", before, preview),
    picture(app, "As it would be", after, preview),
    element("p", {}, remark.text),
    element("p", {}, muted(about + scale), doubt !== null && ` ${doubt}`),
  );
  dialog.onclose = () => {
    if (app.previewed < 0 || dialog.open) return;
    app.previewed = -1;
    goBack(app);
  };
  if (!dialog.open) dialog.showModal();
}
