// The panel for a selected range or iteration: what is drawn inside it, added up.

import { frame } from "#page/camera";
import { copyButton, element, muted, swatch } from "#page/dom";
import { duration, moment, number, percent, total as totalTime } from "#page/format";
import { linkThat } from "#page/links";
import { numeric, table } from "#page/table";
import { STYLES } from "#page/theme";

/** @import { App } from "#page/app" */
/** @import { Layout } from "#page/layout" */
/** @import { Column } from "#page/table" */
/** @import { Role, Span } from "./types.d.ts" */

/**
 * The slots of one name in one lane.
 * @typedef {object} Total
 * @property {string} name
 * @property {string} style
 * @property {number} lane
 * @property {number} count
 * @property {number} ns the sum of their lengths
 * @property {number} covered the time in which at least one of them ran
 * @property {number} reach the latest end so far
 * @property {number} longestSlot
 * @property {boolean} estimated
 */

/**
 * A lane's slots that reach into a range, by start.
 * @param {Layout} layout
 * @param {Layout["rows"]} rows
 * @param {Span} range
 */
function slotsByStart(layout, rows, range) {
  const slots = [];
  for (const row of rows) {
    const [first, last] = layout.slotsIn(row, ...range);
    for (let slot = first; slot < last; slot++) slots.push(slot);
  }
  return rows.length > 1
    ? slots.sort((one, next) => layout.start[one] - layout.start[next])
    : slots;
}

/**
 * Slots that cross the range's ends count with the part inside it.
 * @param {Layout} layout
 * @param {Span} range
 * @param {Role} role
 */
function totals(layout, [from, to], role) {
  const rows = layout.rows.filter((row) => row.role === role);
  const lengthOf = (/** @type {number} */ slot) => layout.end[slot] - layout.start[slot];
  return [...new Set(rows.map((row) => row.lane))].flatMap((lane) => {
    /** @type {Map<string, Total>} */
    const byName = new Map();
    const own = rows.filter((row) => row.lane === lane);
    for (const slot of slotsByStart(layout, own, [from, to])) {
      const [start, end] = [Math.max(from, layout.start[slot]), Math.min(to, layout.end[slot])];
      if (end < start || (end === start && lengthOf(slot) > 0)) continue;
      const { name, style, state } = layout.appearanceOf(slot);
      let total = byName.get(name);
      if (!total) {
        const sums = { count: 0, ns: 0, covered: 0, reach: from, estimated: false };
        byName.set(name, (total = { name, style, lane, longestSlot: slot, ...sums }));
      }
      total.estimated ||= state === "inferred" || state === "untimed";
      total.count++;
      // A command that never finished was waiting for most of its bar.
      if (role === "command" && state === "unfinished") continue;
      total.ns += end - start;
      total.covered += Math.max(0, end - Math.max(start, total.reach));
      total.reach = Math.max(total.reach, end);
      if (lengthOf(slot) > lengthOf(total.longestSlot)) total.longestSlot = slot;
    }
    return [...byName.values()];
  });
}

/**
 * @param {App} app
 * @param {Span} range
 * @param {string} title
 * @param {Role} role
 */
function section(app, range, title, role) {
  const { trace, theme } = app;
  const time = trace.layout("time");
  const rows = totals(time, range, role);
  const label = (/** @type {Total} */ it) => (role === "idle" ? STYLES[it.style].label : it.name);
  const isShared = rows.some((total) => total.lane !== rows[0].lane);
  const name = (/** @type {Total} */ total) => {
    const target = { part: trace.part, items: [time.item[total.longestSlot]], span: null };
    const longest = linkThat(app, label(total), () => app.show(target));
    return [
      swatch(theme.colour(total)),
      Object.assign(longest, { title: "Show the longest" }),
      isShared && muted(` on ${trace.meta.lanes[total.lane].title}`),
    ];
  };
  /** @type {Column<Total>[]} */
  const columns = [
    [title, label, name],
    numeric("Count", (total) => total.count, number),
    numeric(
      "Total",
      (total) => total.ns,
      (ns, total) => totalTime(ns, total.estimated),
    ),
    numeric("Of the range", (total) => total.covered / (range[1] - range[0]), percent),
  ];
  return rows.length > 0 && table(`range-${role}`, rows, columns, 2);
}

/**
 * How to get the page of a stretch that this one does not hold.
 * @param {string} command
 * @param {Span} range
 * @param {boolean} partly whether it holds some of it
 */
function elsewhere(command, [from, to], partly) {
  const [start, end] = [Math.floor(from / 1000), Math.ceil(to / 1000)].map(
    (microseconds) => `${(microseconds / 1000).toFixed(3)}ms`,
  );
  const whole = `${command} --from ${start} --to ${end}`;
  const lack = partly
    ? "holds only a part of this. To see all of it"
    : "does not hold this. To see it";
  return [
    element("p", {}, `The page ${lack}, run:`),
    element(
      "p",
      { className: "command" },
      element("code", {}, whole),
      copyButton("Copy", () => whole),
    ),
  ];
}

/**
 * @param {App} app
 * @param {Span} range
 */
export function rangePanel(app, range) {
  const { iterations, meta } = app.run;
  const [length, bar] = [range[1] - range[0], iterations?.barWith(range) ?? -1];
  const start = moment(range[0], Math.max(1, length / 1000));
  const heading =
    iterations && bar >= 0
      ? element(
          "h2",
          {},
          `${iterations.title(bar)}: ${iterations.facts(bar)} `,
          muted(`from ${start}`),
        )
      : element("h2", {}, `${duration(length)} from ${start} `);
  if (meta.excerpt && !app.trace.holds(range))
    return [heading, ...elsewhere(meta.excerpt.command, range, app.trace.meets(range))];
  const zoom = () => {
    app.setView("time");
    frame(app, [], range);
  };
  if (bar < 0) heading.append(linkThat(app, "Zoom to it", zoom));
  return [
    heading,
    section(app, range, "Critical path", "path"),
    section(app, range, "Commands", "command"),
    section(app, range, "Queues idle, waiting for", "idle"),
    section(app, range, "Host", "host"),
  ];
}
