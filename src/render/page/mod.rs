//! The timeline: one HTML file that holds its code and its data, and needs no network.
//!
//! The code is in `web/`. It only draws and looks up; every result in the page comes from here.

mod appearance;
mod columns;
mod details;
mod iterations;
mod lanes;
mod layout;
mod meta;
mod path;
mod preview;
mod summary;
mod targets;

pub(crate) use meta::Meta;

use super::report::Results;
use super::timeline::Items;
use crate::explain::Explain;
use base64::prelude::{BASE64_STANDARD, Engine};
use columns::Columns;
use layout::Layouts;
use std::collections::BTreeMap;
use std::io::{self, Write};

macro_rules! modules {
    ($($name:literal)*) => {
        [$(($name, include_str!(concat!("../../../web/src/", $name, ".js")))),*]
    };
}

const MODULES: &[(&str, &str)] = &modules!(
    "app" "blocks" "camera" "chain" "columns" "controls" "details" "diagram" "dom" "draw-arrows"
    "draw-frame" "draw-levels" "draw-slots" "format" "geometry" "headings" "hit" "iterations" "layout"
    "legend" "links" "lists" "main" "overview" "permalink" "pointer" "preview" "query" "search"
    "selection" "shapes" "sorted" "splitter" "strips" "summary" "table" "theme" "totals" "trace"
);

/// Whether a file that begins so is a page, of this or an earlier version.
pub(super) fn is_page(head: &[u8]) -> bool {
    let start = String::from_utf8_lossy(&head[..head.len().min(1024)]);
    start.starts_with("<!doctype html>")
        && start.contains(r#"<strong class="brand">clweave</strong>"#)
}

/// Writes a trace's timeline. It shows the program's arguments unless the model has
/// [forgotten them](crate::model::Model::forget_arguments).
pub fn page(results: &Results, explain: &Explain, mut out: impl Write) -> io::Result<()> {
    write_code(&mut out)?;
    let items = Items::new(results.analysis);
    let mut columns = Columns::new(&mut out);
    let main_loop = iterations::write(explain, results.report, &mut columns)?;
    let layouts = Layouts::new(items, explain);
    let part = meta::Part {
        title: String::new(),
        span: None,
        layouts: layouts.write(results.thread_ids, &mut columns)?,
        details: details::write(items, explain, &mut columns)?,
    };
    let meta = Meta {
        parts: vec![part],
        excerpt: None,
        summary: summary::summary(results, explain),
        main_loop,
    };
    columns.meta(&meta)?;
    // The page knows by this that it is whole.
    writeln!(
        out,
        r##"<script type="module">import "#page/main";</script><template id="end"></template>"##
    )
}

/// The `data:` address of each module, so that they import each other without a bundler.
#[derive(serde::Serialize)]
struct ImportMap {
    imports: BTreeMap<String, String>,
}

fn write_code(out: &mut impl Write) -> io::Result<()> {
    let (markup, style) =
        (include_str!("../../../web/page.html"), include_str!("../../../web/page.css"));
    let imports = MODULES.iter().map(|(name, code)| {
        let code = BASE64_STANDARD.encode(format!("{code}//# sourceURL={name}.js"));
        (format!("#page/{name}"), format!("data:text/javascript;charset=utf-8;base64,{code}"))
    });
    let map = serde_json::to_string(&ImportMap { imports: imports.collect() })?;
    writeln!(out, "{markup}<style>\n{style}</style>\n<script type=\"importmap\">{map}</script>")
}
