//! `build-once`: the same code is built again, with the same options and for the same devices.

use super::lines::{LATENCY, longest, total};
use super::{Advice, Cure, Evidence, Scope, reuse_objects};
use crate::explain::{Category, grouped};
use crate::model::{Build, CallId, Model, Ns, SiteId};
use crate::wire::Action;
use rustc_hash::{FxHashMap, FxHashSet};

/// The builds of one line that repeat earlier ones.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Rebuilds {
    /// The line.
    pub site: SiteId,
    /// How many there are in the span.
    pub count: usize,
    /// The mean time of one.
    pub length: Ns,
    /// How many different programs they build.
    pub programs: usize,
    /// The line that makes a new context for them, if one does.
    pub new_context: Option<SiteId>,
    /// Whether the source includes files.
    pub includes: bool,
    /// Whether several threads build.
    pub on_threads: bool,
}

/// A build's call with those of its thread that lead up to it and follow from it: from making the
/// program to making its kernels.
fn calls_around(model: &Model, build: CallId) -> Vec<CallId> {
    let of_thread = |&id: &CallId| model.calls[id].thread == model.calls[build].thread;
    let belongs = |&id: &CallId| {
        let function = model.calls[id].function;
        function.action() == Action::Query
            || function.name().contains("Program")
            || function.name() == "clCreateKernel"
    };
    const REACH: usize = 256;
    let before = (0..build.index()).rev().take(REACH).map(CallId::new);
    let after = (build.index()..model.calls.len()).take(REACH).map(CallId::new);
    let mut calls = Vec::from_iter(before.filter(of_thread).take_while(belongs));
    calls.extend(after.filter(of_thread).take_while(belongs));
    calls
}

/// Whether most builds of a line are of code that was not built before, so that it cannot be kept.
pub fn is_mostly_new(model: &Model, line: SiteId) -> bool {
    let mut keys = FxHashSet::default();
    let builds = model.facts.builds.iter().map(|it| (model.line_of(it.call), keys.insert(it.key)));
    builds.filter(|it| it.0 == line).map(|(_, is_new)| if is_new { 1 } else { -1 }).sum::<i64>() > 0
}

pub fn find(scope: &Scope) -> Vec<Advice> {
    let model = scope.model;
    let mut firsts = FxHashMap::default();
    let again = model.facts.builds.iter().filter_map(|build| {
        let first: &Build = firsts.entry(build.key).or_insert(build);
        let repeats =
            first.call != build.call && scope.span.contains(model.calls[build.call].start);
        repeats.then(|| (model.line_of(build.call), (build, first.context != build.context)))
    });
    let time =
        |builds: &[(&Build, bool)]| total(builds.iter().map(|it| scope.call_length(it.0.call)));
    let lines = longest(grouped(again), |(_, builds)| time(builds));
    Vec::from_iter(lines.into_iter().map(|(site, builds)| {
        let contexts = builds.iter().filter(|it| it.1).map(|it| it.0.context);
        let contexts = FxHashSet::from_iter(contexts);
        let programs = FxHashSet::from_iter(builds.iter().map(|it| it.0.program));
        let kernels =
            model.kernels.iter().filter(|it| it.program.is_some_and(|it| programs.contains(&it)));
        let queues = model.queues.iter().filter(|it| contexts.contains(&it.context));
        let new_contexts = contexts.iter().filter_map(|&id| model.contexts[id].created);
        let mut made = FxHashSet::from_iter(new_contexts.clone());
        made.extend(kernels.filter_map(|it| it.created).chain(queues.filter_map(|it| it.created)));
        made.extend(&programs);
        // Other programs may be built in the same breath.
        let others = model.facts.builds.iter().filter(|it| !programs.contains(&it.program));
        let others = FxHashSet::from_iter(others.map(|it| it.call));
        let around = builds.iter().flat_map(|it| calls_around(model, it.0.call));
        made.extend(
            around.filter(|call| !others.contains(call)).chain(builds.iter().map(|it| it.0.call)),
        );

        let mut changes = reuse_objects::without_objects(scope, &made);
        changes.shorter_calls.sort_unstable();
        changes.shorter_calls.dedup();
        let mut unlaunched = programs.clone();
        let first_launches = scope.commands().filter(|(_, command)| {
            let program = command.kernel.and_then(|kernel| model.kernels[kernel].program);
            program.is_some_and(|program| unlaunched.remove(&program))
        });
        changes.latencies.extend(first_launches.map(|(id, _)| (id, LATENCY)));
        let gain = match scope.replayer {
            Some(_) => {
                let expected = scope.saving(&changes);
                scope.gain(reuse_objects::with_side_costs(scope, expected), Some(expected))
            }
            None => scope.gain(total(changes.shorter_calls.iter().map(|it| it.1)), None),
        };
        let thread = |it: &(&Build, bool)| model.calls[it.0.call].thread;
        let rebuilds = Rebuilds {
            on_threads: builds.iter().any(|it| thread(it) != thread(&builds[0])),
            site,
            count: builds.len(),
            length: time(&builds) / builds.len() as Ns,
            programs: FxHashSet::from_iter(builds.iter().map(|it| it.0.key)).len(),
            new_context: new_contexts.max().map(|call| model.line_of(call)),
            includes: builds.iter().any(|it| it.0.includes),
        };
        Advice {
            cure: Cure::BuildOnce,
            part: Some(Category::Build),
            sites: [site].into_iter().chain(rebuilds.new_context).collect(),
            gain,
            changes: Some(changes),
            evidence: Evidence::Rebuilds(rebuilds),
        }
    }))
}
