//! Drops the rows that the rest of a trace does not need.
//!
//! Before the first dense row there stay: all that the replay's state names, such as the creation
//! of each live object; the commands that may still be running; and [samples](super::samples) of
//! the others. What the model holds about a call or a command stays with it.

use super::{Builder, Cursor};
use crate::model::*;
use rustc_hash::FxHashSet;

/// Where a batch ends, and what the graph knows of the commands until then.
#[derive(Default)]
pub(crate) struct Cut {
    /// Where the next batch begins.
    pub time: Ns,
    /// How many of the rows may go. No later one does.
    pub first_dense: usize,
    /// The commands of those that keep their edges.
    pub in_flight: FxHashSet<CommandId>,
    /// Those that failed.
    pub failed: FxHashSet<CommandId>,
    /// How many that might still matter found no room among the ones in flight.
    pub overflow: usize,
    /// The sites of those rows, as the batch had them; or none.
    pub sites: Vec<SiteId>,
    /// The most samples, released objects, and commands that only their events keep.
    pub room: usize,
}

impl Builder<'_> {
    pub fn cut(&mut self, cut: &Cut, cursors: &mut [Cursor], held: &mut dyn Ids) {
        let dense = CallId::new(cut.first_dense);
        self.model.calls.iter_mut().zip(&cut.sites).for_each(|(call, &site)| call.site = site);
        self.settle(cut, dense);
        self.link_failures(dense);
        self.note_beliefs();
        self.forget_old_releases(cut.room);
        self.merge_old_events(cut.room);
        self.users = Default::default();

        let rows = &mut Rows::new(&self.model);
        held.ids(rows);
        cursors.ids(rows);
        self.state_ids(rows);
        self.keep_recent(rows, dense);
        self.keep_samples(rows, dense, cut.room);
        self.keep_what_belongs(rows, dense);
        self.keep_what_is_named(rows);

        self.drop_rows(rows, dense);
        rows.number();
        held.ids(rows);
        cursors.ids(rows);
        self.state_ids(rows);
        self.renumber(rows);
        self.model.part.batch.0 = cut.time;
    }

    /// Makes the commands that are done past ones, which need nothing earlier.
    fn settle(&mut self, cut: &Cut, dense: CallId) {
        let Model { commands, calls, part, .. } = &mut self.model;
        part.overflow.commands += cut.overflow;
        for (id, command) in commands.iter_mut_enumerated().take_while(|it| it.1.call < dense) {
            if command.is_past || cut.in_flight.contains(&id) {
                continue;
            }
            let error = command.outcome.map(|it| it.status).filter(|&status| status < 0);
            let failure = opencl_sys::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
            let status = error.unwrap_or(if cut.failed.contains(&id) { failure } else { 0 });
            let seen = calls[command.call].start;
            command.outcome = Some(Outcome { status, seen, times: [0; 4] });
            (command.is_past, command.wait_list) = (true, EventList::default());
        }
    }

    /// The ids that keep their rows for as long as they are held here.
    fn state_ids(&mut self, rows: &mut Rows) {
        self.states.ids(rows);
        self.programs.ids(rows);
        self.model.contexts.ids(rows);
        self.model.queues.iter_mut().for_each(|queue| queue.created.ids(rows));
        self.model.facts.builds.ids(rows);
        self.model.unseen.functions.ids(rows);
        self.model.open_launches.ids(rows);
        self.unsettled.last_loops.ids(rows);
    }

    fn keep_recent(&mut self, rows: &mut Rows, dense: CallId) {
        let model = &mut self.model;
        let since = model.start_of_row(dense);
        let is_recent = |call: Option<CallId>| call >= Some(dense);
        let lasts = |end: Option<Ns>| end.is_none_or(|end| end >= since);
        for (id, call) in model.calls.iter_enumerated() {
            if id >= dense || lasts(call.end()) {
                rows.keep(id);
            }
        }
        for (id, _) in model.commands.iter_enumerated().filter(|it| !it.1.is_past) {
            rows.keep(id);
        }
        model
            .callbacks
            .iter_enumerated()
            .filter(|it| lasts(it.1.end))
            .for_each(|it| rows.keep(it.0));
        model.ranges.iter_enumerated().filter(|it| lasts(it.1.end)).for_each(|it| rows.keep(it.0));
        for (id, memory) in model.memories.iter_enumerated() {
            if is_recent(memory.created) || is_recent(memory.released) {
                rows.keep(id);
            }
        }
        model
            .kernels
            .iter_enumerated()
            .filter(|it| is_recent(it.1.created))
            .for_each(|it| rows.keep(it.0));
        for (id, event) in model.user_events.iter_enumerated() {
            if event.created >= dense || is_recent(event.set.map(|it| it.0)) {
                rows.keep(id);
            }
        }
        model.folded.repeated_since(dense).for_each(|call| rows.keep(call));
        model.host_data_changes.retain(|change| change.seen >= since);
        model.facts.lifetimes.retain(|it| it.released >= dense);
        for thread in self.states.iter_mut().flat_map(|state| state.threads.values_mut()) {
            let earlier = thread.samples.partition_point(|sample| sample.time < since);
            thread.samples.drain(..earlier.saturating_sub(1));
        }
    }

    /// Settles which of the facts about calls stay, and keeps the rows that those name.
    fn keep_what_belongs(&mut self, rows: &mut Rows, dense: CallId) {
        for (id, command) in self.model.commands.iter_enumerated() {
            if rows.has(id) || rows.has(command.call) {
                rows.keep(id);
                rows.keep(command.call);
            }
        }
        self.fold_failures(rows, dense);
        self.forget_meant(rows);
        let model = &mut self.model;
        let commands = &model.commands;
        model.waits.retain(|it| rows.has(it.call));
        model.polls.retain(|it| rows.has(it.call));
        model.poll_loops.retain(|it| rows.has(it.call));
        model.time_queries.retain(|it| rows.has(it.last) || !commands[it.command].is_past);
        model.misuses.late_uses.retain(|it| rows.has(it.call));
        model.misuses.overwrites.retain(|it| rows.has(it.launch));
        model.misuses.mismatches.retain(|it| rows.has(it.launch));
        self.unsettled.looks.retain(|&call| rows.has(call));
        self.releases_after_waits.retain(|it| it.0 >= dense);
        for (id, &call) in model.unknown_events.iter_enumerated() {
            if rows.has(call) {
                rows.keep(id);
            }
        }
        self.facts_ids(rows);
        let model = &mut self.model;
        rows.kept::<CallbackId>().into_iter().for_each(|id| model.callbacks[id].ids(rows));
        model.compact_events();
        model.listed_events.ids(rows);
    }

    fn facts_ids(&mut self, rows: &mut Rows) {
        let model = &mut self.model;
        model.waits.ids(rows);
        model.polls.ids(rows);
        model.poll_loops.ids(rows);
        model.time_queries.ids(rows);
        model.misuses.ids(rows);
        model.failures.ids(rows);
        model.host_data_changes.ids(rows);
        model.facts.lifetimes.ids(rows);
        self.unsettled.looks.ids(rows);
        self.releases_after_waits.ids(rows);
    }

    /// Each table here names only those after it.
    fn keep_what_is_named(&mut self, rows: &mut Rows) {
        let model = &mut self.model;
        for (id, mapping) in model.mappings.iter_mut_enumerated() {
            if rows.has(id) || rows.has(mapping.map) || mapping.unmap.is_none_or(|it| rows.has(it))
            {
                rows.keep(id);
                mapping.ids(rows);
            }
        }
        keep_semaphore_pairs(&mut model.semaphore_uses, rows);
        rows.kept::<CommandId>().into_iter().for_each(|id| model.commands[id].ids(rows));
        self.replaced.retain(|key, _| rows.has(key.0));
        self.replaced.ids(rows);
        for id in rows.kept::<KernelId>() {
            model.kernels[id].ids(rows);
            self.kernels[id].ids(rows);
        }
        rows.kept::<AccessSetId>().into_iter().for_each(|id| model.access_sets[id].ids(rows));
        rows.kept::<MemoryId>().into_iter().for_each(|id| rows.keep(model.memories[id].root));
        rows.kept::<MemoryId>().into_iter().for_each(|id| model.memories[id].ids(rows));
        rows.kept::<UserEventId>().into_iter().for_each(|id| model.user_events[id].ids(rows));
        rows.kept::<UnknownEventId>().into_iter().for_each(|id| model.unknown_events[id].ids(rows));
    }

    fn drop_rows(&mut self, rows: &Rows, dense: CallId) {
        let model = &mut self.model;
        let has = |id: &CommandId| rows.has(*id);
        model.drop_calls(rows, dense);
        macro_rules! drop_from {
            ($($id:ty: $table:ident),*) => {$(
                model.numbers.drop_from::<$id>(rows, model.$table.len());
                rows.drop_from::<$id, _>(&mut model.$table.raw);
            )*};
        }
        drop_from!(CommandId: commands, CallbackId: callbacks, UserEventId: user_events);
        drop_from!(UnknownEventId: unknown_events, MemoryId: memories, KernelId: kernels);
        drop_from!(AccessSetId: access_sets, MappingId: mappings, RangeId: ranges);
        rows.drop_from::<KernelId, _>(&mut self.kernels.raw);
        rows.drop_from::<MemoryId, _>(&mut self.layouts.raw);

        model.queues.iter_mut().for_each(|queue| queue.commands.retain(has));
        let depths = model.threads.iter_mut().flat_map(|thread| &mut thread.ranges_by_depth);
        depths.for_each(|ranges| ranges.retain(|&id| rows.has(id)));
        model.host_transfers.retain(|it| has(&it.command));
        model.host_rectangles.retain(|id, _| has(id));
        model.unseen.signals.retain(has);
        model.unseen.waits.retain(has);
        model.unseen.frees.retain(|&call| rows.has(call));
        model.facts.limits.retain(|key, _| rows.has(key.0));
        model.facts.uploads.retain(|&call, _| rows.has(call));
        model.facts.absent_pages.retain(|&call, _| rows.has(call));
        model.facts.written_words.retain(|&call, _| rows.has(call));
        self.programs.iter_mut().for_each(|program| program.launches.retain(has));
        self.timing_costs.unpriced().for_each(|calls| calls.retain(|&call| rows.has(call)));
        for state in &mut self.states {
            state.threads.values_mut().for_each(|it| it.commands.retain(|it| has(&it.1)));
            state.earlier.refused.retain(|key, &mut call| rows.has(key.0) && rows.has(call));
        }
    }

    /// All ids but those of [`state_ids`](Self::state_ids).
    fn renumber(&mut self, rows: &mut Rows) {
        self.facts_ids(rows);
        self.kernels.ids(rows);
        self.replaced.ids(rows);
        self.programs.iter_mut().for_each(|program| program.launches.ids(rows));
        self.timing_costs.unpriced().for_each(|calls| calls.ids(rows));
        for state in &mut self.states {
            state.threads.values_mut().for_each(|thread| thread.commands.ids(rows));
            state.earlier.refused.ids(rows);
        }
        let model = &mut self.model;
        model.queues.iter_mut().for_each(|queue| queue.commands.ids(rows));
        let tables: [&mut dyn Ids; _] = [
            &mut model.threads,
            &mut model.commands,
            &mut model.callbacks,
            &mut model.user_events,
            &mut model.unknown_events,
            &mut model.memories,
            &mut model.kernels,
            &mut model.access_sets,
            &mut model.mappings,
            &mut model.semaphore_uses,
            &mut model.listed_events,
            &mut model.host_transfers,
            &mut model.host_rectangles,
            &mut model.folded.folds,
            &mut model.unseen.signals,
            &mut model.unseen.waits,
            &mut model.unseen.frees,
            &mut model.facts.limits,
            &mut model.facts.uploads,
            &mut model.facts.absent_pages,
            &mut model.facts.written_words,
        ];
        tables.into_iter().for_each(|table| table.ids(rows));
        let transfers = &model.host_transfers;
        for (id, command) in model.commands.iter_mut_enumerated() {
            command.host_transfers_before = transfers.partition_point(|it| it.command < id) as u32;
        }
        self.access_sets =
            model.access_sets.iter().cloned().zip(model.access_sets.indices()).collect();
    }
}

impl Model {
    /// When a row began; for one past the last, the end of time.
    pub(crate) fn start_of_row(&self, row: CallId) -> Ns {
        self.calls.get(row).map_or(Ns::MAX, |call| call.start)
    }

    /// Leaves only the lists that a command or a wait still has.
    fn compact_events(&mut self) {
        let old = std::mem::take(&mut self.listed_events);
        let of_waits = self.waits.iter_mut().filter_map(|wait| match &mut wait.target {
            WaitTarget::Events(list) => Some(list),
            _ => None,
        });
        for list in self.commands.iter_mut().map(|it| &mut it.wait_list).chain(of_waits) {
            let first = std::mem::replace(&mut list.first, self.listed_events.len() as u32);
            self.listed_events.extend(&old[first as usize..][..list.count as usize]);
        }
    }
}

/// The nth wait takes the nth signal, so they go only in pairs.
fn keep_semaphore_pairs(uses: &mut Vec<SemaphoreUse>, rows: &mut Rows) {
    let mut sides = rustc_hash::FxHashMap::<_, [Vec<usize>; 2]>::default();
    for (index, used) in uses.iter().enumerate() {
        sides.entry(used.semaphore).or_default()[usize::from(used.signal)].push(index);
    }
    let pairs = sides.into_values().flat_map(|[waits, signals]| waits.into_iter().zip(signals));
    let over =
        pairs.map(<[_; 2]>::from).filter(|it| it.iter().all(|&at| !rows.has(uses[at].command)));
    let (over, mut indices) = (FxHashSet::from_iter(over.flatten()), 0..);
    uses.retain(|_| indices.next().is_some_and(|index| !over.contains(&index)));
    uses.ids(rows);
}
