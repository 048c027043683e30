//! The overview's bars: one for each iteration of the main loop, or for several in a very long one.

use super::columns::{Coding, Columns};
use super::meta::Span;
use crate::explain::{Basis, Iteration, LoopSummary, Report};
use crate::model::{Model, Ns};
use std::io::{self, Write};

/// What the columns of bars are about.
#[derive(serde::Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Loop {
    /// The bars cover it without gap or overlap.
    span: Span,
    /// Among several traces, the one that it is in.
    trace: Option<String>,
    median: Ns,
    /// The index of the first bar's iteration. A window may leave some out.
    first: usize,
    /// An iteration that takes longer is slow; null if the trace cannot tell.
    slow_above: Option<Ns>,
}

/// Writes the columns, if the run has a loop.
pub fn write(
    model: &Model,
    report: &Report,
    columns: &mut Columns<impl Write>,
) -> io::Result<Option<Loop>> {
    let Some(LoopSummary { within, warm, typical, .. }) = &report.steady.main_loop else {
        return Ok(None);
    };
    let mut column = |name: &str, value: fn(&Iteration) -> i64| {
        columns.column(&format!("bars.{name}"), Coding::Plain, within.iterations.iter().map(value))
    };
    column("count", |it| it.count as i64)?;
    column("length", |it| it.span.length())?;
    // These two are nearly always 0, which takes no room.
    column("apart", |it| it.span.length() - it.work)?;
    column("besideLongest", |it| it.work - it.longest)?;
    let before_typical = within.iteration_at(typical.iteration.span.start);
    Ok(Some(Loop {
        span: within.span.into(),
        trace: model.processes[model.threads[within.thread].process].trace_label().map(Into::into),
        median: warm.spread.median,
        first: if report.batches.is_some() {
            0
        } else {
            typical.index.saturating_sub(before_typical)
        },
        slow_above: (report.basis != Basis::NeedsTimes).then(|| warm.slow_limit()),
    }))
}
