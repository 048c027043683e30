// A table that sorts by the column whose heading is clicked.

import { element } from "#page/dom";
import { number } from "#page/format";

/** @import { Child } from "#page/dom" */

const MOST_ROWS = 500;

/**
 * @template Row
 * @typedef {[title: string, value: (row: Row) => string | number | null, show: (row: Row) => Child[]]} Column
 */

/**
 * A column of numbers, where null is a dash.
 * @template Row
 * @param {string} title
 * @param {(row: Row) => number | null} value
 * @param {(value: number, row: Row) => string} format
 * @returns {Column<Row>}
 */
export function numeric(title, value, format) {
  return [title, value, (row) => [value(row) === null ? "–" : format(value(row) ?? 0, row)]];
}

/**
 * @template Row
 * @param {Row[]} rows
 * @param {Column<Row>[]} columns
 * @param {number} sorted the column to sort by
 * @returns {HTMLTableElement}
 */
export function table(rows, columns, sorted, descending = true) {
  const value = (/** @type {Row} */ row) => columns[sorted][1](row) ?? -1;
  const ordered = rows.toSorted((one, other) => {
    const order = Number(value(one) > value(other)) - Number(value(one) < value(other));
    return descending ? -order : order;
  });
  const headings = columns.map(([title], index) => {
    const ariaSort = index !== sorted ? null : descending ? "descending" : "ascending";
    const onclick = () =>
      made.replaceWith(table(rows, columns, index, index === sorted ? !descending : index > 0));
    return element("th", { ariaSort }, element("button", { onclick }, title));
  });
  const line = (/** @type {Row} */ row) =>
    element("tr", {}, ...columns.map(([, , show]) => element("td", {}, ...show(row))));
  const made = element(
    "table",
    {},
    rows.length > MOST_ROWS &&
      element("caption", {}, `The first ${MOST_ROWS} of ${number(rows.length)}`),
    element("thead", {}, element("tr", {}, ...headings)),
    element("tbody", {}, ...ordered.slice(0, MOST_ROWS).map(line)),
  );
  return made;
}
