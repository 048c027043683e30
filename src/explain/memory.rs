//! The device memory that the program asked for. What a driver really takes is not in the trace.

use super::counted::Counted;
use super::{Explain, Span};
use crate::graph::State;
use crate::model::{CallId, ContextId, DeviceId, Function, Memory, MemoryId, Model, Ns, SiteId};
use index_vec::{IndexVec, index_vec};
use opencl_sys::CL_MEM_ALLOC_HOST_PTR;
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// Stands for a moment that the trace does not reach.
const NEVER: Ns = Ns::MAX;

/// The memory of all contexts that have the same devices, at its fullest.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct MemoryPeak {
    /// Those devices. With several, the trace cannot tell which of them holds an object.
    pub devices: Vec<DeviceId>,
    /// The most that was held at once.
    pub bytes: u64,
    /// When that was first so.
    pub at: Ns,
    /// The lines that made what was held then, the most first.
    pub holders: Vec<Holder>,
    /// How many objects are left out of it because their size is unknown.
    pub unknown_sizes: usize,
}

/// The objects of one line that were held at a peak.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Holder {
    /// The [line](Model::line_of); `None` for objects whose creation is not in the trace.
    pub site: Option<SiteId>,
    pub objects: usize,
    pub bytes: u64,
    /// The creation of the largest of them.
    pub largest: Option<CallId>,
}

/// The objects on one set of devices.
#[derive(Debug, Default)]
pub struct MemoryUse {
    pub devices: Vec<DeviceId>,
    /// Each with the time for which it was held.
    objects: Vec<(MemoryId, Span)>,
    /// How much was held from each moment on, in order.
    pub levels: Vec<(Ns, u64)>,
}

/// Raises the peak on each set of devices to that in one more model. That of the whole run also
/// covers the time before the first enqueue and after the last wait.
pub(super) fn add_peaks(peaks: &mut Vec<MemoryPeak>, counted: Counted) {
    let (model, (from, to)) = (counted.explain.model, counted.explain.model.part.batch);
    let span = if counted.is_whole { Span { start: 0, end: NEVER } } else { counted.span };
    let uses = counted.explain.memory_uses();
    for mut new in uses.iter().filter_map(|it| it.peak(model, span.clip(from, to))) {
        // A batch's calls go with it.
        new.holders
            .iter_mut()
            .for_each(|it| it.largest = it.largest.filter(|_| counted.timed.is_none()));
        match peaks.binary_search_by(|it| it.devices.cmp(&new.devices)) {
            Ok(at) if new.bytes > peaks[at].bytes => peaks[at] = new,
            Ok(_) => {}
            Err(at) => peaks.insert(at, new),
        }
    }
}

impl Explain<'_> {
    pub(crate) fn memory_uses(&self) -> Vec<MemoryUse> {
        let (model, ends) = (self.model, self.memory_ends());
        let mut pools = BTreeMap::<_, Vec<_>>::new();
        for (id, memory) in model.memories.iter_enumerated() {
            let Some(context) = memory.context.filter(|_| takes_memory(model, id, memory)) else {
                continue;
            };
            let start = memory.created.map_or(0, |call| model.calls[call].start);
            let held = Span { start, end: ends[id].max(start + 1) };
            pools.entry(context).or_default().push((id, held));
        }
        let mut shared = BTreeMap::<_, Vec<_>>::new();
        for (context, objects) in pools {
            shared.entry(devices_of(model, context)).or_default().extend(objects);
        }
        let of = |(devices, objects): (_, Vec<_>)| MemoryUse {
            devices,
            levels: levels(model, &objects),
            objects,
        };
        shared.into_iter().filter(|it| !it.0.is_empty()).map(of).collect()
    }

    /// An object lives until it and all its views are released, and their commands are done.
    fn memory_ends(&self) -> IndexVec<MemoryId, Ns> {
        let model = self.model;
        let mut last_uses: IndexVec<crate::model::AccessSetId, Ns> =
            index_vec![0; model.access_sets.len()];
        for (id, command) in model.commands.iter_enumerated() {
            let is_unfinished = self.graph.state(id) == State::Unfinished;
            let end = if is_unfinished { NEVER } else { self.clock.placed(id).end };
            last_uses[command.accesses] = end.max(last_uses[command.accesses]);
        }
        let released = model.memories.iter().map(|memory| {
            (memory.root, memory.released.map_or(NEVER, |call| model.calls[call].start))
        });
        let used = model.access_sets.iter().zip(last_uses).flat_map(|(accesses, end)| {
            accesses.iter().map(move |access| (model.memories[access.memory].root, end))
        });
        let mut ends = index_vec![0; model.memories.len()];
        released.chain(used).for_each(|(root, end)| ends[root] = end.max(ends[root]));
        ends
    }
}

/// Not a view of another object, host memory, or what a graphics API owns.
fn takes_memory(model: &Model, id: MemoryId, memory: &Memory) -> bool {
    let is_elsewhere = |function: Function| {
        function == Function::clHostMemAllocINTEL || function.name().starts_with("clCreateFrom")
    };
    memory.root == id
        && !memory.uses_host_pointer
        && memory.flags & CL_MEM_ALLOC_HOST_PTR == 0
        && !memory.created.is_some_and(|call| is_elsewhere(model.calls[call].function))
}

/// A context whose creation was not seen has only the devices of its queues.
fn devices_of(model: &Model, context: ContextId) -> Vec<DeviceId> {
    let mut devices = model.contexts[context].devices.clone();
    if devices.is_empty() {
        devices.extend(model.queues.iter().filter(|it| it.context == context).map(|it| it.device));
    }
    devices.sort_unstable();
    devices.dedup();
    devices
}

fn levels(model: &Model, objects: &[(MemoryId, Span)]) -> Vec<(Ns, u64)> {
    let mut changes = Vec::from_iter(objects.iter().flat_map(|&(id, held)| {
        let size = i128::from(model.memories[id].size);
        [(held.start, size), (held.end, -size)]
    }));
    changes.retain(|it| it.0 != NEVER);
    changes.sort_unstable_by_key(|it| it.0);
    let mut held = 0;
    Vec::from_iter(changes.chunk_by(|one, next| one.0 == next.0).map(|together| {
        held += together.iter().map(|it| it.1).sum::<i128>();
        (together[0].0, u64::try_from(held).unwrap_or(u64::MAX))
    }))
}

impl MemoryUse {
    /// Keeps only the levels that reach into a span.
    pub fn keep(&mut self, span: Span) {
        self.levels.truncate(self.levels.partition_point(|it| it.0 <= span.end));
        self.levels.drain(..self.levels.partition_point(|it| it.0 <= span.start).saturating_sub(1));
    }

    fn peak(&self, model: &Model, span: Span) -> Option<MemoryPeak> {
        let first = self.levels.partition_point(|it| it.0 <= span.start).saturating_sub(1);
        let within = self.levels[first..].iter().take_while(|it| it.0 <= span.end);
        let &(since, bytes) = within.max_by_key(|&&(at, bytes)| (bytes, Reverse(at)))?;
        let at = since.max(span.start);
        let held = self.objects.iter().filter(|(_, held)| held.start <= at && at < held.end);
        let mut held = Vec::from_iter(held.map(|&(id, _)| &model.memories[id]));
        held.sort_by_key(|memory| Reverse(memory.size));
        let mut lines = BTreeMap::new();
        for memory in held.into_iter().filter(|memory| memory.size > 0) {
            let (site, largest) = (memory.created.map(|it| model.line_of(it)), memory.created);
            let line = lines.entry(site).or_insert(Holder { site, objects: 0, bytes: 0, largest });
            (line.objects, line.bytes) = (line.objects + 1, line.bytes.saturating_add(memory.size));
        }
        let mut holders = Vec::from_iter(lines.into_values());
        holders.sort_by_key(|it| Reverse(it.bytes));
        let unknown_sizes = self.objects.iter().filter(|it| model.memories[it.0].size == 0).count();
        let devices = self.devices.clone();
        (bytes > 0).then_some(MemoryPeak { devices, bytes, at, holders, unknown_sizes })
    }
}
