//! Sums up each device's clock, and says what was missing, repaired or unusable.

use super::device::Fitted;
use super::{Clock, DeviceClock, Fault, Health, TimeStatus, device_of};
use crate::model::{DeviceId, Model, Timing};
use index_vec::{IndexVec, index_vec};

#[derive(Clone, Default)]
struct Tally {
    faults: [usize; Fault::ALL.len()],
    /// Of the faulty commands, those that take time.
    faulty_work: usize,
    unasked_work: usize,
}

pub(super) fn write(model: &Model, fits: &IndexVec<DeviceId, Fitted>, clock: &mut Clock) {
    let mut tallies: IndexVec<DeviceId, _> = index_vec![Tally::default(); model.devices.len()];
    for (id, command) in model.commands.iter_enumerated() {
        let device = device_of(model, id);
        let (found, tally) = (&mut clock.devices[device], &mut tallies[device]);
        let work = usize::from(command.kind.is_work());
        match clock.statuses[id] {
            TimeStatus::Measured => found.measured += 1,
            TimeStatus::NoTimes => {}
            TimeStatus::NotCollected => {
                found.inferred += 1;
                tally.unasked_work += work;
            }
            TimeStatus::Faulty(fault) => {
                found.inferred += 1;
                tally.faults[fault as usize] += 1;
                tally.faulty_work += work;
            }
        }
    }
    for (id, device) in model.devices.iter_enumerated() {
        let (found, tally) = (&mut clock.devices[id], &tallies[id]);
        let timing = model.processes[device.process].timing;
        judge(found, &fits[id], tally);
        found.notes = sentences(found, &fits[id], tally, timing);
        let named = found.notes.iter().map(|note| format!("device {id} ({}): {note}", device.name));
        clock.notes.extend(named.clone());
        // Markers and barriers take no time, so little is lost with theirs.
        let harmless = tally.faulty_work == 0 && found.wrapped_bits.is_none() && found.steps == 0;
        if found.health == Health::Unusable || found.health == Health::Repaired && !harmless {
            clock.warnings.extend(named);
        }
    }
    clock.notes.extend(early_waits(model, clock));
    clock.notes.extend(timing_notes(model));
}

fn judge(found: &mut DeviceClock, fitted: &Fitted, tally: &Tally) {
    found.faults = Fault::ALL.into_iter().zip(tally.faults).filter(|it| it.1 > 0).collect();
    if let Some(fit) = fitted.fit.as_ref().filter(|_| found.measured > 0) {
        (found.uncertainty, found.drift_ppm) = (Some(fit.uncertainty), fit.drift_ppm());
        (found.steps, found.wrapped_bits) = (fit.steps, fitted.wrapped_bits);
    }
    let mended = found.wrapped_bits.is_some() || found.steps > 0 || has_odd_rate(found);
    found.health = match (found.faults.is_empty(), found.measured) {
        (false, 0) => Health::Unusable,
        (true, _) if !mended => Health::Ok,
        _ => Health::Repaired,
    };
}

fn has_odd_rate(found: &DeviceClock) -> bool {
    found.drift_ppm.abs() > 50_000.0
}

fn sentences(found: &DeviceClock, fitted: &Fitted, tally: &Tally, timing: Timing) -> Vec<String> {
    let faults = found.faults.iter().map(|(fault, count)| format!("{count} {}", fault.name()));
    let faults = faults.collect::<Vec<_>>().join(", ");
    let mut notes = Vec::new();
    if found.health == Health::Unusable {
        notes.push(format!(
            "its clock is unusable (times of commands: {faults}), so commands are placed by their \
             order alone and have no lengths; record on a driver with a working profiling clock"
        ));
    } else if !found.faults.is_empty() {
        let whose = if tally.faulty_work == 0 { "markers and barriers" } else { "commands" };
        notes.push(format!(
            "the driver gave false times for some {whose} ({faults}); they are placed from the \
             graph and shown as inferred"
        ));
    }
    notes.extend(found.wrapped_bits.map(|bits| {
        format!("its counter is cut to {bits} bits and wrapped; the high bits were restored")
    }));
    if fitted.lengthened > 0 {
        notes.push(format!(
            "waits outlasted their commands by whole turns of the counter; the last kernel before \
             each ({} in all) was given those turns, which may belong to an earlier one",
            fitted.lengthened
        ));
    }
    if found.steps > 0 {
        let steps = found.steps;
        notes.push(format!(
            "its clock was set during the run (steps: {steps}); each part is fitted apart"
        ));
    }
    if has_odd_rate(found) {
        let rate = 1.0 + found.drift_ppm / 1e6;
        notes.push(format!(
            "its clock runs at {rate:.4} times the host's rate; its times were scaled"
        ));
    }
    if tally.unasked_work > 0 && timing == Timing::All {
        notes.push(format!(
            "times were never collected for {} of its kernels and transfers; they are inferred",
            tally.unasked_work
        ));
    }
    notes
}

fn early_waits(model: &Model, clock: &Clock) -> Option<String> {
    let call = model.waits[*clock.disproved.first()?].call;
    Some(format!(
        "the driver returned from {} of the waits before their commands were done, first from {} at \
         {}; such a wait neither bounds the clock nor lies on the critical path",
        clock.disproved.len(),
        model.calls[call].function.name(),
        model.site_of(call),
    ))
}

fn timing_notes(model: &Model) -> impl Iterator<Item = String> {
    let notes = [
        (
            Timing::Sampled,
            "recorded with --timing sampled: most commands' times are inferred from the timed ones, so every figure is an estimate",
        ),
        (
            Timing::Off,
            "recorded with --timing off: commands have no times; record with --timing all or sampled for results that need times",
        ),
    ];
    let used = |(timing, _): &(Timing, _)| model.processes.iter().any(|it| it.timing == *timing);
    notes.into_iter().filter(used).map(|(_, note)| note.into())
}
