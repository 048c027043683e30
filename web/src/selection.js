// A selected item with its relations, and the walk along them.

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
   * @param {Finding} [finding]
   */
  constructor(trace, item, finding) {
    this.item = item;
    this.finding = finding;
    /** The other items of the finding. */
    this.companions = finding?.items.filter((other) => other !== item).slice(0, MOST_LIT) ?? [];
    this.before = trace.edgesAt("to", item);
    this.after = trace.edgesAt("from", item);
    this.chain = trace.why(item, CHAIN_PAGE);
    const among = this.companions.slice(0, 20).flatMap((other) => trace.edgesAt("to", other));
    /** @type {Edge[]} */
    this.lit = [
      ...this.before.slice(0, MOST_LIT),
      ...this.after.slice(0, MOST_LIT),
      ...(finding
        ? among.filter((edge) => finding.items.includes(edge.from))
        : this.chain.slice(1)),
    ];
  }
}

/**
 * Steps to what the selection waited for, last to arrive first, or to what waited for it.
 * @param {App} app
 * @param {"back" | "on"} direction
 */
export function walk(app, direction) {
  if (!app.selection) return app.trace.firstCall ? app.goTo(0) : undefined;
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
  if (!app.selection) return;
  const { layout } = app;
  const slot = layout.slotOf[app.selection.item];
  const { first, end } = layout.rows[layout.rowIndexOf(slot)];
  if (slot + by >= first && slot + by < end) app.goTo(layout.item[slot + by]);
}
