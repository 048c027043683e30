// Finds items by whatever clweave prints of them, and steps through the matches.

import { byId, setText } from "#page/dom";
import { number } from "#page/format";
import { holdsItems } from "#page/layout";
import { contains, itemNamed, momentsOf, sitesAt, stretchOf } from "#page/query";

/** @import { App } from "#page/app" */
/** @import { Layout } from "#page/layout" */
/** @import { Trace } from "#page/trace" */
/** @import { Span } from "./types.d.ts" */
/** @typedef {(text: string) => boolean} Test */

/**
 * Marks the items with a name that fits. A stretch of the critical path stands for its item.
 * @param {Trace} trace
 * @param {Test} fits
 * @param {Uint8Array} matches
 */
function markNamed(trace, fits, matches) {
  const { kernels, appearances } = trace.meta;
  // A full name holds its namespaces, so it counts only when no short one fits.
  const byFullName = kernels.some((row) => fits(row.name)) ? [] : kernels;
  const names = new Set(
    byFullName.filter((row) => row.fullNames.some(fits)).map((row) => row.name),
  );
  const fitting = appearances.map(({ name }) => fits(name) || names.has(name));
  const { rows, appearance, item } = trace.layout("time");
  const mark = (/** @type {Layout["rows"]} */ rows) => {
    for (const { first, end } of rows)
      for (let slot = first; slot < end; slot++)
        if (fitting[appearance[slot]]) matches[item[slot]] = 1;
    return matches.includes(1);
  };
  return mark(rows.filter(holdsItems)) || mark(rows.filter((row) => row.role === "path"));
}

/**
 * Marks the items of a queue or a thread, the commands that use a buffer, and calls by their error.
 * @param {Trace} trace
 * @param {Test} fits
 * @param {Uint8Array} matches
 */
function markOwned(trace, fits, matches) {
  const { lanes, accesses, errors } = trace.meta;
  const { rows, item } = trace.layout("time");
  for (const row of rows.filter((row) => holdsItems(row) && lanes[row.lane].aliases.some(fits)))
    for (let slot = row.first; slot < row.end; slot++) matches[item[slot]] = 1;
  // Each line is such as `reads buffer 3 "input"`.
  const isBuffer = (/** @type {string} */ line) =>
    /^(?:reads|writes|may write) ((.*? \d+)(?: "(.*)")?)$/s
      .exec(line)
      ?.slice(1)
      .filter(Boolean)
      .some(fits);
  const sets = accesses.map((set) => set.split("\n").some(isBuffer));
  if (sets.includes(true))
    trace.columns.numbers("commands.access").forEach((set, at) => sets[set] && (matches[at] = 1));
  const codes = Object.keys(errors)
    .map(Number)
    .filter((code) => code && fits(errors[code]));
  if (codes.length)
    trace.columns
      .integers("calls.result")
      .forEach((code, at) => codes.includes(code) && (matches[trace.firstCall + at] = 1));
  return matches.includes(1);
}

/**
 * Marks what begins or ends at a moment, or else what was going on then.
 * @param {Trace} trace
 * @param {Span} moments
 * @param {Uint8Array} matches
 */
function markAt(trace, [from, to], matches) {
  const time = trace.layout("time");
  const slots = time.rows.filter(holdsItems).flatMap((row) => {
    const [first, last] = time.slotsIn(row, from, to);
    return Array.from({ length: last - first }, (_, at) => first + at);
  });
  const during = slots.filter((slot) => time.end[slot] >= from && time.start[slot] <= to);
  const exact = during.filter((slot) => time.start[slot] >= from || time.end[slot] <= to);
  for (const slot of exact.length ? exact : during) matches[time.item[slot]] = 1;
  return matches;
}

/**
 * For each item, 1 if it matches; null if the query is a stretch of time. A whole name of something
 * counts alone, and a query in quotes must be one, or a whole place.
 * @param {Trace} trace
 * @param {string} query
 * @returns {Uint8Array | null}
 */
export function matching(trace, query) {
  if (stretchOf(query, trace.run.iterations)) return null;
  const matches = new Uint8Array(trace.itemCount);
  const quoted = /^"(.+)"$/s.exec(query)?.[1];
  // `kernel blur`, and `blur@2` of `report --by kernel`.
  const wholes = [quoted ?? query, query.replace(/^kernel[ :]|@\d+$/g, "")];
  /** @type {Test} */
  const isWhole = (text) => wholes.some((whole) => text.toLowerCase() === whole.toLowerCase());
  if (markNamed(trace, isWhole, matches) || markOwned(trace, isWhole, matches)) return matches;
  const [item, moments] = [itemNamed(trace, query), momentsOf(query)];
  if (item !== undefined) return item < 0 ? matches : matches.fill(1, item, item + 1);
  if (moments) return markAt(trace, moments, matches);
  const [, what, where] = /^(.+?) at (.+)$/s.exec(query) ?? [];
  if (where) {
    const [named, placed] = [what, where].map((part) => matching(trace, part));
    return matches.map((_, at) => (named?.[at] ?? 0) & (placed?.[at] ?? 0));
  }
  if (quoted === undefined) {
    markNamed(trace, (text) => contains(text, query), matches);
    // `q1` is not `q12`, nor `buffer 1` a part of `buffer 12`.
    if (!/\d$/.test(query)) markOwned(trace, (text) => contains(text, query), matches);
  }
  const sites = sitesAt(trace, quoted ?? query);
  if (!sites.includes(true)) return matches;
  for (let at = 0; at < matches.length; at++)
    if (sites[trace.site[trace.callOf(at)]]) matches[at] = 1;
  return matches;
}

/**
 * How many matches a layout shows, and the place of the selection among them, by start.
 * @param {App} app
 * @param {Layout} layout
 * @param {1 | -1} by which neighbour of the selection to find; it wraps round at the end
 */
function survey({ matches, selection }, { rows, start, item, slotOf }, by) {
  /** @type {(one: number, other: number) => boolean} */
  const precedes = (one, other) => by * (start[one] - start[other] || one - other) < 0;
  const current = selection ? slotOf[selection.item] : -1;
  let [count, before, next, earliest] = [0, 0, -1, -1];
  for (const row of rows.filter(holdsItems)) {
    for (let slot = row.first; slot < row.end; slot++) {
      if (!matches?.[item[slot]]) continue;
      count++;
      if (earliest < 0 || precedes(slot, earliest)) earliest = slot;
      if (current < 0 || slot === current) continue;
      if (precedes(slot, current)) before++;
      else if (next < 0 || precedes(slot, next)) next = slot;
    }
  }
  const rank = current >= 0 && matches?.[item[current]] ? before + 1 : 0;
  return { count, rank, next: item[next < 0 ? earliest : next] };
}

/**
 * The matches that the present view shows, or else those of the time view, which shows all.
 * @param {App} app
 * @param {1 | -1} by
 */
function reachable(app, by) {
  const here = survey(app, app.layout, by);
  return here.count ? here : survey(app, app.trace.layout("time"), by);
}

/** A stretch of time that the query names, if no item stands for it. @param {App} app */
const wantedTime = ({ query, run }) =>
  stretchOf(query.trim(), run.iterations) ?? momentsOf(query.trim());

/** @param {App} app */
export function showMatches(app) {
  const { count, rank } = app.matches ? reachable(app, 1) : { count: 0, rank: 0 };
  const here = app.run.meta.excerpt ? " here" : "";
  const found = rank ? `${number(rank)} of ${number(count)}` : `${number(count)} found${here}`;
  const text = !count && wantedTime(app) ? "Enter to go" : app.matches ? found : "";
  setText(byId("matches"), text);
}

/**
 * Goes to the match after the selection, or before it.
 * @param {App} app
 * @param {1 | -1} by
 */
export function nextMatch(app, by) {
  const [{ count, next }, span] = [reachable(app, by), wantedTime(app)];
  if (count) app.goTo(next);
  else if (span) app.show({ part: null, items: [], span });
}
