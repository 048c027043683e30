//! How much transfer overlapped compute, and why no more did.

use super::span::SpanSet;
use super::{Explain, Part, Span};
use crate::clock::is_pending;
use crate::graph::{Edge, Node};
use crate::model::{CommandId, Kind, Ns, QueueId};

/// Time in which a device moved memory, summed over devices. `transfer` is `overlapped`,
/// `missed` and `forbidden` together, and what is left when there were no more kernels to overlap.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Overlap {
    /// While any kernel ran.
    pub compute: Ns,
    /// While any transfer ran.
    pub transfer: Ns,
    /// While both did.
    pub overlapped: Ns,
    /// While one sort ran and the other was ready, but the driver ran them in turn.
    pub(crate) missed: Ns,
    /// The rest of what could have overlapped: dependencies, queue order or the host forbade it.
    pub(crate) forbidden: Ns,
}

/// The overlap on each device, in a form to which that of later spans can be added. `missed` has no
/// limit yet and `forbidden` is 0, since how much could have overlapped depends on the sums.
#[derive(Debug, Clone, Default)]
pub(super) struct OverlapSums(Vec<Overlap>);

impl OverlapSums {
    /// For how long kernels ran on the device that ran them longest.
    pub fn computing(&self) -> Ns {
        self.0.iter().map(|it| it.compute).max().unwrap_or(0)
    }

    pub fn merge(&mut self, other: &Self) {
        self.0.resize(self.0.len().max(other.0.len()), Overlap::default());
        self.0.iter_mut().zip(&other.0).for_each(|(sum, other)| sum.merge(other));
    }

    /// Adds up the devices, and several such sums.
    pub fn total(all: impl IntoIterator<Item = Self>) -> Overlap {
        let mut sum = Overlap::default();
        for device in all.into_iter().flat_map(|it| it.0) {
            let room = device.compute.min(device.transfer) - device.overlapped;
            let missed = device.missed.min(room);
            sum.merge(&Overlap { missed, forbidden: room - missed, ..device });
        }
        sum
    }
}

impl Overlap {
    fn merge(&mut self, other: &Self) {
        let add = |sum: &mut Ns, time: Ns| *sum = sum.saturating_add(time);
        add(&mut self.compute, other.compute);
        add(&mut self.transfer, other.transfer);
        add(&mut self.overlapped, other.overlapped);
        add(&mut self.missed, other.missed);
        add(&mut self.forbidden, other.forbidden);
    }

    /// The part of the transfer time that overlapped compute, from 0 to 1.
    pub fn share(&self) -> Option<f64> {
        (self.transfer > 0).then(|| self.overlapped as f64 / self.transfer as f64)
    }
}

impl Explain<'_> {
    /// How transfers and kernels shared a span.
    pub fn overlap(&self, span: Span) -> Overlap {
        OverlapSums::total(self.overlap_sums(span, &[span]))
    }

    /// The sums for each of some spans, which lie within `all`.
    pub(super) fn overlap_sums(&self, all: Span, spans: &[Span]) -> Vec<OverlapSums> {
        let mut sums = vec![OverlapSums::default(); spans.len()];
        let unended = self.model.queues.indices().filter_map(|queue| self.running_on(queue));
        let unended = Vec::from_iter(unended.filter(|&id| self.model.commands[id].kind.is_work()));
        for (device, work) in self.delays.work.iter_enumerated() {
            // What ended earlier neither ran nor was ready then.
            let work = &work[work.partition_point(|&id| self.clock.placed(id).end < all.start)..];
            let of_sort = |test: fn(Kind) -> bool| {
                work.iter().copied().filter(move |&id| test(self.model.commands[id].kind))
            };
            let (kernels, transfers) =
                (of_sort(|kind| !kind.is_transfer()), of_sort(Kind::is_transfer));
            let mut running = [kernels.clone(), transfers.clone()].map(|it| self.running(it, all));
            for &id in unended.iter().filter(|&&id| self.device_of(id) == device) {
                let sort = usize::from(self.model.commands[id].kind.is_transfer());
                running[sort].add(all.clip(self.clock.placed(id).start, all.end));
            }
            let [computing, moving] = running;
            let both = computing.and(&moving);
            let chances = [(kernels, &moving), (transfers, &computing)].map(|(ready, other)| {
                // Only what the other sort did alone could have overlapped too.
                let chance = match other.length() > both.length() {
                    true => self.ready(ready, all).and(other),
                    false => SpanSet::default(),
                };
                (chance.and(&both), chance)
            });
            for (sum, &span) in sums.iter_mut().zip(spans) {
                let [compute, transfer, overlapped] =
                    [&computing, &moving, &both].map(|it| it.share(span));
                let missed =
                    chances.iter().map(|(taken, all)| all.share(span) - taken.share(span)).sum();
                sum.0.push(Overlap { compute, transfer, overlapped, missed, forbidden: 0 });
            }
        }
        sums
    }

    /// The command that a queue may still be running at the end of a batch.
    pub(super) fn running_on(&self, queue: QueueId) -> Option<CommandId> {
        (!self.model.part.is_last).then_some(())?;
        let mut commands = self.model.queues[queue].commands.iter().copied();
        let first = commands.find(|&id| is_pending(self.analysis, id))?;
        let is_ready = self.last_dependency(Node::Command(first)).is_none_or(|it| it.at.is_some());
        (is_ready && self.clock.placed(first).start <= self.span.end).then_some(first)
    }

    /// For how long kernels ran in a span, on the device that ran them longest.
    pub(super) fn computing(&self, span: Span) -> Ns {
        let of_device = |work: &Vec<CommandId>| {
            let kernels = work.iter().filter(|&&id| !self.model.commands[id].kind.is_transfer());
            self.running(kernels.copied(), span).length()
        };
        self.delays.work.iter().map(of_device).max().unwrap_or(0)
    }

    /// `commands` are in the order of their ends.
    fn running(&self, commands: impl Iterator<Item = CommandId>, span: Span) -> SpanSet {
        let mut set = SpanSet::default();
        commands
            .map(|id| self.clock.placed(id))
            .for_each(|it| set.add(span.clip(it.start, it.end)));
        set
    }

    /// When any of these commands could have started and had not.
    fn ready(&self, commands: impl Iterator<Item = CommandId>, span: Span) -> SpanSet {
        let waiting = |id: CommandId| {
            let delays = self.start_delay(id, self.ready_at(id));
            let delays =
                delays.filter(|it| !matches!(it.part, Part::FirstLaunch(_) | Part::Unflushed(_)));
            delays.map(|it| span.clip(it.start, it.end))
        };
        let enqueued = commands.filter(|&id| self.clock.placed(id).queued < span.end);
        SpanSet::of(enqueued.flat_map(waiting).collect())
    }

    /// When a command was enqueued and all that it waits for was done.
    pub(super) fn ready_at(&self, command: CommandId) -> Ns {
        self.ready_by(command, self.last_edge(self.graph.command(command)))
    }

    /// The same, given its last edge.
    pub(super) fn ready_by(&self, command: CommandId, last: Option<Edge>) -> Ns {
        let arrived = last.and_then(|edge| self.arrival(edge));
        arrived.unwrap_or(Ns::MAX).min(self.clock.placed(command).start)
    }
}
