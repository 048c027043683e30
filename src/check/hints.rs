//! What may tell a program that a command is done, besides the waits, polls and callbacks in the graph.

use super::facts::Facts;
use crate::model::*;
use crate::wire::Mark;
use index_vec::{IndexVec, index_vec};

struct Hint {
    time: Ns,
    process: ProcessId,
    /// It can vouch for commands that were enqueued until then.
    covers_until: Ns,
}

pub struct Hints<'a> {
    model: &'a Model,
    /// Those that are still to come, latest first.
    later: Vec<Hint>,
    /// The latest `covers_until` so far.
    covers_until: IndexVec<ProcessId, Ns>,
}

impl<'a> Hints<'a> {
    /// `also` picks further commands that can signal the host.
    pub fn new(facts: &Facts<'a>, also: impl Fn(&Command) -> bool) -> Self {
        let model = facts.model;
        let hint = |thread: ThreadId, time, covers_until| Hint {
            time,
            process: model.threads[thread].process,
            covers_until,
        };
        let at = |call: &Call, covers_until| hint(call.thread, call.start, covers_until);

        // An event has times only once it is complete.
        let queries = (model.time_queries.iter())
            .map(|query| at(&model.calls[query.call], model.call_of(query.command).start));
        // A buffer's destructor comes after its commands, and a running command after earlier ones.
        let callbacks = model.callbacks.iter().filter(|callback| match callback.kind {
            CallbackKind::EventStatus => callback.status == opencl_sys::CL_RUNNING,
            kind => matches!(kind, CallbackKind::Destructor | CallbackKind::SvmFree),
        });
        let callbacks = callbacks.map(|it| hint(it.thread, it.start, it.start));
        // A semaphore or a graphics API can signal the host.
        let commands = model.commands.iter().filter(|it| it.kind == Kind::Other || also(it));
        let frees = model.calls.iter().filter(|it| it.function.signature().mark == Mark::Blocks);
        let calls = (commands.map(|it| &model.calls[it.call]).chain(frees))
            .chain(model.unknown_events.iter().map(|&call| &model.calls[call]))
            .map(|call| at(call, call.start));
        let unrecorded = model.unseen.working().map(|it| at(&model.calls[it.lookup], Ns::MAX));

        let mut later: Vec<_> = queries.chain(callbacks).chain(calls).chain(unrecorded).collect();
        later.sort_unstable_by_key(|hint| std::cmp::Reverse(hint.time));
        Self { model, later, covers_until: index_vec![Ns::MIN; model.processes.len()] }
    }

    /// Whether the program may have known by a time that a command was done. Times must not fall.
    pub fn may_have_told(&mut self, command: CommandId, by: Ns) -> bool {
        while let Some(hint) = self.later.pop_if(|hint| hint.time <= by) {
            self.covers_until[hint.process] =
                self.covers_until[hint.process].max(hint.covers_until);
        }
        let enqueue = self.model.call_of(command);
        let process = self.model.threads[enqueue.thread].process;
        // A wait may be among the records that are missing.
        let is_lost = |loss: &Loss| {
            loss.process == process
                && loss.start < by
                && loss.end.is_none_or(|end| end > enqueue.start)
        };
        self.covers_until[process] >= enqueue.start || self.model.losses.iter().any(is_lost)
    }
}
