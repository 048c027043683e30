// Loads the data and starts the page.

import { App } from "#page/app";
import { load } from "#page/columns";
import { listenToControls } from "#page/controls";
import { byId } from "#page/dom";
import { readPermalink } from "#page/permalink";
import { listenToPointer } from "#page/pointer";
import { Trace } from "#page/trace";

/** @param {Trace} trace */
function start(trace) {
  const { title, counts, verdict, findings, warnings } = trace.meta;
  const error = findings.find((finding) => finding.severity === "error");
  document.title = `${title} – clweave`;
  Object.assign(byId("title"), { textContent: title, title });
  byId("counts").textContent = counts;
  byId("verdict").textContent = error ? `Error: ${error.message}` : verdict;
  byId("verdict").classList.toggle("error", Boolean(error));
  const warning = `Warning: ${warnings.join(" ")}`;
  Object.assign(byId("warning"), {
    textContent: warning,
    title: warning,
    hidden: !warnings.length,
  });
  const app = new App(trace);
  if (location.hash.length > 1) readPermalink(app);
  else if (error) app.goToFinding(error);
  addEventListener("hashchange", () => readPermalink(app));
  listenToPointer(app);
  listenToControls(app);
  app.draw();
  performance.mark("first frame");
  // For scripts that drive the page; it appears once the first frame is drawn.
  window.clweave = app;
}

try {
  start(new Trace(await load()));
} catch (error) {
  byId("counts").textContent = `This page cannot be shown (${error}). Run \`clweave view\` again.`;
  throw error;
}
