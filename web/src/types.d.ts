// What src/render/page writes. docs/timeline.md describes the file's layout.
//
// An item is a thing with identity: commands come first, then calls, then the rest (callbacks,
// user events, ranges, losses). A slot is one shape in one row of a layout, and names an item.

export type ViewName = "time" | "order";

/** How a slot is drawn. Slots that look alike share one. */
export interface Look {
  name: string;
  /** A key of `STYLES` in theme.js. */
  style: string;
  mark: "plain" | "inferred" | "untimed" | "unfinished" | "failed";
}

export interface Lane {
  title: string;
  detail: string;
  /** A heading holds the deeper lanes that follow it. */
  heading: boolean;
  depth: number;
  /** For a counter, the value that fills its row; `detail` is the unit. */
  full?: number | null;
}

/** Slots in `path` and `idle` rows only refer to their item; a `counter` slot holds a level. */
export type Role = "path" | "host" | "command" | "idle" | "counter";

export interface RowData {
  lane: number;
  role: Role;
  slots: number;
}

export interface EdgeKind {
  name: string;
  /** A key of `ARROWS` in theme.js. */
  style: string;
  /** Whether it leaves its source's start, not its end. */
  fromStart: boolean;
  /** Whether it reaches its target's end, not its start. */
  toEnd: boolean;
}

export interface Finding {
  kind: string;
  severity: "error" | "warning" | "note";
  message: string;
  help: string;
  count: number;
  notes: string[];
  places: { item: number; site: string; label: string }[];
  /** All that takes part, cause first. */
  items: number[];
}

export interface KernelRow {
  name: string;
  style: string;
  count: number;
  total: number | null;
  /** Whether `total` includes times that were not measured. */
  estimated: boolean;
  median: number | null;
  p99: number | null;
  bytes: number;
}

export interface Share {
  name: string;
  style: string;
  ns: number;
}

/** `waiter` is null for the host. */
export interface QueueWait {
  producer: number;
  waiter: number | null;
  count: number;
}

export interface Meta {
  title: string;
  counts: string;
  verdict: string;
  advice: string[];
  shares: Share[];
  kernels: KernelRow[];
  queues: string[];
  queueWaits: QueueWait[];
  findings: Finding[];
  /** What the check comes to, as a word and as the end of `clweave check`'s last line. */
  conclusion: "passed" | "passed-with-limits" | "incomplete" | "failed";
  checkSummary: string;
  /** Those of the notes that say what could not be checked. */
  unchecked: string[];
  notes: string[];
  /** What casts doubt on every result. */
  warnings: string[];
  /** The view to open with, and the times to show first. */
  view: ViewName;
  opening: [number, number];
  lanes: Lane[];
  rows: Record<ViewName, RowData[]>;
  looks: Look[];
  edgeKinds: EdgeKind[];
  /** For each stack, its frames from the user's line outwards. */
  sites: string[][];
  /** Names of error codes. */
  errors: Record<string, string>;
  workSizes: string[];
  accesses: string[];
  /** The items after the calls, each with the call that made it. */
  others: { id: string; about: string | null; call: number | null }[];
}

export interface Edge {
  from: number;
  to: number;
  kind: number;
}

export type Span = [number, number];

declare global {
  interface Window {
    clweave: import("#page/app").App;
  }
}
