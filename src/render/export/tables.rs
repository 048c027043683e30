//! Fills the tables from a trace. No row is made until it is written.

use super::cells::Origin;
use super::rows::*;
use super::selection::Selection;
use super::stacks::Stacks;
use crate::Analysis;
use crate::graph::{Node, State};
use crate::model::{CommandId, Ending, RecordedCall, WorkSize};
use crate::render::json::{Stream, metric_totals};
use index_vec::{Idx, IndexVec};

pub fn tables<'a>(
    analysis: &'a Analysis,
    stacks: &'a Stacks<'a>,
    chosen: &'a Selection,
) -> Tables<'a> {
    let Analysis { model, graph, .. } = analysis;
    Tables {
        processes: chosen.at_end(model.processes.iter_enumerated().map(|(id, process)| Process {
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
            origin: process.source.as_ref().map(|it| Origin { trace: &it.path, rank: it.rank }),
        })),
        threads: chosen.at_end(model.threads.iter_enumerated().map(|(id, thread)| Thread {
            id,
            process: thread.process,
            tid: thread.tid,
            pthread: thread.pthread,
            name: &thread.name,
            driver: thread.driver,
            metrics: metric_totals(model, id),
        })),
        metrics: chosen.at_end(model.threads.indices().flat_map(|thread| {
            let metrics = crate::metrics::recorded(model);
            metrics.map(move |it| Metric {
                thread,
                metric: it.metric.name,
                total: it.total(thread),
            })
        })),
        devices: chosen.at_end(model.devices.iter_enumerated().map(|(id, device)| Device {
            id,
            process: device.process,
            name: &device.name,
            version: &device.version,
            driver: &device.driver,
            platform: &device.platform,
            clock: chosen.clocks.devices[id].health,
            uncertainty_ns: chosen.clocks.devices[id].uncertainty,
        })),
        contexts: chosen.at_end(model.contexts.iter_enumerated().map(|(id, context)| Context {
            id,
            process: context.process,
            devices: &context.devices,
            unknown: context.created.is_none(),
        })),
        queues: chosen.at_end(model.queues.iter_enumerated().map(|(id, queue)| Queue {
            id,
            context: queue.context,
            device: queue.device,
            out_of_order: queue.out_of_order,
            label: queue.label.as_deref(),
            unknown: queue.created.is_none(),
        })),
        memories: Stream::new(rows(&model.memories, &chosen.memories).map(|(id, memory)| Memory {
            id: model.number(id),
            kind: memory.kind.name(),
            root: model.number(memory.root),
            offset: memory.offset,
            size: memory.size,
            label: memory.label.as_deref(),
            created: memory.created.map(|call| model.call_number(call)),
            unknown: memory.created.is_none(),
        })),
        user_events: Stream::new(rows(&model.user_events, &chosen.user_events).map(
            |(id, event)| UserEvent {
                id: model.number(id),
                created: model.call_number(event.created),
                set: event.set.map(|(call, _)| model.call_number(call)),
                status: event.set.map(|(_, status)| status),
            },
        )),
        calls: Stream::new(model.recorded_calls().filter(|call| chosen.has_call(call)).map(
            |RecordedCall { number, row, call, .. }| Call {
                id: number,
                function: call.function.name(),
                thread: call.thread,
                start: call.start,
                end: call.end(),
                result: call.result(),
                depth: call.depth,
                site: stacks.site(row),
                stack: chosen.stacks.get_index_of(&call.site).unwrap_or_default() as u32,
            },
        )),
        stacks: chosen.at_end(
            (0..)
                .zip(&chosen.stacks)
                .map(|(id, &site)| Stack { id, frames: stacks.frame_ids(site) }),
        ),
        frames: chosen.at_end(stacks.frames().map(|(id, frame)| StackFrame {
            id,
            function: frame.function.as_deref(),
            file: frame.file.as_deref(),
            line: frame.line,
            module: frame.module.as_deref(),
            offset: frame.offset,
        })),
        callbacks: Stream::new(rows(&model.callbacks, &chosen.callbacks).map(|(id, callback)| {
            Callback {
                id: model.number(id),
                kind: callback.kind.name(),
                thread: callback.thread,
                start: callback.start,
                end: callback.end,
                registered: callback.registered.map(|call| model.call_number(call)),
                event: callback.event.map(|event| Node::from(event).label(model)),
                status: callback.event.map(|_| callback.status),
                message: callback.message.as_deref(),
            }
        })),
        ranges: Stream::new(rows(&model.ranges, &chosen.ranges).map(|(_, range)| Range {
            name: &range.name,
            thread: range.thread,
            depth: range.depth,
            start: range.start,
            end: range.end,
        })),
        losses: chosen.at_end(model.losses.iter().map(|loss| Loss {
            process: loss.process,
            thread: loss.thread,
            start: loss.start,
            end: loss.end,
        })),
        commands: Stream::new(chosen.commands.iter().map(|&id| command(analysis, id))),
        edges: Stream::new(graph.edges().filter(|edge| chosen.has_edges_to(edge.to)).map(|edge| {
            Edge {
                from: chosen.renumbered(graph.node(edge.from)).label(model),
                to: chosen.renumbered(graph.node(edge.to)).label(model),
                kind: edge.kind.name(),
            }
        })),
    }
}

fn rows<'a, I: Idx, T>(
    table: &'a IndexVec<I, T>,
    ids: &'a [I],
) -> impl Iterator<Item = (I, &'a T)> {
    ids.iter().map(|&id| (id, &table[id]))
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
        state: match graph.state(id) {
            State::Unfinished if !model.part.is_last => State::Unknown,
            state => state,
        },
        queued: times.map(|times| times.queued),
        submitted: times.map(|times| times.submitted),
        start: times.map(|times| times.start),
        end: times.map(|times| times.end),
        timing: clock.quality(id),
        blocking: command.blocking,
        bytes: command.bytes,
        global_size: sizes(|size| &size.global),
        local_size: sizes(|size| &size.local),
        memories: model.access_sets[command.accesses]
            .iter()
            .map(|it| model.number(it.memory))
            .collect(),
        demangled: model.demangled_name(command.name),
    }
}
