//! `blocking-in-callback`: OpenCL leaves a blocking call in an event's or a destructor callback
//! undefined. The callback may be running on the very thread that would do the awaited work.

use super::callbacks::Callbacks;
use super::facts::{Facts, Tally};
use super::hang::is_blocked;
use super::{Finding, FindingKind};
use crate::model::{CallId, Callback, CallbackKind, Function::*};
use crate::wire::{Action, Mark};
use rustc_hash::FxHashSet;

pub fn find(facts: &Facts) -> Vec<Finding> {
    let model = facts.model;
    if model.callbacks.is_empty() {
        return Vec::new();
    }
    let (callbacks, mut tally) = (Callbacks::new(model), Tally::new());
    let builds = model.callbacks.iter().filter(|it| it.kind == CallbackKind::Build);
    let calls_back: FxHashSet<_> = builds.filter_map(|it| it.registered).collect();
    for (id, call) in model.calls.iter_enumerated().filter(|(_, call)| call.depth > 0) {
        let cure = match (call.function, call.function.action()) {
            (_, Action::Wait) => {
                "do not wait here: flush the queue, and do the rest in a callback on the event of \
                 the awaited work"
            }
            (_, Action::Enqueue(_))
                if model.command_of(id).is_some_and(|it| model.commands[it].blocking) =>
            {
                "pass CL_FALSE and call clFlush; keep the host memory valid, and use it only in a \
                 callback on that command's event or after another thread's wait for it"
            }
            (clBuildProgram | clCompileProgram | clLinkProgram, _) if !calls_back.contains(&id) => {
                "build the program beforehand"
            }
            (free, _) if free.signature().mark == Mark::Blocks => {
                "use a free that does not wait, once the memory's commands are done"
            }
            _ => continue,
        };
        if let Some(callback) = callbacks.around(id)
            && matches!(callback.kind, CallbackKind::EventStatus | CallbackKind::Destructor)
            && facts.is_due(id, facts.end(id))
        {
            tally.add((model.stack_of(id), call.function), 1, || {
                describe(facts, id, callback, cure)
            });
        }
    }
    tally.findings
}

fn describe(facts: &Facts, call: CallId, callback: &Callback, cure: &str) -> Finding {
    let whose = match callback.kind {
        CallbackKind::EventStatus => "an event's",
        _ => "a destructor",
    };
    let message = format!(
        "{} blocks inside {whose} callback, which OpenCL leaves undefined",
        facts.function(call)
    );
    let help = format!("{cure}; or hand the work to a thread of the program's own");
    let outcome = match facts.model.calls[call].end() {
        Some(_) => Some("it returned in this run, but hangs on a driver that needs this thread"),
        None => is_blocked(facts.model, call).then_some("the call never returned"),
    };
    let finding = Finding::new(FindingKind::BlockingInCallback, message, facts.cure_at(call, help))
        .at(call, "this call blocks")
        .about(facts.model.command_of(call))
        .noting(outcome.map(String::from));
    match callback.registered {
        Some(registered) => finding.at(registered, "the callback was registered here"),
        None => finding,
    }
}
