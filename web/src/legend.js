// The key to what the current layout holds. Its arrows and overlays are switches.

import { byId, element, muted, refill, sharpContext } from "#page/dom";
import { drawArrow, drawBox, drawGlyph } from "#page/shapes";
import { ARROWS, STYLES } from "#page/theme";

/** @import { App } from "#page/app" */
/** @import { Appearance } from "./types.d.ts" */

/** @type {[Appearance["state"], string][]} */
const STATES = [
  ["inferred", "time inferred"],
  ["untimed", "no time"],
  ["unfinished", "never finished"],
  ["failed", "failed"],
];

/**
 * @param {App} app
 * @param {string} label
 * @param {number} widthPx
 * @param {(pen: CanvasRenderingContext2D) => void} draw
 * @param {string} [switches] what a click hides or shows
 */
function key(app, label, widthPx, draw, switches) {
  const icon = element("canvas", { ariaHidden: "true" });
  Object.assign(icon.style, { width: `${widthPx}px`, height: "20px" });
  draw(sharpContext(icon, widthPx, 20));
  if (!switches) return element("span", { className: "key" }, icon, label);
  const ariaPressed = String(!app.hidden.has(switches));
  const onclick = () => app.toggle(switches);
  return element(
    "button",
    { className: "key", title: "Show or hide", ariaPressed, onclick },
    icon,
    label,
  );
}

/**
 * @param {App} app
 * @param {string} label
 * @param {string} style
 * @param {Appearance["state"]} state
 */
function appearanceKey(app, label, style, state) {
  const appearance = { name: "", style, state };
  const idle = STYLES[style].group === "Idle, waiting for";
  const box = { leftPx: 0, rightPx: 14, topPx: idle ? 8 : 4, heightPx: idle ? 5 : 12 };
  const draw = (/** @type {CanvasRenderingContext2D} */ pen) => {
    if (STYLES[style].glyph || state === "untimed") drawGlyph(pen, app.theme, appearance, 7, 10);
    else drawBox(pen, app.theme, appearance, box);
  };
  return key(app, label, 14, draw, idle ? "idle" : undefined);
}

/** @param {App} app */
function arrowKeys(app) {
  const { trace, layout, theme } = app;
  const drawn = (/** @type {string} */ wanted) =>
    trace.meta.edgeKinds.some(
      ({ style }, kind) => style === wanted && layout.edgesBy(kind, "to").keys.length,
    );
  const styles = Object.entries(ARROWS).filter(
    ([style, { views }]) => views.includes(layout.name) && drawn(style),
  );
  return styles.map(([style, { label, colour, dash }]) => {
    const draw = (/** @type {CanvasRenderingContext2D} */ pen) => {
      Object.assign(pen, { strokeStyle: theme.pick(colour), lineWidth: 1.3 });
      pen.setLineDash(dash);
      drawArrow(pen, [0, 10, 22, 10], false, 7);
    };
    return key(app, label, 22, draw, style);
  });
}

/** @param {App} app */
export function showLegend(app) {
  const { layout, theme } = app;
  const appearances = app.trace.meta.appearances.filter(
    (_, appearance) => layout.hasAppearance[appearance],
  );
  const styles = (/** @type {string} */ wanted) =>
    Object.entries(STYLES)
      .filter(
        ([style, { group }]) =>
          group === wanted && appearances.some((appearance) => appearance.style === style),
      )
      .map(([style, { label }]) => appearanceKey(app, label, style, "plain"));
  const states = STATES.filter(([state]) =>
    appearances.some((appearance) => appearance.state === state),
  );
  /** @type {(state: string, label: string) => string} */
  const stateName = (state, label) =>
    state === "unfinished" && !app.trace.meta.isLast ? "not done in this part" : label;
  const critical = (/** @type {CanvasRenderingContext2D} */ pen) =>
    Object.assign(pen, { fillStyle: theme.base.critical }).fillRect(0, 9, 18, 3);
  const hasPath = layout.rows.some((row) => row.role === "path");
  /** @type {[string, HTMLElement[]][]} */
  const groups = [
    ["Commands", styles("Commands")],
    ["Host", styles("Host")],
    [
      "",
      states.map(([state, label]) => appearanceKey(app, stateName(state, label), "kernel", state)),
    ],
    ["Idle, waiting for", styles("Idle, waiting for")],
    ["", hasPath ? [key(app, "critical path", 18, critical, "path")] : []],
    ["Arrows", [...arrowKeys(app), Object.assign(muted(""), { id: "thinned" })]],
  ];
  const filled = groups.filter(([, keys]) => keys.length);
  refill(
    byId("legend"),
    filled.map(([name, keys]) => element("span", {}, name !== "" && muted(`${name}:`), ...keys)),
  );
}
