// Links into the timeline. Each leaves an entry in the browser's history, so Back returns from it.

import { byId, element, link } from "#page/dom";
import { navigate } from "#page/permalink";

/** @import { App } from "#page/app" */
/** @import { Finding, Remark, Target } from "./types.d.ts" */

/**
 * @param {App} app
 * @param {string} text
 * @param {() => void} move
 */
export const linkThat = (app, text, move) =>
  link(text, () => {
    navigate(app, move);
    // In a small window the page scrolls, and the link may lie far below the timeline.
    byId("timeline-box").scrollIntoView({ block: "nearest" });
  });

/**
 * @param {App} app
 * @param {number} item
 */
export const itemLink = (app, item, text = app.trace.title(item)) =>
  linkThat(app, text, () => app.goTo(item));

/**
 * Plain text if there is nowhere to go.
 * @param {App} app
 * @param {string} text
 * @param {Target | null} target
 * @param {Finding} [finding]
 */
export const targetLink = (app, text, target, finding) =>
  target ? linkThat(app, text, () => app.show(target, finding)) : element("span", {}, text);

/**
 * A whole sentence as a link, which keeps the colour of text.
 * @param {App} app
 * @param {Remark} remark
 * @param {Finding} [finding]
 */
export const sentence = (app, { text, target }, finding) =>
  Object.assign(targetLink(app, text, target, finding), { className: "sentence" });
