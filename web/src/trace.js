// The trace as the library analysed it. This only looks things up.

import { Columns } from "#page/columns";
import { Iterations } from "#page/iterations";
import { Layout } from "#page/layout";
import { find, firstAtLeast } from "#page/sorted";

/** @import { Meta, Span, ViewName } from "./types.d.ts" */
/** @typedef {{from: number, to: number, kind: number}} Edge */

/** All that the page holds: what it says of the whole run, and one or several parts of that. */
export class Run {
  /** @type {Trace[]} */
  #parts = [];

  /** @param {{meta: Meta, columns: Columns[]}} data */
  constructor({ meta, columns }) {
    this.meta = meta;
    this.columns = columns;
    /** Whether its parts leave some of the run out. */
    this.hasGaps = meta.parts.some(({ title }) => title !== "");
    this.iterations = meta.loop && new Iterations(meta.loop, columns[0]);
  }

  /** @param {number} index */
  part(index) {
    return (this.#parts[index] ??= new Trace(this, index));
  }

  /** The part that holds most of a stretch, or -1. @param {Span} span */
  partAt([from, to]) {
    const shared = this.meta.parts.map(({ span }) =>
      span ? Math.min(to, span[1]) - Math.max(from, span[0]) : Infinity,
    );
    return Math.max(...shared) > 0 ? shared.indexOf(Math.max(...shared)) : -1;
  }
}

/** One part. */
export class Trace {
  /**
   * @param {Run} run
   * @param {number} part
   */
  constructor(run, part) {
    const meta = { ...run.meta.parts[part], ...run.meta };
    this.run = run;
    this.part = part;
    this.meta = meta;
    this.columns = run.columns[part] ?? new Columns();
    this.queue = this.columns.integers("commands.queue");
    this.call = this.columns.integers("commands.call");
    this.site = this.columns.integers("calls.site");
    this.firstCall = this.queue.length;
    this.firstOther = this.firstCall + this.site.length;
    this.itemCount = this.firstOther + meta.others.length;
    const [next, skipped] = [meta.queues.map(() => -1), this.columns.integers("commands.skipped")];
    /** Each command's index in its queue. */
    this.indexInQueue = this.queue.map((queue, at) => (next[queue] += 1 + skipped[at]));
    /** @type {Partial<Record<ViewName, Layout>>} */
    this.layouts = {};
  }

  /** Whether it has all that happened in a stretch. @param {Span} span */
  holds([from, to]) {
    const { span } = this.meta;
    return !span || (from >= span[0] && to <= span[1]);
  }

  /** Whether it has any of that. @param {Span} span */
  meets([from, to]) {
    const { span } = this.meta;
    return !span || (to > span[0] && from < span[1]);
  }

  /** The headings that fold a lane away. @param {number} lane */
  headingsOver(lane) {
    const { lanes } = this.meta;
    const over = [];
    for (let [above, { depth }] = [lane - 1, lanes[lane]]; above >= 0; above--) {
      if (lanes[above].depth >= depth) continue;
      depth = lanes[above].depth;
      if (lanes[above].heading) over.push(above);
    }
    return over;
  }

  /**
   * The items at one end of each edge of a kind.
   * @param {number} kind
   * @param {"from" | "to"} end
   */
  edgeEnds(kind, end) {
    return this.columns.integers(`edges${kind}.${end}`);
  }

  /** @param {ViewName} name */
  layout(name) {
    return (this.layouts[name] ??= new Layout(this, name));
  }

  /** @param {number} item */
  isCommand(item) {
    return item < this.firstCall;
  }

  /** The call that an item is, or that made it, or -1. @param {number} item */
  callOf(item) {
    if (this.isCommand(item)) return this.call[item];
    return item < this.firstOther ? item - this.firstCall : (this.other(item).call ?? -1);
  }

  /** @param {number} item one that is neither a command nor a call */
  other(item) {
    return this.meta.others[item - this.firstOther];
  }

  /** `q2#41`, `call 9` or `user event 0`. @param {number} item */
  id(item) {
    if (this.isCommand(item)) return `q${this.queue[item]}#${this.indexInQueue[item]}`;
    if (item < this.firstOther)
      return `call ${this.columns.integers("calls.number")[item - this.firstCall]}`;
    return this.other(item).id;
  }

  /** The item with an id, or -1. @param {string} id */
  find(id) {
    const [, queue, index] = (/^q(\d+)#(\d+)$/i.exec(id) ?? []).map(Number);
    if (queue >= 0)
      return this.queue.findIndex((q, at) => q === queue && this.indexInQueue[at] === index);
    const call = Number(/^call (\d+)$/i.exec(id)?.[1]);
    if (call >= 0) return this.findCall(call);
    const other = this.meta.others.findIndex((candidate) => candidate.id === id.toLowerCase());
    return other < 0 ? -1 : this.firstOther + other;
  }

  /** The item of a call, or of the loop that it is folded into, or -1. @param {number} id */
  findCall(id) {
    const ids = this.columns.integers("calls.number");
    const folded = this.columns.integers("calls.folded");
    let row = find(ids, id);
    if (row < 0 && !this.meta.span && id < folded.reduce((sum, count) => sum + count, ids.length)) {
      row = firstAtLeast(ids, id) - 1;
      while (row >= 0 && folded[row] === 0) row--;
    }
    return row < 0 ? -1 : this.firstCall + row;
  }

  /** Where an item lies in time, and how it looks there. @param {number} item */
  describe(item) {
    const time = this.layout("time");
    const slot = time.slotOf[item];
    const lane = this.meta.lanes[time.rowOf(slot).lane];
    return {
      appearance: time.appearanceOf(slot),
      start: time.start[slot],
      end: time.end[slot],
      lane,
    };
  }

  /** What became of an item that has no end. @param {number} item */
  unfinished(item) {
    if (!this.meta.isLast) return "not done in this part";
    if (this.isCommand(item)) return "never finished";
    const { style } = this.describe(item).appearance;
    return style === "user" ? "never set" : style === "range" ? "never ended" : "never returned";
  }

  /** When the driver took a command. @param {number} command */
  queued(command) {
    const { start } = this.describe(this.firstCall + this.call[command]);
    return start + this.columns.numbers("commands.queuedAfterCall")[command];
  }

  /** What held a command up once it was ready, besides the driver. @param {number} command */
  delays(command) {
    const [commands, kinds] = ["command", "kind"].map((it) =>
      this.columns.integers(`delays.${it}`),
    );
    const found = [];
    for (let at = firstAtLeast(commands, command); commands[at] === command; at++) {
      const length = this.columns.numbers("delays.length")[at];
      found.push({ length, words: this.meta.delays[kinds[at]] });
    }
    return found;
  }

  /** The bytes that a slot in a row of memory stands for. @param {number} slot */
  memoryAt(slot) {
    const rows = this.layout("time").rows.filter(
      (row) => row.role === "memory" && row.first <= slot,
    );
    const index = rows.reduce((sum, row) => sum + Math.min(row.end, slot) - row.first, 0);
    return this.columns.numbers("memory.bytes")[index];
  }

  /** `blur q2#41`, `clFinish` or `user event 0`. @param {number} item */
  title(item) {
    const { name } = this.describe(item).appearance;
    return this.isCommand(item) ? `${name} ${this.id(item)}` : name;
  }

  /** Where an item was made, as the report prints it. @param {number} item */
  place(item) {
    const call = this.callOf(item);
    return call < 0 ? undefined : this.meta.places[this.meta.placeOf[this.site[call]]];
  }

  /** The stack that made an item, from the user's line outwards. @param {number} item */
  stack(item) {
    const call = this.callOf(item);
    const { frames, sites } = this.meta;
    return call < 0 ? [] : sites[this.site[call]].map((frame) => frames[frame]);
  }

  /** The first of those, with its function but not that one's namespaces. @param {number} item */
  source(item) {
    return this.stack(item)[0]?.replace(/(?<= in )(\w+::)+(?=\w+::\w+$)/, "");
  }

  /**
   * The edges that have an item at one end.
   * @param {"from" | "to"} end
   * @param {number} item
   */
  edgesAt(end, item) {
    /** @type {Edge[]} */
    const found = [];
    this.meta.edgeKinds.forEach((_, kind) => {
      const ends = this.edgeEnds(kind, end);
      for (let at = ends.indexOf(item); at >= 0; at = ends.indexOf(item, at + 1)) {
        found.push({
          from: this.edgeEnds(kind, "from")[at],
          to: this.edgeEnds(kind, "to")[at],
          kind,
        });
      }
    });
    return found;
  }

  /**
   * The library's chain of last-arriving dependencies, from an item back towards the root.
   * @param {number} item
   * @param {number} limit
   */
  why(item, limit) {
    const [cause, kinds, items] = ["cause", "kind", "item"].map((c) =>
      this.columns.integers(`why.${c}`),
    );
    /** @type {Edge[]} */
    const chain = [];
    // A blocking call has several nodes; the last is its return.
    for (let at = items.lastIndexOf(item); cause[at] >= 0 && chain.length < limit; at = cause[at]) {
      const [from, to] = [items[cause[at]], items[at]];
      if (from !== to) chain.push({ from, to, kind: kinds[at] });
    }
    return chain;
  }

  /** The command that a call enqueued, or -1. @param {number} call */
  commandOf(call) {
    return find(this.call, call);
  }

  /** @param {number} item */
  isCritical(item) {
    const time = this.layout("time");
    const path = time.rows.find((row) => row.role === "path");
    return Boolean(path && time.item.subarray(path.first, path.end).includes(item));
  }
}
