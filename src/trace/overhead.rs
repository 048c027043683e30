//! The shim's records of its own cost. All times are in ticks.

use super::Fields;
use crate::wire::{Action, Function, Tag};

/// The shim's time in one call: before its start, between that and the driver, and afterwards.
pub type OwnTime = [u64; 3];

const KEPT: usize = 8;

#[derive(Clone, Copy, Default)]
struct Recent {
    times: [OwnTime; KEPT],
    count: usize,
    typical: OwnTime,
}

/// What calls of each function have cost one thread lately. Only some calls are measured, and they
/// stand for the ones that follow.
#[derive(Clone, Default)]
pub struct OwnTimes(Vec<Recent>);

impl OwnTimes {
    /// The cost of a call that may not be measured.
    #[inline]
    pub fn typical(&self, function: Function) -> OwnTime {
        self.0.get(function as usize).map_or([0; 3], |recent| recent.typical)
    }

    /// Takes a measurement, and gives what was typical until then.
    pub fn replace(&mut self, function: Function, measured: OwnTime) -> OwnTime {
        if self.0.len() <= function as usize {
            self.0.resize(function as usize + 1, Recent::default());
        }
        let recent = &mut self.0[function as usize];
        recent.times[recent.count % KEPT] = measured;
        recent.count += 1;
        let times = &recent.times[..recent.count.min(KEPT)];
        // One that was interrupted, or was the first from its place, must not stand for hundreds.
        let typical = std::array::from_fn(|part| {
            let mut ticks = [u64::MAX; KEPT];
            ticks.iter_mut().zip(times).for_each(|(ticks, time)| *ticks = time[part]);
            ticks.sort_unstable();
            let limit = ticks[(times.len() - 1) / 2].saturating_mul(4).min(u32::MAX.into());
            let sum: u64 = ticks[..times.len()].iter().map(|&it| it.min(limit)).sum();
            if times.len() < 2 { 0 } else { sum / times.len() as u64 }
        });
        std::mem::replace(&mut recent.typical, typical)
    }
}

/// A rough account of how far recording has set one thread back, kept without a graph. Time that
/// is added while commands are in flight is made up if the next wait blocks anyway.
#[derive(Default)]
pub(super) struct Delay {
    own: OwnTimes,
    /// The last call, and when it began if it is a wait.
    call: Option<(Function, Option<u64>)>,
    /// The enqueues since the last wait.
    enqueues: usize,
    /// The queries of events since the last call that a loop of polls does not make.
    polls: usize,
    certain: f64,
    /// Added since the first of those, and of that the driver's part.
    in_flight: [f64; 2],
    /// Timed commands whose cost was not known yet.
    unpriced: usize,
}

impl Delay {
    /// How much of the host's cost of timing a GPU spends on it too, as measured on NVIDIA's.
    const ON_DEVICE: f64 = 0.4;

    /// Forgets the time so far. A report's span begins with the first enqueue too.
    pub fn restart(&mut self) {
        self.certain = 0.0;
    }

    #[inline]
    pub fn enter(&mut self, function: Function, tick: u64, blocks: bool) {
        let waits = blocks || function.action() == Action::Wait;
        self.enqueues += usize::from(matches!(function.action(), Action::Enqueue(_)));
        self.call = Some((function, waits.then_some(tick)));
        self.polls = match function.action() {
            _ if function == Function::clGetEventInfo => self.polls + 1,
            Action::Query | Action::Retain | Action::Release => self.polls,
            _ if function == Function::clFlush => self.polls,
            _ => 0,
        };
        self.spend(sum(self.own.typical(function)));
    }

    /// Takes any record but an `Enter`.
    #[inline]
    pub fn take(&mut self, tag: Tag, tick: u64, fields: &mut Fields) {
        match tag {
            Tag::Exit => self.exit(tick),
            Tag::OwnTime => self.own_time(fields.numbers()),
            Tag::Spent => self.spend(fields.number() as f64),
            Tag::TimingCost => self.timing_cost(fields.number().checked_sub(1)),
            _ => {}
        }
    }

    #[inline]
    fn exit(&mut self, tick: u64) {
        if let Some(began) = self.call.as_mut().and_then(|(_, began)| began.take()) {
            let [added, timing] = std::mem::take(&mut self.in_flight);
            let blocked = tick.saturating_sub(began) as f64;
            self.certain += (added - blocked).max(timing * Self::ON_DEVICE);
            self.enqueues = 0;
        }
    }

    fn own_time(&mut self, measured: OwnTime) {
        if let Some((function, _)) = self.call {
            let assumed = self.own.replace(function, measured);
            self.spend(sum(measured) - sum(assumed));
        }
    }

    fn timing_cost(&mut self, ticks: Option<u64>) {
        let Some(ticks) = ticks else { return self.unpriced += 1 };
        let ticks = ticks as f64 * (1 + std::mem::take(&mut self.unpriced)) as f64;
        self.spend(ticks);
        self.in_flight[1] += if self.enqueues > 1 { ticks } else { 0.0 };
    }

    #[inline]
    fn spend(&mut self, ticks: f64) {
        // Without clweave, a loop that waits would only have polled more often.
        if self.polls > 1 {
            return;
        }
        *if self.enqueues > 1 { &mut self.in_flight[0] } else { &mut self.certain } += ticks;
    }

    pub fn ticks(&self) -> f64 {
        (self.certain + self.in_flight[0]).max(0.0)
    }
}

#[inline]
fn sum(time: OwnTime) -> f64 {
    time.into_iter().map(|ticks| ticks as f64).sum()
}
