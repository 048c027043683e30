//! The repeated calls of polling loops, which have no rows. Each takes about four bytes.
//!
//! A [`CallId`] counts rows. Outputs give a call's *number*, which counts these calls too.

use super::{Call, CallId, Model, Ns, Rows, holds_ids};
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

holds_ids! { Fold { call } }

#[derive(Debug, Clone, Default)]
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

    /// What [`push`](Self::push) was given for each call.
    fn calls(&self) -> impl Iterator<Item = (usize, CallId, Ns, Ns)> {
        let (mut bytes, mut runs, mut start) = (&self.bytes[..], &self.runs[..], 0);
        (1..=self.count()).map(move |folded| {
            let (rows, until) = runs[0];
            runs = &runs[usize::from(folded == until)..];
            let [back, since, length] = std::array::from_fn(|_| take_number(&mut bytes));
            start += since as Ns;
            (rows, CallId::new(rows - back as usize), start, start + length as Ns)
        })
    }

    /// The rows that the calls after a row repeat.
    pub fn repeated_since(&self, row: CallId) -> impl Iterator<Item = CallId> {
        self.calls().filter(move |it| it.0 > row.index()).map(|it| it.1)
    }
}

impl Model {
    /// How many calls the program made. That is more than the rows of `calls` if it polled.
    pub fn call_count(&self) -> usize {
        let earlier =
            self.has_pauses().then(|| self.calls.iter().filter(|it| it.is_earlier).count());
        self.calls.len() - earlier.unwrap_or(0) + self.folded.count() as usize
    }

    /// The id that outputs give a call: its index among all calls, the folded ones included.
    pub fn call_number(&self, call: CallId) -> u64 {
        let runs = &self.folded.runs;
        let earlier = &runs[..runs.partition_point(|run| run.0 <= call.index())];
        self.number(call) + earlier.last().map_or(0, |run| run.1)
    }

    /// The row of the call with a number, if it has one of its own.
    pub(crate) fn row_of_call(&self, number: u64) -> Option<CallId> {
        let rows = &self.calls.raw;
        let row = |call: &Call| CallId::new(rows.element_offset(call).unwrap_or_default());
        rows.binary_search_by_key(&number, |call| self.call_number(row(call))).ok().map(CallId::new)
    }

    /// The row of the call with a number, or the row that it is folded into.
    pub(crate) fn numbered_call(&self, number: usize) -> Option<CallId> {
        let RecordedCall { row, is_folded, call, .. } =
            self.recorded_calls().find(|it| it.number == number as u64)?;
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
        let (mut folded, mut rows, mut before) = (self.folded.calls().peekable(), 0, 0);
        let all = (0..self.calls.len() + self.folded.count() as usize).map(move |_| {
            let number = self.number(CallId::new(rows)) + before;
            if let Some((_, row, start, end)) = folded.next_if(|it| it.0 == rows) {
                before += 1;
                let call = Call { start, end, result: 0, ..self.calls[row] };
                return RecordedCall { number, row, is_folded: true, call };
            }
            let row = CallId::new(rows);
            rows += 1;
            let end = self.fold(row).map_or(self.calls[row].end, |fold| fold.own_end);
            RecordedCall { number, row, is_folded: false, call: Call { end, ..self.calls[row] } }
        });
        all.filter(|it| !it.call.is_earlier)
    }

    /// Drops the calls that do not stay, and all folded ones before the first dense row.
    pub(super) fn drop_calls(&mut self, rows: &Rows, dense: CallId) {
        let mut sparse = rows.kept::<CallId>();
        sparse.truncate(sparse.partition_point(|&call| call < dense));
        let listed = sparse.iter().map(|&call| self.call_number(call)).collect();
        self.numbers.set::<CallId>(listed, self.call_number(dense));
        let new = |old: usize| match old.checked_sub(dense.index()) {
            Some(later) => sparse.len() + later,
            None => sparse.partition_point(|call| call.index() < old),
        };
        let mut old = std::mem::take(&mut self.folded);
        for (after, repeats, start, end) in old.calls().filter(|it| it.0 > dense.index()) {
            self.folded.push(new(after), CallId::new(new(repeats.index())), start, end);
        }
        old.folds.retain(|fold| rows.has(fold.call));
        self.folded.folds = old.folds;
        // An empty list would mean that the trace does not say.
        if self.says_added() {
            self.added.resize(self.calls.len(), [0; 2]);
            rows.drop_from::<CallId, _>(&mut self.added);
        }
        rows.drop_from::<CallId, _>(&mut self.calls.raw);
        self.part.first_dense = CallId::new(sparse.len());
    }
}
