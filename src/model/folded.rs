//! The repeated calls of polling loops, which have no rows. Each takes about four bytes.
//!
//! A [`CallId`] counts rows. Outputs give a call's *number*, which counts these calls too.

use super::{Call, CallId, Model, Ns};
use crate::trace::take_number;
use prost::encoding::encode_varint;

/// A row that also stands for later calls of its thread.
#[derive(Debug, Clone, Copy)]
pub struct Fold {
    /// The row.
    pub call: CallId,
    /// How many calls are folded into it.
    pub folded: u64,
    /// When its own call returned.
    pub own_end: Ns,
    /// When the last poll did.
    pub end: Ns,
}

#[derive(Debug, Default)]
pub(super) struct Folded {
    /// In call order.
    pub folds: Vec<Fold>,
    /// For each call, three varints: how many rows back the call that it repeats is, the time
    /// since the last folded call began, and its length.
    bytes: Vec<u8>,
    /// For each run of them between two rows: how many rows precede it, and how many calls have
    /// been folded by its end.
    runs: Vec<(usize, u64)>,
    last_start: Ns,
}

/// A call as the program made it, whether or not it has a row.
#[derive(Debug, Clone, Copy)]
pub struct RecordedCall {
    /// Its index among all calls.
    pub number: u64,
    /// Its row, or that of the call which it repeats.
    pub row: CallId,
    /// Whether it has no row.
    pub is_folded: bool,
    /// With its own times.
    pub call: Call,
}

impl Folded {
    /// Adds a call that comes after so many `rows`, and repeats one of them.
    pub fn push(&mut self, rows: usize, repeats: CallId, start: Ns, end: Ns) {
        let since = start - std::mem::replace(&mut self.last_start, start);
        for number in [(rows - repeats.index()) as u64, since as u64, (end - start) as u64] {
            encode_varint(number, &mut self.bytes);
        }
        let total = self.count() + 1;
        self.runs.pop_if(|run| run.0 == rows);
        self.runs.push((rows, total));
    }

    fn count(&self) -> u64 {
        self.runs.last().map_or(0, |run| run.1)
    }
}

impl Model {
    /// How many calls the program made. That is more than the rows of `calls` if it polled.
    pub fn call_count(&self) -> usize {
        self.calls.len() + self.folded.count() as usize
    }

    /// The id that outputs give a call: its index among all calls, the folded ones included.
    pub fn call_number(&self, call: CallId) -> u64 {
        let runs = &self.folded.runs;
        let earlier = &runs[..runs.partition_point(|run| run.0 <= call.index())];
        call.index() as u64 + earlier.last().map_or(0, |run| run.1)
    }

    /// The row of the call with a number, or the row that it is folded into.
    pub(crate) fn numbered_call(&self, number: usize) -> Option<CallId> {
        let RecordedCall { row, is_folded, call, .. } = self.recorded_calls().nth(number)?;
        let holds = |fold: &&Fold| {
            let first = &self.calls[fold.call];
            (first.thread, first.depth) == (call.thread, call.depth) && first.start <= call.start
        };
        let fold = self.folded.folds.iter().rfind(holds).filter(|_| is_folded);
        Some(fold.map_or(row, |fold| fold.call))
    }

    /// What a row stands for besides its own call, if anything.
    pub(crate) fn fold(&self, call: CallId) -> Option<&Fold> {
        let folds = &self.folded.folds;
        Some(&folds[folds.binary_search_by_key(&call, |it| it.call).ok()?])
    }

    /// Every call, in the order in which they began.
    pub(crate) fn recorded_calls(&self) -> impl Iterator<Item = RecordedCall> + '_ {
        let (mut bytes, mut runs) = (&self.folded.bytes[..], &self.folded.runs[..]);
        let (mut rows, mut folded, mut start): (usize, u64, Ns) = (0, 0, 0);
        (0..self.call_count() as u64).map(move |number| match runs.first() {
            Some(&(after, until)) if after == rows => {
                let [back, since, length] = std::array::from_fn(|_| take_number(&mut bytes));
                (folded, start) = (folded + 1, start + since as Ns);
                runs = &runs[usize::from(folded == until)..];
                let row = CallId::new(rows - back as usize);
                let call = Call { start, end: start + length as Ns, result: 0, ..self.calls[row] };
                RecordedCall { number, row, is_folded: true, call }
            }
            _ => {
                let row = CallId::new(rows);
                rows += 1;
                let end = self.fold(row).map_or(self.calls[row].end, |fold| fold.own_end);
                let call = Call { end, ..self.calls[row] };
                RecordedCall { number, row, is_folded: false, call }
            }
        })
    }
}
