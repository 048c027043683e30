//! Sums up each device's clock, and says what was missing, repaired or unusable.

use super::device::Fitted;
use super::settling::Settling;
use super::{Clock, DeviceClock, Fault, Health, Lengths, TimeStatus, device_of, surely_runs};
use crate::Analysis;
use crate::diagnostic::{ClockNote, DeviceNote, Diagnostic, Diagnostics};
use crate::model::{CommandId, DeviceId, Kind, Model, Ns, Timing};
use index_vec::IndexVec;

/// What was found of all the clocks of a trace.
#[derive(Debug, Clone, Default)]
pub(crate) struct Clocks {
    pub devices: IndexVec<DeviceId, DeviceClock>,
    /// What is missing, repaired or doubtful in the times.
    pub diagnostics: Diagnostics,
}

/// The counts behind that. They add up over the batches of a trace.
#[derive(Debug, Default)]
pub(crate) struct Notes {
    devices: IndexVec<DeviceId, Tally>,
    /// How many commands the window has, and how many of those were timed.
    commands: usize,
    timed: usize,
    /// How many waits returned early, with the first one's function and place.
    early_waits: Option<(usize, &'static str, String)>,
    settling: Settling,
    /// What the first batch with a doubtful graph said of that. The last batch speaks for itself.
    of_graph: Diagnostics,
}

#[derive(Debug, Clone, Default)]
struct Tally {
    found: DeviceClock,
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
    /// The most clocks that its times come from.
    clocks: usize,
    /// How many kernels were given whole turns of the counter.
    lengthened: usize,
    /// How many fits showed a drift.
    drifts: usize,
}

/// The measured kernels and transfers that are shorter than the driver said, and by how much.
pub(super) fn cuts(
    model: &Model,
    fits: &IndexVec<DeviceId, Fitted>,
    given: &Lengths,
    clock: &Clock,
) -> Vec<(CommandId, Ns)> {
    let cuts = model.commands.iter_enumerated().filter_map(|(id, command)| {
        let cut = given[id] - (clock.times[id].end - clock.times[id].start);
        // A clock's rate wanders, so a long command may be off by a little more.
        let is_cut = cut > 0 && cut > fits[device_of(model, id)].tolerance() + given[id] / 1000;
        (is_cut && command.kind.is_work() && clock.statuses[id] == TimeStatus::Measured)
            .then_some((id, cut))
    });
    cuts.collect()
}

impl Notes {
    /// Those of all that one model holds.
    pub(super) fn of_all(model: &Model, clock: &Clock) -> Self {
        let mut notes = Self::default();
        notes.count(model, clock, |id| !model.commands[id].is_past, |_| true);
        notes
    }

    /// Adds the next batch. Says of each of its commands whether its times count in it.
    pub fn add(&mut self, analysis: &Analysis) -> IndexVec<CommandId, bool> {
        let (Analysis { model, clock, .. }, counts) = (analysis, self.settling.next(analysis));
        if self.of_graph.is_empty() && !model.part.ends_window() {
            self.of_graph = analysis.graph.diagnostics();
        }
        self.count(model, clock, |id| counts[id], |time| model.part.counts(time));
        counts
    }

    fn count(
        &mut self,
        model: &Model,
        clock: &Clock,
        counts: impl Fn(CommandId) -> bool,
        is_own: impl Fn(Ns) -> bool,
    ) {
        self.devices.resize(model.devices.len(), Tally::default());
        let mut has_measured = vec![false; model.devices.len()];
        for id in model.commands.indices().filter(|&id| counts(id)) {
            let device = device_of(model, id);
            let (status, (from, to)) = (clock.statuses[id], model.part.window);
            let enqueued = model.call_of(id).start;
            if model.part.is_in_window(enqueued) {
                self.commands += 1;
                self.timed += usize::from(status == TimeStatus::Measured);
            } else if status == TimeStatus::NotCollected
                && (enqueued >= to || clock.times[id].end < from)
            {
                // Timed ones outside the window count, since the clock is fitted to them.
                continue;
            }
            self.devices[device].add(model, clock, id);
            has_measured[device.index()] |= clock.statuses[id] == TimeStatus::Measured;
        }
        for &(id, cut) in clock.cuts.iter().filter(|it| counts(it.0)) {
            let tally = &mut self.devices[device_of(model, id)];
            tally.cuts = (tally.cuts.0 + 1, tally.cuts.1.saturating_add(cut));
            tally.given = tally.given.saturating_add(cut);
        }
        for (id, fitted) in clock.fits.iter_enumerated() {
            let tally = &mut self.devices[id];
            tally.clocks = tally.clocks.max(fitted.clocks);
            tally.lengthened += fitted.lengthened.iter().filter(|&&id| counts(id)).count();
            if has_measured[id.index()] {
                tally.found.steps += fitted.steps.iter().filter(|&&at| is_own(at)).count();
                tally.add_fit(fitted);
            }
        }
        let early = clock.disproved.iter().map(|&wait| model.waits[wait].call);
        for call in early.filter(|&call| is_own(model.calls[call].start)) {
            let first = || (0, model.calls[call].function.name(), model.site_of(call).to_string());
            self.early_waits.get_or_insert_with(first).0 += 1;
        }
    }

    /// `model` is the last that was added.
    pub fn finish(&self, model: &Model) -> Clocks {
        let (mut devices, mut notes) = (IndexVec::new(), Vec::new());
        for ((id, device), tally) in model.devices.iter_enumerated().zip(&self.devices) {
            let found = tally.judge(model.processes[device.process].timing);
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
            devices.push(found);
        }
        let early = |(count, function, place)| ClockNote::EarlyWaits { count, function, place };
        notes.extend(self.early_waits.clone().map(early));
        notes.extend(self.timing_notes(model));
        let diagnostics = self.of_graph.and(&notes.into_iter().map(Diagnostic::Clock).collect());
        Clocks { devices, diagnostics }
    }

    fn timing_notes(&self, model: &Model) -> impl Iterator<Item = ClockNote> {
        let (timed, commands) = (self.timed, self.commands);
        let notes = [
            (Timing::Auto, ClockNote::TimingOverBudget { timed, commands }),
            (Timing::Sampled, ClockNote::TimingSampled),
            (Timing::Off, ClockNote::TimingOff),
        ];
        let used = move |&(timing, _): &(Timing, _)| {
            model.processes.iter().any(|it| it.timing == timing)
                && (timing != Timing::Auto || timed < commands)
        };
        notes.into_iter().filter(used).map(|(_, note)| note)
    }
}

impl Tally {
    fn add(&mut self, model: &Model, clock: &Clock, id: CommandId) {
        let (found, kind) = (&mut self.found, model.commands[id].kind);
        let work = usize::from(kind.is_work());
        match clock.statuses[id] {
            TimeStatus::Measured => {
                found.measured += 1;
                let length = clock.times[id].end - clock.times[id].start;
                self.given = self.given.saturating_add(length * work as Ns);
            }
            TimeStatus::NoTimes => {}
            TimeStatus::NotCollected => {
                found.inferred += 1;
                self.unasked_work += work;
            }
            status @ (TimeStatus::Faulty(fault) | TimeStatus::Unplaced(fault)) => {
                found.inferred += 1;
                found.unplaced += usize::from(matches!(status, TimeStatus::Unplaced(_)));
                self.faults[fault as usize] += 1;
                self.faulty_work += work;
                // NVIDIA gives such a migration no times, and others stamp it out of turn.
                let is_idle = kind == Kind::Migrate
                    || !surely_runs(model, id) && matches!(fault, Fault::Backward | Fault::Late);
                self.idle_work += work * usize::from(is_idle);
            }
        }
    }

    /// The fits of several batches give the worst uncertainty and the mean drift.
    fn add_fit(&mut self, fitted: &Fitted) {
        let found = &mut self.found;
        found.uncertainty = found.uncertainty.max(fitted.uncertainty);
        found.wrapped_bits = found.wrapped_bits.max(fitted.wrapped_bits);
        if fitted.drift_ppm != 0.0 {
            self.drifts += 1;
            found.drift_ppm += (fitted.drift_ppm - found.drift_ppm) / self.drifts as f64;
        }
    }

    fn judge(&self, timing: Timing) -> DeviceClock {
        let mut found = self.found.clone();
        found.inferred_work = self.unasked_work + self.faulty_work;
        found.faults = Fault::ALL.into_iter().zip(self.faults).filter(|it| it.1 > 0).collect();
        let mended = found.wrapped_bits.is_some()
            || found.steps > 0
            || has_odd_rate(&found)
            || self.clocks > 1
            || self.cuts.0 > 0;
        found.health = match (found.faults.is_empty(), found.has_lengths()) {
            (false, false) => Health::Unusable,
            (true, _) if !mended => Health::Ok,
            _ => Health::Repaired,
        };
        found.notes = device_notes(&found, self, timing);
        found
    }
}

fn has_odd_rate(found: &DeviceClock) -> bool {
    found.drift_ppm.abs() > 50_000.0
}

fn device_notes(found: &DeviceClock, tally: &Tally, timing: Timing) -> Vec<DeviceNote> {
    let faults = found.faults.iter().map(|&(fault, count)| (fault.name(), count)).collect();
    let mut notes = Vec::new();
    if found.health == Health::Unusable {
        return vec![DeviceNote::Unusable { faults }];
    }
    if !found.faults.is_empty() {
        let (only_markers, unplaced) = (tally.faulty_work == 0, found.unplaced);
        notes.push(DeviceNote::FalseTimes { faults, only_markers, unplaced });
    }
    if tally.clocks > 1 {
        notes.push(DeviceNote::SeveralClocks { clocks: tally.clocks });
    }
    if let (commands @ 1.., by) = tally.cuts {
        notes.push(DeviceNote::Shortened { commands, by });
    }
    notes.extend(found.wrapped_bits.map(|bits| DeviceNote::Wrapped { bits }));
    if tally.lengthened > 0 {
        notes.push(DeviceNote::TurnsAdded { kernels: tally.lengthened });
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
