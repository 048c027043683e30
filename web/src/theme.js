// Colours and shapes. The hues follow Okabe and Ito's palette for colour-blind readers, and
// whatever matters is told by shape or label as well.

/** @import { Appearance, ViewName } from "./types.d.ts" */
/** @typedef {[light: string, dark: string]} Pair */

/** @satisfies {Record<string, Pair>} */
const BASE_COLOURS = {
  paper: ["#ffffff", "#14171c"],
  band: ["#f4f6f8", "#1d2229"],
  rule: ["#dce1e7", "#323943"],
  ink: ["#1b222c", "#e7ebf0"],
  muted: ["#5d6877", "#9aa6b5"],
  link: ["#0067a3", "#6cbcf0"],
  bar: ["#7f9dba", "#5c7d9e"],
  critical: ["#f09a00", "#ffb02e"],
  warning: ["#9a6200", "#ffb02e"],
  error: ["#c24400", "#ff8a4d"],
};

/**
 * @typedef {object} Style
 * @property {string} label its name in the legend
 * @property {"Commands" | "Host" | "Idle, waiting for" | ""} group
 * @property {Pair} colour
 * @property {"diamond" | "bar" | "hourglass"} [glyph] for commands that take no time
 */

/** @type {Pair} */
const SYNC = ["#2b3440", "#dfe5ec"];
/** @type {Pair} */
const USER = ["#e3cf28", "#d9c83a"];

/** @type {Record<string, Style>} */
export const STYLES = {
  kernel: { label: "kernel", group: "Commands", colour: ["#0072b2", "#3d97d4"] },
  write: { label: "write", group: "Commands", colour: ["#00916a", "#1fb58c"] },
  read: { label: "read", group: "Commands", colour: ["#b85c93", "#d98ab7"] },
  memory: { label: "copy, fill, map", group: "Commands", colour: ["#7fd0d6", "#86d3d9"] },
  other: { label: "other", group: "Commands", colour: ["#8a7f6a", "#a89c85"] },
  marker: { label: "marker", group: "Commands", colour: SYNC, glyph: "diamond" },
  barrier: { label: "barrier", group: "Commands", colour: SYNC, glyph: "bar" },
  wait: { label: "wait for events", group: "Commands", colour: SYNC, glyph: "hourglass" },
  call: { label: "call", group: "Host", colour: ["#b4bdc9", "#566170"] },
  enqueue: { label: "enqueue", group: "Host", colour: ["#8fb4d4", "#4d7396"] },
  blocked: { label: "blocked", group: "Host", colour: ["#667285", "#8994a5"] },
  build: { label: "build", group: "Host", colour: ["#c9b79c", "#8c7b60"] },
  callback: { label: "callback", group: "Host", colour: ["#7d6bc4", "#a595e6"] },
  range: { label: "range", group: "Host", colour: ["#d8e6dc", "#33493c"] },
  user: { label: "user event", group: "Host", colour: USER },
  lost: { label: "lost records", group: "Host", colour: BASE_COLOURS.error },
  counter: { label: "", group: "", colour: ["#8fb4d4", "#4d7396"] },
  amount: { label: "", group: "", colour: ["#d5dfea", "#2d3a49"] },
  host: { label: "the host", group: "Idle, waiting for", colour: ["#cfd5dd", "#46505d"] },
  queue: { label: "another queue", group: "Idle, waiting for", colour: ["#56b4e9", "#56b4e9"] },
  "idle-user": { label: "a user event", group: "Idle, waiting for", colour: USER },
  driver: { label: "the driver", group: "Idle, waiting for", colour: ["#8c5a3c", "#c08a68"] },
  compiler: { label: "the compiler", group: "Idle, waiting for", colour: ["#c9b79c", "#8c7b60"] },
};

/**
 * @typedef {object} ArrowStyle
 * @property {string} label
 * @property {Pair} colour
 * @property {number[]} dash
 * @property {number} spacingPx the least distance between arrows
 * @property {ViewName[]} views where it shows without a selection
 */

/** @type {ViewName[]} */
const BOTH = ["time", "order"];
/** @type {Pair} */
const CALLING = ["#5b8fbf", "#6f9cc4"];
/** @type {Pair} */
const FAINT = ["#a3adbb", "#667285"];

/** @type {Record<string, ArrowStyle>} */
export const ARROWS = {
  list: { label: "wait list", colour: BASE_COLOURS.ink, dash: [], spacingPx: 12, views: BOTH },
  user: {
    label: "user event",
    colour: ["#8f7f00", "#d9c83a"],
    dash: [],
    spacingPx: 12,
    views: BOTH,
  },
  host: {
    label: "host wait",
    colour: BASE_COLOURS.muted,
    dash: [5, 3],
    spacingPx: 24,
    views: BOTH,
  },
  done: { label: "already done", colour: FAINT, dash: [5, 3], spacingPx: 24, views: ["order"] },
  callback: {
    label: "callback",
    colour: STYLES.callback.colour,
    dash: [5, 3],
    spacingPx: 24,
    views: BOTH,
  },
  poll: { label: "poll", colour: STYLES.read.colour, dash: [1, 3], spacingPx: 48, views: ["time"] },
  resume: {
    label: "enqueued after",
    colour: CALLING,
    dash: [2, 2],
    spacingPx: 24,
    views: ["order"],
  },
  barrier: {
    label: "barrier order",
    colour: BASE_COLOURS.muted,
    dash: [],
    spacingPx: 12,
    views: ["order"],
  },
  order: { label: "queue order", colour: FAINT, dash: [], spacingPx: 12, views: ["order"] },
  enqueue: { label: "enqueue", colour: CALLING, dash: [2, 2], spacingPx: 24, views: [] },
  thread: { label: "thread order", colour: CALLING, dash: [1, 3], spacingPx: 24, views: [] },
};

/** Kernels differ in lightness, which every reader can tell. @type {Pair[]} */
const KERNEL_SHADES = [
  STYLES.kernel.colour,
  ["#173f7c", "#9cc8f5"],
  ["#4a90e2", "#2563b0"],
  ["#2f6277", "#5f9fb5"],
];

export const FONT = "Inter, system-ui, sans-serif";

/**
 * @typedef {object} Paint
 * @property {string} fill
 * @property {string} text a colour that reads on `fill`
 * @property {number} pixel `fill` as ImageData holds it, without alpha
 */

export class Theme {
  /**
   * @param {boolean | null} dark null to follow the system
   * @param {{name: string, style: string}[]} ranked the longest kernels come first, and differ most
   */
  constructor(dark, ranked) {
    this.isChosen = dark !== null;
    this.dark = dark ?? matchMedia("(prefers-color-scheme: dark)").matches;
    const kernels = ranked.filter(({ style }) => style === "kernel");
    this.ranks = new Map(kernels.map(({ name }, rank) => [name, rank]));
    const chosen = Object.entries(BASE_COLOURS).map(([name, pair]) => [name, this.pick(pair)]);
    this.base = /** @type {Record<keyof BASE_COLOURS, string>} */ (Object.fromEntries(chosen));
    /** @type {WeakMap<Appearance, Paint>} */
    this.paints = new WeakMap();
  }

  /** Hands the colours to the style sheet. */
  apply() {
    const { style } = document.documentElement;
    style.colorScheme = this.dark ? "dark" : "light";
    for (const [name, colour] of Object.entries(this.base)) style.setProperty(`--${name}`, colour);
  }

  /** @param {Pair} pair */
  pick(pair) {
    return pair[Number(this.dark)];
  }

  /** @param {{name: string, style: string}} appearance */
  colour({ name, style }) {
    if (style !== "kernel") return this.pick(STYLES[style].colour);
    return this.pick(KERNEL_SHADES[(this.ranks.get(name) ?? 0) % KERNEL_SHADES.length]);
  }

  /** @param {Appearance} appearance */
  paint(appearance) {
    let paint = this.paints.get(appearance);
    if (!paint) {
      const fill = appearance.state === "failed" ? this.base.error : this.colour(appearance);
      const [red, green, blue] = [1, 3, 5].map((at) => parseInt(fill.slice(at, at + 2), 16));
      const text = 0.3 * red + 0.59 * green + 0.11 * blue > 138 ? "#11161d" : "#ffffff";
      paint = { fill, text, pixel: red | (green << 8) | (blue << 16) };
      this.paints.set(appearance, paint);
    }
    return paint;
  }
}
