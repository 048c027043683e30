// "Why not sooner": the chain of `clweave why`, with the time that passed between its steps.

import { element, link, muted } from "#page/dom";
import { duration, moment } from "#page/format";
import { itemLink } from "#page/links";

/** @import { App } from "#page/app" */
/** @import { Edge, Trace } from "#page/trace" */

/** So many of a thread's calls are searched for one that explains a gap. */
const MOST_SEARCHED = 10_000;

/** @param {string} state */
const hasTimes = (state) => state === "plain" || state === "inferred";

/**
 * What a thread did between two of its steps, if one call took most of that.
 * @param {Trace} trace
 * @param {Edge} edge
 * @param {number} gap
 */
function hostTime(trace, { from, to }, gap) {
  const { slotOf, start, end, item } = trace.layout("time");
  const last = Math.min(slotOf[to], slotOf[from] + MOST_SEARCHED);
  const oneLane = trace.describe(from).lane === trace.describe(to).lane;
  for (let slot = slotOf[from] + 1; oneLane && slot < last; slot++) {
    const length = end[slot] - start[slot];
    if (length > gap / 2 && length <= gap)
      return `${duration(gap)} on the host, ${duration(length)} of it in ${trace.title(item[slot])}`;
  }
  return `${duration(gap)} on the host`;
}

/**
 * What passed from the arrival of one step until the step that waited for it went on.
 * @param {Trace} trace
 * @param {Edge} edge
 */
function delay(trace, edge) {
  const [source, waiter] = [trace.describe(edge.from), trace.describe(edge.to)];
  const { fromStart, toEnd, style } = trace.meta.edgeKinds[edge.kind];
  if (!hasTimes(waiter.appearance.state) || source.appearance.state === "untimed") return "";
  const about = [source, waiter].some((it) => it.appearance.state === "inferred") ? "≈ " : "";
  const arrived = fromStart ? source.start : source.end;
  if (trace.isCommand(edge.to)) {
    const parts = trace.delays(edge.to);
    const named = parts.reduce((sum, part) => sum + part.length, 0);
    const rest = waiter.start - Math.max(arrived, trace.queued(edge.to)) - named;
    const all = [...parts, { length: rest, words: "in the driver" }].filter((it) => it.length > 0);
    return all.map(({ length, words }) => `${about}${duration(length)} ${words}`).join(", then ");
  }
  const isUserEvent = waiter.appearance.style === "user";
  const gap = (toEnd || isUserEvent ? waiter.end : waiter.start) - arrived;
  if (gap <= 0) return "";
  return style === "thread" ? hostTime(trace, edge, gap) : `${about}${duration(gap)} later`;
}

/**
 * @param {App} app
 * @param {Edge} edge
 */
function step(app, edge) {
  const { trace } = app;
  const { appearance, start, end } = trace.describe(edge.from);
  // A user event arrives where it is set, not where it was made.
  const setter = appearance.style === "user" ? trace.edgesAt("to", edge.from)[0]?.from : undefined;
  const place = trace.source(setter ?? edge.from);
  const about = appearance.state === "inferred" ? "≈ " : "";
  const times = hasTimes(appearance.state)
    ? `took ${about}${duration(end - start)} from ${about}${moment(start, 1000, 1e6)}`
    : appearance.state === "unfinished"
      ? trace.unfinished(edge.from)
      : appearance.state;
  const passed = delay(trace, edge);
  return element(
    "li",
    {},
    passed !== "" && element("p", { className: "delay" }, passed),
    itemLink(app, edge.from),
    muted(` (${trace.meta.edgeKinds[edge.kind].name}) ${times}${place ? `, at ${place}` : ""}`),
  );
}

/**
 * @param {App} app
 * @param {number} item
 * @param {number} length
 * @returns {HTMLElement}
 */
export function whyChain(app, item, length) {
  const chain = app.trace.why(item, length + 1);
  const further = () => {
    const longer = whyChain(app, item, 4 * length);
    list.replaceWith(longer);
    longer.children[length].querySelector("a")?.focus();
  };
  const list = element(
    "ol",
    { className: "links chain" },
    ...chain.slice(0, length).map((edge) => step(app, edge)),
    chain.length > length && element("li", {}, link("Further back…", further)),
  );
  return list;
}
