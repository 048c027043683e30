// Summaries of runs of slots, so that a frame far zoomed out need not visit each slot.

/** A summary of every `size` slots, which stands for them while they fit in one pixel. */
export class Blocks {
  /**
   * @param {{start: Float64Array, end: Float64Array, reach: Float64Array, item: Int32Array}} slots
   * @param {number} size a power of two
   */
  constructor({ start, end, reach, item }, size) {
    this.size = size;
    const count = Math.floor(start.length / size);
    this.start = new Float64Array(count);
    this.width = new Float32Array(count);
    /** The sum of the slots' lengths. */
    this.busy = new Float32Array(count);
    this.longestSlot = new Int32Array(count);
    this.longest = new Float32Array(count);
    /** In a row of levels, the highest. */
    this.highest = new Int32Array(count);
    for (let block = 0; block < count; block++) {
      const first = block * size;
      let busy = 0;
      let longest = -1;
      for (let slot = first; slot < first + size; slot++) {
        const length = end[slot] - start[slot];
        busy += length;
        if (item[slot] > this.highest[block]) this.highest[block] = item[slot];
        if (length <= longest) continue;
        longest = length;
        this.longestSlot[block] = slot;
      }
      this.start[block] = start[first];
      this.width[block] = reach[first + size - 1] - start[first];
      this.busy[block] = busy;
      this.longest[block] = longest;
    }
  }
}
