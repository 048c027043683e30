//! What stands for the past of a trace that is read in batches.
//!
//! Rules ask whether something has ever happened: whether these bytes were written, or that line
//! has polled. The first and the last of each sort answer that as all of them would.

use super::Builder;
use crate::model::*;
use crate::wire::Action;
use index_vec::{IndexVec, index_vec};
use rustc_hash::{FxHashMap, FxHashSet};
use std::hash::Hash;

/// How many callbacks with a message of the driver's stay.
const MESSAGES: usize = 256;

/// The first and the last command of each sort.
struct Ends<Sort>(FxHashMap<Sort, [CommandId; 2]>);

impl<Sort: Hash + Eq> Ends<Sort> {
    fn new() -> Self {
        Self(FxHashMap::default())
    }

    fn add(&mut self, sort: Sort, [first, last]: [CommandId; 2]) {
        let ends = self.0.entry(sort).or_insert([first, last]);
        *ends = [ends[0].min(first), ends[1].max(last)];
    }
}

impl Builder<'_> {
    pub fn keep_samples(&mut self, rows: &mut Rows, dense: CallId, room: usize) {
        let model = &self.model;
        let (mut sorts, mut firsts) = (FxHashSet::default(), FxHashMap::default());
        for (id, call) in model.calls[..dense].iter_enumerated().rev() {
            // The call log numbers these objects by their calls.
            let is_counted = matches!(call.function.action(), Action::Create(it) if !has_table(it));
            if sorts.insert((call.thread, call.site, call.function)) || is_counted {
                rows.keep(id);
            }
            firsts.insert(call.thread, id);
        }
        firsts.into_values().for_each(|id| rows.keep(id));
        let (mut sites, mut sorts) = (FxHashSet::default(), FxHashSet::default());
        let loops = model.poll_loops.iter().map(|it| (it.call, true));
        for (call, is_loop) in loops.chain(self.unsettled.looks.iter().map(|&it| (it, false))) {
            if sites.insert((model.calls[call].site, is_loop)) {
                rows.keep(call);
            }
        }
        model.unknown_events.iter().rfind(|&&call| call < dense).inspect(|&&call| rows.keep(call));
        for (id, callback) in model.callbacks.iter_enumerated().rev() {
            if sorts.insert((callback.thread, callback.kind as u8, callback.status)) {
                rows.keep(id);
            }
        }
        let messages = model.callbacks.iter_enumerated().filter(|it| it.1.message.is_some());
        messages.take(MESSAGES).for_each(|it| rows.keep(it.0));
        for queue in &model.queues {
            let last = queue.commands.iter().rfind(|&&id| model.commands[id].call < dense);
            last.inspect(|&&id| rows.keep(id));
        }
        self.keep_uses(rows, dense, room);
    }

    fn keep_uses(&mut self, rows: &mut Rows, dense: CallId, room: usize) {
        let model = &self.model;
        let mut alike = Ends::new();
        for (id, command) in model.commands.iter_enumerated().take_while(|it| it.1.call < dense) {
            let call = &model.calls[command.call];
            let program = command.kernel.and_then(|kernel| self.kernels[kernel].program);
            let sort = (call.thread, call.site, command.name, program, command.unknown_memory);
            alike.add((sort, command.accesses), [id; 2]);
        }
        let (mut sorts, mut uses) = (Ends::new(), FxHashMap::<MemoryId, _>::default());
        for (&(sort, accesses), &ends) in &alike.0 {
            sorts.add(sort, ends);
            for (slot, &access) in model.access_sets[accesses].iter().enumerate() {
                let of_object = uses.entry(model.memories[access.memory].root);
                of_object.or_insert_with(Ends::new).add((sort, slot, access), ends);
            }
        }
        sorts.0.into_values().flatten().for_each(|id| rows.keep(id));

        let mut in_use = self.in_use(dense);
        // Whether a launch's results are left behind turns on its other such objects too.
        let is_hosts = |root: MemoryId| model.memories[root].uses_host_pointer;
        let launches = uses.iter().filter(|(root, _)| in_use[**root] && is_hosts(**root));
        let beside = launches.flat_map(|it| it.1.0.values()).flat_map(|it| model.roots_of(it[1]));
        for root in Vec::from_iter(beside.filter(|&root| is_hosts(root))) {
            in_use[root] = true;
        }
        let mut uses = Vec::from_iter(uses);
        uses.sort_unstable_by_key(|(root, uses)| (uses.0.len(), std::cmp::Reverse(*root)));
        let mut room = room;
        for (root, uses) in uses {
            let Model { memories, part, .. } = &mut self.model;
            let is_wanted = in_use[root] && !memories[root].has_lost_uses;
            if is_wanted && let Some(left) = room.checked_sub(uses.0.len()) {
                room = left;
                uses.0.into_values().flatten().for_each(|id| rows.keep(id));
            } else {
                part.overflow.objects += usize::from(is_wanted);
                memories[root].has_lost_uses = true;
            }
        }
    }

    /// For each owner of bytes, whether a later command or finding may be about it.
    fn in_use(&self, dense: CallId) -> IndexVec<MemoryId, bool> {
        let model = &self.model;
        let mut in_use = index_vec![false; model.memories.len()];
        for memory in model.memories.iter().filter(|it| it.released.is_none_or(|it| it >= dense)) {
            in_use[memory.root] = true;
        }
        let mapped = model.mappings.iter().filter(|it| it.unmap.is_none()).map(|it| it.map);
        let running = model.commands.iter_enumerated().filter(|it| !it.1.is_past).map(|it| it.0);
        mapped
            .chain(running)
            .flat_map(|id| model.roots_of(id))
            .for_each(|root| in_use[root] = true);
        in_use
    }

    /// An object that a launch should have got is not known to be unwritten.
    pub fn forget_meant(&mut self, rows: &Rows) {
        let Model { misuses, memories, .. } = &mut self.model;
        let dropped = misuses.overwrites.iter().filter(|it| !rows.has(it.launch));
        for meant in dropped.filter_map(|it| it.meant) {
            let root = memories[meant].root;
            memories[root].has_lost_uses = true;
        }
    }
}

/// Whether the model has a table of such objects.
pub fn has_table(object: Object) -> bool {
    use Object::{Context, Event, Kernel, Memory, Queue, Shared};
    matches!(object, Context | Queue | Memory | Shared | Kernel | Event)
}

impl Model {
    /// The owners of the bytes that a command touches.
    fn roots_of(&self, command: CommandId) -> impl Iterator<Item = MemoryId> {
        let accesses = self.access_sets[self.commands[command].accesses].iter();
        accesses.map(|access| self.memories[access.memory].root)
    }
}
