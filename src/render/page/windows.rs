//! Which parts of a run go in the page, when the run is too large for one.

use crate::check::Severity;
use crate::explain::{Report, Span};
use crate::model::Ns;
use crate::render::report::Results;
use crate::render::words::duration;

const MOST_SLOW: usize = 3;
const MOST_FINDINGS: usize = 2;
/// At the run's mean pace, a window has time for so many commands on each side of its subject.
const COMMANDS_AROUND: Ns = 300;
const MOST_COMMANDS: Ns = 50_000;

/// One part of a run.
#[derive(Debug, Clone, Default)]
pub struct Window {
    /// Why the page holds it.
    pub title: String,
    pub span: Span,
    /// What to show of it first.
    pub subject: Option<Span>,
}

/// The most telling first. They do not overlap.
pub fn windows(results: &Results) -> Vec<Window> {
    let (model, Report { span: run, steady, counts, .. }) = (results.model(), results.report);
    let time_for = |commands: Ns| {
        (run.length() as f64 * commands as f64 / counts.commands.max(1) as f64) as Ns + 1
    };
    let median = steady.main_loop.as_ref().map_or(0, |it| it.warm.spread.median);
    let margin = median.max(time_for(COMMANDS_AROUND)).min(time_for(MOST_COMMANDS / 4));
    let (from, to) = model.part.window;
    let limits = Span { start: from.max(0), end: to.max(0) };
    let around = |title: String, subject: Span| {
        let end = subject.end.min(subject.start + time_for(MOST_COMMANDS));
        let span = limits.clip(subject.start - margin, end.saturating_add(margin));
        Window { title, span, subject: (subject.length() > 0).then_some(subject) }
    };
    let moment = |at| Span { start: at, end: at };
    let mut all = match &steady.main_loop {
        Some(main) => {
            let typical =
                around(format!("Typical: #{}", main.typical.index), main.typical.iteration.span);
            let slowest = main.slowest.iter().take(MOST_SLOW).map(|it| {
                around(
                    format!("Slow: #{}, {}", it.index, duration(it.iteration.work)),
                    it.iteration.span,
                )
            });
            Vec::from_iter(std::iter::once(typical).chain(slowest))
        }
        None => {
            vec![around("The middle".into(), moment(steady.span.start.midpoint(steady.span.end)))]
        }
    };
    let serious = results.checked.findings.iter().filter(|it| it.severity != Severity::Note);
    all.extend(serious.take(MOST_FINDINGS).filter_map(|finding| {
        let last = finding.places.iter().map(|place| model.calls[place.call].start).max()?;
        Some(around(format!("Finding: {}", finding.kind.name()), moment(last)))
    }));
    let start = around("The start".into(), moment(run.start));
    all.push(Window { span: Span { start: limits.start, ..start.span }, ..start });
    joined(all)
}

/// A window takes in the less telling ones that it overlaps.
fn joined(mut all: Vec<Window>) -> Vec<Window> {
    let overlap = |one: Span, other: Span| one.start <= other.end && other.start <= one.end;
    let pairs = |count| (0..count).flat_map(|later| (0..later).map(move |first| (first, later)));
    while let Some((first, later)) =
        pairs(all.len()).find(|it| overlap(all[it.0].span, all[it.1].span))
    {
        let (other, span) = (all.remove(later).span, &mut all[first].span);
        *span = Span { start: span.start.min(other.start), end: span.end.max(other.end) };
    }
    all
}
