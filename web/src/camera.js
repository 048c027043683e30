// Moves the view to where something is.

import { GUTTER_PX, RULER_PX } from "#page/geometry";
import { holdsItems, ORDER_STEP } from "#page/layout";
import { clamp } from "#page/sorted";

/** @import { App } from "#page/app" */
/** @import { Layout } from "#page/layout" */
/** @import { Span } from "./types.d.ts" */

/**
 * @param {App} app
 * @param {number[]} items
 */
const slotsOf = ({ layout }, items) =>
  items.map((item) => layout.slotOf[item]).filter((slot) => slot >= 0);

/**
 * What stands for the present place in another layout: the selection, or else the command that is
 * nearest to it, to the range or to the middle of the view. -1 if there is none.
 * @param {App} app
 * @param {Layout} other
 */
export function centreOfView({ layout, axis, selection, range, trace }, other) {
  const item = selection?.item ?? -1;
  if (other.slotOf[item] >= 0) return item;
  const command = item >= trace.firstCall ? trace.commandOf(trace.callOf(item)) : -1;
  if (command >= 0) return command;
  const slot = layout.slotOf[item];
  const chosen = layout.name === "time" ? range : null;
  const [from, to] =
    slot >= 0 ? [layout.start[slot], layout.end[slot]] : (chosen ?? [axis.from, axis.to]);
  const rows = layout.rows.filter((row) => row.role === "command");
  return layout.item[layout.nearest(rows, (from + to) / 2)] ?? -1;
}

/**
 * Centres an item if it is out of sight.
 * @param {App} app
 * @param {number} item
 */
export function panTo(app, item) {
  const { axis, layout } = app;
  const slot = layout.slotOf[item];
  const { leftPx, rightPx } = app.boxOf(slot);
  if (rightPx >= GUTTER_PX + 10 && leftPx <= app.widthPx - 10) return;
  axis.pan(axis.px(layout.start[slot]) - GUTTER_PX - axis.widthPx / 2);
}

/**
 * Unfolds the rows of some items, and scrolls as little as shows them: the first, if not all fit.
 * @param {App} app
 * @param {number[]} items
 */
export function scrollTo(app, items) {
  const slots = slotsOf(app, items);
  const { layout, trace, folded } = app;
  const over = slots.flatMap((slot) => trace.headingsOver(layout.rowOf(slot).lane));
  if (over.some((lane) => folded.has(lane)))
    app.setFolded([...folded].filter((lane) => !over.includes(lane)));
  for (const slot of slots.toReversed()) {
    const { topPx, heightPx } = app.boxOf(slot);
    app.scrollBy(clamp(0, topPx + heightPx + 10 - app.heightPx, topPx - RULER_PX - 6));
  }
}

/**
 * The span of a slot and so many of its neighbours on each side.
 * @param {Layout} layout
 * @param {number} slot
 * @param {number} count
 * @returns {Span}
 */
function neighbourhood(layout, slot, count) {
  const { first, end } = layout.rowOf(slot);
  return [
    layout.start[Math.max(first, slot - count)],
    layout.reach[Math.min(end - 1, slot + count)],
  ];
}

/**
 * Moves the view no more than it takes to make an item out.
 * @param {App} app
 * @param {number} item
 */
export function reveal(app, item) {
  const [slot] = slotsOf(app, [item]);
  if (slot === undefined) return;
  const [from, to] = neighbourhood(app.layout, slot, 6);
  if (to > from && to - from < 60 * app.axis.perPx) frame(app, [item], null);
  else panTo(app, item);
  scrollTo(app, [item]);
}

/**
 * Zooms to some items and a stretch of time.
 * @param {App} app
 * @param {number[]} items
 * @param {Span | null} span
 */
export function frame(app, items, span) {
  const { layout, trace } = app;
  const slots = slotsOf(app, items);
  const times = span && layout.name === "time" && trace.meets(span) ? span : [];
  const ends = [...times, ...slots.flatMap((slot) => [layout.start[slot], layout.end[slot]])];
  if (!ends.length) return;
  const from = ends.reduce((one, other) => Math.min(one, other));
  const to = ends.reduce((one, other) => Math.max(one, other));
  let room = layout.name === "order" ? 3 * ORDER_STEP : 0;
  if (slots.length === 1 && !times.length) {
    // A lone command is shown among its neighbours, unless they would dwarf it.
    const [before, after] = neighbourhood(layout, slots[0], 2);
    const most = Math.max(10 * (to - from), 20000);
    room = Math.max(room, Math.min(most, Math.max(from - before, after - to)));
  }
  app.axis.frame([from - room, to + room], 0.15);
  app.redraw();
}

/** The item nearest to the middle of the view, a command if it can be; or -1. @param {App} app */
export function itemInView({ layout, axis }) {
  const commands = layout.rows.filter((row) => row.role === "command" && row.end > row.first);
  const rows = commands.length ? commands : layout.rows.filter(holdsItems);
  return layout.item[layout.nearest(rows, (axis.from + axis.to) / 2)] ?? -1;
}
