//! The tables of a report.

use super::phases::{subject, window};
use super::{Results, minor_rows, sentences};
use crate::clock::Floor;
use crate::explain::{
    Basis, Cause, Cost, IdleCause, Overlap, QueueWait, RangeStatistics, Spread, Statistics,
    WaitTotal,
};
use crate::metrics::recorded;
use crate::model::{Ns, QueueId, ThreadId};
use crate::render::terminal::{Printout, brief, percent, place};
use crate::render::words::{bytes, counted, duration, metric_value, number};
use index_vec::{IndexVec, index_vec};
use std::collections::BTreeSet;

impl Results<'_> {
    pub(super) fn path_table(&self, out: &mut Printout, rows: usize) {
        let (model, span) = (self.model(), self.report.steady.work);
        let row = |cost: &Cost| {
            let lines = match cost.cause {
                Cause::Code { after: Some(after), before, .. } if after != before => {
                    format!("{} to {}", place(&model.sites[after]), place(&model.sites[before]))
                }
                Cause::After(site) => format!("after {}", place(&model.sites[site])),
                Cause::BetweenProcesses | Cause::Paused => String::new(),
                _ => sentences::places(model, cost),
            };
            let what = sentences::what(model, cost, self.thread_ids).trim_end_matches(',').into();
            let share =
                if cost.cause.is_set_up() { "apart".into() } else { percent(cost.time, span) };
            vec![duration(cost.time), share, number(cost.count), what, lines]
        };
        let costs = self.report.steady.path.costs.iter();
        let (set_up, steady): (Vec<_>, Vec<_>) = costs.partition(|cost| cost.cause.is_set_up());
        let costs = [steady, set_up].concat();
        out.table(
            &[">time", ">share", ">count", "what", "where"],
            costs.into_iter().map(row),
            rows,
        );
    }

    pub(super) fn queues(&self, out: &mut Printout, rows: usize) {
        let (model, report) = (self.model(), self.report);
        let mut used: Vec<_> =
            model.queues.indices().filter(|&id| report.used_queues[id]).collect();
        if used.len() > rows {
            used.sort_by_key(|&id| -report.steady_queues[id].busy);
        }
        let mut waits: IndexVec<QueueId, _> = index_vec![Vec::new(); model.queues.len()];
        report.queue_waits.iter().for_each(|wait| waits[wait.waiter].push(wait));
        let row = |&id: &QueueId| {
            let time = &report.steady_queues[id];
            let time_in_all = time.busy + time.idle.iter().sum::<crate::model::Ns>();
            let share = |time| match report.basis {
                Basis::NeedsTimes => String::new(),
                _ => percent(time, time_in_all),
            };
            let label = model.queues[id].label.as_ref().map(|label| format!(" {}", brief(label)));
            let mut row = vec![format!("{id}{}", label.unwrap_or_default()), share(time.busy)];
            let shown = |it| it != IdleCause::OtherProcess || report.counts.processes > 1;
            let idle = |it| time.idle[it as usize] - time.compiling[it as usize];
            row.extend(
                IdleCause::ALL.map(|it| if shown(it) { share(idle(it)) } else { String::new() }),
            );
            let compiling = time.compiling.iter().sum();
            row.push(if compiling > 0 { share(compiling) } else { String::new() });
            row.push(producers(&waits[id], rows));
            row
        };
        let queue = subject(report).map_or("Queue".into(), |it| format!("Queue, in {it}"));
        let headings = [
            &queue,
            ">busy",
            ">idle: host",
            ">other queue",
            ">user event",
            ">driver",
            ">other process",
            ">compiling",
            "waits on",
        ];
        out.table(&headings, used.iter().map(row), rows);
        if let Some(overlap) = overlap(&report.steady_overlap) {
            out.paragraph("Overlap: ", &overlap);
        }
    }

    /// The heading of a table that also covers what the verdict leaves out.
    fn whole_run(&self, heading: &str) -> String {
        let whole = if self.model().windows().is_some() { ", whole trace" } else { ", whole run" };
        format!("{heading}{}", if subject(self.report).is_some() { whole } else { "" })
    }

    pub(super) fn commands(&self, out: &mut Printout, rows: usize) {
        let row = |it: &Statistics| {
            let [median, p99] = spread(it.floor, it.spread);
            let floor = if it.is_upper_limit() { it.floor } else { Floor::default() };
            let total = total(floor, it.total, it.count, it.measured < it.count);
            let moved = (it.bytes > 0).then(|| bytes(it.bytes));
            let rate = it.bandwidth.map(|rate| format!("{}/s", bytes(rate as u64)));
            let [moved, rate] = [moved, rate].map(Option::unwrap_or_default);
            vec![
                self.model().shown_name(it.name).into(),
                number(it.count),
                total,
                median,
                p99,
                moved,
                rate,
            ]
        };
        let heading = self.whole_run("Command");
        let headings = [&heading, ">count", ">total", ">median", ">p99", ">bytes", ">bandwidth"];
        out.table(&headings, self.report.statistics.iter().map(row), rows);
        if let Some(it) = self.report.statistics.iter().take(rows).find(|it| it.is_upper_limit()) {
            out.paragraph("", &floor_note(it));
        }
    }

    pub(super) fn waits(&self, out: &mut Printout, rows: usize) {
        let row = |it: &WaitTotal| {
            let (site, state) = (place(&self.model().sites[it.site]), sentences::wait_state(it));
            let polls = it.function == crate::model::Function::clGetEventInfo;
            vec![
                format!("{}{}", it.function.name(), if polls { " loop" } else { "" }),
                number(it.count),
                blocked(it.blocked, it.never_returned, polls || it.count > it.never_returned),
                site,
                state.unwrap_or_default(),
            ]
        };
        let heading = self.whole_run("Host wait");
        let headings = [&heading, ">count", ">blocked", "where", "cpu"];
        let mut waits = Vec::from_iter(&self.report.waits);
        // A table that may be cut begins with a hang and the steady work.
        if rows < usize::MAX {
            let steady = self.report.lines.iter().filter(|it| it.steady && it.waits > 0);
            let steady = BTreeSet::from_iter(steady.map(|line| line.site));
            waits.sort_by_key(|it| (it.never_returned == 0, !steady.contains(&it.site)));
        }
        out.table(&headings, waits.into_iter().map(row), minor_rows(rows));
    }

    pub(super) fn threads(&self, out: &mut Printout, rows: usize) {
        let (model, report) = (self.model(), self.report);
        let on_path = |id: &ThreadId| report.path.threads.get(id).copied().unwrap_or(0);
        let mut threads: Vec<_> = model.threads.indices().collect();
        threads.sort_by_key(|id| std::cmp::Reverse((on_path(id), report.threads[*id].calls)));
        let row = |id: &ThreadId| {
            let time = &report.threads[*id];
            let mut row = vec![
                self.thread_ids.label(model, *id),
                number(time.calls),
                blocked(time.blocked, time.never_returned, time.blocked > 0),
                duration(on_path(id)),
            ];
            row.extend(recorded(model).map(|it| metric_value(it.metric, it.total(*id))));
            row
        };
        let metrics: Vec<_> = recorded(model).map(|it| format!(">{}", it.metric.name)).collect();
        let mut headings = vec!["Thread", ">calls", ">blocked", ">on the path"];
        headings.extend(metrics.iter().map(String::as_str));
        out.table(&headings, threads.iter().map(row), minor_rows(rows));
    }

    pub(super) fn ranges(&self, out: &mut Printout, rows: usize) {
        let row = |it: &RangeStatistics| {
            let [total, median, p99] = [it.total, it.spread.median, it.spread.p99].map(duration);
            let slowest = window(it.slowest);
            vec![brief(&it.name), number(it.count), total, median, p99, slowest]
        };
        let headings = ["Range", ">count", ">total", ">median", ">p99", "the slowest"];
        out.table(&headings, self.report.ranges.iter().map(row), minor_rows(rows));
    }
}

/// The queues that one queue waits on.
fn producers(waits: &[&QueueWait], rows: usize) -> String {
    let shown = if rows == usize::MAX { rows } else { 2 };
    let named = |it: &&QueueWait| format!("{} ({})", it.producer, counted(it.edges, "edge"));
    let more =
        waits.len().checked_sub(shown).filter(|&more| more > 0).map(|more| format!("+{more}"));
    Vec::from_iter(waits.iter().take(shown).map(named).chain(more)).join(", ")
}

/// The time of some commands: marked if some is inferred or it is only an upper limit, and empty
/// if there is none.
pub(super) fn total(floor: Floor, time: Ns, count: usize, estimated: bool) -> String {
    match time {
        0 => String::new(),
        _ if estimated => format!("~{}", duration(time)),
        _ if floor.is_near(time / count.max(1) as Ns) => format!("≤{}", duration(time)),
        _ => duration(time),
    }
}

/// The median and the p99.
pub(super) fn spread(floor: Floor, spread: Option<Spread>) -> [String; 2] {
    let length = |ns| format!("{}{}", if floor.is_near(ns) { "≤" } else { "" }, duration(ns));
    spread.map(|it| [it.median, it.p99].map(length)).unwrap_or_default()
}

pub(super) fn floor_note(it: &Statistics) -> String {
    let totals =
        if it.measured < it.count { " Totals take that off the untimed ones." } else { "" };
    format!(
        "≤: an upper limit, since this driver's timing adds up to about {} to a kernel.{totals}",
        duration(it.floor.0)
    )
}

/// The span ends before a wait that hangs does, so its time there says little.
pub(super) fn blocked(time: Ns, never_returned: usize, with_time: bool) -> String {
    match never_returned {
        0 => duration(time),
        _ if with_time => format!("{}, then never returned", duration(time)),
        _ => "never returned".into(),
    }
}

fn overlap(overlap: &Overlap) -> Option<String> {
    let Overlap { compute, transfer, overlapped, missed, forbidden } = *overlap;
    let reasons = [
        (
            forbidden,
            format!("dependencies, queue order or the host forbade {} more", duration(forbidden)),
        ),
        (
            missed,
            format!(
                "{} more could have overlapped, but the driver ran them in turn",
                duration(missed)
            ),
        ),
    ];
    let reasons =
        reasons.into_iter().filter(|it| it.0 > transfer / 100).map(|it| format!("; {}", it.1));
    (compute > 0 && transfer > 0).then(|| {
        let share = percent(overlapped, transfer);
        format!(
            "{share} of {} of transfers ran beside kernels{}.",
            duration(transfer),
            String::from_iter(reasons)
        )
    })
}
