//! The timeline: one HTML file that holds its code and its data, and needs no network.
//!
//! The code is in `web/`. It only draws and looks up; every result in the page comes from here.

mod appearance;
mod columns;
mod contents;
mod details;
mod iterations;
mod lanes;
mod layout;
mod meta;
mod path;
mod preview;
mod summary;
mod targets;
mod windows;

pub(crate) use meta::Meta;
pub use windows::{Window, windows};

use super::report::Results;
use crate::explain::{Explain, Span};
use base64::prelude::{BASE64_STANDARD, Engine};
use columns::Columns;
use contents::Contents;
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

/// One model that the page draws.
pub struct Shown<'a> {
    pub explain: &'a Explain<'a>,
    /// The default, unless it is one of several [`windows`].
    pub window: Window,
}

/// Writes a trace's timeline. It shows the program's arguments unless the models have
/// [forgotten them](crate::model::Model::forget_arguments). `command` would make the page again.
pub fn page(
    results: &Results,
    shown: &[Shown],
    command: &str,
    mut out: impl Write,
) -> io::Result<()> {
    write_code(&mut out)?;
    let (report, mut columns) = (results.report, Columns::new(&mut out));
    let main_loop = iterations::write(results.model(), report, &mut columns)?;
    let contents = Vec::from_iter(shown.iter().map(|it| Contents::new(it.explain)));
    let parts = contents.iter().zip(shown).enumerate().map(|(index, (contents, shown))| {
        columns.part = index;
        Ok(meta::Part {
            title: shown.window.title.clone(),
            span: contents.span.map(Into::into),
            is_last: contents.items.model.part.is_last,
            first_span: contents.first_span(shown.window.subject).into(),
            layouts: Layouts::new(contents, &report.memory)
                .write(results.thread_ids, &mut columns)?,
            details: details::write(contents, &mut columns)?,
        })
    });
    let parts = parts.collect::<io::Result<_>>()?;
    let excerpt = contents.iter().filter_map(|it| it.span).reduce(|one, other| Span {
        start: one.start.min(other.start),
        end: one.end.max(other.end),
    });
    let excerpt = excerpt.map(|held| meta::Excerpt {
        span: meta::Span(held.start.min(report.span.start), held.end.max(report.span.end)),
        command: command.into(),
    });
    let summary = summary::summary(results, &contents);
    columns.meta(&Meta { parts, summary, main_loop, excerpt })?;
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
