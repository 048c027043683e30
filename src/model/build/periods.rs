//! The edges of a recorded window: what a pause leaves in doubt, and ranges and counters across it.

use super::{Builder, Cursor};
use crate::model::*;
use crate::trace::{Fields, FunctionTable};
use crate::wire::Edge;

/// How far a process's periods have been read.
#[derive(Clone, Default)]
pub struct Periods {
    /// The last that was recorded.
    pub last: u64,
    /// The one from which no call is left out.
    whole_since: u64,
}

impl Periods {
    pub fn has_paused(&self) -> bool {
        self.whole_since > 0
    }
}

impl Builder<'_> {
    #[cold]
    pub fn edge(&mut self, cursor: &mut Cursor, functions: &FunctionTable, fields: &mut Fields) {
        let (edge, period, table) =
            (Edge::numbered(fields.byte()), fields.number(), fields.nested());
        let Periods { last, whole_since } = self.states[cursor.process].periods;
        match edge {
            Some(Edge::Pause) => self.pause(cursor.process),
            Some(Edge::Continue) if period.checked_sub(1) == Some(last) => {
                self.states[cursor.process].periods.last = period
            }
            Some(Edge::Resume | Edge::Continue) => {
                self.pause(cursor.process);
                let id = self.process(cursor.process);
                self.model.processes[id]
                    .pauses
                    .last_mut()
                    .into_iter()
                    .for_each(|it| it.end = cursor.now);
                self.take_table(cursor, functions, table);
                self.states[cursor.process].periods = Periods { last: period, whole_since: period };
            }
            Some(Edge::Restate) if period < whole_since => {
                self.restate(cursor, functions, table, period)
            }
            Some(Edge::Restate) => {}
            None => self.lose(cursor),
        }
    }

    /// Begins a pause after the process's last call, unless it is in one.
    pub fn pause(&mut self, process: usize) {
        let id = self.process(process);
        let Model { processes, calls, threads, user_events, ranges, .. } = &mut self.model;
        if processes[id].ends_paused() {
            return;
        }
        let pauses = &mut processes[id].pauses;
        let is_own = |call: &Call| threads[call.thread].process == id;
        let last = calls.iter().rfind(|call| is_own(call)).map(|it| it.end().unwrap_or(it.start));
        let start = last.max(pauses.last().map(|pause| pause.end)).unwrap_or(Ns::MIN);
        pauses.push(Pause { start, end: Ns::MAX });
        for event in user_events.iter_mut().filter(|it| is_own(&calls[it.created])) {
            event.may_be_set = event.set.is_none();
        }
        let own = threads.iter().filter(|thread| thread.process == id);
        for &range in own.flat_map(|it| &it.ranges_by_depth).filter_map(|peers| peers.last()) {
            let range = &mut ranges[range];
            range.is_cut |= range.end.is_none();
            range.end.get_or_insert(start.max(range.start));
        }
    }

    /// At a thread's first record in a period. After a pause, its ranges begin anew.
    pub fn open_ranges(&mut self, cursor: &mut Cursor, fields: &mut Fields) {
        let names = Vec::from_iter(std::iter::from_fn(|| fields.text()));
        let ranges = &self.model.ranges;
        if names.len() != cursor.ranges.len()
            || cursor.ranges.iter().any(|&it| ranges[it].end.is_some())
        {
            cursor.ranges.clear();
            names.into_iter().for_each(|name| self.begin_range(cursor, name, true));
        }
        let began = self.states[cursor.process].periods.whole_since;
        if std::mem::replace(&mut cursor.window, began) != began {
            cursor.last_returned = None;
            self.stop_polling_from(cursor, cursor.open.len(), LoopEnd::GaveUp);
        }
    }

    /// Takes a reading of a thread's counters, less what they counted in pauses.
    pub fn sample(&mut self, process: usize, now: Ns, fields: &mut Fields) {
        let state = &mut self.states[process];
        let thread = state.threads.entry(fields.number() as u32).or_default();
        let values = self.model.counters.iter().map(|_| fields.number().checked_sub(1));
        let mut values = Vec::from_iter(values);
        if let Some(process) = state.id.map(|id| &self.model.processes[id]) {
            let last = thread.samples.last();
            if process.ends_paused() {
                return;
            } else if process.is_paused_between(last.map_or(Ns::MIN, |it| it.time), now) {
                let counted = |at: usize| last.and_then(|it| it.values[at]).unwrap_or(0);
                let left_out = |at: usize| values[at].unwrap_or(0).saturating_sub(counted(at));
                thread.left_out = (0..values.len()).map(left_out).collect();
            }
        }
        for (value, &left_out) in values.iter_mut().zip(&thread.left_out) {
            *value = value.map(|value| value.saturating_sub(left_out));
        }
        thread.samples.push(Sample { time: now, values });
    }
}
