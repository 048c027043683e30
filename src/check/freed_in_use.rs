//! `freed-in-use`: SVM or USM is freed while a command that uses it may be running. Unlike a
//! buffer, such memory is not kept alive for its commands.

use super::callbacks::Callbacks;
use super::facts::{Facts, Tally};
use super::hints::Hints;
use super::memory::{object, rooted};
use super::race::Reach;
use super::{Finding, FindingKind, Severity};
use crate::graph::State;
use crate::model::*;
use crate::wire::{Mark, Role};
use rangemap::RangeMap;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// A free that does not wait.
#[derive(Clone, Copy)]
struct Free {
    call: CallId,
    /// The `clEnqueueSVMFree` that does it, itself or by its callback.
    command: Option<CommandId>,
}

pub fn find(facts: &Facts) -> Vec<Finding> {
    let model = facts.model;
    let frees = frees(facts);
    if frees.is_empty() {
        return Vec::new();
    }
    let (owners, mut reach) = (owners(facts), None);
    // For each allocation, its last command that may be running, and how many may.
    let mut running = BTreeMap::<_, (CommandId, usize)>::new();
    for (id, command) in model.commands.iter_enumerated() {
        for (_, root) in rooted(model, command) {
            let memory = owners.get(&root).copied().unwrap_or(root);
            let Some(free) = frees.get(&memory).filter(|free| command.call < free.call) else {
                continue;
            };
            let may_run = facts.known_done(id) > model.calls[free.call].start
                && facts.graph.state(id) != State::Failed
                && !model.is_paused_until(command.call, facts.start(free.call))
                && free.command.is_none_or(|free| !facts.may_pause_order([id, free]))
                && free.command.is_none_or(|free| {
                    let reach = reach.get_or_insert_with(|| Reach::by_what_is_known(facts));
                    reach.ask(id, free) == Some(false)
                });
            if may_run {
                let (last, count) = running.entry((free.call, memory)).or_insert((id, 1));
                (*last, *count) = (id, *count + usize::from(*last != id));
            }
        }
    }
    let (mut hints, mut tally) = (None, Tally::new());
    for ((call, memory), (command, count)) in running {
        let free = frees[&memory];
        if !facts.is_due(call, free.command.map_or(facts.start(call), |it| facts.free_at(it))) {
            continue;
        }
        let is_possible = match free.command {
            Some(_) => facts.may_follow_unseen(call),
            None => (hints.get_or_insert_with(|| Hints::new(facts, |_| false)))
                .may_have_told(command, model.calls[call].start),
        };
        tally.add((model.stack_of(call), is_possible), 1, || {
            let others =
                (count > 1).then(|| format!("{count} commands that use it may be running"));
            describe(facts, memory, free, command, is_possible).noting(others)
        });
    }
    tally.findings
}

fn frees(facts: &Facts) -> FxHashMap<MemoryId, Free> {
    let (model, mut callbacks) = (facts.model, None);
    let shared = model.memories.iter_enumerated().filter(|it| it.1.kind == MemoryKind::Shared);
    let free = |(id, memory): (MemoryId, &Memory)| {
        let call = memory.released?;
        let around = callbacks.get_or_insert_with(|| Callbacks::new(model)).around(call);
        let enqueue = match around.map(|callback| (callback.kind, callback.registered)) {
            _ if may_wait(model.calls[call].function) => return None,
            // A buffer over the memory is destroyed only after its commands.
            Some((CallbackKind::Destructor, _)) => return None,
            Some((CallbackKind::SvmFree, registered)) => registered?,
            _ => call,
        };
        Some((id, Free { call: enqueue, command: model.command_of(enqueue) }))
    };
    shared.filter_map(free).collect()
}

/// The flags of a free are not kept, and one of them makes it wait.
fn may_wait(free: Function) -> bool {
    free.signature().mark == Mark::Blocks || free.position(Role::Flags).is_some()
}

/// The shared allocation under each object that was made over one with `CL_MEM_USE_HOST_PTR`.
pub fn owners(facts: &Facts) -> FxHashMap<MemoryId, MemoryId> {
    let model = facts.model;
    let mut shared = FxHashMap::<ProcessId, RangeMap<u64, MemoryId>>::default();
    let mut owners = FxHashMap::default();
    for (id, memory) in model.memories.iter_enumerated() {
        let (Some(start), Some(created)) = (memory.address, memory.created) else { continue };
        let (shared, end) =
            (shared.entry(facts.process(created)).or_default(), start.saturating_add(memory.size));
        if memory.kind != MemoryKind::Shared {
            let is_live =
                |&&it: &&MemoryId| model.memories[it].released.is_none_or(|at| created < at);
            owners.extend(shared.get(&start).filter(is_live).map(|&owner| (id, owner)));
        } else if start < end {
            shared.insert(start..end, id);
        }
    }
    owners
}

fn describe(
    facts: &Facts,
    memory: MemoryId,
    free: Free,
    command: CommandId,
    is_possible: bool,
) -> Finding {
    let model = facts.model;
    let (function, call) = (facts.function(free.call), &model.calls[free.call]);
    let (label, queue) = (model.label(command), model.commands[command].queue);
    let why = match free.command {
        Some(_) => "nothing orders them",
        None => "nothing had waited for it",
    };
    let message = format!(
        "{function} {}frees {} while {} may still be using it: {why}",
        if is_possible { "possibly " } else { "" },
        object(model, memory),
        facts.describe(command),
    );
    let help = match free.command.map(|it| model.label(it)) {
        Some(free) => format!(
            "put the event of each command that uses it, such as {label}, in the wait list of \
             {free}, and flush {queue}"
        ),
        None if facts.is_held_at(command, call.start) => format!(
            "free it only after setting the user event that holds {label} back, and then waiting \
             for each command that uses it"
        ),
        None if call.function == Function::clMemFreeINTEL && call.depth == 0 => {
            "use clMemBlockingFreeINTEL, which waits for the commands that use it".into()
        }
        None if call.depth > 0 => {
            "free it in the callback of a command that follows all that use it".into()
        }
        None => format!(
            "first wait for each command that uses it, as by clFinish on {queue}; or use \
             clEnqueueSVMFree, with their events in its wait list"
        ),
    };
    let mut finding =
        Finding::new(FindingKind::FreedInUse, message, facts.cure_at(free.call, help))
            .at(free.call, "freed here")
            .at(facts.call(command), format!("{label} uses it"))
            .at_creation(model, memory, "")
            .about([command].into_iter().chain(free.command));
    if is_possible {
        finding.severity = Severity::Note;
        let doubt = "the program may have known of its end by a way that clweave cannot follow";
        finding.notes.push(doubt.into());
    }
    finding
}
