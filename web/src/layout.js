// One arrangement of the trace, by time or by order: rows of slots, indexed by range. Its axis
// counts nanoseconds in the time view and hundredths of a step in the order view.

import { Blocks } from "#page/blocks";
import { firstAtLeast, sortPairs } from "#page/sorted";

/** @import { Role, Span, ViewName } from "./types.d.ts" */
/** @import { Trace } from "#page/trace" */
/** @typedef {{lane: number, role: Role, first: number, end: number}} Row */

export const ORDER_STEP = 100;
/** The level that fills the row of a counter or of memory. */
export const COUNTER_LEVELS = 1000;

/**
 * Whether a row's slots are their items, as opposed to remarks about them.
 * @param {Row} row
 */
export const holdsItems = (row) => row.role === "host" || row.role === "command";

export class Layout {
  /**
   * @param {Trace} trace
   * @param {ViewName} name
   */
  constructor(trace, name) {
    this.trace = trace;
    this.name = name;
    this.item = trace.columns.integers(`${name}.item`);
    this.appearance = trace.columns.integers(`${name}.appearance`);
    // The file holds the gap before each slot and its length; they become positions in place.
    this.start = trace.columns.numbers(`${name}.gap`);
    this.end = trace.columns.numbers(`${name}.length`);
    /** The furthest end so far in the row, which ascends even where slots overlap. */
    this.reach = this.end;
    /** For each appearance, whether a slot has it. */
    this.hasAppearance = new Uint8Array(trace.meta.appearances.length);
    /** For each item, its slot or -1. */
    this.slotOf = new Int32Array(trace.itemCount).fill(-1);
    let next = 0;
    /** @type {Row[]} */
    this.rows = trace.meta.rows[name].map(({ lane, role, slots }) => {
      next += slots;
      return { lane, role, first: next - slots, end: next };
    });
    this.rowEnds = Int32Array.from(this.rows, (row) => row.end);
    /** @type {Span} */
    this.extent = [0, 1];
    const overlapping = this.rows.filter((row) => this.#position(row));
    if (overlapping.length) this.reach = this.end.slice();
    for (const { first, end } of overlapping) {
      for (let slot = first + 1; slot < end; slot++) {
        this.reach[slot] = Math.max(this.reach[slot], this.reach[slot - 1]);
      }
    }
    for (const { first, end } of this.rows.filter((row) => row.end > row.first)) {
      this.extent = [
        Math.min(this.extent[0], this.start[first]),
        Math.max(this.extent[1], this.reach[end - 1]),
      ];
    }
    if (name === "time" && trace.meta.span) this.extent = [...trace.meta.span];
    /** Coarse, then fine. */
    this.blocks = [256, 16].map((size) => new Blocks(this, size));
    /** @type {Map<string, {keys: Int32Array, values: Int32Array}>} */
    this.sortedEdges = new Map();
  }

  /**
   * Works out a row's positions, and says whether any of its slots overlap.
   * @param {Row} row
   */
  #position(row) {
    const { start, end, slotOf, item, appearance, hasAppearance } = this;
    const own = holdsItems(row);
    let overlaps = false;
    for (let slot = row.first, previous = 0; slot < row.end; slot++) {
      if (start[slot] < 0) overlaps = true;
      previous = end[slot] += start[slot] += previous;
      hasAppearance[appearance[slot]] = 1;
      if (own) slotOf[item[slot]] = slot;
    }
    return overlaps;
  }

  /** @param {number} slot */
  rowIndexOf(slot) {
    return firstAtLeast(this.rowEnds, slot + 1);
  }

  /** @param {number} slot */
  rowOf(slot) {
    return this.rows[this.rowIndexOf(slot)];
  }

  /**
   * The slot of some rows that is nearest to a position, or -1.
   * @param {Row[]} rows
   * @param {number} at
   */
  nearest(rows, at) {
    const distance = (/** @type {number} */ slot) =>
      Math.max(this.start[slot] - at, at - this.end[slot], 0);
    const near = rows.flatMap(({ first, end }) => {
      const after = firstAtLeast(this.reach, at, first, end);
      return [after - 1, after].filter((slot) => slot >= first && slot < end);
    });
    return near.sort((one, other) => distance(one) - distance(other))[0] ?? -1;
  }

  /**
   * The highest level among some slots in a row.
   * @param {number} first
   * @param {number} end
   */
  highest(first, end) {
    const { size, highest } = this.blocks[1];
    let level = 0;
    for (let slot = first; slot < end;) {
      const isBlock = slot % size === 0 && slot + size <= end;
      level = Math.max(level, isBlock ? highest[slot / size] : this.item[slot]);
      slot += isBlock ? size : 1;
    }
    return level;
  }

  /** @param {number} slot */
  appearanceOf(slot) {
    return this.trace.meta.appearances[this.appearance[slot]];
  }

  /**
   * The first slot of a row that reaches into a span, and the first that begins after it.
   * @param {Row} row
   * @param {number} from
   * @param {number} to
   */
  slotsIn(row, from, to) {
    const first = firstAtLeast(this.reach, from, row.first, row.end);
    return [first, firstAtLeast(this.start, Math.floor(to) + 1, first, row.end)];
  }

  /**
   * The edges of one kind as pairs of slots, sorted by one end, which is `keys`.
   * @param {number} kind
   * @param {"from" | "to"} end
   */
  edgesBy(kind, end) {
    let sorted = this.sortedEdges.get(`${kind}${end}`);
    if (!sorted) {
      const near = this.trace.edgeEnds(kind, end);
      const far = this.trace.edgeEnds(kind, end === "to" ? "from" : "to");
      const [keys, values] = [new Int32Array(near.length), new Int32Array(near.length)];
      let count = 0;
      for (let edge = 0; edge < near.length; edge++) {
        keys[count] = this.slotOf[near[edge]];
        values[count] = this.slotOf[far[edge]];
        if (keys[count] >= 0 && values[count] >= 0) count++;
      }
      sorted = sortPairs(keys.subarray(0, count), values.subarray(0, count), this.item.length);
      this.sortedEdges.set(`${kind}${end}`, sorted);
    }
    return sorted;
  }
}
