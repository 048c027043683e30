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
 * Whether a text holds a typed place. `a.c:4` is neither `data.c:4` nor `a.c:41`.
 * @param {string} query
 */
function placeTest(query) {
  const pieces = query
    .split(/…|\.\.\./)
    .map((it) => it.replace(/[^\w\s]/g, (sign) => (sign < "\x7f" ? `\\${sign}` : sign)));
  const isLine = /[:+]\d\w*$/.test(query);
  const [start, end] = isLine ? [/^\w/.test(query) ? "(?<![a-z0-9])" : "", "(?!\\w)"] : ["", ""];
  const pattern = new RegExp(start + pieces.join(".*") + end, "is");
  return (/** @type {string} */ text) => pattern.test(text);
}

/**
 * For each stack, whether a query means it: as its place is printed, or as a part of that or of
 * a frame. A bare word may be a kernel's name and a file's, so it counts only if `anyWord`.
 * @param {Trace} trace
 * @param {string} query
 * @param {boolean} anyWord
 */
function sitesAt({ meta }, query, anyWord) {
  if (meta.places.some(({ text }) => text === query))
    return meta.placeOf.map((place) => meta.places[place].text === query);
  if (!anyWord && !/[:+]\d|via /i.test(query)) return [];
  // `check` prints `src/main.c:12:5` and `src/main.c:12 in upload`.
  const bare = query.replace(/(?<=[:+]\d\w*) in \S+/, "").replace(/(?<=:\d+):\d+$/, "");
  for (let rest = bare; ; rest = rest.replace(/^[^/\\]*[/\\]/, "")) {
    const fits = placeTest(rest);
    const [places, frames] = [meta.places.map(({ text }) => fits(text)), meta.frames.map(fits)];
    const found = meta.sites.map(
      (stack, site) => places[meta.placeOf[site]] || stack.some((frame) => frames[frame]),
    );
    if (found.includes(true) || !/[/\\]./.test(rest)) return found;
  }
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
  const byFullName = trace.meta.kernels.filter(
    (row) => !kernels.length && row.fullNames.some(holds),
  );
  const names = new Set(byFullName.map((row) => row.name));
  const appearances = trace.meta.appearances.map(({ name }) => holds(name) || names.has(name));
  const sites = sitesAt(trace, whole ?? query, !whole && !appearances.includes(true));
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
