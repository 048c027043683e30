// The tabs: kernels, lines, findings and notes.

import { badge, byId, element, link, muted, swatch } from "#page/dom";
import { bytes, duration, number, total } from "#page/format";
import { nextMatch } from "#page/search";
import { numeric, table } from "#page/table";

/** @import { App } from "#page/app" */
/** @import { Column } from "#page/table" */
/** @import { Finding, KernelRow, LineRow } from "./types.d.ts" */

/**
 * A table's first column: names that search for themselves.
 * @param {App} app
 * @returns {Column<{name: string, style: string, fullNames?: string[]}>}
 */
export function nameColumn(app) {
  const search = (/** @type {string} */ name) => {
    app.search(`"${name}"`);
    nextMatch(app, 1);
  };
  return [
    "Name",
    (row) => row.name,
    (row) => [
      swatch(app.theme.colour(row)),
      Object.assign(
        link(row.name, () => search(row.name)),
        { title: row.fullNames?.[0] ?? row.name },
      ),
    ],
  ];
}

/** @param {App} app */
function kernels(app) {
  const rows = app.trace.meta.kernels;
  if (!rows.length) return [muted("The trace holds no kernel and no transfer.")];
  /** @type {(ns: number, row: KernelRow) => string} */
  const length = (ns, row) => (row.upperLimit ? "≤ " : "") + duration(ns);
  /** @type {Column<KernelRow>[]} */
  const columns = [
    nameColumn(app),
    numeric("Count", (row) => row.count, number),
    numeric(
      "Total",
      (row) => row.total,
      (ns, row) => (row.estimated ? total(ns, true) : length(ns, row)),
    ),
    numeric("Median", (row) => row.median, length),
    numeric("p99", (row) => row.p99, length),
    numeric("Moved", (row) => row.bytes || null, bytes),
  ];
  return [table(rows, columns, 2)];
}

/** @param {App} app */
function lines(app) {
  const rows = app.trace.meta.lines;
  if (!rows.length) return [muted("The trace holds no command and no wait.")];
  const search = (/** @type {string} */ place) => {
    app.search(`"${place}"`);
    nextMatch(app, 1);
  };
  /** @type {Column<LineRow>[]} */
  const columns = [
    [
      "Line",
      (row) => row.place,
      (row) => [link(row.place, () => search(row.place)), muted(` ${row.name}`)],
    ],
    numeric("Count", (row) => row.count, number),
    numeric(
      "Device",
      (row) => row.device,
      (ns, row) => total(ns, row.estimated),
    ),
    numeric("Blocked", (row) => row.blocked, duration),
    numeric("Moved", (row) => row.bytes || null, bytes),
  ];
  return [Object.assign(table(rows, columns, 2), { className: "lines" })];
}

/** @param {App} app */
function findings(app) {
  const entry = (/** @type {Finding} */ finding) => {
    const { kind, severity, message, help, count, places, notes, logs } = finding;
    const lines = places.map(({ item, site, label }) =>
      element(
        "li",
        {},
        link(site, () => app.goTo(item)),
        label,
      ),
    );
    const title = link(message, () => app.goToFinding(finding));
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

/** @type {string | undefined} */
let chosen;

/** @param {App} app */
export function showLists(app) {
  const { meta } = app.trace;
  const tabs = { Kernels: kernels, Lines: lines, Findings: findings, Notes: notes };
  /** @type {Record<string, number>} */
  const counts = { Findings: meta.findings.length, Notes: meta.notes.length };
  const urgent =
    meta.conclusion === "incomplete" ||
    meta.findings.some((finding) => finding.severity !== "note");
  chosen ??= urgent || !meta.kernels.length ? "Findings" : "Kernels";
  const buttons = Object.entries(tabs).map(([name, list]) => {
    if (name === chosen) byId("list").replaceChildren(...list(app));
    const onclick = () => {
      chosen = name;
      showLists(app);
    };
    const title = counts[name] ? `${name} (${number(counts[name])})` : name;
    return element("button", { onclick, ariaPressed: String(name === chosen) }, title);
  });
  byId("tabs").replaceChildren(...buttons);
}
