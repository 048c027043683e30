//! Takes each device's readings through judging, unwrapping and fitting, onto the host's axis.

use super::fit::{Fit, Limit, SLACK};
use super::held::Holds;
use super::readings::{self, ABSENT, Readings};
use super::wrap::HiddenWraps;
use super::{Clock, Fault, TimeStatus, Times, device_of};
use crate::graph::{Graph, Node};
use crate::model::{CommandId, DeviceId, Model, Ns};
use index_vec::{IndexVec, index_vec};

/// One device's clock.
pub(super) struct Fitted {
    pub fit: Option<Fit>,
    pub resolution: Ns,
    pub wrapped_bits: Option<u32>,
    /// How many kernels were lengthened by whole turns of the counter.
    pub lengthened: usize,
}

/// Leaves every command that is still `Measured` with its times on the host's axis.
pub(super) fn fit_all(
    model: &Model,
    graph: &Graph,
    clock: &mut Clock,
) -> IndexVec<DeviceId, Fitted> {
    let mut answered: IndexVec<DeviceId, _> = index_vec![Vec::new(); model.devices.len()];
    for (id, command) in model.commands.iter_enumerated() {
        let complete = command.outcome.is_some_and(|outcome| outcome.status == 0);
        if complete && clock.statuses[id] == TimeStatus::NotCollected {
            answered[device_of(model, id)].push(id);
        }
    }
    let judge = |commands| readings::judge(model, commands, &mut clock.times, &mut clock.statuses);
    let readings: IndexVec<DeviceId, Readings> = answered.into_iter().map(judge).collect();
    let holds = Holds::new(model, graph);
    // A counter that wraps can hide any length of wait.
    for readings in readings.iter().filter(|readings| !may_hide_wraps(model, readings)) {
        holds.drop_late_stamps(model, &readings.usable, &mut clock.times);
    }
    let fit_each = |clock: &Clock| -> IndexVec<DeviceId, Option<Fit>> {
        readings.iter().map(|readings| fit(model, graph, readings, &holds, clock)).collect()
    };

    let mut fits = fit_each(clock);
    let mut lengthened = Vec::new();
    if readings.iter().any(|readings| may_hide_wraps(model, readings)) {
        let clock_of = |id| {
            let device = device_of(model, id);
            Some((fits[device].as_ref()?, readings[device].counter.map(|it| it.period())))
        };
        let (times, statuses) = (&mut clock.times, &clock.statuses);
        lengthened = HiddenWraps { model, graph, times, statuses, clock_of }.restore();
        fits = fit_each(clock);
    }

    let finish = |((device, readings), fit): ((DeviceId, &Readings), Option<Fit>)| {
        let cut_short = |&id: &CommandId| {
            model.commands[id]
                .outcome
                .is_some_and(|it| it.times[3] as u32 as i64 != clock.times[id].end)
        };
        let wrapped =
            readings.counter.filter(|_| fit.is_some() && readings.usable.iter().any(cut_short));
        for &id in &readings.usable {
            let converted = fit.as_ref().ok_or(Fault::Impossible);
            match converted
                .and_then(|fit| convert(model, id, clock.times[id], fit, readings.resolution))
            {
                Ok(times) => clock.times[id] = times,
                Err(fault) => clock.statuses[id] = TimeStatus::Faulty(fault),
            }
        }
        Fitted {
            fit,
            resolution: readings.resolution,
            wrapped_bits: wrapped.map(|counter| counter.bits),
            lengthened: lengthened.iter().filter(|&&id| device_of(model, id) == device).count(),
        }
    };
    readings.iter_enumerated().zip(fits).map(finish).collect()
}

fn seen(model: &Model, id: CommandId) -> Ns {
    model.commands[id].outcome.map_or(0, |outcome| outcome.seen)
}

/// Whether a command may have been in flight for a whole turn of a narrow counter.
fn may_hide_wraps(model: &Model, readings: &Readings) -> bool {
    readings.counter.is_some_and(|counter| {
        let in_flight = |&id: &CommandId| seen(model, id) - model.call_of(id).start;
        readings.usable.iter().map(in_flight).any(|time| time > counter.period() / 2)
    })
}

fn fit(
    model: &Model,
    graph: &Graph,
    readings: &Readings,
    holds: &Holds,
    clock: &Clock,
) -> Option<Fit> {
    let limits = readings.usable.iter().flat_map(|&id| {
        let limit = |by, certain| Limit { by, device: clock.times[id].end, certain };
        let wait = graph.covering_wait(id).and_then(|wait| Node::WaitReturn(wait).host_time(model));
        [Some(limit(seen(model, id), true)), wait.map(|by| limit(by, false))]
    });
    let anchors = readings::anchors(model, &readings.usable, holds, &clock.times);
    let horizon = model.process_of(model.commands[*readings.usable.first()?].call).last_seen;
    Fit::new(&anchors, limits.flatten(), horizon.max(anchors.last()?.from), readings.resolution)
}

/// Moves a command's times to the host's axis, if they then lie where they must.
fn convert(
    model: &Model,
    id: CommandId,
    times: Times,
    fit: &Fit,
    resolution: Ns,
) -> Result<Times, Fault> {
    let (call, seen) = (model.call_of(id), seen(model, id));
    let host = |time| (time != ABSENT).then(|| fit.host(time, call.start));
    let (queued, start) = (host(times.queued), fit.host(times.start, call.start));
    let end = fit.host(times.end, start.max(call.start));
    // Without a `QUEUED`, nothing vouches for the other times.
    let slack =
        resolution + if queued.is_some() { SLACK } else { fit.uncertainty.min(SLACK) + 1_000 };
    if start < call.start - slack {
        return Err(Fault::Stale);
    }
    if end > seen + resolution + SLACK {
        return Err(Fault::Impossible);
    }
    let end = end.min(seen).max(call.start);
    let start = start.clamp(call.start, end);
    let returned = call.end().unwrap_or(start).clamp(call.start, start);
    let queued = queued.unwrap_or(call.start).clamp(call.start, returned);
    let submitted = host(times.submitted).unwrap_or(queued).clamp(queued, start);
    Ok(Times { queued, submitted, start, end })
}
