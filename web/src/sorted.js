// Searching and ordering typed arrays.

/**
 * The first index in `from..to` whose value is at least `bound`, or `to`. It gallops, since
 * drawing asks for many answers that are each close to the last.
 * @param {ArrayLike<number>} values ascending
 * @param {number} bound
 */
export function firstAtLeast(values, bound, from = 0, to = values.length) {
  let step = 1;
  while (from + step < to && values[from + step - 1] < bound) {
    from += step;
    step *= 2;
  }
  to = Math.min(to, from + step);
  while (from < to) {
    const middle = (from + to) >>> 1;
    if (values[middle] < bound) from = middle + 1;
    else to = middle;
  }
  return from;
}

/**
 * The index of `value`, or -1.
 * @param {ArrayLike<number>} values ascending
 * @param {number} value
 */
export function find(values, value) {
  const index = firstAtLeast(values, value);
  return values[index] === value ? index : -1;
}

/**
 * Sorts pairs by their first half, with a radix sort.
 * @param {Int32Array} keys not negative
 * @param {Int32Array} values
 * @param {number} limit above every key
 */
export function sortPairs(keys, values, limit) {
  const BITS = 12;
  const mask = (1 << BITS) - 1;
  for (let shift = 0; 2 ** shift < limit; shift += BITS) {
    const next = new Int32Array(mask + 2);
    for (let index = 0; index < keys.length; index++) next[((keys[index] >> shift) & mask) + 1]++;
    for (let digit = 1; digit <= mask; digit++) next[digit] += next[digit - 1];
    const [sortedKeys, sortedValues] = [new Int32Array(keys.length), new Int32Array(keys.length)];
    for (let index = 0; index < keys.length; index++) {
      const target = next[(keys[index] >> shift) & mask]++;
      sortedKeys[target] = keys[index];
      sortedValues[target] = values[index];
    }
    [keys, values] = [sortedKeys, sortedValues];
  }
  return { keys, values };
}

/**
 * @param {number} value
 * @param {number} low
 * @param {number} high
 */
export function clamp(value, low, high) {
  return Math.max(low, Math.min(high, value));
}
