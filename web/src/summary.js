// What the page says of the whole run: above the timeline, and in the panel while nothing is selected.

import { byId, element, muted, swatch } from "#page/dom";
import { duration, moment, percent } from "#page/format";
import { sentence, targetLink } from "#page/links";
import { navigate } from "#page/permalink";
import { showPreview } from "#page/preview";

/** @import { App } from "#page/app" */
/** @import { Meta } from "./types.d.ts" */

/** @param {Meta} meta */
export const firstError = ({ findings }) => findings.find(({ severity }) => severity === "error");

/** @param {App} app */
export function showHeadline(app) {
  const { meta } = app.run;
  const { title, counts, verdict, warnings, axis, parts } = meta;
  document.title = `${title} – clweave`;
  Object.assign(byId("title"), { textContent: title, title });
  Object.assign(byId("counts"), { textContent: counts, title: counts });
  byId("part").replaceChildren(...parts.map((part) => element("option", {}, part.title)));
  byId("part").hidden = parts.length < 2;
  const error = firstError(meta);
  const remark = error ? { text: `Error: ${error.message}`, target: error.target } : verdict;
  byId("verdict").replaceChildren(sentence(app, remark, error));
  byId("verdict").classList.toggle("error", Boolean(error));
  const lines = { warning: warnings.length ? ["Warning:", ...warnings] : [], axis };
  for (const [id, sentences] of Object.entries(lines)) {
    const text = sentences.join(" ");
    Object.assign(byId(id), { textContent: text, title: text, hidden: !text });
  }
}

/** @param {App} app */
function changes(app) {
  const { advice } = app.run.meta;
  const entries = advice.map(({ worth, remark, preview }, index) => {
    const onclick = () => navigate(app, () => showPreview(app, index));
    const button = element("button", { className: "small", ariaHasPopup: "dialog", onclick });
    button.append("Preview");
    const lead = element("strong", {}, `${worth}: `);
    return element("li", {}, preview !== null && button, lead, sentence(app, remark));
  });
  if (!entries.length) return [];
  return [element("h3", {}, "Worth changing"), element("ol", { className: "advice" }, ...entries)];
}

/** @param {App} app */
function criticalPath(app) {
  const { shares, decided } = app.run.meta;
  const total = shares.reduce((sum, share) => sum + share.ns, 0);
  if (!total) return [];
  const parts = shares.map(({ appearance, ns }) => {
    const part = element("span", { title: appearance.name });
    Object.assign(part.style, { flex: ns / total, background: app.theme.colour(appearance) });
    return part;
  });
  const names = shares
    .filter((share) => share.ns > total / 100)
    .map(({ appearance, ns, typical }) =>
      element(
        "span",
        {},
        swatch(app.theme.colour(appearance)),
        targetLink(app, appearance.name, typical),
        muted(` ${percent(ns / total)}`),
      ),
    );
  return [
    element("h3", {}, `What decides ${decided} (${duration(total)})`),
    element("div", { className: "shares", ariaHidden: "true" }, ...parts),
    element("div", { className: "share-names" }, ...names),
  ];
}

/** @param {App} app */
export function summaryPanel(app) {
  const { phases, excerpt, lastTrace, window } = app.run.meta;
  const said = phases.flatMap(([heading, remarks]) => [
    element("h3", {}, heading),
    ...remarks.map((remark) => element("p", { className: "phase" }, sentence(app, remark))),
  ]);
  const scope = window
    ? `The figures are only those from ${moment(window[0])} to ${moment(window[1])}.`
    : "The figures are the whole run's.";
  const partial =
    " The timeline holds only the parts that are marked in the overview. " +
    `For any other, click its bar, or run: ${excerpt?.command} --from TIME --to TIME`;
  const joined =
    `The loop, the advice and the critical path are of ${lastTrace}, which ends last, though a line's ` +
    "count may be of all. Its waits for the others, as in MPI, show as host code. `clweave report` compares them.";
  const hint = "Click a command to see what it waited for. Scroll to zoom, drag to pan.";
  return [
    (app.run.hasGaps || window !== null) &&
      element("p", { className: "notice" }, scope, app.run.hasGaps && partial),
    lastTrace !== null && element("p", { className: "notice" }, joined),
    ...changes(app),
    ...criticalPath(app),
    ...said,
    element("p", { className: "hint" }, hint),
  ];
}
