// A table that sorts by the column whose heading is clicked.

import { element, refill } from "#page/dom";
import { number } from "#page/format";

/** @import { Child } from "#page/dom" */

const MOST_ROWS = 500;
/** Puts `main.c:9` before `main.c:10`. */
const collator = new Intl.Collator("en", { numeric: true });

/**
 * @template Row
 * @typedef {[title: string, value: (row: Row) => string | number | null, show: (row: Row) => Child[]]} Column
 */

/**
 * A column of numbers, where null is a dash.
 * @template Row
 * @param {string} title
 * @param {(row: Row) => number | null} value
 * @param {(value: number, row: Row) => Child} format
 * @returns {Column<Row>}
 */
export function numeric(title, value, format) {
  return [title, value, (row) => [value(row) === null ? "–" : format(value(row) ?? 0, row)]];
}

/** The order that the user gave each table. @type {Map<string, {sorted: number, descending: boolean}>} */
const orders = new Map();

/**
 * @template Row
 * @param {string} name under which its order is remembered
 * @param {Row[]} rows
 * @param {Column<Row>[]} columns
 * @param {number} usual the column to sort by until the user chooses one
 */
export function table(name, rows, columns, usual) {
  const made = element("table", {});
  const fill = () => {
    const { sorted, descending } = orders.get(name) ?? { sorted: usual, descending: true };
    const value = (/** @type {Row} */ row) => columns[sorted][1](row) ?? -1;
    const ordered = rows.toSorted((one, other) => {
      const [a, b] = [value(one), value(other)];
      const order = typeof a === "string" ? collator.compare(a, `${b}`) : a - Number(b);
      return descending ? -order : order;
    });
    const headings = columns.map(([title], index) => {
      const ariaSort = index !== sorted ? null : descending ? "descending" : "ascending";
      const onclick = () => {
        orders.set(name, { sorted: index, descending: index === sorted ? !descending : index > 0 });
        fill();
      };
      return element("th", { ariaSort, scope: "col" }, element("button", { onclick }, title));
    });
    const line = (/** @type {Row} */ row) =>
      element("tr", {}, ...columns.map(([, , show]) => element("td", {}, ...show(row))));
    refill(made, [
      rows.length > MOST_ROWS &&
        element("caption", {}, `The first ${MOST_ROWS} of ${number(rows.length)}`),
      element("thead", {}, element("tr", {}, ...headings)),
      element("tbody", {}, ...ordered.slice(0, MOST_ROWS).map(line)),
    ]);
  };
  fill();
  return made;
}
