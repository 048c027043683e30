// The panel for a selected range: what is drawn inside it, added up.

import { element, link, swatch } from "#page/dom";
import { duration, moment, number, percent, total as totalTime } from "#page/format";
import { nameColumn } from "#page/lists";
import { numeric, table } from "#page/table";
import { STYLES } from "#page/theme";

/** @import { App } from "#page/app" */
/** @import { Column } from "#page/table" */
/** @import { Role, Span } from "./types.d.ts" */
/** @typedef {{name: string, style: string, count: number, ns: number, estimated: boolean}} Total */

/**
 * Slots that cross the range's ends count with the part inside it.
 * @param {App} app
 * @param {Span} range
 * @param {Role} role
 */
function totals({ layout, trace }, [from, to], role) {
  const { appearances } = trace.meta;
  const [counts, times] = [
    new Float64Array(appearances.length),
    new Float64Array(appearances.length),
  ];
  for (const row of layout.rows.filter((row) => row.role === role)) {
    const [first, last] = layout.slotsIn(row, from, to);
    for (let slot = first; slot < last; slot++) {
      const inside = Math.min(to, layout.end[slot]) - Math.max(from, layout.start[slot]);
      if (inside < 0) continue;
      counts[layout.appearance[slot]]++;
      times[layout.appearance[slot]] += inside;
    }
  }
  /** @type {Map<string, Total>} */
  const byName = new Map();
  appearances.forEach(({ name, style, state }, appearance) => {
    if (!counts[appearance]) return;
    const total = byName.get(name) ?? { name, style, count: 0, ns: 0, estimated: false };
    total.estimated ||= state === "inferred" || state === "untimed";
    total.count += counts[appearance];
    // A command that never finished was waiting for most of its bar.
    total.ns += role === "command" && state === "unfinished" ? 0 : times[appearance];
    byName.set(name, total);
  });
  return [...byName.values()];
}

/**
 * @param {App} app
 * @param {Span} range
 */
export function rangePanel(app, range) {
  const length = range[1] - range[0];
  /** @type {(name: (total: Total) => string) => Column<Total>} */
  const plain = (name) => ["Name", name, (total) => [swatch(app.theme.colour(total)), name(total)]];
  /** @type {[string, Role, Column<Total>][]} */
  const parts = [
    ["Commands", "command", nameColumn(app)],
    ["Critical path", "path", plain((total) => total.name)],
    ["Queues idle, waiting for", "idle", plain((total) => STYLES[total.style].label)],
    ["Host", "host", nameColumn(app)],
  ];
  const sections = parts.flatMap(([title, role, name]) => {
    const rows = totals(app, range, role);
    /** @type {Column<Total>[]} */
    const columns = [
      name,
      numeric("Count", (total) => total.count, number),
      numeric(
        "Total",
        (total) => total.ns,
        (ns, total) => totalTime(ns, total.estimated),
      ),
      numeric("Of the range", (total) => total.ns / length, percent),
    ];
    return rows.length ? [element("h3", {}, title), table(rows, columns, 2)] : [];
  });
  const zoom = link("Zoom to it", () => {
    app.axis.frame(range, 0.05);
    app.redraw();
  });
  const heading = `${duration(length)} from ${moment(range[0], Math.max(1, length / 1000))} `;
  return [element("h2", {}, heading, zoom), ...sections];
}
