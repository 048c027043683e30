interface Window {
  /** For scripts that drive the page. */
  clweave: import("#page/app").App;
}
