// The height of the timeline: that of its lanes as far as they fit, until the user chooses one.

import { byId, drag } from "#page/dom";
import { clamp } from "#page/sorted";

/** @import { App } from "#page/app" */

const LEAST_PX = 80;
const STEP_PX = 30;

/** How high the lanes can be without scrolling. */
export function roomForLanesPx() {
  const [box, panels] = [byId("timeline-box"), byId("panels")];
  if (box.style.getPropertyValue("--chosen")) return box.offsetHeight;
  const othersPx = box.offsetTop + byId("legend").offsetHeight + byId("splitter").offsetHeight;
  return innerHeight - othersPx - parseFloat(getComputedStyle(panels).minHeight);
}

/** @param {App} app */
export function listenToSplitter(app) {
  const [splitter, box] = [byId("splitter"), byId("timeline-box")];
  const resize = (/** @type {number} */ heightPx) => {
    box.style.setProperty("--chosen", `${clamp(heightPx, LEAST_PX, innerHeight)}px`);
    document.body.classList.add("split");
    app.fitLanes();
  };
  new ResizeObserver(() => {
    splitter.ariaValueNow = String(Math.round((100 * box.offsetHeight) / innerHeight));
  }).observe(box);
  splitter.addEventListener("pointerdown", (press) => {
    const { offsetHeight } = box;
    drag(press, (event) => resize(offsetHeight + event.y - press.y));
  });
  splitter.addEventListener("keydown", (event) => {
    const by = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (!by) return;
    event.preventDefault();
    resize(box.offsetHeight + by * STEP_PX);
  });
}
