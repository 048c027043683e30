//! The order that the host gives to commands: all that it enqueues comes after what it is sure of.
//!
//! The return of a blocking write makes it sure of nothing. OpenCL 1.2 promises only that the
//! host memory is free again, and drivers do return before the write is done.

use crate::check::facts::Facts;
use crate::check::waits::Covered;
use crate::clock::Clock;
use crate::graph::Node;
use crate::model::{CommandId, Ns, SiteId, WaitId, WaitTarget};
use rustc_hash::{FxHashMap, FxHashSet};
use std::borrow::Cow;
use std::cell::OnceCell;

pub struct HostOrder<'a> {
    facts: &'a Facts<'a>,
    /// For each command, the first moment at which the host is sure that it is done.
    pub sure: Cow<'a, [Ns]>,
    /// The blocking writes, by the times of their returns.
    writes: FxHashMap<Ns, CommandId>,
    /// For each command, the first of those returns that follows it.
    first_write: OnceCell<Vec<Ns>>,
    early_returns: OnceCell<FxHashMap<SiteId, usize>>,
}

impl<'a> HostOrder<'a> {
    pub fn new(facts: &'a Facts<'a>) -> Self {
        Self::without(facts, &[], &[])
    }

    /// As it would be without some waits, given what they cover.
    pub fn without(facts: &'a Facts<'a>, waits: &[WaitId], covered: &[Covered]) -> Self {
        let (model, removed) = (facts.model, FxHashSet::from_iter(waits));
        let returned = |wait| Node::WaitReturn(wait).host_time(model);
        let writes = model.waits.iter_enumerated().filter_map(|(id, wait)| match wait.target {
            WaitTarget::Command(write) if model.is_blocking_write(id) && !removed.contains(&id) => {
                Some((returned(id)?, write))
            }
            _ => None,
        });
        let writes: FxHashMap<_, _> = writes.collect();
        let counts = |node| match node {
            Node::WaitReturn(wait) => !model.is_blocking_write(wait) && !removed.contains(&wait),
            _ => true,
        };
        let mut sure = match writes.is_empty() && removed.is_empty() {
            true => Cow::Borrowed(facts.all_known_done()),
            false => Cow::Owned(facts.known_done_by(counts)),
        };
        if !covered.is_empty() {
            // Polls and other threads' waits came in time only because of the removed waits.
            let called_back = facts.known_done_by(|node| matches!(node, Node::Callback(_)));
            for (id, it) in covered.iter().filter_map(|it| Some((it.node.command()?.index(), it))) {
                let own = it.later.and_then(returned).unwrap_or(Ns::MAX).min(called_back[id]);
                sure.to_mut()[id] = sure[id].max(own);
            }
        }
        Self { facts, sure, writes, first_write: OnceCell::new(), early_returns: OnceCell::new() }
    }

    /// The blocking write that follows a command, or is that command, and had returned by a time.
    pub fn blocking_write(&self, command: CommandId, by: Ns) -> Option<CommandId> {
        let model = self.facts.model;
        let is_write = |node: Node| {
            matches!(node, Node::WaitReturn(wait) if model.is_blocking_write(wait))
                && node.host_time(model).is_some_and(|time| self.writes.contains_key(&time))
        };
        let times = (!self.writes.is_empty())
            .then(|| self.first_write.get_or_init(|| self.facts.known_done_by(is_write)))?;
        self.writes.get(&times[command.index()]).copied().filter(|_| times[command.index()] <= by)
    }

    /// How many of the blocking writes from a write's line the trace shows to have returned early.
    pub fn early_returns(&self, write: CommandId) -> usize {
        let Facts { model, graph, .. } = *self.facts;
        let counts = self.early_returns.get_or_init(|| {
            let mut counts = FxHashMap::default();
            for &wait in Clock::new(model, graph).disproved_waits() {
                *counts.entry(self.facts.model.stack_of(model.waits[wait].call)).or_default() += 1;
            }
            counts
        });
        counts.get(&self.facts.model.stack_of(self.facts.call(write))).copied().unwrap_or(0)
    }
}
