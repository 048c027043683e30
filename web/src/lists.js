// The tabs: kernels, lines, memory, queues, findings and notes.

import { diagram } from "#page/diagram";
import { badge, byId, element, muted, refill, swatch } from "#page/dom";
import { bytes, duration, number, percent, total } from "#page/format";
import { sentence, targetLink } from "#page/links";
import { writePermalink } from "#page/permalink";
import { numeric, table } from "#page/table";

/** @import { App } from "#page/app" */
/** @import { Column } from "#page/table" */
/** @import { Finding, Holder, KernelRow, LineRow, Meta } from "./types.d.ts" */

/** @param {App} app */
function kernels(app) {
  const rows = app.trace.meta.kernels;
  if (!rows.length) return [muted("The trace holds no kernel and no transfer.")];
  /** @type {(ns: number, row: KernelRow) => string} */
  const length = (ns, row) => (row.upperLimit ? "≤ " : "") + duration(ns);
  const name = (/** @type {KernelRow} */ row) => [
    swatch(app.theme.colour(row)),
    Object.assign(targetLink(app, row.name, row.typical), { title: row.fullNames[0] }),
  ];
  /** @type {Column<KernelRow>[]} */
  const columns = [
    ["Name", (row) => row.name, name],
    numeric("Count", (row) => row.count, number),
    numeric(
      "Total",
      (row) => row.total,
      (ns, row) => (row.estimated ? total(ns, true) : length(ns, row)),
    ),
    numeric("Median", (row) => row.median, length),
    numeric("p99", (row) => row.p99, length),
    numeric(
      "Slowest",
      (row) => row.longest,
      (ns, row) => targetLink(app, length(ns, row), row.slowest),
    ),
    numeric("Moved", (row) => row.bytes || null, bytes),
  ];
  return [table("kernels", rows, columns, 2)];
}

/** @param {App} app */
function lines(app) {
  const rows = app.trace.meta.lines;
  if (!rows.length) return [muted("The trace holds no command and no wait.")];
  /** @type {Column<LineRow>[]} */
  const columns = [
    [
      "Line",
      (row) => row.place,
      (row) => [targetLink(app, row.place, row.typical), muted(` ${row.name}`)],
    ],
    numeric("Count", (row) => row.count, number),
    numeric(
      "Device",
      (row) => row.device,
      (ns, row) => total(ns, row.estimated),
    ),
    numeric(
      "Blocked",
      (row) => (row.hangs ? Number.MAX_SAFE_INTEGER : row.blocked),
      (ns, row) => (row.hangs ? "never returned" : duration(ns)),
    ),
    numeric("Moved", (row) => row.bytes || null, bytes),
  ];
  return [table("lines", rows, columns, 2)];
}

/** @param {App} app */
function memory(app) {
  const peaks = app.trace.meta.memory;
  if (!peaks.length) return [muted("The program asked for no device memory.")];
  const sections = peaks.flatMap(({ remark, holders, bytes: peak }) => {
    /** @type {Column<Holder>[]} */
    const columns = [
      [
        "Made at",
        (row) => row.place.text,
        ({ place }) => [targetLink(app, place.text, place.target)],
      ],
      numeric("Objects", (row) => row.objects, number),
      numeric("Size", (row) => row.bytes, bytes),
      numeric("Of the peak", (row) => row.bytes / peak, percent),
    ];
    const said = sentence(app, { ...remark, text: `${remark.text}.` });
    return [element("p", { className: "entry" }, said), table("memory", holders, columns, 2)];
  });
  const limit =
    "Views and host memory count for nothing. A driver may take more, or take it later.";
  return [...sections, element("p", { className: "hint" }, limit)];
}

/** @param {App} app */
function findings(app) {
  const entry = (/** @type {Finding} */ finding) => {
    const { kind, severity, message, help, count, places, notes, logs } = finding;
    const lines = places.map(({ remark, label }) =>
      element("li", {}, targetLink(app, remark.text, remark.target), ` ${label}`),
    );
    const title = sentence(app, { text: message, target: finding.target }, finding);
    return element(
      "div",
      { className: "entry finding" },
      element("p", {}, badge(count > 1 ? `${kind} × ${number(count)}` : kind, severity), title),
      element("ul", { className: "links" }, ...lines),
      ...notes.map((note) => element("p", { className: "muted" }, `Note: ${note}`)),
      ...logs.flatMap(({ devices, text }) => [
        element("p", { className: "muted" }, `Build log for ${devices.join(" and ")}:`),
        element("pre", {}, text),
      ]),
      element("p", {}, muted("Help: "), help),
    );
  };
  const { findings: all, checkSummary, unchecked } = app.trace.meta;
  if (!all.length && !unchecked.length)
    return [muted("No crash, race, hang, missing flush, failure or leak.")];
  const limits = element(
    "div",
    { className: "entry" },
    element("p", {}, `Check: ${checkSummary}.`),
    ...unchecked.map((note) => element("p", { className: "muted" }, `Note: ${note}`)),
  );
  return [...all.map(entry), ...(unchecked.length ? [limits] : [])];
}

/** @param {App} app */
function notes(app) {
  const all = app.trace.meta.notes;
  if (!all.length) return [muted("Nothing is missing or doubtful in this trace.")];
  return all.map((note) => element("p", { className: "entry" }, note));
}

/** @type {Record<string, (app: App) => HTMLElement[]>} */
const TABS = {
  Kernels: kernels,
  Lines: lines,
  Memory: memory,
  Queues: (app) => [diagram(app)],
  Findings: findings,
  Notes: notes,
};

/** @param {Meta} meta */
export function firstTab({ conclusion, findings, kernels }) {
  const urgent =
    conclusion === "incomplete" || findings.some(({ severity }) => severity !== "note");
  return urgent || !kernels.length ? "Findings" : "Kernels";
}

/** @param {App} app */
export function showLists(app) {
  const { meta } = app.run;
  const names = Object.keys(TABS);
  if (!names.includes(app.tab)) app.tab = firstTab(meta);
  /** @type {Record<string, number>} */
  const counts = { Findings: meta.findings.length, Notes: meta.notes.length };
  const choose = (/** @type {string} */ name) => {
    app.setTab(name);
    byId(`tab-${name}`).focus();
    writePermalink(app);
  };
  const buttons = names.map((name, index) => {
    const isChosen = name === app.tab;
    const onkeydown = (/** @type {KeyboardEvent} */ event) => {
      const next = { ArrowLeft: index - 1, ArrowRight: index + 1, Home: 0, End: -1 }[event.key];
      if (next === undefined || event.altKey) return;
      event.preventDefault();
      choose(names[(next + names.length) % names.length]);
    };
    const state = { ariaSelected: String(isChosen), tabIndex: isChosen ? 0 : -1 };
    const button = element(
      "button",
      { id: `tab-${name}`, role: "tab", ...state, onclick: () => choose(name), onkeydown },
      counts[name] ? `${name} (${number(counts[name])})` : name,
    );
    button.setAttribute("aria-controls", "list");
    return button;
  });
  refill(byId("tabs"), buttons);
  byId("list").setAttribute("aria-labelledby", `tab-${app.tab}`);
  refill(byId("list"), TABS[app.tab](app));
}
