//! The timeline: one HTML file that holds its code and its data, and needs no network.
//!
//! The code is in `web/`, and `web/src/types.d.ts` declares the data as it reads them. The page
//! only draws and looks up; every result in it is worked out here.

mod columns;
mod facts;
mod layout;
mod looks;
mod summary;

use super::timeline::{Items, lanes};
use super::words::ThreadIds;
use crate::Analysis;
use crate::explain::Explain;
use base64::prelude::{BASE64_STANDARD, Engine};
use columns::Columns;
use layout::Layouts;
use serde_json::{Map, Value, json};
use std::io::{self, Write};

macro_rules! modules {
    ($($name:literal)*) => {
        [$(($name, include_str!(concat!("../../../web/src/", $name, ".js")))),*]
    };
}

const MODULES: &[(&str, &str)] = &modules!(
    "app" "blocks" "columns" "controls" "details" "diagram" "dom" "draw-arrows" "draw-frame" "draw-slots"
    "format" "geometry" "layout" "legend" "link" "lists" "main" "overview" "pointer" "search"
    "selection" "shapes" "sorted" "strips" "table" "theme" "totals" "trace"
);

/// Whether a file that begins so is a page, of this or an earlier version.
pub(super) fn is_page(head: &[u8]) -> bool {
    let start = String::from_utf8_lossy(&head[..head.len().min(1024)]);
    start.starts_with("<!doctype html>")
        && start.contains(r#"<strong class="brand">clweave</strong>"#)
}

/// Writes a trace's timeline. It shows the program's arguments unless the model has
/// [forgotten them](crate::model::Model::forget_arguments).
pub fn page(analysis: &Analysis, ids: ThreadIds, mut out: impl Write) -> io::Result<()> {
    write_code(&mut out)?;
    let (items, explain) = (Items::new(analysis), Explain::new(analysis));
    let mut columns = Columns::new(&mut out);
    let mut meta = Map::new();
    let layouts = Layouts::new(items, &explain, lanes(&analysis.model));
    layouts.write(ids, &mut columns, &mut meta)?;
    facts::write(items, &explain, &mut columns, &mut meta)?;
    summary::add(items, &explain, ids, &mut meta);
    columns.meta(&meta)?;
    writeln!(out, r##"<script type="module">import "#page/main";</script>"##)
}

/// An import map of `data:` addresses lets the modules import each other without a bundler.
fn write_code(out: &mut impl Write) -> io::Result<()> {
    let (markup, style) =
        (include_str!("../../../web/page.html"), include_str!("../../../web/page.css"));
    let imports = MODULES.iter().map(|(name, code)| {
        let code = BASE64_STANDARD.encode(format!("{code}//# sourceURL={name}.js"));
        (format!("#page/{name}"), format!("data:text/javascript;charset=utf-8;base64,{code}"))
    });
    let map = json!({"imports": Value::from_iter(imports)});
    writeln!(out, "{markup}<style>\n{style}</style>\n<script type=\"importmap\">{map}</script>")
}
