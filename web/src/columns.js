// Decodes the page's data: each column is a run of chunks, and each chunk is base64 of deflated
// zigzag varints. No string or buffer ever holds more than one chunk.

/** @import { Column, Meta } from "./types.d.ts" */

/** @param {HTMLElement} chunk */
async function inflate(chunk) {
  const binary = atob(chunk.textContent ?? "");
  chunk.remove();
  const bytes = new Uint8Array(binary.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = binary.charCodeAt(index);
  const inflater = new DecompressionStream("deflate");
  const writer = inflater.writable.getWriter();
  const inflated = new Response(inflater.readable).arrayBuffer();
  const [buffer] = await Promise.all([inflated, writer.write(bytes), writer.close()]);
  return new Uint8Array(buffer);
}

/**
 * Values reach 2^52, so the bits past 28 take arithmetic, not shifts.
 * @param {Uint8Array} bytes
 * @param {Column} values
 * @param {boolean} delta whether each value is counted from the one before
 */
export function readVarints(bytes, values, delta) {
  let [at, previous] = [0, 0];
  for (let index = 0; index < values.length; index++) {
    let byte = bytes[at++];
    const negative = byte & 1;
    let value = (byte & 0x7f) >> 1;
    for (let weight = 64; byte & 0x80; weight *= 128) {
      byte = bytes[at++];
      value += (byte & 0x7f) * weight;
    }
    value = previous + (negative ? -value - 1 : value);
    values[index] = value;
    if (delta) previous = value;
  }
}

/** @returns {Promise<{meta: Meta, columns: Map<string, Column>}>} */
export async function load() {
  /** @type {Map<string, Column>} */
  const columns = new Map();
  const chunks = /** @type {HTMLElement[]} */ ([...document.querySelectorAll("[data-column]")]);
  for (const chunk of chunks) {
    const { column = "", length, at, count, wide, delta } = chunk.dataset;
    const values = columns.get(column) ?? new (wide ? Float64Array : Int32Array)(Number(length));
    columns.set(column, values);
    const part = values.subarray(Number(at), Number(at) + Number(count));
    readVarints(await inflate(chunk), part, Boolean(delta));
  }
  const decoder = new TextDecoder();
  let json = "";
  for (const chunk of document.querySelectorAll("[data-meta]")) {
    json += decoder.decode(await inflate(/** @type {HTMLElement} */ (chunk)), { stream: true });
  }
  return { meta: JSON.parse(json), columns };
}
