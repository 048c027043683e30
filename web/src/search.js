// Finds items by name, id or source line.

import { holdsItems } from "#page/layout";

/** @import { App } from "#page/app" */
/** @import { Trace } from "#page/trace" */

/**
 * In any case. The `…` of a name that was cut stands for anything.
 * @param {string} text
 * @param {string} query
 */
function contains(text, query) {
  let rest = text.toLowerCase();
  for (const piece of query.toLowerCase().split(/…|\.\.\./)) {
    const at = rest.indexOf(piece);
    if (at < 0) return false;
    rest = rest.slice(at + piece.length);
  }
  return true;
}

/**
 * For each item, 1 if it matches. A query in quotes must be the whole name.
 * @param {Trace} trace
 * @param {string} query
 */
export function matching(trace, query) {
  const matches = new Uint8Array(trace.itemCount);
  const exact = trace.find(query);
  if (exact >= 0) return matches.fill(1, exact, exact + 1);
  const whole = /^"(.+)"$/s.exec(query)?.[1];
  const holds = (/** @type {string} */ text) => (whole ? text === whole : contains(text, query));
  const kernels = trace.meta.kernels.filter((row) => holds(row.name));
  // A full name holds its namespaces, so it counts only when no short one fits.
  const byFullName = trace.meta.kernels.filter((row) => !kernels.length && row.fullNames.some(holds));
  const names = new Set(byFullName.map((row) => row.name));
  const appearances = trace.meta.appearances.map(({ name }) => holds(name) || names.has(name));
  const frames = trace.meta.frames.map((frame) => query.includes(":") && holds(frame));
  const sites = trace.meta.sites.map((stack) => stack.some((frame) => frames[frame]));
  const { appearance, slotOf } = trace.layout("time");
  for (let item = 0; item < matches.length; item++) {
    const call = trace.callOf(item);
    matches[item] = Number(
      appearances[appearance[slotOf[item]]] || (call >= 0 && sites[trace.site[call]]),
    );
  }
  return matches;
}

/**
 * Goes to the match after the selection, or before it, wrapping round at the end.
 * @param {App} app
 * @param {1 | -1} by
 */
export function nextMatch(app, by) {
  const { matches } = app;
  if (!matches) return;
  const inView = app.layout.item.some((item) => matches[item]);
  const { rows, start, item, slotOf } = inView ? app.layout : app.trace.layout("time");
  /** @type {(one: number, other: number) => boolean} */
  const precedes = (one, other) => by * (start[one] - start[other] || one - other) < 0;
  const current = app.selection ? slotOf[app.selection.item] : -1;
  let [next, earliest] = [-1, -1];
  for (const row of rows.filter(holdsItems)) {
    for (let slot = row.first; slot < row.end; slot++) {
      if (!matches[item[slot]]) continue;
      if (earliest < 0 || precedes(slot, earliest)) earliest = slot;
      if (current >= 0 && precedes(current, slot) && (next < 0 || precedes(slot, next)))
        next = slot;
    }
  }
  if (earliest >= 0) app.goTo(item[next < 0 ? earliest : next]);
}
