//! The report of a trace that is read in batches. Each adds to sums, and is dropped.
//!
//! Which parts of the run are steady work shows only at its end. So times are summed by
//! [stretch](stretches), and loops are [followed](loops) from batch to batch. The advice is priced on
//! a few [examples].

mod examples;
mod loops;
mod stretches;
mod ways;

use super::alike::Phases;
use super::counted::Counted;
use super::phases::Timed;
use super::report::Explained;
use super::steady::Shape;
use super::totals::Totals;
use super::{Basis, By, Explain, Profile, Report, Span, SteadyWork};
use crate::Analysis;
use crate::clock::Notes;
use crate::model::{ALL_TIME, Kind, Model, Ns};
use std::sync::Arc;

/// How the report of a trace that was read in batches differs from that of a whole one.
#[derive(Debug, Clone, PartialEq)]
pub struct Batched {
    /// How many there were.
    pub count: usize,
    /// The stretches that the advice was priced on.
    pub examined: Vec<Span>,
    /// The share of the steady work, from 0 to 1, that is like them.
    pub covered: f64,
    /// How often the critical path of one batch did not meet that of the next.
    pub loose_joins: usize,
}

/// All that the batches so far add up to.
#[derive(Default)]
pub struct Summary {
    count: usize,
    /// Of several traces, the one that has ended last so far.
    trace: Option<usize>,
    totals: Totals,
    notes: Notes,
    stretches: stretches::Stretches,
    loops: loops::Loops,
    examples: examples::Examples,
}

impl<'a> Explain<'a> {
    /// Prepares for a batch that answers for a span, which may begin before its rows do.
    fn of_batch(analysis: &'a Analysis, from: Option<Ns>, to: Ns) -> Self {
        let explain = Self::new(analysis);
        let start = from.unwrap_or(explain.span.start);
        let reach =
            Span { start: explain.reach.start.min(start), end: explain.reach.end.max(start) };
        Self { reach, span: reach.clip(start, to), ..explain }
    }
}

impl Summary {
    /// With the table that `--by` asks for.
    pub fn new(by: Option<By>) -> Self {
        Self { totals: Totals::new(by), ..Self::default() }
    }

    /// Adds the next batch.
    pub fn add(&mut self, analysis: &Arc<Analysis>) {
        self.add_watching(analysis, |_| {})
    }

    /// The same, and shows how it was explained.
    pub fn add_watching(&mut self, analysis: &Arc<Analysis>, watch: impl FnOnce(&Explain)) {
        let (model, part) = (&analysis.model, &analysis.model.part);
        let so_far = self.stretches.span();
        let explain = Explain::of_batch(analysis, so_far.map(|it| it.end), part.span().1);
        let explain = Explain { earlier: Some(self.loops.earlier()), ..explain };
        let (timed, mut span) = (self.notes.add(analysis), Span { start: Ns::MAX, end: Ns::MAX });
        if !model.commands.is_empty() {
            self.trace = explain.last_trace();
            self.loops.add(&explain);
            let longest = self.stretches.add(&explain, &self.loops.edges(explain.span));
            self.examples.offer(analysis, longest, &self.stretches);
            span.start = so_far.unwrap_or(explain.span).start;
            span.end = if part.ends_window() { explain.span.end } else { part.window.1 };
        }
        let is_whole = part.window == ALL_TIME;
        let counted = Counted { explain: &explain, span, is_whole, timed: Some(&timed) };
        self.totals.add(counted, self.stretches.starts());
        self.totals.bound();
        self.count += 1;
        watch(&explain);
    }

    /// `model` is that of the last batch.
    fn shape(&mut self, model: &Model) -> Shape {
        let (run, span) = (&self.stretches, self.stretches.span().unwrap_or_default());
        let window = Some(span).filter(|_| model.part.window != ALL_TIME);
        let has_kernels = self.totals.names.finish(model).iter().any(|it| it.kind == Kind::Kernel);
        let loops = self.loops.finish(has_kernels);
        Shape::new(
            (model, self.trace),
            (span, window),
            loops,
            |it| run.work(it),
            |it| run.computing(it),
        )
    }

    /// The report of all batches, given the last.
    pub fn report(mut self, last: &Analysis) -> Report {
        let (model, shape) = (&last.model, self.shape(&last.model));
        let (run, span) = (self.stretches.with(model), shape.span);
        let parts = self.stretches.snapped(&shape.parts);
        let added = parts.iter().map(|&part| run.added(part)).sum();
        let unrecorded = (added, |path| run.unrecorded(&parts, path, added));
        let main_loop = self.loops.summary(model, &shape);
        let steady = SteadyWork::new(&run, &shape, (span, &parts), unrecorded, main_loop);
        let commands = self.stretches.commands(&parts);
        let advised = self.examples.advise(
            model,
            (&parts, &run.path(&parts)),
            &steady,
            commands,
            &self.totals,
        );
        let (advice, examined, covered) = advised;
        let loose_joins = self.stretches.loose_joins();
        let explained = Explained {
            span,
            path: run.path(&[span]),
            devices: [&[span][..], &parts].map(|it| self.stretches.device_time(model, it)),
            steady,
            advice,
            clocks: self.notes.finish(model),
            batches: Some(Batched { count: self.count, examined, covered, loose_joins }),
        };
        Report::new(last, self.totals, explained)
    }

    /// What a comparison needs of them.
    pub fn profile(mut self, last: &Analysis, trace: &str) -> Profile {
        let (model, shape) = (&last.model, self.shape(&last.model));
        let (run, parts) = (self.stretches.with(model), self.stretches.snapped(&shape.parts));
        let sum = |time: &dyn Fn(Span) -> Ns| parts.iter().map(|&part| time(part)).sum();
        let added = model.says_added().then(|| (sum(&|it| run.added(it)), sum(&|it| run.work(it))));
        let commands = self.totals.counts(model).commands;
        let phases = Phases::new(model, &shape, |it| run.work(it), commands, added);
        let overlap = self.stretches.device_time(model, &[shape.span]).overlap;
        let times = (Basis::of(model, &self.notes.finish(model)), run.path(&[shape.span]), overlap);
        let cut_off = super::cut_off::count(last, shape.steady_span(), sum(&|it| run.work(it)));
        Profile::new(trace, (model, cut_off), &self.totals, phases, times)
    }
}
