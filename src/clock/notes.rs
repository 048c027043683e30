//! Sums up each device's clock, and says what was missing, repaired or unusable.

use super::device::Fitted;
use super::{Clock, DeviceClock, Fault, Health, Lengths, TimeStatus, device_of, surely_runs};
use crate::diagnostic::{ClockNote, DeviceNote, Diagnostic};
use crate::model::{DeviceId, Kind, Model, Ns, Timing};
use index_vec::{IndexVec, index_vec};

#[derive(Clone, Default)]
struct Tally {
    faults: [usize; Fault::ALL.len()],
    /// Of the faulty commands, those that take time.
    faulty_work: usize,
    /// Of those, the ones whose times show that they had nothing to move.
    idle_work: usize,
    unasked_work: usize,
    /// The lengths that the driver gave for measured work, in all.
    given: Ns,
    /// How many of those lengths were cut to fit the order, and by how much in all.
    cuts: (usize, Ns),
}

pub(super) fn write(
    model: &Model,
    fits: &IndexVec<DeviceId, Fitted>,
    given: &Lengths,
    clock: &mut Clock,
) {
    let mut tallies: IndexVec<DeviceId, _> = index_vec![Tally::default(); model.devices.len()];
    for (id, command) in model.commands.iter_enumerated() {
        let device = device_of(model, id);
        let (found, tally) = (&mut clock.devices[device], &mut tallies[device]);
        let work = usize::from(command.kind.is_work());
        match clock.statuses[id] {
            TimeStatus::Measured => {
                found.measured += 1;
                let cut = given[id] - (clock.times[id].end - clock.times[id].start);
                if command.kind.is_work() {
                    tally.given = tally.given.saturating_add(given[id]);
                    // A clock's rate wanders, so a long command may be off by a little more.
                    if cut > fits[device].tolerance() + given[id] / 1000 {
                        tally.cuts = (tally.cuts.0 + 1, tally.cuts.1.saturating_add(cut));
                    }
                }
            }
            TimeStatus::NoTimes => {}
            TimeStatus::NotCollected => {
                found.inferred += 1;
                tally.unasked_work += work;
            }
            status @ (TimeStatus::Faulty(fault) | TimeStatus::Unplaced(fault)) => {
                found.inferred += 1;
                found.unplaced += usize::from(matches!(status, TimeStatus::Unplaced(_)));
                tally.faults[fault as usize] += 1;
                tally.faulty_work += work;
                // NVIDIA gives such a migration no times, and others stamp it out of turn.
                let is_idle = command.kind == Kind::Migrate
                    || !surely_runs(model, id) && matches!(fault, Fault::Backward | Fault::Late);
                tally.idle_work += work * usize::from(is_idle);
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
        let harmless = tally.faulty_work == tally.idle_work
            && tally.cuts.1 <= tally.given / 100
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
    if found.measured > 0 {
        (found.uncertainty, found.drift_ppm) = (fitted.uncertainty, fitted.drift_ppm);
        (found.steps, found.wrapped_bits) = (fitted.steps, fitted.wrapped_bits);
    }
    let mended = found.wrapped_bits.is_some()
        || found.steps > 0
        || has_odd_rate(found)
        || fitted.clocks > 1
        || tally.cuts.0 > 0;
    found.health = match (found.faults.is_empty(), found.has_lengths()) {
        (false, false) => Health::Unusable,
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
        return vec![DeviceNote::Unusable { faults }];
    }
    if !found.faults.is_empty() {
        let (only_markers, unplaced) = (tally.faulty_work == 0, found.unplaced);
        notes.push(DeviceNote::FalseTimes { faults, only_markers, unplaced });
    }
    if fitted.clocks > 1 {
        notes.push(DeviceNote::SeveralClocks { clocks: fitted.clocks });
    }
    if let (commands @ 1.., by) = tally.cuts {
        notes.push(DeviceNote::Shortened { commands, by });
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
