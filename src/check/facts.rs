//! What several rules share.

use super::unseen::Outside;
use super::{Finding, Likelihood};
use crate::graph::{Graph, Node};
use crate::model::{CallId, CommandId, Ending, Kind, Model, Ns, ProcessId, UserEvent};
use rustc_hash::FxHashMap;
use std::hash::Hash;
use std::sync::OnceLock;

pub struct Facts<'a> {
    pub model: &'a Model,
    pub graph: &'a Graph,
    known_done: OnceLock<Vec<Ns>>,
    outside: OnceLock<Outside>,
    held_until: OnceLock<Vec<Ns>>,
}

impl<'a> Facts<'a> {
    pub fn new(model: &'a Model, graph: &'a Graph) -> Self {
        let (known_done, outside, held_until) = Default::default();
        Self { model, graph, known_done, outside, held_until }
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

    /// Whether a call's process ran its exit handlers and lost no records.
    pub fn exited_whole(&self, call: CallId) -> bool {
        let process = self.model.process_of(call);
        process.ending == Ending::Exited && !process.incomplete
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
            times[node.index()] = after.min().unwrap_or(Ns::MAX);
        }
        times
    }

    /// Whether a user event still held a command back at a time. A wait for it could then block
    /// for good.
    pub fn is_held_at(&self, command: CommandId, time: Ns) -> bool {
        // The call that set a user event may be among lost records.
        let unset = |event: &UserEvent| match self.model.process_of(event.created).incomplete {
            true => 0,
            false => Ns::MAX,
        };
        let until = self.held_until.get_or_init(|| self.graph.held_until(self.model, unset));
        until[command.index()] > time
    }

    /// `write q0#3`, or ``kernel `blur` q1#0``.
    pub fn describe(&self, command: CommandId) -> String {
        let (name, label) = (self.model.commands[command].name, self.model.label(command));
        match self.model.commands[command].kind {
            Kind::Kernel => format!("kernel `{}` {label}", self.model.kernel_name(name)),
            Kind::Other => format!("{} {label}", self.function(self.call(command))),
            _ => format!("{} {label}", self.model.name_of(command)),
        }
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

/// Gathers repeats into one finding, in the order in which each was first seen.
pub struct Tally<K> {
    indices: FxHashMap<K, usize>,
    pub findings: Vec<Finding>,
}

impl<K: Hash + Eq> Tally<K> {
    pub fn new() -> Self {
        Self { indices: FxHashMap::default(), findings: Vec::new() }
    }

    /// Counts `count` instances; only the first for each key is described.
    pub fn add(&mut self, key: K, count: usize, describe: impl FnOnce() -> Finding) {
        let index = *self.indices.entry(key).or_insert_with(|| {
            self.findings.push(describe());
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
                *kept = Finding { count: kept.count + 1, ..describe() }
            }
            _ => self.add(key, 1, describe),
        }
    }
}
