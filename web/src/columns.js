// Decodes the page's data: each column is a run of chunks, and each chunk is base64 of deflated
// zigzag varints. No string or buffer ever holds more than one chunk.

/** @import { Meta } from "./types.d.ts" */
/** @typedef {{bytes: Uint8Array, count: number, delta: boolean}} Chunk */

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
 * @param {Chunk} chunk
 * @param {Int32Array} values
 */
function readIntegers({ bytes, delta }, values) {
  const kept = delta ? -1 : 0;
  for (let index = 0, at = 0, value = 0; index < values.length; index++) {
    let byte = bytes[at++];
    let zigzag = byte & 0x7f;
    for (let shift = 7; byte & 0x80; shift += 7) zigzag |= ((byte = bytes[at++]) & 0x7f) << shift;
    values[index] = value = ((value & kept) + ((zigzag >>> 1) ^ -(zigzag & 1))) | 0;
  }
}

/**
 * These values reach 2^52, which takes arithmetic, not shifts.
 * @param {Chunk} chunk
 * @param {Float64Array} values
 */
function readNumbers({ bytes }, values) {
  for (let index = 0, at = 0; index < values.length; index++) {
    let byte = bytes[at++];
    const negative = byte & 1;
    let value = (byte & 0x7f) >> 1;
    for (let weight = 64; byte & 0x80; weight *= 128)
      value += ((byte = bytes[at++]) & 0x7f) * weight;
    values[index] = negative ? -value - 1 : value;
  }
}

/** Columns by name. Each is decoded when it is first asked for; a missing one is empty. */
export class Columns {
  /** @type {Map<string, Chunk[]>} */
  #chunks = new Map();
  /** @type {Map<string, Int32Array | Float64Array>} */
  #decoded = new Map();

  /**
   * @param {string} name
   * @param {Chunk} chunk
   */
  add(name, chunk) {
    this.#chunks.set(name, [...(this.#chunks.get(name) ?? []), chunk]);
  }

  /** @param {string} name */
  integers(name) {
    return this.#column(name, Int32Array, readIntegers);
  }

  /** @param {string} name */
  numbers(name) {
    return this.#column(name, Float64Array, readNumbers);
  }

  /**
   * @template {Int32Array | Float64Array} Values
   * @param {string} name
   * @param {new (length: number) => Values} Type
   * @param {(chunk: Chunk, values: Values) => void} read
   */
  #column(name, Type, read) {
    if (!this.#decoded.has(name)) {
      const chunks = this.#chunks.get(name) ?? [];
      const values = new Type(chunks.reduce((sum, chunk) => sum + chunk.count, 0));
      let at = 0;
      for (const chunk of chunks)
        read(chunk, /** @type {Values} */ (values.subarray(at, (at += chunk.count))));
      this.#chunks.delete(name);
      this.#decoded.set(name, values);
    }
    return /** @type {Values} */ (this.#decoded.get(name));
  }
}

/** @returns {Promise<{meta: Meta, columns: Columns[]}>} with the columns of each part */
export async function load() {
  /** @type {Columns[]} */
  const columns = [];
  const decoder = new TextDecoder();
  let json = "";
  for (const chunk of document.querySelectorAll("script")) {
    const { column, count, delta, meta } = chunk.dataset;
    const [part, name] = column?.split(/\.(.*)/) ?? [];
    if (name)
      (columns[Number(part)] ??= new Columns()).add(name, {
        bytes: await inflate(chunk),
        count: Number(count),
        delta: Boolean(delta),
      });
    else if (meta !== undefined) json += decoder.decode(await inflate(chunk), { stream: true });
  }
  return { meta: JSON.parse(json), columns };
}
