// The left panel: the summary, or the facts and relations of the selection.

import { whyChain } from "#page/chain";
import { badge, byId, element, link, muted, refill } from "#page/dom";
import { bytes, duration, moment, number } from "#page/format";
import { itemLink, linkThat } from "#page/links";
import { goBack } from "#page/permalink";
import { CHAIN_PAGE } from "#page/selection";
import { summaryPanel } from "#page/summary";
import { rangePanel } from "#page/totals";

/** @import { App } from "#page/app" */
/** @import { Selection } from "#page/selection" */
/** @import { Edge } from "#page/trace" */
/** @import { Lane } from "./types.d.ts" */
/** @typedef {[name: string, value: Node | string | undefined]} Fact */

const MOST_LINKS = 30;

/** @param {Lane} lane */
const laneName = ({ title, detail }) => (detail ? `${title}, ${detail}` : title);

/**
 * @param {App} app
 * @param {number} command
 * @returns {Fact[]}
 */
function commandFacts(app, command) {
  const { trace } = app;
  const { appearance, start, end, lane } = trace.describe(command);
  const value = (/** @type {string} */ name) => trace.columns.numbers(`commands.${name}`)[command];
  const measured = appearance.state === "plain";
  const timed = measured || appearance.state === "inferred";
  const about = measured ? "" : "≈ ";
  const size = value("bytes");
  const rate = measured && end > start ? `, ${bytes((size * 1e9) / (end - start))}/s` : "";
  const call = trace.firstCall + trace.call[command];
  return [
    ["Queue", lane.title],
    ["Took", timed ? about + duration(end - start) : "not known"],
    ["Queued", measured ? moment(trace.queued(command)) : undefined],
    ["Submitted", measured ? moment(start - value("submittedBeforeStart")) : undefined],
    ["Started", timed ? about + moment(start) : undefined],
    ["Ended", timed ? about + moment(end) : undefined],
    ["Size", size ? bytes(size) + rate : undefined],
    ["Work size", trace.meta.workSizes[value("work")]],
    ["Memory", trace.meta.accesses[value("access")] || undefined],
    ["Call", itemLink(app, call, `${trace.title(call)}, ${trace.id(call).replace(" ", "\u00a0")}`)],
    ["Thread", laneName(trace.describe(call).lane)],
  ];
}

/**
 * @param {App} app
 * @param {number} item
 * @returns {Fact[]}
 */
function hostFacts(app, item) {
  const { trace } = app;
  const { appearance, start, end, lane } = trace.describe(item);
  const open = appearance.state === "unfinished";
  const call = trace.callOf(item);
  const isCall = item < trace.firstOther;
  const result = !isCall || open ? undefined : trace.columns.integers("calls.result")[call];
  const command = isCall ? trace.commandOf(call) : -1;
  const folded = isCall ? trace.columns.integers("calls.folded")[call] : 0;
  /** @type {Fact[]} */
  const times =
    isCall && trace.meta.earlierCalls.includes(call)
      ? [["Made", "before recording was started; its times are not known"]]
      : [
          ["Took", `${open ? "at least " : ""}${duration(end - start)}`],
          ["Began", moment(start)],
          ["Ended", open ? trace.unfinished(item) : moment(end)],
        ];
  return [
    ["Id", trace.id(item)],
    ["About", isCall ? undefined : (trace.other(item).about ?? undefined)],
    ["Loop", folded > 0 ? `${number(folded + 1)} calls, drawn as one` : undefined],
    ["Made by", isCall || call < 0 ? undefined : itemLink(app, trace.firstCall + call)],
    ["Lane", laneName(lane)],
    ...times,
    ["Result", result === undefined ? undefined : trace.meta.errors[result]],
    ["Command", command < 0 ? undefined : itemLink(app, command)],
  ];
}

/**
 * @param {App} app
 * @param {string} title
 * @param {Edge[]} all
 * @param {"from" | "to"} end
 */
function relations(app, title, all, end) {
  if (!all.length) return [];
  // A wait list may name one event several times.
  const edges = [...new Map(all.map((edge) => [`${edge[end]} ${edge.kind}`, edge])).values()];
  const lines = edges
    .slice(0, MOST_LINKS)
    .map((edge) =>
      element(
        "li",
        {},
        itemLink(app, edge[end]),
        muted(` (${app.trace.meta.edgeKinds[edge.kind].name})`),
      ),
    );
  const more = edges.length > MOST_LINKS && muted(`and ${number(edges.length - MOST_LINKS)} more`);
  return [element("h3", {}, title), element("ul", { className: "links" }, ...lines, more)];
}

/**
 * @param {App} app
 * @param {Selection} selection
 */
function selectionPanel(app, { item, before, after, chain }) {
  const { trace } = app;
  const { appearance, start, end } = trace.describe(item);
  const { state } = appearance;
  const facts = trace.isCommand(item) ? commandFacts(app, item) : hostFacts(app, item);
  facts.unshift(["Source", trace.source(item)], ["Via", trace.place(item)?.via ?? undefined]);
  facts.push(["Called from", trace.stack(item).slice(1).join("\n") || undefined]);
  const known = facts.flatMap(([name, value]) =>
    value === undefined ? [] : [element("dt", {}, name), element("dd", {}, value)],
  );
  const isError = state === "failed" || (state === "unfinished" && trace.meta.isLast);
  const badges = [
    state !== "plain" && badge(state, isError ? "error" : ""),
    !trace.meets([start - 1, end + 1]) &&
      badge("outside this part: some of its links are missing", ""),
    trace.isCritical(item) && badge("on the critical path", "critical"),
  ];
  const why = [
    element("h3", {}, "Why not sooner: the last to arrive"),
    whyChain(app, item, CHAIN_PAGE / 2),
  ];
  const links = [
    ...(chain.length ? why : []),
    ...relations(app, "What it waited for", before, "from"),
    ...relations(app, "What waited for it", after, "to"),
  ];
  return [
    element("h2", {}, `${trace.title(item)} `, ...badges),
    element(
      "div",
      { className: "columns" },
      element("div", {}, element("dl", { className: "facts" }, ...known)),
      element("div", {}, ...links),
    ),
  ];
}

/** @param {App} app */
export function showDetails(app) {
  const { selection, range } = app;
  const panel = selection ? selectionPanel(app, selection) : range && rangePanel(app, range);
  const wayBack = element(
    "nav",
    { ariaLabel: "Way back" },
    link("← Back", () => goBack(app)),
    linkThat(app, "Summary", () => app.select(-1)),
  );
  refill(byId("details"), panel ? [wayBack, ...panel] : summaryPanel(app));
}
