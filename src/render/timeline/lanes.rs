//! Which lane each item lies in, and how overlapping items stack.

use super::{Item, Items, Shape};
use crate::metrics::{self, Recorded};
use crate::model::*;
use crate::render::words::ThreadIds;
use index_vec::{IndexVec, index_vec};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// What a lane is about.
#[derive(Clone, Copy)]
pub enum LaneKind<'a> {
    /// The heading of all the lanes that follow, up to the next process.
    Process(ProcessId),
    Losses,
    Ranges(ThreadId),
    Thread(ThreadId),
    Counter(ThreadId, Recorded<'a>),
    Events,
    /// The heading of the queues that follow.
    Context(DeviceId, ContextId),
    Queue(QueueId),
}

pub struct Lane<'a> {
    pub kind: LaneKind<'a>,
    pub items: Vec<Item>,
}

/// Every lane, from top to bottom.
pub fn lanes(model: &Model) -> Vec<Lane<'_>> {
    let mut calls: IndexVec<ThreadId, _> = index_vec![Vec::new(); model.threads.len()];
    let mut ranges = calls.clone();
    let mut events: IndexVec<ProcessId, _> = index_vec![Vec::new(); model.processes.len()];
    let mut losses = events.clone();
    let process_of = |call: CallId| model.threads[model.calls[call].thread].process;
    for (id, call) in model.calls.iter_enumerated() {
        calls[call.thread].push(Item::Call(id));
    }
    for (id, callback) in model.callbacks.iter_enumerated() {
        calls[callback.thread].push(Item::Callback(id));
    }
    for (index, range) in (0..).zip(&model.ranges) {
        ranges[range.thread].push(Item::Range(index));
    }
    for (id, event) in model.user_events.iter_enumerated() {
        events[process_of(event.created)].push(Item::UserEvent(id));
    }
    for (id, &call) in model.unknown_events.iter_enumerated() {
        events[process_of(call)].push(Item::UnknownEvent(id));
    }
    for (index, loss) in (0..).zip(&model.losses) {
        losses[loss.process].push(Item::Loss(index));
    }

    let lane = |kind, items| Lane { kind, items };
    let mut groups: IndexVec<ProcessId, Vec<Lane>> = (losses.into_iter_enumerated())
        .map(|(id, lost)| {
            vec![lane(LaneKind::Process(id), Vec::new()), lane(LaneKind::Losses, lost)]
        })
        .collect();
    for ((id, calls), ranges) in calls.into_iter_enumerated().zip(ranges) {
        let group = &mut groups[model.threads[id].process];
        group.extend([lane(LaneKind::Ranges(id), ranges), lane(LaneKind::Thread(id), calls)]);
        let counters = metrics::recorded(model).map(|metric| LaneKind::Counter(id, metric));
        group.extend(counters.map(|counter| lane(counter, Vec::new())));
    }
    for (process, events) in events.into_iter_enumerated() {
        groups[process].push(lane(LaneKind::Events, events));
    }
    let device_and_context = |id: QueueId| (model.queues[id].device, model.queues[id].context);
    let mut queues: Vec<_> = model.queues.indices().collect();
    queues.sort_by_key(|&id| device_and_context(id));
    for neighbours in
        queues.chunk_by(|&one, &other| device_and_context(one) == device_and_context(other))
    {
        let (device, context) = device_and_context(neighbours[0]);
        let group = &mut groups[model.contexts[context].process];
        group.push(lane(LaneKind::Context(device, context), Vec::new()));
        for &id in neighbours {
            let commands = model.queues[id].commands.iter().copied().map(Item::Command);
            group.push(lane(LaneKind::Queue(id), commands.collect()));
        }
    }
    let optional = |lane: &Lane| {
        matches!(lane.kind, LaneKind::Losses | LaneKind::Ranges(_) | LaneKind::Events)
    };
    let mut groups = Vec::from_iter(groups.into_iter_enumerated());
    groups.sort_by_key(|group| model.processes[group.0].trace());
    let all = groups.into_iter().flat_map(|group| group.1);
    all.filter(|lane| !optional(lane) || !lane.items.is_empty()).collect()
}

impl LaneKind<'_> {
    /// The lane's name, and a second line for it. Neither is escaped yet.
    pub fn names(self, items: Items, ids: ThreadIds) -> (String, String) {
        let model = items.model;
        match self {
            Self::Process(id) => {
                let Process { pid, host, .. } = &model.processes[id];
                let place = model.has_several_hosts.then(|| format!(" on {host}"));
                let trace = model.processes[id].trace_label().map(|label| format!("{label}: "));
                let title = trace.unwrap_or_default() + items.program(id);
                (title, format!("process {pid}{}", place.unwrap_or_default()))
            }
            Self::Losses => ("Lost records".into(), String::new()),
            Self::Ranges(thread) => ("Ranges".into(), ids.label(model, thread)),
            Self::Thread(id) => {
                let thread = &model.threads[id];
                let owner = if thread.driver { "driver" } else { "host" };
                let detail = match ids {
                    ThreadIds::Os => format!("{owner} thread {}", thread.tid),
                    ThreadIds::Pthread => format!("{owner} thread {:#x}", thread.pthread),
                };
                (in_trace(model, thread.process, thread.name.clone()), detail)
            }
            Self::Counter(_, Recorded { metric, .. }) => {
                (metric.name.into(), metric.level_unit().into())
            }
            Self::Events => ("User events".into(), "from creation until set".into()),
            Self::Context(device, context) => {
                let unknown =
                    if model.contexts[context].created.is_none() { "unknown " } else { "" };
                let name = model.devices[device].name.clone();
                (name, format!("device {device}, {unknown}context {context}"))
            }
            Self::Queue(id) => {
                let detail = match &model.queues[id] {
                    Queue { created: None, .. } => "unknown queue",
                    Queue { out_of_order: true, .. } => "out-of-order queue",
                    _ => "in-order queue",
                };
                (queue_title(model, id), detail.into())
            }
        }
    }
}

/// `q2`, or `q2 upload` if the program named it; `q2 (rank 1)` among several traces.
pub fn queue_title(model: &Model, queue: QueueId) -> String {
    let title = match &model.queues[queue].label {
        Some(label) => format!("{queue} {label}"),
        None => queue.to_string(),
    };
    in_trace(model, model.contexts[model.queues[queue].context].process, title)
}

fn in_trace(model: &Model, process: ProcessId, title: String) -> String {
    match model.processes[process].trace_label() {
        Some(label) => format!("{title} ({label})"),
        None => title,
    }
}

/// Deals shapes into rows, each into the topmost with room. Only the last of `most` rows can
/// hold shapes that overlap. There is always one row.
pub fn assign_rows<T>(mut shapes: Vec<(T, Shape)>, most: usize) -> Vec<Vec<(T, Shape)>> {
    shapes.sort_by_key(|(_, shape)| shape.start);
    let mut rows = vec![Vec::new()];
    let mut free = BinaryHeap::from([Reverse(0)]);
    let mut busy = BinaryHeap::new();
    for (owner, shape) in shapes {
        while let Some(&Reverse((_, row))) =
            busy.peek().filter(|&&Reverse((end, _))| end <= shape.start)
        {
            free.push(Reverse(row));
            busy.pop();
        }
        let row = free.pop().map_or(rows.len(), |Reverse(row)| row);
        if row == rows.len() && row < most {
            rows.push(Vec::new());
        }
        if row < most {
            busy.push(Reverse((shape.end, row)));
        }
        rows[row.min(most - 1)].push((owner, shape));
    }
    rows
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::render::timeline::ItemState;

    fn rows(spans: &[(Ns, Ns)], most: usize) -> Vec<Vec<usize>> {
        let shapes = spans.iter().map(|&(start, end)| Shape::new(start, end, ItemState::Plain));
        let rows = assign_rows(shapes.enumerate().collect(), most);
        rows.iter().map(|row| row.iter().map(|&(index, _)| index).collect()).collect()
    }

    #[test]
    fn shapes_take_the_topmost_free_row() {
        let spans = [(0, 10), (2, 4), (3, 12), (4, 4), (10, 11)];
        assert_eq!(rows(&spans, 9), [vec![0, 4], vec![1, 3], vec![2]]);
        assert_eq!(rows(&spans, 2), [vec![0, 4], vec![1, 2, 3]]);
    }
}
