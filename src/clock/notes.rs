//! Sums up each device's clock, and says what was missing, repaired or unusable.

use super::device::Fitted;
use super::{Clock, DeviceClock, Fault, Health, TimeStatus, device_of};
use crate::diagnostic::{ClockNote, DeviceNote, Diagnostic};
use crate::model::{DeviceId, Kind, Model, Timing};
use index_vec::{IndexVec, index_vec};

#[derive(Clone, Default)]
struct Tally {
    faults: [usize; Fault::ALL.len()],
    /// Of the faulty commands, those that take time.
    faulty_work: usize,
    /// Of those, the migrations. One that has nothing to move gets no times on NVIDIA.
    faulty_migrations: usize,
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
                tally.faulty_migrations += usize::from(command.kind == Kind::Migrate);
            }
        }
    }
    let mut notes = Vec::new();
    for (id, device) in model.devices.iter_enumerated() {
        let (found, tally) = (&mut clock.devices[id], &tallies[id]);
        let timing = model.processes[device.process].timing;
        judge(found, &fits[id], tally);
        found.notes = device_notes(found, &fits[id], tally, timing);
        // Markers and barriers take no time, so little is lost with theirs.
        let harmless = tally.faulty_work == tally.faulty_migrations
            && found.wrapped_bits.is_none()
            && found.steps == 0;
        let times_lost =
            found.health == Health::Unusable || found.health == Health::Repaired && !harmless;
        notes.extend(found.notes.iter().cloned().map(|note| ClockNote::Device {
            id: id.index(),
            name: device.name.clone(),
            note,
            times_lost,
        }));
    }
    notes.extend(early_waits(model, clock));
    notes.extend(timing_notes(model, clock));
    clock.diagnostics = notes.into_iter().map(Diagnostic::Clock).collect();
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

fn device_notes(
    found: &DeviceClock,
    fitted: &Fitted,
    tally: &Tally,
    timing: Timing,
) -> Vec<DeviceNote> {
    let faults = found.faults.iter().map(|&(fault, count)| (fault.name(), count)).collect();
    let mut notes = Vec::new();
    if found.health == Health::Unusable {
        notes.push(DeviceNote::Unusable { faults });
    } else if !found.faults.is_empty() {
        notes.push(DeviceNote::FalseTimes { faults, only_markers: tally.faulty_work == 0 });
    }
    notes.extend(found.wrapped_bits.map(|bits| DeviceNote::Wrapped { bits }));
    if fitted.lengthened > 0 {
        notes.push(DeviceNote::TurnsAdded { kernels: fitted.lengthened });
    }
    if found.steps > 0 {
        notes.push(DeviceNote::Set { steps: found.steps });
    }
    if has_odd_rate(found) {
        notes.push(DeviceNote::OddRate { drift_ppm: found.drift_ppm.round() as i64 });
    }
    if tally.unasked_work > 0 && timing == Timing::All {
        notes.push(DeviceNote::Uncollected { commands: tally.unasked_work });
    }
    notes
}

fn early_waits(model: &Model, clock: &Clock) -> Option<ClockNote> {
    let call = model.waits[*clock.disproved.first()?].call;
    Some(ClockNote::EarlyWaits {
        count: clock.disproved.len(),
        function: model.calls[call].function.name(),
        place: model.site_of(call).to_string(),
    })
}

fn timing_notes(model: &Model, clock: &Clock) -> impl Iterator<Item = ClockNote> {
    let timed = clock.devices.iter().map(|device| device.measured).sum();
    let notes = [
        (Timing::Auto, ClockNote::TimingOverBudget { timed, commands: model.commands.len() }),
        (Timing::Sampled, ClockNote::TimingSampled),
        (Timing::Off, ClockNote::TimingOff),
    ];
    let used = |(timing, _): &(Timing, _)| model.processes.iter().any(|it| it.timing == *timing);
    notes.into_iter().filter(used).map(|(_, note)| note)
}
