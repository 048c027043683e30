// Numbers as people read them, in the terminal report's style.

/**
 * @param {number} value
 * @param {number} step
 * @param {string[]} units
 */
function scaled(value, step, units) {
  let unit = 0;
  for (; Math.abs(value) >= step - 0.5 && unit + 1 < units.length; unit++) value /= step;
  const size = Math.abs(value);
  const decimals = unit === 0 || size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2;
  return `${value.toFixed(decimals)} ${units[unit]}`;
}

const TIME_UNITS = ["ns", "µs", "ms", "s"];
const grouped = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 15 });

/** @param {number} ns */
export const duration = (ns) => scaled(ns, 1000, TIME_UNITS);

/** @type {(ns: number, estimated: boolean) => string} */
export const total = (ns, estimated) => (estimated ? "≈ " : "") + duration(ns);

/** @param {number} count */
export const bytes = (count) => scaled(count, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);

/** @param {number} value */
export const number = (value) => grouped.format(value);

/** A counter's value, to three digits. @param {number} value */
export const level = (value) => number(Number(Number(value.toFixed(3)).toPrecision(3)));

/** @param {number} share */
export const percent = (share) => `${(100 * share).toFixed(share < 0.095 ? 1 : 0)}%`;

/**
 * A moment, with just the digits that tell apart moments `precisionNs` from each other.
 * @param {number} ns
 */
export function moment(ns, precisionNs = 1, unitOfNs = ns) {
  const size = Math.max(Math.abs(unitOfNs), precisionNs);
  const unit = Math.min(3, Math.floor(Math.log10(size) / 3));
  const decimals = Math.max(0, 3 * unit - Math.floor(Math.log10(precisionNs)));
  const digits = (ns / 1000 ** unit).toFixed(decimals);
  return `${digits.replace(/(?<=\.(\d{3})+)(?=\d)/g, "\u202f")} ${TIME_UNITS[unit]}`;
}
