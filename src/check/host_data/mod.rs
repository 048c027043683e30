//! `host-data-changed`: the source of a non-blocking write changed before the program could know
//! that the write was done, and no command can have changed it.

mod command_writes;

use super::facts::{Facts, Tally};
use super::hints::Hints;
use super::{Finding, FindingKind, Severity};
use crate::graph::State;
use crate::model::*;
use command_writes::CommandWrites;

/// What is known of the write at the moment when the change was seen.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum WriteState {
    /// It could not have started.
    HeldByUserEvent,
    Pending,
    PerhapsDone,
    /// The program may have learnt of its end by a way that the graph lacks.
    PerhapsKnownDone,
}

pub fn find(facts: &Facts) -> Vec<Finding> {
    let is_early = |change: &&HostDataChange| {
        facts.known_done(change.command) >= change.seen
            && facts.graph.state(change.command) != State::Failed
            && facts.is_due(facts.call(change.command), change.seen)
            && !facts.model.is_paused_until(facts.call(change.command), change.seen)
    };
    let mut changes = facts.model.host_data_changes.iter().filter(is_early).peekable();
    if changes.peek().is_none() {
        return Vec::new();
    }
    let mut command_writes = CommandWrites::new(facts);
    let mut hints = Hints::new(facts, |command| can_signal_host(facts.model, command));
    let mut tally = Tally::new();
    for change in changes {
        if command_writes.explain(change) {
            continue;
        }
        let write = match () {
            _ if facts.is_held_at(change.command, change.seen) => WriteState::HeldByUserEvent,
            _ if change.pending => WriteState::Pending,
            _ if hints.may_have_told(change.command, change.seen) => WriteState::PerhapsKnownDone,
            _ if earliest_end(facts, change.command) > Some(change.seen) => WriteState::Pending,
            _ => WriteState::PerhapsDone,
        };
        let is_doubted = command_writes.may_be_gone(change);
        let key = (
            is_doubted,
            facts.model.stack_of(facts.call(change.command)),
            write == WriteState::PerhapsKnownDone,
        );
        tally.add(key, 1, || {
            let mut finding = describe(facts, change, write);
            if is_doubted {
                let why = "a command from long before may have made the change";
                super::unseen::doubt(&mut finding, why.into());
            }
            finding
        });
    }
    tally.findings
}

/// A kernel can, by atomics in shared memory.
fn can_signal_host(model: &Model, command: &Command) -> bool {
    let is_shared = |access: &Access| {
        model.memories[access.memory].kind == MemoryKind::Shared && access.mode != Mode::Read
    };
    command.kind == Kind::Kernel && model.access_sets[command.accesses].iter().any(is_shared)
}

/// A command is queued during its call, so the driver's own interval bounds its end with no need
/// to align the clocks. `None` if its times are missing or cannot be true.
fn earliest_end(facts: &Facts, command: CommandId) -> Option<Ns> {
    let outcome = facts.model.commands[command].outcome?;
    let [queued, .., end] = outcome.times;
    let taken = Ns::try_from(end.checked_sub(queued).filter(|_| queued != 0)?).ok()?;
    let end = facts.model.call_of(command).start.checked_add(taken)?;
    (end <= outcome.seen).then_some(end)
}

fn describe(facts: &Facts, change: &HostDataChange, write: WriteState) -> Finding {
    let name = facts.describe(change.command);
    let what = if change.gone { "was freed or unmapped" } else { "changed" };
    let (when, note) = match write {
        WriteState::HeldByUserEvent => (
            "while it was still pending",
            Some(
                "a user event held the write back until after that, so a wait there could block for good",
            ),
        ),
        WriteState::Pending => ("while it was still pending", None),
        WriteState::PerhapsDone => (
            "before the program had waited for it",
            Some(
                "the write may already have finished in this run, but nothing had told the program so",
            ),
        ),
        WriteState::PerhapsKnownDone => (
            "with no wait for it, possibly too early",
            Some(
                "the write may already have finished, and the program may have known that by a way that clweave cannot follow",
            ),
        ),
    };
    let help = match (write, change.gone) {
        (WriteState::HeldByUserEvent, false) => {
            "put the new data in host memory of its own, and leave this as it is until the write is done"
        }
        (WriteState::HeldByUserEvent, true) => {
            "free the memory only after setting the user event and waiting for the write"
        }
        (_, false) => {
            "wait for the write's event before reusing the memory, or put the new data in host memory of its own"
        }
        (_, true) => "wait for the write's event before freeing the memory",
    };
    let help = facts.library(facts.call(change.command)).map_or(help.into(), |via| {
        format!(
            "if you gave this memory to {via}, keep it as it is until that call's work is done; \
             if it is the library's own, tell its authors"
        )
    });
    let message = format!("the host memory under {name} {what} {when}");
    let mut finding = Finding::new(FindingKind::HostDataChanged, message, help)
        .at(facts.call(change.command), "the driver may read this memory until the write completes")
        .about([change.command])
        .noting(note.map(String::from));
    if write == WriteState::PerhapsKnownDone {
        finding.severity = Severity::Note;
    }
    change
        .seen_in
        .into_iter()
        .fold(finding, |it, call| it.at(call, format!("it {what} before this call")))
}
