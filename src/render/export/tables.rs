//! The tables that JSON and CSV share, stated once.

use crate::Analysis;
use crate::graph::{Node, NodeLabel};
use crate::metrics;
use crate::model::*;
use serde::Serialize;
use serde_json::{Value, json};
use std::io;

/// One value of a row.
#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum Cell<'a> {
    Null,
    Bool(bool),
    Signed(i64),
    Unsigned(u64),
    Text(&'a str),
    Node(NodeLabel<'a>),
    Site(SiteId),
    Other(Value),
}

macro_rules! cells {
    ($($from:ty),* => |$value:ident| $cell:expr) => {$(
        impl<'a> From<$from> for Cell<'a> {
            fn from($value: $from) -> Self {
                $cell
            }
        }
    )*};
}

cells!(bool => |value| Self::Bool(value));
cells!(i64 => |value| Self::Signed(value));
cells!(i32 => |value| Self::Signed(value.into()));
cells!(u64 => |value| Self::Unsigned(value));
cells!(u8, u32 => |value| Self::Unsigned(value.into()));
cells!(&'a str, &'a String => |value| Self::Text(value));
cells!(NodeLabel<'a> => |value| Self::Node(value));
cells!(SiteId => |value| Self::Site(value));
cells!(Value => |value| Self::Other(value));
cells!(ProcessId, ThreadId, DeviceId, ContextId, QueueId, MemoryId, UserEventId, CallId, CallbackId
    => |id| id.raw().into());

impl<'a, T: Into<Cell<'a>>> From<Option<T>> for Cell<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

/// Where tables go.
pub(super) trait Sink {
    fn table<'a, const N: usize>(
        &mut self,
        name: &'static str,
        columns: [&str; N],
        rows: impl Iterator<Item = [Cell<'a>; N]>,
    ) -> io::Result<()>;
}

/// Writes a table with one row for each entry, so that a column's name stands beside its value.
macro_rules! table {
    ($sink:ident, $name:literal, $entry:pat in $entries:expr, {$($column:literal: $value:expr,)*}) => {
        $sink.table($name, [$($column),*], $entries.map(|$entry| [$(Cell::from($value)),*]))
    };
}

pub(super) fn write(analysis: &Analysis, sink: &mut impl Sink) -> io::Result<()> {
    hosts(&analysis.model, sink)?;
    objects(analysis, sink)?;
    host_activity(&analysis.model, sink)?;
    commands(analysis, sink)
}

fn hosts(model: &Model, sink: &mut impl Sink) -> io::Result<()> {
    table!(sink, "processes", (id, process) in model.processes.iter_enumerated(), {
        "id": id,
        "pid": process.pid,
        "argv": json!(process.argv),
        "ending": match process.ending {
            Ending::Exited => "exited",
            Ending::Signal(_) => "signal",
            Ending::Unknown => "unknown",
        },
        "signal": if let Ending::Signal(signal) = process.ending { Some(signal) } else { None },
        "incomplete": process.incomplete,
    })?;
    let totals =
        |thread| metrics::recorded(model).map(move |it| (it.metric.name, it.total(thread)));
    table!(sink, "threads", (id, thread) in model.threads.iter_enumerated(), {
        "id": id,
        "process": thread.process,
        "tid": thread.tid,
        "pthread": thread.pthread,
        "name": &thread.name,
        "driver": thread.driver,
        "metrics": Value::from_iter(totals(id).map(|(name, total)| (name, json!(total)))),
    })?;
    let all = model.threads.indices().flat_map(|id| totals(id).map(move |total| (id, total)));
    table!(sink, "metrics", (thread, (name, total)) in all, {
        "thread": thread,
        "metric": name,
        "total": json!(total),
    })
}

fn objects(analysis: &Analysis, sink: &mut impl Sink) -> io::Result<()> {
    let Analysis { model, clock, .. } = analysis;
    table!(sink, "devices", (id, device) in model.devices.iter_enumerated(), {
        "id": id,
        "process": device.process,
        "name": &device.name,
        "version": &device.version,
        "driver": &device.driver,
        "platform": &device.platform,
        "clock": clock.device(id).health.name(),
        "uncertainty_ns": clock.device(id).uncertainty,
    })?;
    table!(sink, "contexts", (id, context) in model.contexts.iter_enumerated(), {
        "id": id,
        "process": context.process,
        "devices": json!(context.devices),
        "unknown": context.created.is_none(),
    })?;
    table!(sink, "queues", (id, queue) in model.queues.iter_enumerated(), {
        "id": id,
        "context": queue.context,
        "device": queue.device,
        "out_of_order": queue.out_of_order,
        "label": queue.label.as_ref(),
        "unknown": queue.created.is_none(),
    })?;
    table!(sink, "memories", (id, memory) in model.memories.iter_enumerated(), {
        "id": id,
        "kind": memory.kind.name(),
        "root": memory.root,
        "offset": memory.offset,
        "size": memory.size,
        "label": memory.label.as_ref(),
        "created": memory.created,
        "unknown": memory.created.is_none(),
    })?;
    table!(sink, "user_events", (id, event) in model.user_events.iter_enumerated(), {
        "id": id,
        "created": event.created,
        "set": event.set.map(|(call, _)| call),
        "status": event.set.map(|(_, status)| status),
    })
}

fn host_activity(model: &Model, sink: &mut impl Sink) -> io::Result<()> {
    table!(sink, "calls", (id, call) in model.calls.iter_enumerated(), {
        "id": id,
        "function": call.function.name(),
        "thread": call.thread,
        "start": call.start,
        "end": call.end(),
        "result": call.result(),
        "depth": call.depth,
        "site": call.site,
    })?;
    table!(sink, "callbacks", (id, callback) in model.callbacks.iter_enumerated(), {
        "id": id,
        "kind": callback.kind.name(),
        "thread": callback.thread,
        "start": callback.start,
        "end": callback.end,
        "registered": callback.registered,
        "event": callback.event.map(|event| Node::from(event).label(model)),
        "status": callback.event.map(|_| callback.status),
        "message": callback.message.as_ref(),
    })?;
    table!(sink, "ranges", range in model.ranges.iter(), {
        "name": &range.name,
        "thread": range.thread,
        "depth": range.depth,
        "start": range.start,
        "end": range.end,
    })?;
    table!(sink, "losses", loss in model.losses.iter(), {
        "process": loss.process,
        "thread": loss.thread,
        "start": loss.start,
        "end": loss.end,
    })
}

fn commands(analysis: &Analysis, sink: &mut impl Sink) -> io::Result<()> {
    let Analysis { model, graph, clock } = analysis;
    let timed = model.commands.iter_enumerated().map(|(id, it)| (id, it, clock.times(id)));
    let sizes = |command: &Command, part: fn(&WorkSize) -> &[u64; 3]| {
        let size = &model.work_sizes[command.work_size?];
        let part = &part(size)[..usize::from(size.dimensions).min(3)];
        part.iter().any(|&length| length > 0).then(|| json!(part))
    };
    table!(sink, "commands", (id, command, times) in timed, {
        "id": Node::Command(id).label(model),
        "queue": command.queue,
        "call": command.call,
        "kind": command.kind.name(),
        "name": model.name_of(id),
        "state": graph.state(id).name(),
        "queued": times.map(|times| times.queued),
        "submitted": times.map(|times| times.submitted),
        "start": times.map(|times| times.start),
        "end": times.map(|times| times.end),
        "timing": clock.quality(id).name(),
        "blocking": command.blocking,
        "bytes": command.bytes,
        "global_size": sizes(command, |size| &size.global),
        "local_size": sizes(command, |size| &size.local),
        "memories": Value::from_iter(model.access_sets[command.accesses].iter().map(|it| it.memory.raw())),
    })?;
    table!(sink, "edges", edge in graph.edges(), {
        "from": graph.node(edge.from).label(model),
        "to": graph.node(edge.to).label(model),
        "kind": edge.kind.name(),
    })
}
