// Keeps the view in the address, after the `#`, and each place that was visited in the history.

import { reveal, scrollTo } from "#page/camera";
import { showPreview } from "#page/preview";

/** @import { App } from "#page/app" */
/** @import { Span } from "./types.d.ts" */

/** @param {App} app */
function address({ trace, layout, axis, selection, theme, ...app }) {
  const companions = selection && !selection.finding ? selection.companions : [];
  const fields = {
    part: trace.part ? `${trace.part}` : "",
    view: layout.name,
    span: [axis.from, axis.to].map(Math.round).join("_"),
    select: selection ? trace.id(selection.item) : "",
    with: companions.map((item) => trace.id(item)).join("_"),
    finding: selection?.finding ? `${trace.meta.findings.indexOf(selection.finding)}` : "",
    range: app.range?.map(Math.round).join("_") ?? "",
    search: app.query,
    hide: [...app.hidden].join("_"),
    fold: [...app.folded].join("_"),
    scroll: app.scrollPx ? `${app.scrollPx}` : "",
    tab: app.tab,
    theme: !theme.isChosen ? "" : theme.dark ? "dark" : "light",
    preview: app.previewed < 0 ? "" : `${app.previewed}`,
  };
  return `#${new URLSearchParams(Object.entries(fields).filter(([, value]) => value))}`;
}

/** How many of this page's own entries lie behind the present one. @returns {number} */
const stepsBack = () => history.state ?? 0;

/** A page that is inline in a notebook has no address, and keeps its own history. @type {string[] | null} */
const inlineHistory = location.protocol === "about:" ? [] : null;

/** @param {App} app */
export function writePermalink(app) {
  if (!inlineHistory && address(app) !== location.hash)
    history.replaceState(stepsBack(), "", address(app));
}

/**
 * Makes a change that Back undoes.
 * @param {App} app
 * @param {() => void} change
 */
export function navigate(app, change) {
  const before = address(app);
  writePermalink(app);
  change();
  if (address(app) === before) return;
  if (inlineHistory) inlineHistory.push(before);
  else history.pushState(stepsBack() + 1, "", address(app));
}

/** Never leaves the page: from its first entry it leads to the summary. @param {App} app */
export function goBack(app) {
  if (inlineHistory?.length) readPermalink(app, inlineHistory.pop());
  else if (stepsBack()) history.back();
  else app.select(-1);
}

/** @param {App} app */
export function readTheme(app) {
  const theme = new URLSearchParams(location.hash.slice(1)).get("theme");
  if (theme === "dark" || theme === "light") app.setTheme(theme === "dark");
}

/** Restores whatever the address says and makes sense, but for the theme. @param {App} app */
export function readPermalink(app, hash = location.hash) {
  const fields = new URLSearchParams(hash.slice(1));
  const list = (/** @type {string} */ name) => fields.get(name)?.split("_") ?? [];
  const index = (/** @type {string} */ name) => parseInt(fields.get(name) ?? "");
  /** @type {(name: string) => Span | null} */
  const span = (name) => {
    const [from, to] = list(name).map(Number);
    return Number.isFinite(to - from) && to > from ? [from, to] : null;
  };
  const view = fields.get("view");
  app.setPart(index("part") || 0);
  for (const name of new Set([...app.hidden, ...list("hide")]))
    if (app.hidden.has(name) !== list("hide").includes(name)) app.toggle(name);
  app.search(fields.get("search") ?? "");
  if (view === "time" || view === "order") app.setView(view);
  if (app.tab !== (fields.get("tab") ?? app.tab)) app.setTab(fields.get("tab") ?? "");
  app.setFolded(list("fold").map(Number));
  const [item, ...others] = [fields.get("select") ?? "", ...list("with")].map((id) =>
    app.trace.find(id),
  );
  const named = app.trace.meta.findings[index("finding")];
  const finding = named?.target?.part === app.trace.part ? named : undefined;
  app.select(item, finding?.target?.items ?? others.filter((other) => other >= 0), finding);
  const [shown, range] = [span("span"), span("range")];
  if (range) app.setRange(range);
  if (shown) {
    app.axis.show(...shown);
    app.scrollBy((Number(fields.get("scroll")) || 0) - app.scrollPx);
    // This window may be lower than the one that the link was made in.
    const slot = app.layout.slotOf[item];
    if (slot >= 0 && app.boxOf(slot).heightPx) scrollTo(app, [item]);
  } else if (item >= 0) {
    if (app.layout.slotOf[item] < 0) app.setView("time");
    reveal(app, item);
  }
  showPreview(app, index("preview"));
}
