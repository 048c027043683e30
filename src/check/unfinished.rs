//! `unfinished`: commands in flight at a normal exit.

use super::facts::{Facts, Tally};
use super::{Finding, FindingKind};
use crate::graph::State;
use crate::model::{Kind, MemoryId, Ns};

pub fn find(facts: &Facts) -> Vec<Finding> {
    let mut tally = Tally::new();
    for (id, command) in facts.model.commands.iter_enumerated() {
        // An untimed command that nothing waited for is most likely done if it does no work.
        let works =
            !matches!(command.kind, Kind::Marker | Kind::Barrier | Kind::Wait | Kind::Unmap);
        let verdict = match facts.graph.state(id) {
            State::Unfinished => "was still",
            State::Unknown if works => "was never waited for, so was possibly still",
            _ => continue,
        };
        // A wait that returned early is the driver's fault.
        if facts.exited_whole(command.call)
            && facts.known_done(id) == Ns::MAX
            && facts.is_due(command.call, Ns::MAX)
            // A semaphore from before a recorded window passes for another API's.
            && !(facts.model.has_pauses() && facts.outside().signal_after(id).is_some())
        {
            tally.add(facts.model.stack_of(command.call), 1, || {
                let message = format!("{} {verdict} in flight at exit", facts.describe(id));
                let help = match facts.library_with_queue(id) {
                    Some(via) => format!(
                        "before exit, wait for the work of {via}: read its result, or use the \
                         library's way to synchronise"
                    ),
                    None => format!(
                        "set any user event that it waits for, and call clFinish on {} before exit",
                        command.queue
                    ),
                };
                Finding::new(FindingKind::Unfinished, message, help)
                    .at(command.call, "enqueued here")
                    .about([id])
            });
        }
    }
    tally.findings
}

/// The commands that a process which ran on had not waited for, and whose memory it still held.
pub fn count_unawaited(facts: &Facts) -> usize {
    let model = facts.model;
    if !model.part.is_last || !model.has_pauses() {
        return 0;
    }
    let is_held = |id: MemoryId| model.memories[id].released.is_none();
    let commands = model.commands.iter_enumerated().filter(|&(id, command)| {
        let mut used = model.access_sets[command.accesses].iter().map(|it| it.memory);
        !command.is_past
            && model.process_of(command.call).ends_paused()
            && facts.known_done(id) == Ns::MAX
            && (used.any(|it| is_held(it) || is_held(model.memories[it].root))
                || !model.host_ends(id).is_empty())
    });
    commands.count()
}
