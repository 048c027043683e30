//! Restores the high bits of a counter that was cut to 31 or 32, from the host's clock.

use super::{TimeStatus, Times, fit::Fit, readings::ABSENT};
use crate::graph::{Graph, Node, NodeId};
use crate::model::{Call, CommandId, Kind, Model, Ns};
use index_vec::IndexVec;

/// A counter whose readings all fit 32 bits. If it is really wider and merely young, unwrapping
/// changes nothing.
#[derive(Debug, Clone, Copy)]
pub(super) struct NarrowCounter {
    pub bits: u32,
    /// Host time less unwrapped device time, at the latest short call.
    offset: Option<Ns>,
}

impl NarrowCounter {
    /// The counter behind these readings, if it is narrow. Some drivers extend its sign.
    pub fn of(readings: impl Iterator<Item = [u64; 4]>) -> Option<Self> {
        let mut bits = 31;
        for time in readings.flatten() {
            match time >> 31 {
                0 => {}
                1 | 0x1_ffff_ffff => bits = 32,
                _ => return None,
            }
        }
        Some(Self { bits, offset: None })
    }

    /// The time after which the counter repeats.
    pub fn period(&self) -> i64 {
        1 << self.bits
    }

    /// Unwraps a command's times, in the order of the calls. The call says in which turn of the
    /// counter the command was queued, however long the device was idle before. The other times
    /// are the earliest possible; only the graph can tell if the command waited for whole turns.
    pub fn unwrap(&mut self, raw: [u64; 4], call: &Call) -> Times {
        let period = self.period();
        let low = |time: u64| time as i64 & (period - 1);
        // A time a little before `floor` is wrong, and must not pass for one a turn later.
        let after = |floor: i64, time: u64| {
            let floor = floor - period / 1024;
            floor + (low(time) - floor).rem_euclid(period)
        };
        let first = if raw[0] == 0 { raw[2] } else { raw[0] };
        let offset = *self.offset.get_or_insert(call.start - low(first));
        let base = after(call.start - offset - period / 4, first);
        if raw[0] != 0 && call.end().is_some_and(|end| end - call.start < period / 256) {
            self.offset = Some(call.start - base);
        }
        let given = |time: u64| if time == 0 { ABSENT } else { after(base, time) };
        let start = after(base, raw[2]);
        let end = after(start, raw[3]);
        Times { queued: given(raw[0]), submitted: given(raw[1]), start, end }
    }
}

/// Adds the whole turns that commands spent waiting or running, which their own times hide.
pub(super) struct HiddenWraps<'a, F> {
    pub model: &'a Model,
    pub graph: &'a Graph,
    /// Still on the devices' clocks.
    pub times: &'a mut IndexVec<CommandId, Times>,
    pub statuses: &'a IndexVec<CommandId, TimeStatus>,
    /// A rough fit of a command's device, and the period of its counter if that is narrow.
    pub clock_of: F,
}

impl<'a, F: Fn(CommandId) -> Option<(&'a Fit, Option<i64>)>> HiddenWraps<'a, F> {
    /// Returns the commands that were lengthened to explain a wait, which is a guess.
    pub fn restore(mut self) -> Vec<CommandId> {
        let done = self.delay_starts();
        let guessed: Vec<_> = (self.model.waits.indices())
            .filter_map(|wait| {
                let entry = Node::WaitEntry(wait).host_time(self.model)?;
                self.lengthen(self.graph.id(Node::WaitReturn(wait)), entry, &done)
            })
            .collect();
        if !guessed.is_empty() {
            self.delay_starts();
        }
        guessed
    }

    fn clock(&self, id: CommandId) -> Option<(&'a Fit, Option<i64>)> {
        (self.clock_of)(id).filter(|_| self.statuses[id] == TimeStatus::Measured)
    }

    /// Moves each command to the first turn in which all that it waits for is done. Returns
    /// when each node is done, roughly.
    fn delay_starts(&mut self) -> Vec<Ns> {
        let mut done = vec![0; self.graph.node_count()];
        for &node in self.graph.topological() {
            let ready = self.last_before(node, &done).map_or(0, |last| done[last.index()]);
            done[node.index()] = match self.graph.node(node) {
                Node::Command(id) => self.delay_start(id, ready).unwrap_or(ready),
                other => other.host_time(self.model).unwrap_or(ready),
            };
        }
        done
    }

    fn delay_start(&mut self, id: CommandId, ready: Ns) -> Option<Ns> {
        let (fit, period) = self.clock(id)?;
        let (times, since) = (&mut self.times[id], self.model.call_of(id).start);
        if let Some(period) = period {
            let seen = self.model.commands[id].outcome?.seen;
            let turns = whole_wraps(ready - fit.host(times.start, since) + period / 2, period)
                .min(whole_wraps(seen - fit.host(times.end, since), period));
            times.start += turns * period;
            times.end += turns * period;
        }
        Some(fit.host(times.end, since))
    }

    /// If a wait stayed blocked for whole turns after its commands seem to have ended, gives
    /// those turns to the last kernel that led to it.
    fn lengthen(&mut self, wait: NodeId, entry: Ns, done: &[Ns]) -> Option<CommandId> {
        let awaited = self.graph.incoming(wait).map(|edge| edge.from);
        let on_device = |&node: &NodeId| self.graph.is_on_device(node);
        let last = awaited.filter(on_device).max_by_key(|node| done[node.index()])?;
        let (ended, returned) = (done[last.index()], done[wait.index()]);
        if returned - ended < 1 << 30 {
            return None;
        }
        let chain = std::iter::successors(Some(last), |&node| self.last_before(node, done));
        let kernel = chain.take_while(on_device).take(1024).find_map(|node| {
            match self.graph.node(node) {
                Node::Command(id) if self.model.commands[id].kind == Kind::Kernel => Some(id),
                _ => None,
            }
        })?;
        let (fit, Some(period)) = self.clock(kernel)? else { return None };
        let added = whole_wraps(returned - ended, period) * period;
        let end = fit.host(self.times[kernel].end + added, self.model.call_of(kernel).start);
        // The wait must have been blocked then, and have returned soon after.
        let explains = ended + added > entry && returned - (ended + added) < period / 16;
        let seen = self.model.commands[kernel].outcome?.seen;
        (added > 0 && explains && end <= seen.min(returned) + period / 64).then(|| {
            self.times[kernel].end += added;
            kernel
        })
    }

    fn last_before(&self, node: NodeId, done: &[Ns]) -> Option<NodeId> {
        let edges = self.graph.incoming(node).filter(|edge| edge.kind.is_guaranteed());
        edges.map(|edge| edge.from).max_by_key(|from| done[from.index()])
    }
}

/// How many turns fit in a length, allowing for a rough fit.
fn whole_wraps(length: Ns, period: i64) -> i64 {
    (length + period / 64).max(0) / period
}
