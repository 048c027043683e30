//! Fills the tables from a trace. No row is made until it is written.

use super::rows::*;
use super::stacks::Stacks;
use crate::Analysis;
use crate::graph::Node;
use crate::model::{CommandId, Ending, RecordedCall, WorkSize};
use crate::render::json::{Stream, metric_totals};

pub fn tables<'a>(analysis: &'a Analysis, stacks: &'a Stacks<'a>) -> Tables<'a> {
    let Analysis { model, graph, clock } = analysis;
    Tables {
        processes: Stream::new(model.processes.iter_enumerated().map(|(id, process)| Process {
            id,
            pid: process.pid,
            host: &process.host,
            argv: &process.argv,
            ending: match process.ending {
                Ending::Exited => "exited",
                Ending::Signal(_) => "signal",
                Ending::Unknown => "unknown",
            },
            signal: process.ending.signal(),
            incomplete: process.incomplete,
        })),
        threads: Stream::new(model.threads.iter_enumerated().map(|(id, thread)| Thread {
            id,
            process: thread.process,
            tid: thread.tid,
            pthread: thread.pthread,
            name: &thread.name,
            driver: thread.driver,
            metrics: metric_totals(model, id),
        })),
        metrics: Stream::new(model.threads.indices().flat_map(|thread| {
            let metrics = crate::metrics::recorded(model);
            metrics.map(move |it| Metric {
                thread,
                metric: it.metric.name,
                total: it.total(thread),
            })
        })),
        devices: Stream::new(model.devices.iter_enumerated().map(|(id, device)| Device {
            id,
            process: device.process,
            name: &device.name,
            version: &device.version,
            driver: &device.driver,
            platform: &device.platform,
            clock: clock.device(id).health,
            uncertainty_ns: clock.device(id).uncertainty,
        })),
        contexts: Stream::new(model.contexts.iter_enumerated().map(|(id, context)| Context {
            id,
            process: context.process,
            devices: &context.devices,
            unknown: context.created.is_none(),
        })),
        queues: Stream::new(model.queues.iter_enumerated().map(|(id, queue)| Queue {
            id,
            context: queue.context,
            device: queue.device,
            out_of_order: queue.out_of_order,
            label: queue.label.as_deref(),
            unknown: queue.created.is_none(),
        })),
        memories: Stream::new(model.memories.iter_enumerated().map(|(id, memory)| Memory {
            id,
            kind: memory.kind.name(),
            root: memory.root,
            offset: memory.offset,
            size: memory.size,
            label: memory.label.as_deref(),
            created: memory.created.map(|call| model.call_number(call)),
            unknown: memory.created.is_none(),
        })),
        user_events: Stream::new(model.user_events.iter_enumerated().map(|(id, event)| {
            UserEvent {
                id,
                created: model.call_number(event.created),
                set: event.set.map(|(call, _)| model.call_number(call)),
                status: event.set.map(|(_, status)| status),
            }
        })),
        calls: Stream::new(model.recorded_calls().map(
            |RecordedCall { number, row, call, .. }| Call {
                id: number,
                function: call.function.name(),
                thread: call.thread,
                start: call.start,
                end: call.end(),
                result: call.result(),
                depth: call.depth,
                site: stacks.site(row),
                stack: call.site.raw(),
            },
        )),
        stacks: Stream::new(
            model.sites.indices().map(|id| Stack { id: id.raw(), frames: stacks.frame_ids(id) }),
        ),
        frames: Stream::new(stacks.frames().map(|(id, frame)| StackFrame {
            id,
            function: frame.function.as_deref(),
            file: frame.file.as_deref(),
            line: frame.line,
            module: frame.module.as_deref(),
            offset: frame.offset,
        })),
        callbacks: Stream::new(model.callbacks.iter_enumerated().map(|(id, callback)| Callback {
            id,
            kind: callback.kind.name(),
            thread: callback.thread,
            start: callback.start,
            end: callback.end,
            registered: callback.registered.map(|call| model.call_number(call)),
            event: callback.event.map(|event| Node::from(event).label(model)),
            status: callback.event.map(|_| callback.status),
            message: callback.message.as_deref(),
        })),
        ranges: Stream::new(model.ranges.iter().map(|range| Range {
            name: &range.name,
            thread: range.thread,
            depth: range.depth,
            start: range.start,
            end: range.end,
        })),
        losses: Stream::new(model.losses.iter().map(|loss| Loss {
            process: loss.process,
            thread: loss.thread,
            start: loss.start,
            end: loss.end,
        })),
        commands: Stream::new(model.commands.indices().map(|id| command(analysis, id))),
        edges: Stream::new(graph.edges().map(|edge| Edge {
            from: graph.node(edge.from).label(model),
            to: graph.node(edge.to).label(model),
            kind: edge.kind.name(),
        })),
    }
}

fn command(analysis: &Analysis, id: CommandId) -> Command<'_> {
    let Analysis { model, graph, clock } = analysis;
    let (command, times) = (&model.commands[id], clock.times(id));
    let sizes = |part: fn(&WorkSize) -> &[u64; 3]| {
        let size = &model.work_sizes[command.work_size?];
        let part = &part(size)[..usize::from(size.dimensions).min(3)];
        part.iter().any(|&length| length > 0).then_some(part)
    };
    Command {
        id: model.label(id),
        queue: command.queue,
        call: model.call_number(command.call),
        kind: command.kind.name(),
        name: model.name_of(id),
        state: graph.state(id),
        queued: times.map(|times| times.queued),
        submitted: times.map(|times| times.submitted),
        start: times.map(|times| times.start),
        end: times.map(|times| times.end),
        timing: clock.quality(id),
        blocking: command.blocking,
        bytes: command.bytes,
        global_size: sizes(|size| &size.global),
        local_size: sizes(|size| &size.local),
        memories: model.access_sets[command.accesses].iter().map(|it| it.memory).collect(),
        demangled: model.demangled_name(command.name),
    }
}
