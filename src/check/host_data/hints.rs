//! What may tell a program that a write is done, besides the waits, polls and callbacks in the graph.

use crate::check::facts::Facts;
use crate::model::*;
use crate::wire::Mark;
use index_vec::{IndexVec, index_vec};

struct Hint {
    time: Ns,
    process: ProcessId,
    /// It can vouch for writes that were enqueued until then.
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
    pub fn new(facts: &Facts<'a>) -> Self {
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
        let commands = model.commands.indices().filter(|&id| can_signal_host(model, id));
        let frees = model.calls.iter().filter(|it| it.function.signature().mark == Mark::Blocks);
        let calls = (commands.map(|id| model.call_of(id)).chain(frees))
            .chain(model.unknown_events.iter().map(|&call| &model.calls[call]))
            .map(|call| at(call, call.start));
        let unrecorded = model.unseen.working().map(|it| at(&model.calls[it.lookup], Ns::MAX));

        let mut later: Vec<_> = queries.chain(callbacks).chain(calls).chain(unrecorded).collect();
        later.sort_unstable_by_key(|hint| std::cmp::Reverse(hint.time));
        Self { model, later, covers_until: index_vec![Ns::MIN; model.processes.len()] }
    }

    /// Changes must come in the order in which they were seen.
    pub fn may_have_told(&mut self, change: &HostDataChange) -> bool {
        while let Some(hint) = self.later.pop_if(|hint| hint.time <= change.seen) {
            self.covers_until[hint.process] =
                self.covers_until[hint.process].max(hint.covers_until);
        }
        let write = self.model.call_of(change.command);
        let process = self.model.threads[write.thread].process;
        // A wait may be among the records that are missing.
        let is_lost = |loss: &Loss| {
            loss.process == process
                && loss.start < change.seen
                && loss.end.is_none_or(|end| end > write.start)
        };
        self.covers_until[process] >= write.start || self.model.losses.iter().any(is_lost)
    }
}

/// A semaphore or a graphics API can, and so can a kernel by atomics in shared memory.
fn can_signal_host(model: &Model, id: CommandId) -> bool {
    let command = &model.commands[id];
    let is_shared = |access: &Access| {
        model.memories[access.memory].kind == MemoryKind::Shared && access.mode != Mode::Read
    };
    match command.kind {
        Kind::Kernel => model.access_sets[command.accesses].iter().any(is_shared),
        kind => kind == Kind::Other,
    }
}
