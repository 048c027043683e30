//! Where times conflict, trusts the command that did work.
//!
//! A marker, a map, an unmap or a migration may never reach the device, and then its times are made
//! up. Taken at their word, they would push the kernels after them and pass for the driver's latency.

use super::device::Fitted;
use super::fit::SLACK;
use super::reconcile::is_device_edge;
use super::{Clock, Fault, TimeStatus, device_of, surely_runs};
use crate::graph::{Graph, Node};
use crate::model::{CommandId, DeviceId, Model, Ns};
use index_vec::IndexVec;

/// Sets aside such a command's times if they reach into the work before or after it, or past the
/// host's knowing that it is done. A little too late an end is trimmed.
pub(super) fn trust_work(
    model: &Model,
    graph: &Graph,
    fits: &IndexVec<DeviceId, Fitted>,
    clock: &mut Clock,
) {
    let is_measured = |clock: &Clock, id: CommandId| clock.statuses[id] == TimeStatus::Measured;
    if model.commands.indices().all(|id| surely_runs(model, id) || !is_measured(clock, id)) {
        return;
    }
    let trusted = |clock: &Clock, node: Node| {
        let id = node.command().filter(|&id| surely_runs(model, id) && is_measured(clock, id))?;
        Some(clock.times[id])
    };
    // For each node on a device: first the last end of trusted work up to it, and on the way back
    // the first trusted moment from it on.
    let mut bounds = vec![0; graph.node_count()];
    for &node in graph.topological().iter().filter(|&&node| graph.is_on_device(node)) {
        let before = graph.incoming(node).filter(|edge| edge.kind.is_guaranteed());
        let before = || before.map(|edge| bounds[edge.from.index()]).max().unwrap_or(0);
        bounds[node.index()] = trusted(clock, graph.node(node)).map_or_else(before, |it| it.end);
    }
    for &node in graph.topological().iter().rev().filter(|&&node| graph.is_on_device(node)) {
        if let Some(times) = trusted(clock, graph.node(node)) {
            bounds[node.index()] = times.start;
            continue;
        }
        let floor = bounds[node.index()];
        let edges = graph.outgoing(node).filter(|&edge| is_device_edge(graph, edge));
        let after = edges.filter_map(|edge| match graph.is_on_device(edge.to) {
            true => Some(bounds[edge.to.index()]),
            false => graph.node(edge.to).host_time(model),
        });
        // What comes before the trusted work is over, such as a wait that returns early, is no guide.
        let ceiling = after.filter(|&time| time >= floor - SLACK).min().unwrap_or(Ns::MAX);
        bounds[node.index()] = ceiling.max(floor);
        if let Some(id) = graph.node(node).command().filter(|&id| is_measured(clock, id)) {
            let tolerance = fits[device_of(model, id)].tolerance();
            confine(model, id, [floor, ceiling.max(floor)], tolerance, clock);
        }
    }
}

fn confine(
    model: &Model,
    id: CommandId,
    [floor, ceiling]: [Ns; 2],
    tolerance: Ns,
    clock: &mut Clock,
) {
    let (is_work, times) = (model.commands[id].kind.is_work(), &mut clock.times[id]);
    let most = tolerance + if is_work { SLACK.min((times.end - times.start) / 4) } else { SLACK };
    if times.end.saturating_sub(ceiling) > most {
        clock.statuses[id] = TimeStatus::Faulty(Fault::Late);
    } else if is_work && floor - times.start > most {
        clock.statuses[id] = TimeStatus::Faulty(Fault::Backward);
    } else {
        times.end_by(ceiling.max(model.call_of(id).start));
    }
}
