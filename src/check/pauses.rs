//! What a pause in the recording leaves unproved. Any wait, flush, signal or release may lie in it.

use super::facts::Facts;
use crate::model::{CallId, CommandId, Model, Ns, WaitId};

impl Facts<'_> {
    /// Whether calls that were left out may have ordered two commands.
    pub fn may_pause_order(&self, [one, other]: [CommandId; 2]) -> bool {
        let (model, first) = (self.model, self.call(one.min(other)));
        !model.process_of(first).pauses.is_empty() && {
            let enqueued = self.start(self.call(one.max(other)));
            let outside = |first, second| self.outside().may_order(model, first, second);
            model.is_paused_until(first, enqueued.max(self.free_at(one)).max(self.free_at(other)))
                // A semaphore from before a window passes for another API's.
                || outside(one, other)
                || outside(other, one)
        }
    }
}

/// Whether a call that was left out may have flushed a command in time for a wait. Another thread's
/// counts however late it comes.
pub fn may_have_flushed(model: &Model, command: CommandId, wait: CallId) -> bool {
    let (enqueue, thread) = (model.commands[command].call, model.calls[wait].thread);
    model.is_paused_until(enqueue, Ns::MAX) && {
        let process = model.threads[thread].process;
        let threads = model.threads.iter().filter(|it| it.process == process && !it.driver);
        let flushed = model.flush_of(command).map_or(Ns::MAX, |it| model.calls[it].start);
        let returned = model.calls[wait].end().unwrap_or(Ns::MAX);
        model.is_paused_until(
            enqueue,
            if threads.count() > 1 { flushed } else { flushed.min(returned) },
        )
    }
}

/// Whether a wait is the first after a pause or the last before one, so that what it keeps apart
/// may be missing.
pub fn is_at_edge(model: &Model, wait: WaitId) -> bool {
    let start = |index| {
        model.waits.raw.get(index).map(|it: &crate::model::Wait| model.calls[it.call].start)
    };
    let before = wait.index().checked_sub(1).and_then(start).unwrap_or(Ns::MIN);
    let after = start(wait.index() + 1).unwrap_or(Ns::MAX);
    model.process_of(model.waits[wait].call).is_paused_between(before, after)
}
