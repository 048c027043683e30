// Reads ids, times and places in each form that clweave prints them.

/** @import { Iterations } from "#page/iterations" */
/** @import { Trace } from "#page/trace" */
/** @import { Span } from "./types.d.ts" */

/** @type {Record<string, number>} */
const UNITS = { ns: 1, us: 1e3, µs: 1e3, μs: 1e3, ms: 1e6, s: 1e9, min: 6e10 };

/**
 * The item whose id a query holds: `blur q2#41`, `q2#41 (blur)`, `call 9 by app`, `return:12`.
 * -1 if the trace has none such, and `undefined` if the query holds no id.
 * @param {Trace} trace
 * @param {string} query
 */
export function itemNamed(trace, query) {
  const id = query
    .toLowerCase()
    .replace(/\s/g, " ")
    .replace(/^(enqueue|wait|return|poll):(?=\d)/, "call ")
    .replace(
      /^(user_event|unknown_event|callback):(?=\d)/,
      (_, kind) => `${kind.replace("_", " ")} `,
    )
    .match(/\bq\d+#\d+\b|\b(call|callback|user event|unknown event|range|loss) \d+\b/)?.[0];
  return id === undefined ? undefined : trace.find(id);
}

/**
 * All the moments that round to a time such as `1.250ms`, `~3 µs` or `989.148 196 ms`.
 * @param {string} text
 * @returns {Span | null}
 */
export function momentsOf(text) {
  const [, digits, decimals = "", unit] =
    /^[~≈]?(\d+(?:\.(\d+))?)([a-zµμ]+)$/.exec(text.replace(/\s/g, "").toLowerCase()) ?? [];
  if (!Object.hasOwn(UNITS, unit)) return null;
  const [at, half] = [Number(digits) * UNITS[unit], UNITS[unit] / 10 ** decimals.length / 2];
  return [at - half, at + half];
}

/**
 * The stretch that `--from 1ms --to 2ms`, `1ms to 2ms` or `#14` means.
 * @param {string} query
 * @param {Iterations | null} iterations
 * @returns {Span | null}
 */
export function stretchOf(query, iterations) {
  const index = /^(?:iterations? #?|#)(\d+)\b/i.exec(query)?.[1];
  const bar = index && iterations ? iterations.barOf(Number(index)) : -1;
  if (iterations && bar >= 0) return iterations.span(bar);
  const ends = /^\(?(?:--from[ =])?(.+?) (?:--)?to[ =](.+?)\)?$/.exec(query)?.slice(1) ?? [];
  const [from, to] = ends.map(momentsOf).map((span) => span && Math.round((span[0] + span[1]) / 2));
  return typeof from === "number" && typeof to === "number" && to > from ? [from, to] : null;
}

/**
 * In any case. The `…` of a name that was cut stands for anything.
 * @param {string} text
 * @param {string} query
 */
export function contains(text, query) {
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
 * a frame.
 * @param {Trace} trace
 * @param {string} query
 */
export function sitesAt({ meta }, query) {
  if (meta.places.some(({ text }) => text === query))
    return meta.placeOf.map((place) => meta.places[place].text === query);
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
