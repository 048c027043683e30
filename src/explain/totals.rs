//! All that a report counts row by row. A trace that is read whole is added at once, and a long
//! one batch by batch.

use super::breakdown::TableSums;
use super::counted::Counted;
use super::host::HostSums;
use super::lines::LineSums;
use super::statistics::{NameSums, RangeSums};
use super::{By, Counts, MemoryPeak, QueueTime, QueueWait, memory};
use crate::graph::{State, cross_queue_producers};
use crate::model::{Kind, Model, NameId, Ns, QueueId, SiteId};
use crate::wire::Action;
use index_vec::IndexVec;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

#[derive(Default)]
pub(super) struct Totals {
    pub names: NameSums,
    pub lines: LineSums,
    pub host: HostSums,
    pub ranges: RangeSums,
    pub memory: Vec<MemoryPeak>,
    pub table: Option<TableSums>,
    /// Whether each queue has any command, be it outside the span.
    pub used_queues: IndexVec<QueueId, bool>,
    commands: usize,
    /// The cross-queue edges, by the queues of the waiter and the producer.
    queue_edges: FxHashMap<(QueueId, QueueId), usize>,
    /// The same by their names, and the waiter's line.
    pub name_edges: FxHashMap<(NameId, NameId, SiteId), usize>,
    /// Time in program builds that began before the span.
    pub earlier_builds: Ns,
    /// Enqueues that were refused, commands that failed, and kernels left running.
    pub undone: usize,
}

impl Totals {
    pub fn new(by: Option<By>) -> Self {
        Self { table: by.map(TableSums::new), ..Self::default() }
    }

    /// `cuts` are the times, in order, at which one phase of the run may give way to another.
    pub fn add(&mut self, counted: Counted, cuts: Vec<Ns>) {
        let (explain, model) = (counted.explain, counted.explain.model);
        self.lines.cut_at(cuts);
        self.add_commands(counted);
        self.host.add_calls(counted);
        for (_, call, blocked) in counted.waits() {
            self.host.add_wait(explain, call, blocked);
            self.lines.add_wait(counted, call, blocked);
        }
        self.ranges.add(counted);
        memory::add_peaks(&mut self.memory, counted);
        self.table.iter_mut().for_each(|table| table.add(counted));
        self.used_queues.resize(model.queues.len(), false);
        for (used, queue) in self.used_queues.iter_mut().zip(&model.queues) {
            *used |= !queue.commands.is_empty();
        }
        let start = counted.span.start;
        let builds = explain.builds().map(|call| &model.calls[call]);
        for call in builds.filter(|call| call.start < start && counted.has_end(call.end())) {
            let time = call.end().unwrap_or(start).min(start) - call.start;
            self.earlier_builds = self.earlier_builds.saturating_add(time);
        }
        let failed = model.failures.iter().map(|failure| &model.calls[failure.call]);
        let refused = failed.filter(|call| matches!(call.function.action(), Action::Enqueue(_)));
        self.undone +=
            refused.filter(|it| counted.is_inside(it.start) && counted.has_end(it.end())).count();
    }

    fn add_commands(&mut self, counted: Counted) {
        let (model, graph) = (counted.explain.model, counted.explain.graph);
        for row in counted.commands() {
            let command = row.command;
            self.names.add(counted, &row);
            self.lines.add_command(counted, &row);
            self.commands += usize::from(row.is_new);
            for producer in cross_queue_producers(model, command).filter(|_| row.is_new) {
                *self.queue_edges.entry((command.queue, producer.queue)).or_default() += 1;
                let names = (command.name, producer.name, model.line_of(command.call));
                *self.name_edges.entry(names).or_default() += 1;
            }
            let is_undone = match graph.state(row.id) {
                State::Unfinished => command.kind == Kind::Kernel && model.part.is_last,
                state => state == State::Failed,
            };
            self.undone += usize::from(is_undone && row.is_timed);
        }
    }

    /// Rounds lengths, where that is needed to keep memory from growing with the run.
    pub fn bound(&mut self) {
        self.names.bound();
        self.ranges.bound();
        self.table.iter_mut().for_each(TableSums::bound);
    }

    /// `model` is the last that was added.
    pub fn counts(&self, model: &Model) -> Counts {
        Counts {
            processes: model.processes.len(),
            threads: model.threads.len(),
            contexts: model.contexts.len(),
            queues: model.queues.len(),
            calls: self.host.threads.iter().map(|thread| thread.calls).sum(),
            commands: self.commands,
            cross_queue_edges: self.queue_edges.values().sum(),
        }
    }

    /// Which queue waits on which, the longest first.
    pub fn queue_waits(&self, queues: &IndexVec<QueueId, QueueTime>) -> Vec<QueueWait> {
        let edges = self.queue_edges.iter().map(|(&pair, &edges)| (pair, (edges, 0)));
        let mut pairs = BTreeMap::from_iter(edges);
        for (waiter, time) in queues.iter_enumerated() {
            for (&producer, &idle) in time.waited_for.iter().filter(|it| *it.1 > 0) {
                pairs.entry((waiter, producer)).or_default().1 = idle;
            }
        }
        let wait =
            |((waiter, producer), (edges, idle))| QueueWait { waiter, producer, edges, idle };
        let mut waits: Vec<_> = pairs.into_iter().map(wait).collect();
        waits.sort_by_key(|wait| std::cmp::Reverse((wait.idle, wait.edges)));
        waits
    }
}
