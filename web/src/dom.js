// Builds elements. Strings become text nodes, so a traced program's names never become markup.

/** @typedef {Node | string | false} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {Child[]} children
 */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter((child) => child !== false));
  return made;
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} text */
export const muted = (text) => element("span", { className: "muted" }, text);

/**
 * @param {string} text
 * @param {string} tone
 */
export const badge = (text, tone) => element("span", { className: `badge ${tone}` }, text);

/**
 * @param {string} text
 * @param {() => void} follow
 */
export function link(text, follow) {
  const onclick = (/** @type {Event} */ event) => {
    event.preventDefault();
    event.stopPropagation();
    follow();
  };
  return element("a", { href: "#", onclick }, text);
}

/** @param {string} colour */
export function swatch(colour) {
  const made = element("span", { className: "swatch" });
  made.style.background = colour;
  return made;
}

/**
 * Gives a canvas one pixel for each of the screen's, and a context that counts in CSS pixels.
 * @param {HTMLCanvasElement} canvas
 * @param {number} widthPx
 * @param {number} heightPx
 */
export function sharpContext(canvas, widthPx, heightPx) {
  const [width, height] = [widthPx, heightPx].map((px) => Math.round(px * devicePixelRatio));
  if (canvas.width !== width) canvas.width = width;
  if (canvas.height !== height) canvas.height = height;
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context.imageSmoothingEnabled = false;
  context.textBaseline = "middle";
  return context;
}

/**
 * Calls `move` for each motion until the pointer is let go, and then `done`.
 * @param {PointerEvent} press
 * @param {(event: PointerEvent) => void} move
 * @param {(event: PointerEvent) => void} [done]
 */
export function drag(press, move, done) {
  const target = /** @type {HTMLElement} */ (press.currentTarget);
  const stop = new AbortController();
  const options = { signal: stop.signal };
  target.setPointerCapture(press.pointerId);
  target.addEventListener("pointermove", move, options);
  target.addEventListener("pointerup", (event) => done?.(event), options);
  target.addEventListener("lostpointercapture", () => stop.abort(), options);
}
