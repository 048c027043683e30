//! Puts the processes of several hosts on one time axis.
//!
//! MPI launchers pass the shim's variables to other hosts, whose logs then land in the same shared
//! folder. Each host's monotonic clock counts from its own boot. So all times of a host are moved by
//! one amount: as its wall clock says, as long as that keeps them within the launcher's run.

use super::{Manifest, ProcessEntry};
use crate::diagnostic::TraceNote;
use crate::wire::{HostIds, shows_sleep};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// How well two readings of one kernel's clocks agree.
pub(super) const SAME_EPOCH_NS: u64 = 10_000_000;
/// A wall clock that misses the run by more than this says nothing.
pub(super) const FAR_OFF_NS: i64 = 1_000_000_000;

/// Where a process ran.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Host {
    pub name: String,
    /// [`HostIds`].
    pub ids: [u32; 3],
}

impl Host {
    /// Two pids name one process only if this is equal. It is 0 if it is not known.
    pub fn pid_space(&self) -> u64 {
        pid_space(HostIds::from_words(self.ids))
    }

    /// Whether a pid from that space may name a process of this host.
    pub fn is_in(&self, space: u64) -> bool {
        space == 0 || [0, space].contains(&self.pid_space())
    }

    fn may_have_clock_of(&self, other: HostIds) -> bool {
        let own = HostIds::from_words(self.ids);
        own.kernel == 0
            || other.kernel == 0
            || (own.kernel, own.clock) == (other.kernel, other.clock)
    }
}

pub(super) fn pid_space(ids: HostIds) -> u64 {
    u64::from(ids.kernel) << 32 | u64::from(ids.pids)
}

/// Where and when the launcher started the program.
#[derive(Serialize, Deserialize)]
pub struct ProgramStart {
    pub host: Host,
    pub monotonic: u64,
    pub wall: u64,
}

/// One monotonic clock.
struct Clock {
    host: Host,
    /// The wall time at which it read 0.
    epoch: i64,
    /// The indices of the processes that it timed.
    processes: Vec<usize>,
    /// What is added to put a reading on the common axis.
    shift: i64,
}

pub(super) fn epoch(monotonic: u64, wall: u64) -> i64 {
    wall.wrapping_sub(monotonic) as i64
}

impl Clock {
    fn new(host: &Host, epoch: i64) -> Self {
        Self { host: host.clone(), epoch, processes: Vec::new(), shift: 0 }
    }

    /// A container has its kernel's clock under another name. A virtual machine that was cloned
    /// while running has its original's ids, and a clock of its own.
    fn is_of(&self, host: &Host, epoch: i64) -> bool {
        self.host.may_have_clock_of(HostIds::from_words(host.ids))
            && (self.host.name == host.name || self.epoch.abs_diff(epoch) < SAME_EPOCH_NS)
    }

    /// Its first and last readings, if it timed anything.
    fn span(&self, all: &[ProcessEntry]) -> Option<[i64; 2]> {
        let own = || self.processes.iter().map(|&index| &all[index]);
        let first = own().map(|it| it.began.unwrap_or(u64::MAX).min(it.clock[0].1)).min()?;
        Some([first, own().map(|it| it.last_seen).max()?].map(|time| time as i64))
    }

    /// For how long its host slept, from its first process to its last.
    fn slept(&self, all: &[ProcessEntry]) -> Option<i64> {
        let own = self.processes.iter().map(|&index| &all[index]);
        let gaps = own.filter_map(|it| Some((it.anchor?.boot_gap, it.slept)));
        let most = gaps.clone().map(|(gap, slept)| gap.saturating_add(slept)).max()?;
        Some(most.saturating_sub(gaps.map(|(gap, _)| gap).min()?))
    }
}

/// The clocks of a run. The axis is that of the first.
pub(super) struct Axis(Vec<Clock>);

impl Axis {
    /// Moves every process onto the axis. `end` is when the launcher saw the program end.
    pub fn align(manifest: &mut Manifest, start: Option<&ProgramStart>, end: Option<u64>) -> Self {
        let Manifest { processes, diagnostics, .. } = manifest;
        let mut clocks = clocks_of(processes, start);
        let slept = clocks.iter().filter_map(|clock| clock.slept(processes)).max();
        diagnostics.extend(slept.filter(|&ns| shows_sleep(ns)).map(|ns| TraceNote::Slept { ns }));
        let timing = clocks.iter().filter(|clock| !clock.processes.is_empty());
        let names = BTreeSet::from_iter(timing.map(|clock| clock.host.name.clone()));
        if names.len() > 1 {
            diagnostics.push(TraceNote::SeveralHosts { names: names.into_iter().collect() });
        }

        let Some((first, others)) = clocks.split_first_mut() else { return Self(clocks) };
        let run = [start.map_or(0, |it| it.monotonic as i64), end.map_or(i64::MAX, |it| it as i64)];
        let ranks_begin = first.span(processes).map_or(run[0], |span| span[0]);
        for clock in others {
            let Some([began, ended]) = clock.span(processes) else { continue };
            let within_run = |shift: i64| {
                shift.min(run[1].saturating_sub(ended)).max(run[0].saturating_sub(began))
            };
            let by_wall = clock.epoch.saturating_sub(first.epoch);
            let off_ns = by_wall.saturating_sub(within_run(by_wall)).saturating_abs();
            clock.shift = match off_ns {
                ..FAR_OFF_NS => within_run(by_wall),
                _ => {
                    let host = clock.host.name.clone();
                    diagnostics.push(TraceNote::WallClockOff { host, ns: off_ns });
                    within_run(ranks_begin.saturating_sub(began))
                }
            };
            clock.processes.iter().for_each(|&index| processes[index].shift(clock.shift));
        }
        Self(clocks)
    }

    /// A moment that some process of a host noted, on the axis.
    pub fn place(&self, host: HostIds, monotonic: u64, wall: u64) -> u64 {
        let own = self.0.iter().filter(|clock| clock.host.may_have_clock_of(host));
        match own.min_by_key(|clock| clock.epoch.abs_diff(epoch(monotonic, wall))) {
            Some(clock) => monotonic.saturating_add_signed(clock.shift),
            None => self.0.first().map_or(0, |first| wall.saturating_sub_signed(first.epoch)),
        }
    }
}

/// The launcher's clock comes first; without one, that on which no time would be negative.
fn clocks_of(processes: &[ProcessEntry], start: Option<&ProgramStart>) -> Vec<Clock> {
    let mut clocks =
        Vec::from_iter(start.map(|it| Clock::new(&it.host, epoch(it.monotonic, it.wall))));
    for (index, process) in processes.iter().enumerate() {
        let Some(anchor) = process.anchor else { continue };
        let epoch = epoch(anchor.monotonic, anchor.wall);
        let known = clocks.iter().position(|clock| clock.is_of(&process.host, epoch));
        let at = known.unwrap_or(clocks.len());
        clocks.extend(known.is_none().then(|| Clock::new(&process.host, epoch)));
        clocks[at].processes.push(index);
    }
    if start.is_none() {
        clocks.sort_by_key(|clock| clock.epoch);
    }
    clocks
}

impl ProcessEntry {
    /// Moves all its monotonic times.
    pub(crate) fn shift(&mut self, by: i64) {
        let pairs = self.clock.iter_mut().chain(&mut self.bends).map(|pair| &mut pair.1);
        let anchor = self.anchor.as_mut().map(|anchor| &mut anchor.monotonic);
        let ends = self.began.iter_mut().chain([&mut self.last_seen]).chain(&mut self.reaped);
        for time in pairs.chain(anchor).chain(ends) {
            *time = time.saturating_add_signed(by);
        }
        if let Some(anchor) = &mut self.anchor {
            anchor.boot_gap = anchor.boot_gap.saturating_sub(by);
        }
    }
}
