//! Corrects inferred lengths by what ends each run of untimed commands on an in-order queue.
//!
//! The next measured command, or a wait, shows when the run was over. If that was sooner than the
//! estimates say, or much later, the difference goes to the commands whose lengths vary.

use super::estimate::Estimates;
use super::{Clock, Quality};
use crate::graph::{EdgeKind, Graph, Node};
use crate::model::{CommandId, DeviceId, Model, Ns, WaitId};
use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;

/// A run that ends less late than this is within the scatter of a driver's latency.
const LEAST_DELAY: Ns = 20_000;

/// Where the estimates alone have placed the commands.
pub(super) struct Trial<'a> {
    pub model: &'a Model,
    pub graph: &'a Graph,
    pub clock: &'a Clock,
    pub estimates: &'a Estimates,
}

/// A run, and the time between its end and what waited for it.
struct Delayed<'a> {
    run: &'a [CommandId],
    delay: Ns,
}

impl Trial<'_> {
    pub fn correct(&self, lengths: &mut IndexVec<CommandId, Ns>) {
        let (model, work_ends) = (self.model, self.work_ends());
        let is_untimed = |id: CommandId| {
            self.clock.quality(id) == Quality::Inferred && !model.commands[id].out_of_order
        };
        let wait = |id| self.graph.covering_wait(id);
        // By device, and by whether a command or a wait followed.
        let mut delayed = FxHashMap::<_, Vec<Delayed>>::default();
        for queue in &model.queues {
            let alike = |&a: &_, &b: &_| is_untimed(a) && is_untimed(b) && wait(a) == wait(b);
            let mut runs = queue.commands.chunk_by(alike).peekable();
            while let Some(run) = runs.next() {
                let last = run[run.len() - 1];
                if !is_untimed(last) {
                    continue;
                }
                let next = runs.peek().map(|it| it[0]).filter(|&it| wait(it) == wait(last));
                let cut = self.shorten(run, lengths);
                let waited = match next {
                    Some(next) => self.command_waited(next),
                    None => wait(last).and_then(|wait| self.wait_blocked(wait, last)),
                };
                if let Some(waited) = waited {
                    let delay = self.delay(run, waited, lengths, &work_ends[queue.device]);
                    let group = delayed.entry((queue.device, next.is_some())).or_default();
                    group.push(Delayed { run, delay: if cut { 0 } else { delay } });
                }
            }
        }
        delayed.values().for_each(|group| self.lengthen(group, lengths));
    }

    /// The ends of each device's measured kernels and transfers, in order.
    fn work_ends(&self) -> IndexVec<DeviceId, Vec<Ns>> {
        let mut ends: IndexVec<DeviceId, _> = index_vec![Vec::new(); self.model.devices.len()];
        for (id, command) in self.model.commands.iter_enumerated() {
            if command.kind.is_work() && self.clock.quality(id) == Quality::Measured {
                ends[super::device_of(self.model, id)].push(self.clock.times[id].end);
            }
        }
        ends.iter_mut().for_each(|ends| ends.sort_unstable());
        ends
    }

    /// If the run did not fit, takes that from its commands since the queue was last idle.
    fn shorten(&self, run: &[CommandId], lengths: &mut IndexVec<CommandId, Ns>) -> bool {
        let times = &self.clock.times;
        let idle = run.windows(2).rposition(|pair| times[pair[0]].end < times[pair[1]].start);
        let busy = &run[idle.map_or(0, |at| at + 1)..];
        let cuts = busy.iter().map(|&id| lengths[id] - (times[id].end - times[id].start));
        let cut = cuts.fold(0, Ns::saturating_add);
        if cut > 0 {
            self.share_out(busy, -cut, lengths);
        }
        cut > 0
    }

    /// When a command could have started, when it was handed over, and when it did start. A marker's
    /// times are often another command's, and a first launch may wait for the compiler.
    fn command_waited(&self, id: CommandId) -> Option<[Ns; 3]> {
        let times = self.clock.times[id];
        let ready = self.clock.ready(self.model, self.graph, self.graph.command(id));
        let since = ready.max(self.model.call_of(id).end()?);
        (self.clock.quality(id) == Quality::Measured && self.estimates.is_repeat(self.model, id))
            .then_some([since, times.submitted, times.start])
    }

    /// The same for the return of a wait that names the run's last command.
    fn wait_blocked(&self, wait: WaitId, last: CommandId) -> Option<[Ns; 3]> {
        let node = self.graph.id(Node::WaitReturn(wait));
        let mut edges = self.graph.outgoing(self.graph.command(last));
        edges.find(|edge| edge.to == node && edge.kind == EdgeKind::HostWait)?;
        let call = &self.model.calls[self.model.waits[wait].call];
        let since = self.clock.ready(self.model, self.graph, node).max(call.start);
        Some([since, call.end()?, call.end()?])
    }

    /// How much of that waiting neither a late flush nor other measured work explains.
    fn delay(
        &self,
        run: &[CommandId],
        [since, submitted, until]: [Ns; 3],
        lengths: &IndexVec<CommandId, Ns>,
        work_ends: &[Ns],
    ) -> Ns {
        let flush = self.model.flush_of(run[run.len() - 1]).map(|it| self.model.calls[it].start);
        // The driver may have held the whole run until then.
        let held = (flush.filter(|&flush| flush <= submitted))
            .map(|flush| run.iter().map(|&id| lengths[id]).fold(flush, Ns::saturating_add));
        let other = work_ends[..work_ends.partition_point(|&end| end <= until)].last().copied();
        (until - since.max(held.max(other).unwrap_or(0))).max(0)
    }

    /// Gives each run what it was delayed beyond the usual, as far as measured lengths vary.
    fn lengthen(&self, group: &[Delayed], lengths: &mut IndexVec<CommandId, Ns>) {
        let median = |of: fn(&Delayed) -> Ns| {
            let mut values = Vec::from_iter(group.iter().map(of));
            *values.select_nth_unstable(group.len() / 2).1
        };
        let (once, each) = (median(|it| it.delay), median(|it| it.delay / it.run.len() as Ns));
        for &Delayed { run, delay } in group {
            let late = delay - once.max(each.saturating_mul(run.len() as Ns));
            if late >= LEAST_DELAY {
                let spreads = run.iter().map(|&id| (id, self.estimates.spread(self.model, id)));
                let (outlier, variance) = spreads.fold((0, 0.0), |(outlier, sum), (id, it)| {
                    (outlier.max(it.longest - lengths[id]), sum + it.variance)
                });
                let plausible = outlier.saturating_add((3.0 * variance.sqrt()) as Ns);
                self.share_out(run, late.min(plausible), lengths);
            }
        }
    }

    fn share_out(&self, run: &[CommandId], change: Ns, lengths: &mut IndexVec<CommandId, Ns>) {
        let variances =
            Vec::from_iter(run.iter().map(|&id| self.estimates.spread(self.model, id).variance));
        let sum = variances.iter().sum::<f64>().max(1.0);
        for (&id, variance) in run.iter().zip(variances) {
            lengths[id] = lengths[id].saturating_add((change as f64 * variance / sum) as Ns).max(0);
        }
    }
}
