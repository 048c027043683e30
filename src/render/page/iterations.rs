//! The overview's bars: one for each iteration of the main loop.

use super::columns::{Coding, Columns};
use super::meta::Span;
use crate::explain::{Basis, Explain, Report};
use crate::model::Ns;
use std::io::{self, Write};

/// What the columns of bars are about.
#[derive(serde::Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Loop {
    /// The bars cover it without gap or overlap.
    span: Span,
    median: Ns,
    /// The index of the typical iteration.
    typical: usize,
    /// An iteration that takes longer is slow; null if the trace cannot tell.
    slow_above: Option<Ns>,
}

/// One iteration, or several in a row.
struct Bar {
    count: usize,
    length: Ns,
    /// Without compilation.
    work: Ns,
    /// The work of its longest iteration.
    longest: Ns,
}

/// Writes the columns, if the run has a loop.
pub fn write(
    explain: &Explain,
    report: &Report,
    columns: &mut Columns<impl Write>,
) -> io::Result<Option<Loop>> {
    let Some((all, summary)) = explain.main_loop().zip(report.steady.main_loop.as_ref()) else {
        return Ok(None);
    };
    let bars = Vec::from_iter(all.iterations.iter().map(|it| Bar {
        count: 1,
        length: it.span.length(),
        work: it.work,
        longest: it.work,
    }));
    let mut column = |name: &str, value: fn(&Bar) -> i64| {
        columns.column(&format!("bars.{name}"), Coding::Plain, bars.iter().map(value))
    };
    column("count", |it| it.count as i64)?;
    column("length", |it| it.length)?;
    // These two are nearly always 0, which takes no room.
    column("compiling", |it| it.length - it.work)?;
    column("besideLongest", |it| it.work - it.longest)?;
    Ok(Some(Loop {
        span: all.span.into(),
        median: summary.warm.spread.median,
        typical: summary.typical.index,
        slow_above: (report.basis != Basis::NeedsTimes).then(|| summary.warm.slow_limit()),
    }))
}
