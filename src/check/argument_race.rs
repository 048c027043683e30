//! `argument-race`: a thread launches with an argument that another thread overwrote.
//!
//! Locks are invisible, but one that is held from the setting to the launch would have kept the
//! other thread's call from falling between them.

use super::facts::{Facts, Tally};
use super::memory::object;
use super::{Finding, FindingKind, Severity};
use crate::model::{Access, CallId, CommandId, Model, Overwrite};
use rustc_hash::FxHashMap;

const HELP: &str = "give each thread a kernel object of its own, from clCreateKernel; or hold one \
                    lock from a thread's first clSetKernelArg until its enqueue has returned";

pub fn find(facts: &Facts) -> Vec<Finding> {
    let (model, overwrites) = (facts.model, &facts.model.misuses.overwrites);
    // Threads may each set a constant once. One that is set for every launch is likely to vary.
    let mut repeats = FxHashMap::<_, usize>::default();
    let argument =
        |it: &Overwrite| (model.commands[it.launch].kernel, it.index, model.calls[it.set].thread);
    overwrites.iter().for_each(|it| *repeats.entry(argument(it)).or_default() += 1);

    let mut tally = Tally::new();
    let launches = overwrites.chunk_by(|one, next| one.launch == next.launch);
    for of_launch in launches.filter(|it| model.owns(facts.call(it[0].launch))) {
        let worst = of_launch.iter().find(|it| it.differs).unwrap_or(&of_launch[0]);
        let launch = &model.commands[worst.launch];
        let is_likely = worst.differs || repeats[&argument(worst)] > 1;
        tally.add((model.stack_of(launch.call), launch.name, is_likely), 1, || {
            let mut finding = describe(facts, worst);
            if !is_likely {
                finding.severity = Severity::Note;
            }
            finding
        });
    }
    tally.findings
}

/// Whether two accesses meet only because a launch got another thread's argument. To order the
/// commands would hide that fault and cure nothing.
pub fn explains(model: &Model, commands: [CommandId; 2], accesses: [&Access; 2]) -> bool {
    let overwrites = &model.misuses.overwrites;
    commands.into_iter().zip(accesses).any(|(command, access)| {
        let from = &overwrites[overwrites.partition_point(|it| it.launch < command)..];
        let mut own = from.iter().take_while(|it| it.launch == command);
        own.any(|it| it.got == Some(access.memory))
    })
}

fn describe(facts: &Facts, overwrite: &Overwrite) -> Finding {
    let Overwrite { launch, index, set, replaced, differs, meant, got } = *overwrite;
    let model = facts.model;
    let tid = |call: CallId| model.threads[model.calls[call].thread].tid;
    let to =
        |memory: Option<_>| memory.map_or(String::new(), |it| format!(" to {}", object(model, it)));
    let message = format!(
        "{} is launched with argument {index} overwritten by another thread{}",
        facts.describe(launch),
        if differs { "" } else { ", possibly with another value" }
    );
    let same = "the values are not recorded; it is harmless if the threads always give the same";
    Finding::new(FindingKind::ArgumentRace, message, facts.cure_at(facts.call(launch), HELP))
        .at(set, format!("one thread sets argument {index}{}", to(meant)))
        .at(replaced, format!("another thread then sets it{}", to(got)))
        .at(facts.call(launch), "the first thread launches with the other's value")
        .about([launch])
        .noting([format!("thread {} overwrote the argument of thread {}", tid(replaced), tid(set))])
        .noting((!differs).then(|| same.into()))
}
