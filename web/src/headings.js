// Buttons over the lanes' headings, for the keyboard and for screen readers. The canvas draws them.

import { byId, element, refill } from "#page/dom";
import { RULER_PX } from "#page/geometry";

/** @import { App } from "#page/app" */

/** @param {App} app */
export function showHeadings(app) {
  const { lanes } = app.trace.meta;
  const shown = app.lanesInView().filter((it) => lanes[it.lane].heading && it.topPx >= RULER_PX);
  const buttons = shown.map(({ lane, topPx, heightPx }) => {
    const button = element("button", {
      id: `heading-${lane}`,
      ariaLabel: `${lanes[lane].title} ${lanes[lane].detail}`,
      ariaExpanded: String(!app.folded.has(lane)),
      onclick: () => app.toggleFold(lane),
    });
    Object.assign(button.style, { top: `${topPx}px`, height: `${heightPx}px` });
    return button;
  });
  refill(byId("headings"), buttons);
}
