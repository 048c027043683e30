// Loads the data and starts the page.

import { App } from "#page/app";
import { scrollTo } from "#page/camera";
import { load } from "#page/columns";
import { listenToControls } from "#page/controls";
import { readPermalink, readTheme } from "#page/permalink";
import { listenToPointer } from "#page/pointer";
import { listenToSplitter } from "#page/splitter";
import { firstError, showHeadline } from "#page/summary";
import { Run } from "#page/trace";

/** @param {Run} run */
function start(run) {
  const app = new App(run);
  const error = firstError(run.meta);
  showHeadline(app);
  readTheme(app);
  app.fitLanes();
  if (location.hash.length > 1) readPermalink(app);
  else if (error?.target) app.show(error.target, error);
  else if (run.meta.lastTrace !== null && run.meta.verdict.target?.part === 0)
    scrollTo(app, run.meta.verdict.target.items);
  addEventListener("popstate", () => readPermalink(app));
  listenToPointer(app);
  listenToControls(app);
  listenToSplitter(app);
  app.draw();
  performance.mark("first frame");
  // For scripts that drive the page; it appears once the first frame is drawn.
  window.clweave = app;
}

try {
  start(new Run(await load()));
} catch (error) {
  Object.assign(document.body, {
    role: "alert",
    textContent: `This page cannot be shown (${error}). Run \`clweave view\` again.`,
  });
  throw error;
}
