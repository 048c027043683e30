//! A blocking free waits for the commands that use its allocation.

use super::Builder;
use crate::model::*;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;

/// What a command uses.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Used {
    Allocation(MemoryId),
    /// Any of this process's, by pointers that the trace does not show.
    Unknown(ProcessId),
}

/// Brought up to date only at such a free, so that other programs pay nothing.
#[derive(Clone, Default)]
pub struct Users {
    commands_read: usize,
    waits_read: usize,
    /// In a queue that is in order, the last stands for all.
    by_queue: FxHashMap<Used, BTreeMap<QueueId, Vec<CommandId>>>,
    /// The call up to which a thread has waited for all of a queue.
    finished: FxHashMap<(ThreadId, QueueId), CallId>,
    awaited: FxHashSet<(ThreadId, CommandId)>,
}

impl Users {
    fn read_commands(&mut self, model: &Model) {
        for id in (self.commands_read..model.commands.len()).map(CommandId::new) {
            let command = &model.commands[id];
            let roots = model.access_sets[command.accesses].iter();
            let roots = roots.map(|access| model.memories[access.memory].root);
            let shared = roots.filter(|&root| model.memories[root].kind == MemoryKind::Shared);
            let unknown = (!model.memory_is_known(id))
                .then(|| Used::Unknown(model.threads[model.call_of(id).thread].process));
            for used in shared.map(Used::Allocation).chain(unknown) {
                let users =
                    self.by_queue.entry(used).or_default().entry(command.queue).or_default();
                if !command.out_of_order {
                    users.clear();
                }
                users.extend((users.last() != Some(&id)).then_some(id));
            }
        }
        self.commands_read = model.commands.len();
    }

    fn read_waits(&mut self, model: &Model) {
        for id in (self.waits_read..model.waits.len()).map(WaitId::new) {
            let Wait { call, target } = model.waits[id];
            let thread = model.calls[call].thread;
            let mut finish = |queue, until: CallId| {
                let known = self.finished.entry((thread, queue)).or_insert(until);
                *known = until.max(*known);
            };
            let events = match target {
                _ if model.is_blocking_write(id) || model.calls[call].result() != Some(0) => &[],
                WaitTarget::Queue(queue) => {
                    finish(queue, call);
                    &[]
                }
                WaitTarget::Events(list) => model.events(list),
                WaitTarget::Command(command) => &[Event::Command(command)][..],
            };
            for &event in events {
                let Event::Command(id) = event else { continue };
                match &model.commands[id] {
                    command if command.out_of_order => _ = self.awaited.insert((thread, id)),
                    command => finish(command.queue, command.call),
                }
            }
        }
        self.waits_read = model.waits.len();
    }

    fn has_waited(&self, model: &Model, thread: ThreadId, id: CommandId) -> bool {
        let command = &model.commands[id];
        self.finished.get(&(thread, command.queue)).is_some_and(|&until| command.call <= until)
            || self.awaited.contains(&(thread, id))
    }
}

impl Builder<'_> {
    /// If the thread has waited for them all already, the call is a free like any other.
    pub fn wait_for_users(&mut self, process: usize, call: CallId, address: u64) {
        let Some((memory, _)) = self.states[process].memory.find(address) else { return };
        let (model, users) = (&self.model, &mut self.users);
        users.read_commands(model);
        users.read_waits(model);
        let thread = model.calls[call].thread;
        let own = users.by_queue.remove(&Used::Allocation(memory)).unwrap_or_default();
        let own = own.into_values().flatten().filter(|&id| !users.has_waited(model, thread, id));
        let events = Vec::from_iter(own.map(Event::Command));

        let unknown = Used::Unknown(model.threads[thread].process);
        let mut others = users.by_queue.remove(&unknown).unwrap_or_default();
        for commands in others.values_mut() {
            while commands.pop_if(|&mut id| users.has_waited(model, thread, id)).is_some() {}
        }
        others.retain(|_, commands| !commands.is_empty());
        self.model.unseen.frees.extend((!others.is_empty()).then_some(call));
        users.by_queue.insert(unknown, others);

        if !events.is_empty() {
            let first = self.model.listed_events.len() as u32;
            let list = EventList { first, count: events.len() as u32 };
            self.model.listed_events.extend(events);
            self.wait(call, WaitTarget::Events(list));
        }
    }
}
