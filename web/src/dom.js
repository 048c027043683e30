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

/**
 * Replaces an element's children. If one had the focus, its like or else the element gets it.
 * @param {HTMLElement} parent
 * @param {Child[]} children
 */
export function refill(parent, children) {
  const old = parent.contains(document.activeElement) ? document.activeElement : null;
  parent.replaceChildren(...children.filter((child) => child !== false));
  if (!old || old.isConnected) return;
  const isLike = (/** @type {Element} */ it) =>
    it.id === old.id && it.textContent === old.textContent;
  const like = [...parent.querySelectorAll(old.tagName)].find(isLike);
  (like instanceof HTMLElement ? like : parent).focus({ preventScroll: true });
}

/**
 * Spares the page a new layout if the text is the same.
 * @param {HTMLElement} target
 * @param {string} text
 */
export function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

/**
 * @param {string} words none hides it
 * @param {{clientX: number, clientY: number}} [pointer]
 */
export function showTooltip(words, pointer) {
  const tooltip = byId("tooltip");
  setText(tooltip, words);
  tooltip.hidden = !words;
  if (!words || !pointer) return;
  const { offsetWidth, offsetHeight } = tooltip;
  const fitsBelow = pointer.clientY + 18 + offsetHeight < innerHeight;
  tooltip.style.left = `${Math.min(pointer.clientX + 14, innerWidth - offsetWidth - 4)}px`;
  tooltip.style.top = `${pointer.clientY + (fitsBelow ? 18 : -8 - offsetHeight)}px`;
}

/**
 * Makes a button copy a text, and say for a moment whether it could.
 * @param {string} label
 * @param {() => string} text
 * @param {HTMLElement} button
 */
export function copyButton(label, text, button = element("button", { className: "small" }, label)) {
  button.onclick = async () => {
    const copied = navigator.clipboard?.writeText(text()) ?? Promise.reject();
    button.textContent = await copied.then(
      () => "Copied",
      () => "Copy it by hand",
    );
    setTimeout(() => (button.textContent = label), 1500);
  };
  return button;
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
  return element("a", { href: "#", draggable: false, onclick }, text);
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
