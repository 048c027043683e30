//! A report's critical path, and the verdict that comes from it.

use crate::explain::{Bottleneck, Category, Cause, Chief, Cost};
use crate::model::{CommandLabel, Model, Ns, ThreadId};
use crate::render::json::site::Site;
use crate::render::report::{Results, verdict, what};
use serde::Serialize;
use std::collections::BTreeMap;

/// What decides the time of the steady work.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Verdict {
    /// What sort of thing it is.
    kind: Bottleneck,
    /// The verdict in words.
    text: String,
    /// Its time on the critical path; for a wait, what taking it out would save.
    time_ns: Ns,
    /// The lines of its greatest part.
    sites: Vec<Site>,
}

impl Verdict {
    pub fn new(results: &Results) -> Self {
        let (model, found) = (results.model(), &results.report.verdict);
        Self {
            kind: found.bottleneck,
            text: verdict(model, results.report, results.thread_ids),
            time_ns: found.time,
            sites: found.chief.iter().flat_map(|chief| chief_sites(model, chief)).collect(),
        }
    }
}

/// From the end of the span back to its start, along what each step waited for last.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct CriticalPath {
    /// Nanoseconds by command name, and the rest under names in brackets, such as `(host)` and
    /// `(driver)`. They sum to `span_ns`.
    by_name: BTreeMap<String, Ns>,
    /// Its time by cause, the greatest first. The parts sum to `span_ns`.
    parts: Vec<Part>,
    /// Its commands, such as `q2#41`, in order; null if the trace was read in batches.
    commands: Option<Vec<CommandLabel>>,
}

/// The critical path's time that has one cause.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Part {
    /// What sort of cause it is.
    kind: Category,
    /// The cause in a few words.
    what: String,
    /// Its time on the path.
    time_ns: Ns,
    /// How often it is on the path.
    count: usize,
    /// The line that has most of the time. For host code, the calls before and after that code.
    sites: Vec<Site>,
    /// For host code between two calls, its thread's id; otherwise null.
    thread: Option<ThreadId>,
    /// The share of the time, from 0 to 1, that the thread was on a processor. It needs
    /// `record --cpu-metrics cpu-time`.
    cpu_share: Option<f64>,
}

impl Part {
    pub fn list<'a>(results: &Results, costs: impl IntoIterator<Item = &'a Cost>) -> Vec<Self> {
        let model = results.model();
        let part = |cost: &Cost| Self {
            kind: cost.cause.category(),
            what: what(model, cost, results.thread_ids).trim_end_matches(',').into(),
            time_ns: cost.time,
            count: cost.count,
            sites: cost_sites(model, cost),
            thread: if let Cause::Code { thread, .. } = cost.cause { Some(thread) } else { None },
            cpu_share: cost.cpu.share(),
        };
        costs.into_iter().map(part).collect()
    }
}

impl CriticalPath {
    pub fn new(results: &Results) -> Self {
        let (model, path) = (results.model(), &results.report.path);
        let mut by_name = BTreeMap::from([("(host)".into(), 0), ("(driver)".into(), 0)]);
        for cost in &path.costs {
            let name = match cost.cause {
                Cause::Commands(name, _) => model.name_key(name).into(),
                other => format!("({})", other.category().name()),
            };
            *by_name.entry(name).or_default() += cost.time;
        }
        let commands = path.commands.iter().map(|&id| model.label(id));
        let commands = results.report.batches.is_none().then(|| commands.collect());
        Self { by_name, parts: Part::list(results, &path.costs), commands }
    }
}

fn chief_sites(model: &Model, chief: &Chief) -> Vec<Site> {
    match chief {
        Chief::Waits { lines, .. } => lines.iter().map(|it| Site::of(model, it.1)).collect(),
        Chief::Cost(cost) => cost_sites(model, cost),
    }
}

fn cost_sites(model: &Model, cost: &Cost) -> Vec<Site> {
    cost.sites().map(|site| Site::of(model, site)).collect()
}
