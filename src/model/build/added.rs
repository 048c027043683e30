//! Shares the shim's records of its own cost out among the calls.

use super::calls::Open;
use super::{Builder, Cursor};
use crate::model::*;
use crate::trace::{Fields, OwnTime, OwnTimes};
use rustc_hash::FxHashMap;

const INSIDE: usize = 0;
const AFTER: usize = 1;
/// What timing adds to an enqueue on NVIDIA's driver 580, for a run that could not measure it.
const ON_NVIDIA: Ns = 7_000;

/// One thread's part.
#[derive(Clone, Default)]
pub struct ThreadCosts {
    own: OwnTimes,
    /// Its last call to begin, and the one that had returned before that.
    latest: Option<(CallId, Option<CallId>)>,
}

/// What timing has cost on each device.
#[derive(Clone, Default)]
pub struct TimingCosts(FxHashMap<DeviceId, DeviceCosts>);

#[derive(Clone, Default)]
struct DeviceCosts {
    /// Enqueues that were timed before the cost of that was known.
    unpriced: Vec<CallId>,
    total: f64,
    count: usize,
}

holds_ids! { ThreadCosts { latest } }

impl TimingCosts {
    pub fn unpriced(&mut self) -> impl Iterator<Item = &mut Vec<CallId>> {
        self.0.values_mut().map(|costs| &mut costs.unpriced)
    }
}

impl Builder<'_> {
    #[inline]
    fn add(&mut self, call: CallId, part: usize, ns: Ns) {
        if ns != 0 {
            let added = &mut self.model.added;
            if added.len() <= call.index() {
                added.resize(call.index() + 1, [0; 2]);
            }
            let sum = Ns::from(added[call.index()][part]).saturating_add(ns);
            added[call.index()][part] = sum.clamp(0, u32::MAX.into()) as u32;
        }
    }

    #[inline]
    fn ns(&self, cursor: &Cursor, ticks: u64) -> Ns {
        (ticks as f64 * self.states[cursor.process].rate) as Ns
    }

    /// With a `sign` of -1, takes it back.
    #[inline]
    fn add_own_time(&mut self, cursor: &Cursor, call: CallId, time: OwnTime, sign: Ns) {
        let [before, inside, after] = time.map(|ticks| sign * self.ns(cursor, ticks));
        if let Some((_, Some(previous))) = cursor.costs.latest.filter(|it| it.0 == call) {
            self.add(previous, AFTER, before);
        }
        self.add(call, INSIDE, inside);
        self.add(call, AFTER, after);
    }

    /// At a call's start. If it turns out to be measured, that replaces this.
    #[inline]
    pub fn assume_own_time(&mut self, cursor: &mut Cursor, call: CallId, function: Function) {
        cursor.costs.latest = Some((call, cursor.last_returned));
        let typical = cursor.costs.own.typical(function);
        if typical != [0; 3] {
            self.add_own_time(cursor, call, typical, 1);
        }
    }

    /// The same for a call that is folded into a row. What came after the last is now inside.
    pub fn fold_own_time(&mut self, cursor: &mut Cursor, row: CallId, function: Function) {
        self.assume_own_time(cursor, row, function);
        if let Some([inside, after]) = self.model.added.get_mut(row.index()) {
            *inside = inside.saturating_add(std::mem::take(after));
        }
    }

    /// A loop that waits would only have polled more often.
    pub fn forget_own_time_inside(&mut self, row: CallId) {
        if let Some(added) = self.model.added.get_mut(row.index()) {
            added[INSIDE] = 0;
        }
    }

    pub fn own_time(&mut self, cursor: &mut Cursor, fields: &mut Fields) {
        let Some(call) = cursor.last_returned else { return };
        let measured = fields.numbers();
        let function = cursor.last_folded.unwrap_or(self.model.calls[call].function);
        let assumed = cursor.costs.own.replace(function, measured);
        self.add_own_time(cursor, call, assumed, -1);
        self.add_own_time(cursor, call, measured, 1);
    }

    pub fn spent(&mut self, cursor: &Cursor, fields: &mut Fields) {
        let ns = self.ns(cursor, fields.number());
        match (cursor.open.back(), cursor.last_returned) {
            (Some(&Open::Call(call, _)), _) => self.add(call, INSIDE, ns),
            (_, Some(call)) => self.add(call, AFTER, ns),
            _ => {}
        }
    }

    pub fn timing_cost(&mut self, cursor: &Cursor, fields: &mut Fields) {
        let Some(call) = cursor.last_returned else { return };
        let commands = &self.model.commands;
        let last = commands.last().filter(|command| command.call == call);
        let Some(command) = last.or_else(|| Some(&commands[self.model.command_of(call)?])) else {
            return;
        };
        let ns = fields.number().checked_sub(1).map(|ticks| self.ns(cursor, ticks));
        let costs = self.timing_costs.0.entry(self.model.queues[command.queue].device).or_default();
        let Some(ns) = ns else { return costs.unpriced.push(call) };
        (costs.total, costs.count) = (costs.total + ns as f64, costs.count + 1);
        for call in std::mem::take(&mut costs.unpriced).into_iter().chain([call]) {
            let Call { start, end, .. } = self.model.calls[call];
            self.add(call, INSIDE, ns.min(end - start));
        }
    }

    /// Gives each device its cost of timing.
    fn finish_timing_costs(&mut self) {
        for (id, costs) in std::mem::take(&mut self.timing_costs.0) {
            let Some(device) = self.model.devices.get_mut(id) else { continue };
            device.timing_cost = (costs.total / costs.count.max(1) as f64) as Ns;
            if costs.count == 0 && device.platform == "NVIDIA CUDA" {
                device.timing_cost = ON_NVIDIA;
                for call in costs.unpriced {
                    let Call { start, end, .. } = self.model.calls[call];
                    self.add(call, INSIDE, ON_NVIDIA.min((end - start) / 3 * 2));
                }
            }
        }
    }

    /// Cuts each share down to the time that there was for it.
    pub fn finish_added(&mut self) {
        self.finish_timing_costs();
        let Model { calls, added, threads, .. } = &mut self.model;
        let mut next_start = vec![Ns::MAX; threads.len()];
        let narrow = |ns: Ns| ns.clamp(0, u32::MAX.into()) as u32;
        for (index, call) in calls.iter().enumerate().rev() {
            let next = std::mem::replace(&mut next_start[call.thread.index()], call.start);
            let Some([inside, after]) = added.get_mut(index) else { continue };
            let end = call.end().unwrap_or(call.start);
            // A quick call has no length, so all of its share comes after it.
            let over = inside.saturating_sub(narrow(end - call.start));
            // The next call to begin may be one of its callback's.
            let room = if next < end { u32::MAX } else { narrow(next - end) };
            (*inside, *after) = (*inside - over, after.saturating_add(over).min(room));
        }
    }
}
