// The bars of the overview. Each is one iteration of the main loop, or in a very long run several.

import { duration, number } from "#page/format";
import { clamp, firstAtLeast } from "#page/sorted";

/** @import { Columns } from "#page/columns" */
/** @import { Loop, Span } from "./types.d.ts" */

export class Iterations {
  /**
   * @param {Loop} loop
   * @param {Columns} columns
   */
  constructor(loop, columns) {
    const [counts, lengths, apart, besideLongest] = [
      "count",
      "length",
      "apart",
      "besideLongest",
    ].map((name) => columns.numbers(`bars.${name}`));
    this.loop = loop;
    this.bars = counts.length;
    /** For each bar and one more, when it begins. */
    this.start = new Float64Array(this.bars + 1).fill(loop.span[0]);
    /** For each bar and one more, the index of its first iteration. */
    this.first = new Float64Array(this.bars + 1).fill(loop.first);
    for (let bar = 0; bar < this.bars; bar++) {
      this.start[bar + 1] = this.start[bar] + lengths[bar];
      this.first[bar + 1] = this.first[bar] + counts[bar];
    }
    this.count = this.first[this.bars] - loop.first;
    /** Each bar's time without compilation and pauses in the recording. */
    this.work = lengths.map((length, bar) => length - apart[bar]);
    /** The same for its longest iteration. */
    this.longest = this.work.map((work, bar) => work - besideLongest[bar]);
  }

  /**
   * @param {number} bar
   * @returns {Span}
   */
  span(bar) {
    return [this.start[bar], this.start[bar + 1]];
  }

  /** The bar that holds a moment, or the nearest. @param {number} at */
  barAt(at) {
    return clamp(firstAtLeast(this.start, at + 0.5) - 1, 0, this.bars - 1);
  }

  /** The bar that holds an iteration, or -1. @param {number} index */
  barOf(index) {
    return index < this.first[this.bars] ? firstAtLeast(this.first, index + 1) - 1 : -1;
  }

  /** The bar that is exactly this span, or -1. @param {Span} span */
  barWith([from, to]) {
    const bar = this.barAt((from + to) / 2);
    return this.start[bar] === from && this.start[bar + 1] === to ? bar : -1;
  }

  /** Of some bars in a row, the one with the longest iteration. @type {(first: number, end: number) => number} */
  slowestOf(first, end) {
    let slowest = first;
    for (let bar = first + 1; bar < end; bar++)
      if (this.longest[bar] > this.longest[slowest]) slowest = bar;
    return slowest;
  }

  /** The mean iteration of some bars in a row. @type {(first: number, end: number) => number} */
  meanOf(first, end) {
    const work = this.work.subarray(first, end).reduce((sum, one) => sum + one, 0);
    return work / (this.first[end] - this.first[first]);
  }

  /** @param {number} work of one iteration */
  isSlow(work) {
    return work > (this.loop.slowAbove ?? Infinity);
  }

  /** `Iteration #14`. @param {number} bar */
  title(bar) {
    const [first, next] = [this.first[bar], this.first[bar + 1]];
    return next - first > 1 ? `Iterations #${first} to #${next - 1}` : `Iteration #${first}`;
  }

  /** `31.0 ms, 2.5 times the median`. @param {number} bar */
  facts(bar) {
    const [count, work] = [this.first[bar + 1] - this.first[bar], this.work[bar]];
    const ratio = this.longest[bar] / Math.max(1, this.loop.median);
    const [from, to] = this.span(bar);
    const aside = to - from - work > work / 100 ? " besides what is set apart" : "";
    const took =
      count > 1
        ? `${duration(work / count)} each${aside}; the longest ${duration(this.longest[bar])}`
        : duration(work) + aside;
    if (this.loop.slowAbove === null) return `about ${took}`;
    return `${took}, ${number(Number(ratio.toPrecision(2)))} times the median`;
  }
}
