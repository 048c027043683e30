// A selected item with its relations, and the walk along them.

import { itemInView } from "#page/camera";
import { holdsItems } from "#page/layout";

/** @import { App } from "#page/app" */
/** @import { Edge, Trace } from "#page/trace" */
/** @import { Finding } from "./types.d.ts" */

const MOST_LIT = 200;
export const CHAIN_PAGE = 12;

export class Selection {
  /** The items that the last step could also have led to. @type {number[]} */
  branches = [];
  /** The item that the last step left. */
  cameFrom = -1;

  /**
   * @param {Trace} trace
   * @param {number} item
   * @param {number[]} together all that takes part
   * @param {Finding} [finding]
   */
  constructor(trace, item, together, finding) {
    this.item = item;
    this.finding = finding;
    this.companions = together.filter((other) => other !== item).slice(0, MOST_LIT);
    this.before = trace.edgesAt("to", item);
    this.after = trace.edgesAt("from", item);
    this.chain = trace.why(item, CHAIN_PAGE);
    const among = this.companions.slice(0, 20).flatMap((other) => trace.edgesAt("to", other));
    /** @type {Edge[]} */
    this.lit = [
      ...this.before.slice(0, MOST_LIT),
      ...this.after.slice(0, MOST_LIT),
      ...(finding || this.companions.length
        ? among.filter((edge) => together.includes(edge.from))
        : this.chain.slice(1)),
    ];
  }
}

/** With nothing selected, a key begins in the middle of the view. @param {App} app */
function begin(app) {
  const item = itemInView(app);
  if (item >= 0) app.goTo(item);
}

/**
 * Steps to what the selection waited for, last to arrive first, or to what waited for it.
 * @param {App} app
 * @param {"back" | "on"} direction
 */
export function walk(app, direction) {
  if (!app.selection) return begin(app);
  const { item, before, after, chain, cameFrom } = app.selection;
  const ends =
    direction === "on"
      ? after.map((edge) => edge.to)
      : [...chain.slice(0, 1), ...before].map((edge) => edge.from);
  const branches = [...new Set(ends)].filter((other) => app.layout.slotOf[other] >= 0);
  if (!branches.length) return;
  app.goTo(direction === "on" && branches.includes(cameFrom) ? cameFrom : branches[0]);
  Object.assign(app.selection, { branches, cameFrom: item });
}

/**
 * Takes another branch of the last step.
 * @param {App} app
 * @param {1 | -1} by
 */
export function switchBranch(app, by) {
  if (!app.selection?.branches.length) return app.scrollBy(by * 60);
  const { item, branches, cameFrom } = app.selection;
  app.goTo(branches[(branches.indexOf(item) + by + branches.length) % branches.length]);
  Object.assign(app.selection, { branches, cameFrom });
}

/**
 * Steps to the selection's neighbour in its row.
 * @param {App} app
 * @param {1 | -1} by
 */
export function stepInRow(app, by) {
  const { layout } = app;
  const slot = layout.slotOf[app.selection?.item ?? -1] ?? -1;
  if (slot < 0) return begin(app);
  const { first, end } = layout.rowOf(slot);
  if (slot + by >= first && slot + by < end) app.goTo(layout.item[slot + by]);
}

/**
 * Steps to what is nearest in the row above or below.
 * @param {App} app
 * @param {1 | -1} by
 */
export function stepAcrossRows(app, by) {
  const { layout } = app;
  const slot = layout.slotOf[app.selection?.item ?? -1] ?? -1;
  if (slot < 0) return begin(app);
  const rows = layout.rows.filter((row) => holdsItems(row) && row.end > row.first);
  const row = rows[rows.indexOf(layout.rowOf(slot)) + by];
  if (row) app.goTo(layout.item[layout.nearest([row], layout.start[slot])]);
}
