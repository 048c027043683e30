//! What several rules share.

use super::unseen::Outside;
use super::{Finding, Key, Likelihood};
use crate::graph::{Graph, Node};
use crate::model::{CallId, CommandId, Ending, Kind, Model, Ns, ProcessId, UserEvent};
use rustc_hash::FxHashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::panic::Location;
use std::sync::OnceLock;

pub struct Facts<'a> {
    pub model: &'a Model,
    pub graph: &'a Graph,
    known_done: OnceLock<Vec<Ns>>,
    outside: OnceLock<Outside>,
    held_until: OnceLock<Vec<Ns>>,
    free_at: OnceLock<Vec<Ns>>,
}

impl<'a> Facts<'a> {
    pub fn new(model: &'a Model, graph: &'a Graph) -> Self {
        let (known_done, outside, held_until, free_at) = Default::default();
        Self { model, graph, known_done, outside, held_until, free_at }
    }

    /// Whether an instance at a call counts here: the call is in the window, and the moment by
    /// which the trace has `decided` the instance is in this batch. `Ns::MAX` is the end of the run.
    #[inline]
    pub fn is_due(&self, call: CallId, decided: Ns) -> bool {
        let part = &self.model.part;
        part.is_in_batch(decided) && part.is_in_window(self.model.calls[call].start)
    }

    /// The same for one that two commands make, which is decided once both are free to run.
    pub fn is_pair_due(&self, [one, other]: [CommandId; 2]) -> bool {
        self.is_due(self.call(one.max(other)), self.free_at(one).max(self.free_at(other)))
            && !self.may_pause_order([one, other])
    }

    /// When the host made the last call that a command needs in order to run; `Ns::MAX` if it has not.
    /// It is only for [`is_due`](Self::is_due), and a whole trace in one batch never works it out.
    pub fn free_at(&self, command: CommandId) -> Ns {
        let (model, graph) = (self.model, self.graph);
        if model.part.batch == crate::model::ALL_TIME && !model.has_pauses() {
            return 0;
        }
        let times = self.free_at.get_or_init(|| {
            let mut times = vec![0; graph.node_count()];
            super::hang::unsignalled(self).iter().for_each(|id| times[id.index()] = Ns::MAX);
            let waits = model.unseen.waits.iter();
            let unpaired = waits.filter(|&&id| model.is_paused_until(self.call(id), Ns::MAX));
            unpaired.for_each(|id| times[id.index()] = Ns::MAX);
            for &node in graph.topological().iter().filter(|&&node| graph.is_on_device(node)) {
                let before = graph.incoming(node).map(|edge| match graph.node(edge.from) {
                    Node::Command(_) | Node::Hub(_) => times[edge.from.index()],
                    Node::UnknownEvent(_) => 0,
                    host => host.host_time(model).unwrap_or(Ns::MAX),
                });
                times[node.index()] = before.fold(times[node.index()], Ns::max);
            }
            times
        });
        times[command.index()]
    }

    /// When a call began, or the end of the run for none.
    pub fn start(&self, call: impl Into<Option<CallId>>) -> Ns {
        call.into().map_or(Ns::MAX, |call| self.model.calls[call].start)
    }

    /// When it returned, or else the end of the run.
    pub fn end(&self, call: CallId) -> Ns {
        self.model.calls[call].end().unwrap_or(Ns::MAX)
    }

    /// The order that may pass through another API.
    pub fn outside(&self) -> &Outside {
        self.outside.get_or_init(|| Outside::new(self.model, self.graph))
    }

    /// The call that enqueued a command.
    pub fn call(&self, command: CommandId) -> CallId {
        self.model.commands[command].call
    }

    /// The process that made a call.
    pub fn process(&self, call: CallId) -> ProcessId {
        self.model.threads[self.model.calls[call].thread].process
    }

    /// Whether a call's process ran its exit handlers and lost no records, nor left out later ones.
    pub fn exited_whole(&self, call: CallId) -> bool {
        let process = self.model.process_of(call);
        process.ending == Ending::Exited
            && !process.incomplete
            && !self.model.is_paused_until(call, Ns::MAX)
    }

    /// The first moment at which a wait, poll or callback showed the host that a command, or one
    /// that follows it, was done; `Ns::MAX` if none did.
    pub fn known_done(&self, command: CommandId) -> Ns {
        self.all_known_done()[command.index()]
    }

    /// The same for every command.
    pub fn all_known_done(&self) -> &[Ns] {
        self.known_done.get_or_init(|| self.known_done_by(|_| true))
    }

    /// The same, if only some of the waits, polls and callbacks count.
    pub fn known_done_by(&self, counts: impl Fn(Node) -> bool) -> Vec<Ns> {
        let graph = self.graph;
        // Zeroed, so that the pages of the host's nodes are never touched.
        let mut times = vec![0; graph.node_count()];
        for &node in graph.topological().iter().rev().filter(|&&node| graph.is_on_device(node)) {
            let after = graph.outgoing(node).filter_map(|edge| match graph.node(edge.to) {
                Node::Command(_) | Node::Hub(_) => Some(times[edge.to.index()]),
                host => host.host_time(self.model).filter(|_| counts(host)),
            });
            // The wait for a past command is gone, and its time no longer matters.
            let past = graph.node(node).command().filter(|&id| self.model.commands[id].is_past);
            let past = past.map(|id| self.model.call_of(id).start);
            times[node.index()] = after.chain(past).min().unwrap_or(Ns::MAX);
        }
        times
    }

    /// Whether a user event still held a command back at a time. A wait for it could then block
    /// for good.
    pub fn is_held_at(&self, command: CommandId, time: Ns) -> bool {
        // The call that set a user event may be among lost records.
        let unset = |event: &UserEvent| match event.may_be_set
            || self.model.process_of(event.created).incomplete
        {
            true => 0,
            false => Ns::MAX,
        };
        let until = self.held_until.get_or_init(|| self.graph.held_until(self.model, unset));
        until[command.index()] > time
    }

    pub fn describe(&self, command: CommandId) -> String {
        describe(self.model, command)
    }

    pub fn function(&self, call: CallId) -> &'static str {
        self.model.calls[call].function.name()
    }

    /// `a <- b <- c` for commands given cause first, with the middle of a long chain left out.
    pub fn chain(&self, commands: &[CommandId], joint: &str) -> String {
        const SHOWN: usize = 3;
        let list = |part: &[CommandId]| {
            Vec::from_iter(part.iter().rev().map(|&id| self.describe(id))).join(joint)
        };
        match commands.len().checked_sub(2 * SHOWN) {
            Some(hidden @ 2..) => {
                let (late, early) = (list(&commands[SHOWN + hidden..]), list(&commands[..SHOWN]));
                format!("{late}{joint}{hidden} more{joint}{early}")
            }
            _ => list(commands),
        }
    }

    /// What contexts' error callbacks said in a call's process within a span, as notes.
    pub fn driver_said(&self, call: CallId, from: Ns, to: Ns) -> Vec<String> {
        let model = self.model;
        let process = model.threads[model.calls[call].thread].process;
        let first = model.callbacks.raw.partition_point(|callback| callback.start < from);
        let mut said: Vec<_> = (model.callbacks.raw[first..].iter())
            .take_while(|callback| callback.start <= to)
            .filter(|callback| model.threads[callback.thread].process == process)
            .filter_map(|callback| callback.message.as_deref())
            .map(|message| format!("the context's error callback said: {}", message.trim_end()))
            .take(4)
            .collect();
        said.dedup();
        said
    }
}

/// `write q0#3`, or ``kernel `blur` q1#0``.
pub fn describe(model: &Model, command: CommandId) -> String {
    let (name, label) = (model.commands[command].name, model.label(command));
    match model.commands[command].kind {
        Kind::Kernel => format!("kernel `{}` {label}", model.kernel_name(name)),
        Kind::Other => format!("{} {label}", model.call_of(command).function.name()),
        _ => format!("{} {label}", model.name_of(command)),
    }
}

/// Gathers repeats into one finding, in the order in which each was first seen. A key may hold
/// only the ids that are the same in every batch.
pub struct Tally<K> {
    /// Tells its keys from those of other rules.
    rule: &'static Location<'static>,
    indices: FxHashMap<K, usize>,
    pub findings: Vec<Finding>,
}

impl<K: Hash + Eq> Tally<K> {
    #[track_caller]
    pub fn new() -> Self {
        Self { rule: Location::caller(), indices: FxHashMap::default(), findings: Vec::new() }
    }

    /// Counts `count` instances; only the first for each key is described.
    pub fn add(&mut self, key: K, count: usize, describe: impl FnOnce() -> Finding) {
        let index = *self.indices.entry(key).or_insert_with_key(|key| {
            let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one((self.rule, key));
            self.findings.push(Finding { key: Key::Repeats(hash), ..describe() });
            self.findings.len() - 1
        });
        self.findings[index].count += count;
    }

    /// Counts one instance, and describes it if it is likelier than those before.
    pub fn add_likeliest(
        &mut self,
        key: K,
        likelihood: Likelihood,
        describe: impl FnOnce() -> Finding,
    ) {
        match self.indices.get(&key).map(|&index| &mut self.findings[index]) {
            Some(kept) if likelihood < kept.likelihood => {
                *kept = Finding { count: kept.count + 1, key: kept.key, ..describe() }
            }
            _ => self.add(key, 1, describe),
        }
    }
}
