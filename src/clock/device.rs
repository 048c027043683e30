//! Takes each device's readings through judging, unwrapping and fitting, onto the host's axis.

use super::held::Holds;
use super::origins::{Fitter, Origin};
use super::readings::{self, Readings};
use super::wrap::HiddenWraps;
use super::{Clock, Fault, Lengths, TimeStatus, device_of, raw, seen, surely_runs};
use crate::graph::Graph;
use crate::model::{CommandId, DeviceId, Kind, Model, Ns};
use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashSet;

/// One device's clocks, taken together.
#[derive(Debug, Default)]
pub(super) struct Fitted {
    /// `None` with no fit.
    pub uncertainty: Option<Ns>,
    pub drift_ppm: f64,
    /// When it was set.
    pub steps: Vec<Ns>,
    /// How many clocks its times come from.
    pub clocks: usize,
    pub resolution: Ns,
    pub wrapped_bits: Option<u32>,
    /// The kernels that were lengthened by whole turns of the counter.
    pub lengthened: Vec<CommandId>,
}

impl Fitted {
    /// How far two of its times may conflict by rounding and by the fit's error alone.
    pub fn tolerance(&self) -> Ns {
        self.resolution + self.uncertainty.unwrap_or(0) + 2_000
    }
}

/// Leaves every command that is still `Measured` with its times on the host's axis.
pub(super) fn fit_all(
    model: &Model,
    graph: &Graph,
    clock: &mut Clock,
) -> (IndexVec<DeviceId, Fitted>, Lengths) {
    let mut answered: IndexVec<DeviceId, _> = index_vec![Vec::new(); model.devices.len()];
    for (id, command) in model.commands.iter_enumerated() {
        let complete = command.outcome.is_some_and(|outcome| outcome.status == 0);
        if complete && clock.statuses[id] == TimeStatus::NotCollected {
            answered[device_of(model, id)].push(id);
        }
    }
    let judge = |commands: &Vec<_>| {
        readings::judge(model, commands.clone(), &mut clock.times, &mut clock.statuses)
    };
    let readings: IndexVec<DeviceId, Readings> = answered.iter().map(judge).collect();
    let holds = Holds::new(model, graph);
    // A counter that wraps can hide any length of wait.
    for readings in readings.iter().filter(|readings| !may_hide_wraps(model, readings)) {
        holds.drop_late_stamps(model, &readings.usable, &mut clock.times);
    }
    let fit_each = |clock: &Clock| -> IndexVec<DeviceId, Option<Origin>> {
        let fitter =
            |readings| Fitter { model, graph, holds: &holds, readings, times: &clock.times };
        readings.iter().map(|readings| fitter(readings).fit(&readings.usable, true)).collect()
    };

    let mut fits = fit_each(clock);
    let mut lengthened = Vec::new();
    if readings.iter().any(|readings| may_hide_wraps(model, readings)) {
        let clock_of = |id| {
            let device = device_of(model, id);
            Some((&fits[device].as_ref()?.fit, readings[device].counter.map(|it| it.period())))
        };
        let (times, statuses) = (&mut clock.times, &clock.statuses);
        lengthened = HiddenWraps { model, graph, times, statuses, clock_of }.restore();
        fits = fit_each(clock);
    }

    let mut lengths = index_vec![0; model.commands.len()];
    let finish = |((device, readings), single): ((DeviceId, &Readings), Option<Origin>)| {
        let fitter = Fitter { model, graph, holds: &holds, readings, times: &clock.times };
        let parts = fitter.split(single);
        let cut_short = |&id: &CommandId| raw(model, id)[3] as u32 as i64 != clock.times[id].end;
        let wrapped =
            readings.counter.filter(|_| !parts.is_empty() && readings.usable.iter().any(cut_short));
        place(model, readings, &parts, &mut lengths, clock);
        keep_lengths(model, &readings.usable, &lengths, clock);
        give_up_if_misleading(model, &answered[device], &lengths, clock);
        let main = parts.iter().max_by_key(|part| part.1.len());
        let steps = parts.iter().map(|part| &part.0.fit.steps).max_by_key(|steps| steps.len());
        let lengthened = lengthened.iter().copied().filter(|&id| device_of(model, id) == device);
        Fitted {
            uncertainty: parts.iter().map(|part| part.0.fit.uncertainty).max(),
            drift_ppm: main.map_or(0.0, |part| part.0.fit.drift_ppm()),
            steps: steps.cloned().unwrap_or_default(),
            clocks: parts.len() + usize::from(parts.iter().all(|part| !part.0.stamps_queued)),
            resolution: readings.resolution,
            wrapped_bits: wrapped.map(|counter| counter.bits),
            lengthened: lengthened.collect(),
        }
    };
    let fitted = readings.iter_enumerated().zip(fits).map(finish).collect();
    (fitted, lengths)
}

/// Moves the times of each clock's commands to the host's axis, or sets them aside.
fn place(
    model: &Model,
    readings: &Readings,
    parts: &[(Origin, Vec<CommandId>)],
    lengths: &mut Lengths,
    clock: &mut Clock,
) {
    for &id in &readings.usable {
        lengths[id] = clock.times[id].end - clock.times[id].start;
        clock.statuses[id] = TimeStatus::Faulty(Fault::Impossible);
    }
    for (origin, commands) in parts {
        for &id in commands {
            lengths[id] = origin.fit.scaled(lengths[id]);
            match origin.convert(model, id, clock.times[id], readings.resolution) {
                Ok(times) => (clock.times[id], clock.statuses[id]) = (times, TimeStatus::Measured),
                Err(fault) => clock.statuses[id] = TimeStatus::Faulty(fault),
            }
        }
    }
}

/// Work that no clock places keeps its length, if there was time for it and it is not another's.
fn keep_lengths(model: &Model, commands: &[CommandId], lengths: &Lengths, clock: &mut Clock) {
    let span = |id| (raw(model, id)[2], raw(model, id)[3]);
    let is_plausible = |&id: &CommandId| {
        clock.statuses[id] != TimeStatus::Measured
            && surely_runs(model, id)
            && raw(model, id)[0] != 0
            && (1..=seen(model, id) - model.call_of(id).start).contains(&lengths[id])
    };
    let plausible = Vec::from_iter(commands.iter().copied().filter(is_plausible));
    if plausible.is_empty() {
        return;
    }
    let measured = commands.iter().filter(|&&id| clock.statuses[id] == TimeStatus::Measured);
    let taken = FxHashSet::from_iter(measured.map(|&id| span(id)));
    for id in plausible.into_iter().filter(|&id| !taken.contains(&span(id))) {
        if let TimeStatus::Faulty(fault) = clock.statuses[id] {
            clock.statuses[id] = TimeStatus::Unplaced(fault);
        }
    }
}

/// If false times leave no kernel or no work with a length, or most lengths are whole batches', what is
/// left would only mislead: the work's time would pass for the driver's or the host's.
fn give_up_if_misleading(
    model: &Model,
    commands: &[CommandId],
    lengths: &Lengths,
    clock: &mut Clock,
) {
    let (mut known, mut instant, mut lost, mut shared) = (0, 0, 0, 0);
    let (mut has_known_kernel, mut has_kernel) = (false, false);
    for &id in commands.iter().filter(|&&id| surely_runs(model, id)) {
        let is_kernel = model.commands[id].kind == Kind::Kernel;
        has_kernel |= is_kernel;
        if let TimeStatus::Faulty(fault) = clock.statuses[id] {
            (lost, shared) = (lost + 1, shared + usize::from(fault == Fault::Shared));
        } else if lengths[id] == 0 {
            instant += 1;
        } else {
            (known, has_known_kernel) = (known + 1, has_known_kernel || is_kernel);
        }
    }
    let has_no_length = known == 0 && lost > 0 && lost + instant > 1;
    if has_no_length || has_kernel && !has_known_kernel && lost > 1 || shared > known + instant {
        for &id in commands {
            if !matches!(clock.statuses[id], TimeStatus::Faulty(_)) {
                clock.statuses[id] = TimeStatus::NotCollected;
            }
        }
    }
}

/// Whether a command may have been in flight for a whole turn of a narrow counter.
fn may_hide_wraps(model: &Model, readings: &Readings) -> bool {
    readings.counter.is_some_and(|counter| {
        let in_flight = |&id: &CommandId| seen(model, id) - model.call_of(id).start;
        readings.usable.iter().map(in_flight).any(|time| time > counter.period() / 2)
    })
}
