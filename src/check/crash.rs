//! `crash`: a process died by a fault or an abort.

use super::facts::{Facts, Tally};
use super::{Finding, FindingKind, Severity};
use crate::graph::State;
use crate::model::{CallId, CommandId, Exit, Kind, Model, Process, ProcessId};
use crate::trace::crash_name;
use std::collections::BTreeMap;

/// How many threads' calls are shown.
const SHOWN: usize = 4;

const HELP: &str = "run it in a debugger, or build it with -fsanitize=address, to see the line";

const ON_CPU: &str = "on a CPU device, a kernel's bad access crashes the process";

pub fn find(facts: &Facts) -> Vec<Finding> {
    let model = facts.model;
    let crash = |(id, process): (_, &Process)| Some((id, crash_name(process.ending.signal()?)?));
    let crashed: BTreeMap<_, _> = model.processes.iter_enumerated().filter_map(crash).collect();
    let mut tally = Tally::new();
    for (process, last) in last_activity(facts, &crashed) {
        let name = &crashed[&process];
        let site = last.open.last().or(last.call.as_ref()).map(|&call| facts.model.stack_of(call));
        tally.add((name.clone(), site), 1, || describe(facts, process, name, &last));
    }
    for exit in &model.crashes_without_calls {
        // `timeout` and the like die by the signal that ended their child.
        let name = exit.signal.and_then(crash_name);
        if let Some(name) = name.filter(|name| !crashed.values().any(|other| other == name)) {
            tally.add((name.clone(), None), 1, || describe_without_calls(model, exit, &name));
        }
    }
    tally.findings
}

/// What a process was doing when it ended.
#[derive(Default)]
struct LastActivity {
    /// The call that began last.
    call: Option<CallId>,
    /// The calls that had not returned, in the order in which they began.
    open: Vec<CallId>,
    /// The first kernel on a CPU device that is not known to have ended.
    kernel: Option<CommandId>,
}

fn last_activity(
    facts: &Facts,
    crashed: &BTreeMap<ProcessId, String>,
) -> BTreeMap<ProcessId, LastActivity> {
    let model = facts.model;
    let mut activity: BTreeMap<_, _> =
        crashed.keys().map(|&id| (id, LastActivity::default())).collect();
    if activity.is_empty() {
        return activity;
    }
    for (id, call) in model.calls.iter_enumerated() {
        let Some(last) = activity.get_mut(&model.threads[call.thread].process) else { continue };
        // A later call that is not inside an open one shows that the thread had jumped out of it.
        last.open.retain(|&open| {
            model.calls[open].thread != call.thread || model.calls[open].depth < call.depth
        });
        last.open.extend(call.end().is_none().then_some(id));
        last.call = Some(id);
    }
    for (id, command) in model.commands.iter_enumerated() {
        let device = &model.devices[model.queues[command.queue].device];
        if command.kind == Kind::Kernel
            && device.cpu
            && matches!(facts.graph.state(id), State::Unfinished | State::Unknown)
            && let Some(last) = activity.get_mut(&device.process)
        {
            last.kernel.get_or_insert(id);
        }
    }
    activity
}

fn describe(facts: &Facts, id: ProcessId, name: &str, last: &LastActivity) -> Finding {
    let (model, process) = (facts.model, &facts.model.processes[id]);
    let crash = |when: &str| {
        let message = format!("process {} crashed with {name}{when}", process.pid);
        Finding::new(FindingKind::Crash, message, HELP)
    };
    let Some(call) = last.call else { return crash("") };
    let function = facts.function(call);
    if process.incomplete || process.ends_paused() {
        return crash(&format!("; its last recorded call is {function}"))
            .at(call, "later calls may be missing");
    }
    let mut finding = match last.open.last() {
        Some(&open) => crash(&format!(" while in {}", facts.function(open))),
        None => crash(&format!(" after its last OpenCL call, {function}"))
            .at(call, "the last call, which had returned"),
    };
    for &open in last.open.iter().rev().take(SHOWN) {
        finding = finding.at(open, "this call had not returned");
    }
    let running = model.callbacks.iter().rev().filter(|callback| callback.end.is_none());
    let mut running = running.filter(|callback| model.threads[callback.thread].process == id);
    if let Some(registered) = running.find_map(|callback| callback.registered) {
        finding = finding.at(registered, "the callback registered here had not returned");
    }
    if let Some(kernel) = last.kernel {
        finding.notes.push(format!("{} may have been running; {ON_CPU}", facts.describe(kernel)));
    }
    let mut launches = model.open_launches.iter().filter(|it| last.open.contains(&it.call));
    if let Some(launch) = launches.find(|it| model.devices[model.queues[it.queue].device].cpu) {
        finding.notes.push(format!(
            "kernel `{}` may have begun before its enqueue returned; {ON_CPU}",
            model.names[model.kernels[launch.kernel].name].shown_alone()
        ));
    }
    if model.threads.iter().filter(|thread| thread.process == id).count() > 1 {
        finding.notes.push("the trace does not show which thread crashed".into());
    }
    finding
}

fn describe_without_calls(model: &Model, exit: &Exit, name: &str) -> Finding {
    let message = format!(
        "process {} crashed with {name} before any OpenCL call of its own was recorded",
        exit.pid
    );
    let mut finding = Finding::new(FindingKind::Crash, message, HELP);
    // Test runners and configure scripts let children crash on purpose.
    if model.program_exit.is_some_and(|program| program.code == Some(0)) {
        finding.severity = Severity::Warning;
        finding.notes.push("the program that started it went on, and exited with 0".into());
    }
    finding
}
