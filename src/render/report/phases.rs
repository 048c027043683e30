//! The loop, and what is set apart from it, in words. Names in them are not yet escaped.

use super::{Results, minor_rows, sentences};
use crate::explain::{
    Basis, Batched, Category, Cause, Cost, LoopSummary, Phase, Report, Sample, Span, Unrecorded,
};
use crate::model::{Model, Ns};
use crate::render::terminal::{Printout, brief, moment, percent};
use crate::render::words::{counted, duration, listed, number};
use std::collections::HashSet;

/// What the verdict is about, unless that is all of the report's span.
pub fn subject(report: &Report) -> Option<&'static str> {
    let loops = match report.steady.loops {
        _ if !report.steady.only_loops => "the steady work",
        0 | 1 => "the loop",
        _ => "the loops",
    };
    (report.steady.span != report.span || report.steady.between.work > 0).then_some(loops)
}

/// What the report's span is.
pub fn whole(model: &Model, report: &Report) -> &'static str {
    match model.windows() {
        _ if report.steady.is_window => "window",
        Some(_) => "recorded part",
        None => "run",
    }
}

/// The time of that.
pub fn time_of_whole(model: &Model, report: &Report) -> String {
    match whole(model, report) {
        "run" => "the run time".into(),
        part => format!("the {part}'s time"),
    }
}

/// The options that select a span.
pub(super) fn window(span: Span) -> String {
    format!("--from {} --to {}", moment(span.start), moment(span.end))
}

/// What is not as in the report of a trace that is read whole.
fn batches(Batched { count, examined, covered, loose_joins }: &Batched) -> String {
    let mut text =
        format!("Read in {}, so medians and p99 are within 1%.", counted(*count, "batch"));
    text += &match &examined[..] {
        [] => {
            " No batch that was kept is like the steady work, so there is no advice; ask about a \
               part with --from and --to."
                .into()
        }
        _ => format!(
            " The advice is priced on {}, which {} like {:.0}% of the steady work.",
            listed(examined.iter().map(|it| format!("{} to {}", moment(it.start), moment(it.end)))),
            if examined.len() > 1 { "are" } else { "is" },
            covered * 100.0
        ),
    };
    if *loose_joins > 0 {
        text += &format!(
            " The critical path could not be followed from one batch into the next {}, so parts of it \
             may be work that nothing waited for.",
            counted(*loose_joins, "time")
        );
    }
    text
}

impl Results<'_> {
    /// What is said of the loop and of all that the verdict leaves out, each with its heading.
    pub fn phases(&self) -> Vec<(&'static str, String)> {
        let repeats = self.report.steady.main_loop.as_ref().map(|it| ("Loop", self.main_loop(it)));
        let recording = self.recording().map(|text| ("Recording", text));
        let apart = self.set_apart().map(|text| ("Set apart", text));
        let batches = self.report.batches.as_ref().map(|it| ("Long trace", batches(it)));
        [recording, repeats, apart, batches].into_iter().flatten().collect()
    }

    fn recording(&self) -> Option<String> {
        let (steady, span) = (&self.report.steady, self.report.span.length());
        let (all, whole) = (steady.added_in_all, whole(self.model(), self.report));
        if steady.added == 0 {
            let share = percent(all, span - all);
            return Unrecorded::matters(all, span).then(|| {
                format!("clweave added about {} ({share}) to the {whole}.", duration(all))
            });
        }
        let ratio = (steady.work + steady.added) as f64 / steady.work.max(1) as f64;
        let only_loop =
            steady.main_loop.as_ref().filter(|_| steady.loops == 1 && steady.only_loops);
        let each = only_loop.map(|it| {
            let mean = it.warm.work() as f64 / it.warm.count() as f64 / ratio;
            format!(": without it, the mean iteration takes about {}", duration(mean as Ns))
        });
        Some(format!(
            "clweave added about {} to the {whole}, and made the steady work {ratio:.2} times as long{}. \
             The verdict, the advice and the critical path leave that out; the other figures are as recorded.",
            duration(all),
            each.unwrap_or_default()
        ))
    }

    /// How many of the main loop's iterations are set apart with the start-up.
    fn cold_iterations(&self) -> usize {
        let cold = |it: &LoopSummary| it.within.count() - it.warm.count();
        self.report.steady.main_loop.as_ref().map_or(0, cold)
    }

    fn main_loop(&self, summary: &LoopSummary) -> String {
        let (report, all) = (self.report, &summary.warm);
        let (set_up, count) = (report.path.set_up(), counted(summary.within.count(), "iteration"));
        let mut text = match &all.range {
            Some(name) => format!("{count} of range \"{}\"", brief(name)),
            None => count,
        };
        let share = percent(all.work(), report.span.length() - set_up);
        let whole = whole(self.model(), report);
        let compiling = set_up - report.path.set_up_in(Category::Paused);
        let aside = if compiling > report.span.length() / 100 { ", compilation aside" } else { "" };
        text += &match self.cold_iterations() {
            0 => format!(", {share} of the {whole}{aside}"),
            _ => {
                format!("; the last {} are {share} of the {whole}{aside}", number(all.count()))
            }
        };
        if report.steady.is_window
            && (report.batches.is_some() || self.model().part.first_dense > 0)
        {
            text += ", numbered from its start";
        }
        if report.steady.beside > 0 {
            let others = if self.model().processes.len() > 1 { " or processes" } else { "" };
            text += &format!(
                ", beside {} of other threads{others}",
                counted(report.steady.beside, "loop")
            );
        }
        if report.steady.loops > 1 {
            text += &format!(
                "; the verdict also covers {}",
                counted(report.steady.loops - 1, "other loop")
            );
        }
        if report.basis == Basis::NeedsTimes {
            return format!("{text}. The mean takes {}.", duration(all.work() / all.count() as Ns));
        }
        let Sample { iteration, costs, .. } = &summary.typical;
        let part =
            |cost: &Cost| format!("{} {}", self.what(cost), percent(cost.time, iteration.work));
        let parts = Vec::from_iter(self.chief_parts(costs, iteration.work).iter().map(part));
        text += &format!(
            ". The median takes {} (p99 {}) and has {}",
            duration(all.spread.median),
            duration(all.spread.p99),
            counted(all.usual_commands, "command")
        );
        text + &if parts.is_empty() { ".".into() } else { format!(": {}.", parts.join(", ")) }
    }

    fn what(&self, cost: &Cost) -> String {
        match cost.cause {
            Cause::Code { .. } => "host code".into(),
            _ => sentences::what(self.model(), cost, self.thread_ids).replace(',', ""),
        }
    }

    /// The few greatest costs, with those that go by the same words as one.
    fn chief_parts(&self, costs: &[Cost], whole: Ns) -> Vec<Cost> {
        let mut parts = Vec::<(String, Cost)>::new();
        for cost in costs.iter().take(200) {
            let what = self.what(cost);
            match parts.iter_mut().find(|it| it.0 == what) {
                Some(same) => same.1.time += cost.time,
                None => parts.push((what, cost.clone())),
            }
        }
        parts.sort_by_key(|it| -it.1.time);
        parts.into_iter().map(|it| it.1).take(3).filter(|it| it.time > whole / 20).collect()
    }

    fn set_apart(&self) -> Option<String> {
        let Report { path, steady, earlier_builds, .. } = self.report;
        let phase = |name: &str, phase: &Phase| {
            let chief = phase.chief.as_ref().filter(|_| phase.work > steady.work / 5).map(|cost| {
                let part = sentences::chief_part(self.model(), cost, self.thread_ids);
                format!(" ({} is {part})", percent(cost.time, phase.work))
            });
            (phase.work, format!("{name}{}", chief.unwrap_or_default()))
        };
        let start_up = match self.cold_iterations() {
            0 => "of start-up".into(),
            1 => "of start-up, with the first iteration".into(),
            count => format!("of start-up, with the first {count} iterations"),
        };
        let builds = path.set_up_in(Category::Build);
        let whole = format!("the {}", whole(self.model(), self.report));
        let before = match self.model().windows() {
            Some(_) if !steady.is_window => "the first command",
            _ if builds > 0 => "it",
            _ => &whole,
        };
        let unseen = path.set_up_in(Category::Paused);
        let unrecorded = match self.model().windows().and_then(|it| it.count) {
            Some(1) => "of waiting (perhaps for unrecorded work, or for a first launch to compile)",
            _ => "between the recorded windows or behind unrecorded work",
        };
        let parts = [
            phase(&start_up, &steady.start_up),
            phase("between the loops", &steady.between),
            phase("of tear-down", &steady.tear_down),
            // Even on an idle queue, the first command after a pause waits for a moment.
            (if unseen > steady.work / 20 { unseen } else { 0 }, unrecorded.into()),
            (path.set_up_in(Category::DriverLoading), "of loading the driver".into()),
            (path.set_up_in(Category::FirstLaunch), "of first-launch compilation".into()),
            (builds, format!("of program builds within {whole}")),
            (*earlier_builds, format!("of program builds before {before}")),
        ];
        let said = parts.iter().filter(|it| it.0 > (steady.work / 1000).min(1_000_000));
        let said = Vec::from_iter(said.map(|(time, what)| format!("{} {what}", duration(*time))));
        let longer = [
            ("start-up", &steady.start_up),
            ("longest gap", &steady.between),
            ("tear-down", &steady.tear_down),
        ];
        let longer =
            longer.into_iter().filter(|it| it.1.work > steady.work).max_by_key(|it| it.1.work);
        let hint = longer
            .map(|(name, it)| format!(" For the {name}'s own report, give {}.", window(it.span)));
        (!said.is_empty()).then(|| format!("{}.{}", said.join(", "), hint.unwrap_or_default()))
    }

    /// How much the slow iterations add, if that matters, and the slowest one for each cause.
    pub fn slow_iterations(&self) -> Option<(String, Vec<&Sample>)> {
        let summary = self.report.steady.main_loop.as_ref()?;
        let (work, all) = (summary.warm.work(), number(summary.warm.count()));
        let text = format!(
            "{} of {all} took over 1.5 times the median, which adds {} ({} of the loop).{}",
            number(summary.slow),
            duration(summary.excess),
            percent(summary.excess, work),
            if summary.warm.changes_size {
                " The launches' sizes change along the loop, so these may just have more to do."
            } else {
                ""
            }
        );
        let (mut causes, mut slowest) = (HashSet::new(), Vec::from_iter(&summary.slowest));
        slowest.retain(|it| causes.insert(it.costs.first().map(|cost| cost.subject(self.model()))));
        (summary.excess > work / 50 && self.report.basis != Basis::NeedsTimes)
            .then_some((text, slowest))
    }

    /// `#9 took 31.0 ms, with 20.0 ms more of kernel norm at app.c:14`.
    pub fn slow_iteration(&self, slow: &Sample) -> String {
        let cause = slow.costs.first().map(|cost| {
            let part = match cost.cause {
                Cause::Latency => {
                    format!("driver latency at {}", sentences::places(self.model(), cost))
                }
                _ => sentences::chief_part(self.model(), cost, self.thread_ids),
            };
            format!(", with {} more of {part}", duration(cost.time))
        });
        let (work, length) = (slow.iteration.work, slow.iteration.span.length());
        format!(
            "#{} took {}{}{}",
            slow.index,
            duration(work),
            if length - work > work / 100 { " besides compiling" } else { "" },
            cause.unwrap_or_default()
        )
    }

    pub(super) fn slow(&self, out: &mut Printout, rows: usize) {
        let Some((text, slowest)) = self.slow_iterations() else { return };
        out.paragraph("Slow iterations: ", &text);
        for slow in slowest.iter().take(minor_rows(rows).div_ceil(2)) {
            out.item(
                "",
                &format!("  {} ({})", self.slow_iteration(slow), window(slow.iteration.span)),
            );
        }
    }
}
