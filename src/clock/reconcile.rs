//! Makes times agree with the graph: trims measured ones by the fit's error, sets aside those
//! that miss by more, and places the commands that have none.

use super::device::Fitted;
use super::estimate::{EarlierLengths, Estimates};
use super::fit::SLACK;
use super::runs::Trial;
use super::{Clock, Fault, Lengths, Quality, TimeStatus, Times, surely_runs};
use crate::graph::{Edge, EdgeKind, Graph, Node, NodeId, State};
use crate::model::{CommandId, DeviceId, Model, Ns};
use index_vec::IndexVec;

struct Reconciler<'a> {
    model: &'a Model,
    graph: &'a Graph,
    clock: &'a mut Clock,
    /// The coarsest step of any device's counter.
    resolution: Ns,
}

pub(super) fn reconcile(
    model: &Model,
    graph: &Graph,
    fits: &IndexVec<DeviceId, Fitted>,
    given: &Lengths,
    earlier: &EarlierLengths,
    clock: &mut Clock,
) {
    let resolution = fits.iter().map(|fitted| fitted.resolution).max().unwrap_or(0);
    let mut reconciler = Reconciler { model, graph, clock, resolution };
    let overshoots = reconciler.push_forward();
    let estimates = Estimates::new(model, reconciler.clock, given, earlier);
    if overshoots || estimates.is_some() {
        reconciler.pull_back();
        reconciler.fill_in(estimates.as_ref(), given);
    }
    reconciler.disprove_by_status();
    clock.disproved.sort_unstable();
    clock.disproved.dedup();
}

/// Whether an edge says that a command or hub is done before something else.
pub(super) fn is_device_edge(graph: &Graph, edge: Edge) -> bool {
    graph.is_on_device(edge.from)
        && (edge.kind != EdgeKind::Observed || matches!(graph.node(edge.to), Node::Poll(_)))
}

impl Reconciler<'_> {
    fn ready(&self, node: NodeId) -> Ns {
        self.clock.ready(self.model, self.graph, node)
    }

    fn set_hub(&mut self, hub: usize, time: Ns) {
        if self.clock.hubs.len() <= hub {
            self.clock.hubs.resize(hub + 1, 0);
        }
        self.clock.hubs[hub] = time;
    }

    fn instant(&self, id: CommandId, at: Ns) -> Times {
        let queued = self.model.call_of(id).start.min(at);
        Times { queued, submitted: queued, start: at, end: at }
    }

    /// Starts nothing before it is ready, and finds the waits that returned too early. Says
    /// whether some command still ends a little after the host saw it done.
    fn push_forward(&mut self) -> bool {
        let mut overshoots = false;
        for &node in self.graph.topological() {
            match self.graph.node(node) {
                Node::Command(id) => self.push_command(id, self.ready(node)),
                Node::Hub(hub) => self.set_hub(hub, self.ready(node)),
                host @ (Node::WaitReturn(_) | Node::Poll(_) | Node::Callback(_)) => {
                    let Some(time) = host.host_time(self.model) else { continue };
                    let awaited =
                        self.graph.incoming(node).filter(|&edge| is_device_edge(self.graph, edge));
                    let done = awaited
                        .filter_map(|edge| self.clock.done(self.model, self.graph.node(edge.from)));
                    let late = done.max().map_or(0, |done| done - time);
                    match host {
                        _ if late <= self.tolerance() => overshoots |= late > 0,
                        Node::WaitReturn(wait)
                            if let call = self.model.waits[wait].call
                                && self.model.calls[call].result() == Some(0)
                                && self.model.poll_loop(call).is_none() =>
                        {
                            self.clock.disproved.push(wait)
                        }
                        _ => overshoots |= late <= SLACK,
                    }
                }
                _ => {}
            }
        }
        self.clock.disproved.sort_unstable();
        overshoots
    }

    /// The fit honours every wait that it can, so little more than rounding is left.
    fn tolerance(&self) -> Ns {
        self.resolution + 2_000
    }

    fn push_command(&mut self, id: CommandId, ready: Ns) {
        let (status, times) = (&mut self.clock.statuses[id], &mut self.clock.times[id]);
        if *status == TimeStatus::Measured && times.end < ready - SLACK - self.resolution {
            *status = match surely_runs(self.model, id) && times.start < times.end {
                true => TimeStatus::Unplaced(Fault::Backward),
                false => TimeStatus::Faulty(Fault::Backward),
            };
        }
        if *status == TimeStatus::Measured {
            (times.start, times.end) = (times.start.max(ready), times.end.max(ready));
        } else {
            self.clock.times[id] = self.instant(id, ready);
        }
    }

    /// Ends nothing after what waits for it begins. A command without measured times is left at
    /// the latest moment at which it can have ended.
    fn pull_back(&mut self) {
        for &node in self.graph.topological().iter().rev() {
            let subject = self.graph.node(node);
            let (Node::Command(_) | Node::Hub(_)) = subject else { continue };
            let earliest = self.clock.done(self.model, subject).unwrap_or(0);
            let edges = self.graph.outgoing(node).filter(|&edge| is_device_edge(self.graph, edge));
            let limits = edges.filter_map(|edge| match self.graph.node(edge.to) {
                Node::Command(id) => Some(self.clock.times[id].start),
                Node::WaitReturn(wait) if self.clock.is_disproved(wait) => None,
                other => self.clock.done(self.model, other),
            });
            let latest = limits.filter(|&limit| limit >= earliest - SLACK).min().unwrap_or(Ns::MAX);
            match subject {
                Node::Command(id) if self.clock.statuses[id] == TimeStatus::Measured => {
                    self.clock.times[id].end_by(latest.max(self.model.call_of(id).start));
                }
                Node::Command(id) => {
                    let complete = self.model.commands[id].outcome.filter(|it| it.status == 0);
                    let latest = complete.map_or(latest, |outcome| outcome.seen.min(latest));
                    self.clock.times[id] = self.instant(id, latest);
                }
                Node::Hub(hub) => self.set_hub(hub, latest),
                _ => {}
            }
        }
    }

    /// Gives each command without measured times its likely length, as far as there is room.
    fn fill_in(&mut self, estimates: Option<&Estimates>, given: &Lengths) {
        let (model, graph) = (self.model, self.graph);
        let latest = self.clock.times.iter().map(|times| times.end).collect();
        let likely = |id| match estimates.filter(|_| self.clock.quality(id) == Quality::Inferred) {
            _ if self.clock.is_unplaced(id) => given[id],
            Some(it) => self.clock.floor(model, id).untimed(it.length(model, id)),
            None => 0,
        };
        let mut lengths = model.commands.indices().map(likely).collect();
        self.place(&lengths, &latest);
        if let Some(estimates) = estimates {
            Trial { model, graph, clock: self.clock, estimates }.correct(&mut lengths);
            let unplaced = model.commands.indices().filter(|&id| self.clock.is_unplaced(id));
            unplaced.for_each(|id| lengths[id] = given[id]);
            self.place(&lengths, &latest);
        }
    }

    /// Starts each of those commands when it is ready.
    fn place(&mut self, lengths: &Lengths, latest: &IndexVec<CommandId, Ns>) {
        for &node in self.graph.topological() {
            match self.graph.node(node) {
                Node::Command(id) if self.clock.statuses[id] != TimeStatus::Measured => {
                    let ready = self.ready(node);
                    let end = ready.saturating_add(lengths[id]).min(latest[id]).min(super::FAR);
                    self.clock.times[id] = Times { end: end.max(ready), ..self.instant(id, ready) };
                }
                Node::Hub(hub) => self.set_hub(hub, self.ready(node)),
                _ => {}
            }
        }
    }

    /// A command that was seen in flight after a wait returned disproves it too.
    fn disprove_by_status(&mut self) {
        for (id, command) in self.model.commands.iter_enumerated() {
            if self.graph.state(id) == State::Unfinished
                && command.outcome.is_some_and(|outcome| outcome.status > 0)
            {
                self.clock.disproved.extend(self.graph.covering_wait(id));
            }
        }
    }
}
