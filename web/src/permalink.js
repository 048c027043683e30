// Keeps the view in the address, after the `#`.

/** @import { App } from "#page/app" */

/** @param {App} app */
export function writePermalink(app) {
  const fields = {
    view: app.layout.name,
    span: [app.axis.from, app.axis.to].map(Math.round).join("_"),
    select: app.selection ? app.trace.id(app.selection.item) : "",
    finding: app.selection?.finding
      ? `${app.trace.meta.findings.indexOf(app.selection.finding)}`
      : "",
    range: app.range?.map(Math.round).join("_") ?? "",
    search: app.query,
    hide: [...app.hidden].join("_"),
    fold: [...app.folded].join("_"),
    scroll: app.scrollPx ? `${app.scrollPx}` : "",
  };
  const given = Object.entries(fields).filter(([, value]) => value);
  // A page that is inline in a notebook has no address of its own.
  if (location.protocol !== "about:")
    history.replaceState(null, "", `#${new URLSearchParams(given)}`);
}

/** Restores whatever the address says and makes sense. @param {App} app */
export function readPermalink(app) {
  const fields = new URLSearchParams(location.hash.slice(1));
  const list = (/** @type {string} */ name) => fields.get(name)?.split("_") ?? [];
  const span = (/** @type {string} */ name) => {
    const [from, to] = list(name).map(Number);
    return Number.isFinite(to - from) && to > from ? { from, to } : null;
  };
  const view = fields.get("view");
  app.hidden = new Set(list("hide"));
  app.search(fields.get("search") ?? "");
  app.setView(view === "time" || view === "order" ? view : app.layout.name);
  app.setFolded(list("fold").map(Number));
  const item = app.trace.find(fields.get("select") ?? "");
  app.select(item, app.trace.meta.findings[parseInt(fields.get("finding") ?? "")]);
  const [shown, range] = [span("span"), span("range")];
  if (range) app.setRange([range.from, range.to]);
  if (shown) {
    app.axis.show(shown.from, shown.to);
    app.scrollBy((Number(fields.get("scroll")) || 0) - app.scrollPx);
  } else if (item >= 0) app.reveal(item);
}
