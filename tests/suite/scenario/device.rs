//! When a device runs commands, and what its clock says of them.

use super::parse::{Line, Result, Words};
use super::schedule::{Moment, Schedule};
use clweave::wire::Kind;

#[derive(Clone, Copy)]
pub struct Device {
    /// Whether it holds a command until its queue is flushed.
    pub lazy: bool,
    start: u64,
    drift_ppm: i64,
    step: u64,
    bits: i64,
    /// By how much it leaps, and when.
    jump: (i64, u64),
}

impl Device {
    pub fn new(words: &mut Words) -> Result<Self> {
        let jump = match words.option("jump") {
            Some(jump) => {
                let wrong = || words.line.mistake("write a jump as 2s@50ms or -2s@50ms");
                let (by, at) = jump.split_once('@').ok_or_else(wrong)?;
                let length = words.parse_time(by.trim_start_matches('-'))?.cast_signed();
                (if by.starts_with('-') { -length } else { length }, words.parse_time(at)?)
            }
            None => (0, 0),
        };
        Ok(Self {
            lazy: words.flag("lazy"),
            start: words.number("start")?.map_or(1 << 40, i64::cast_unsigned),
            drift_ppm: words.number("drift")?.unwrap_or(0),
            step: words.time("step")?.unwrap_or(1).max(1),
            bits: words.number("bits")?.unwrap_or(64).clamp(0, 64),
            jump,
        })
    }

    /// What its clock reads at a time.
    pub fn read(&self, time: u64) -> u64 {
        let passed = i128::from(time) * i128::from(1_000_000 + self.drift_ppm) / 1_000_000;
        let jumped = if time >= self.jump.1 { self.jump.0 } else { 0 };
        let reading =
            (i128::from(self.start) + passed + i128::from(jumped)) & ((1 << self.bits) - 1);
        reading as u64 / self.step * self.step
    }
}

pub struct Queue<'a> {
    pub device: Device,
    out_of_order: bool,
    /// When all its commands so far are done.
    pub drained: Moment,
    barrier: Moment,
    unflushed: Vec<Moment>,
    /// The starts of the calls on it, as they are written.
    pub calls: Vec<(Moment, Line<'a>)>,
}

/// A command, before its times are known.
pub struct Request {
    pub kind: Kind,
    pub queued: Moment,
    pub wait_list: Vec<Moment>,
    /// What else the driver happens to run it after.
    pub after: Vec<Moment>,
    pub delay: u64,
    pub length: u64,
}

impl Queue<'_> {
    pub fn new(device: Device, out_of_order: bool) -> Self {
        let (drained, barrier, unflushed, calls) = Default::default();
        Self { device, out_of_order, drained, barrier, unflushed, calls }
    }

    /// Runs a command as early as OpenCL allows: queued, submitted, start and end.
    pub fn enqueue(&mut self, schedule: &mut Schedule, request: Request) -> [Moment; 4] {
        let Request { kind, queued, wait_list, after, delay, length } = request;
        let submitted = if self.device.lazy { schedule.pending() } else { queued };
        self.unflushed.extend(self.device.lazy.then_some(submitted));
        let waits_for_all = !self.out_of_order || !kind.is_work() && wait_list.is_empty();
        let earlier = if waits_for_all { self.drained } else { self.barrier };
        let start =
            schedule.after(&[vec![queued, submitted, earlier], wait_list, after].concat(), delay);
        let end = schedule.after(&[start], length);
        self.drained = schedule.after(&[self.drained, end], 0);
        if matches!(kind, Kind::Barrier | Kind::Wait) {
            self.barrier = end;
        }
        [queued, submitted, start, end]
    }

    pub fn flush(&mut self, schedule: &mut Schedule, at: Moment) {
        self.unflushed.drain(..).for_each(|submitted| schedule.follow(submitted, at, 0));
    }
}
