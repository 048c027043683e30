//! The part of its trace that a model stands for. A long trace is read in batches, each of which
//! answers for one stretch, and also holds what is needed to understand that.

use super::rows::{Row, Rows, TABLES};
use super::{CallId, CommandId, Model, Ns, ThreadId, WaitId};

/// A half-open stretch of time.
pub type Stretch = (Ns, Ns);

/// All of any trace.
pub const ALL_TIME: Stretch = (Ns::MIN, Ns::MAX);

/// By default the whole trace.
#[derive(Debug, Clone, Copy)]
pub struct Part {
    /// The stretch of this batch. The next one begins where it ends.
    pub batch: Stretch,
    /// The stretch that the user asked about.
    pub window: Stretch,
    /// From here on no row is left out.
    pub first_dense: CallId,
    /// Whether the model reaches the end of the trace. If not, its last calls only seem unfinished.
    pub is_last: bool,
    /// What earlier batches had no room to hand on.
    pub overflow: Overflow,
}

/// What was dropped although it might still matter.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Overflow {
    /// Commands that use memory or may not have run, and that nothing had waited for.
    pub commands: usize,
    /// Memory objects in use whose earlier commands are not remembered.
    pub objects: usize,
    /// Events that stand for an earlier command of their line and queue.
    pub events: usize,
}

impl Default for Part {
    fn default() -> Self {
        let (first_dense, overflow) = (CallId::new(0), Overflow::default());
        Self { batch: ALL_TIME, window: ALL_TIME, first_dense, is_last: true, overflow }
    }
}

/// The end of time belongs to a stretch that reaches it.
fn holds((from, to): Stretch, time: Ns) -> bool {
    from <= time && (time < to || to == Ns::MAX)
}

impl Part {
    /// The stretch that the model answers for.
    pub fn span(&self) -> Stretch {
        let from = self.batch.0.max(self.window.0);
        (from, self.batch.1.min(self.window.1).max(from))
    }

    /// Whether that is all of the trace.
    pub fn is_whole(&self) -> bool {
        self.span() == ALL_TIME
    }

    /// Whether that is all of the window.
    pub fn is_only(&self) -> bool {
        self.span() == self.window
    }

    /// Whether no later batch has any of the window.
    pub fn ends_window(&self) -> bool {
        self.is_last || self.batch.1 >= self.window.1
    }

    /// Whether, of the batches that meet the window, this is the one to count what happened at some
    /// moment. The first and the last also count what is outside the window.
    #[inline]
    pub fn counts(&self, time: Ns) -> bool {
        let from = if self.batch.0 <= self.window.0 { Ns::MIN } else { self.batch.0 };
        let to = if self.ends_window() { Ns::MAX } else { self.batch.1 };
        from < self.window.1 && holds((from, to), time)
    }

    /// Whether a moment lies in this batch; `Ns::MAX` does in the last.
    pub fn is_in_batch(&self, time: Ns) -> bool {
        holds(self.batch, time)
    }

    /// Whether it lies in the window.
    pub fn is_in_window(&self, time: Ns) -> bool {
        holds(self.window, time)
    }
}

/// The number that each row would have if none had been dropped.
#[derive(Debug, Clone, Default)]
pub(super) struct Numbers([Numbered; TABLES]);

#[derive(Debug, Clone, Default)]
struct Numbered {
    /// Those of the first rows.
    listed: Vec<u64>,
    /// What is added to the index of each other row.
    dropped: u64,
}

impl Numbers {
    #[inline]
    pub fn of<I: Row>(&self, id: I) -> u64 {
        let table = &self.0[I::TABLE];
        table.listed.get(id.index()).copied().unwrap_or(id.index() as u64 + table.dropped)
    }

    /// The rows before `rest` get these numbers, and the others count on from `next`.
    pub fn set<I: Row>(&mut self, listed: Vec<u64>, next: u64) {
        self.0[I::TABLE] = Numbered { dropped: next - listed.len() as u64, listed };
    }

    /// Follows a table that has so many rows, and is about to lose some.
    pub fn drop_from<I: Row>(&mut self, rows: &Rows, length: usize) {
        let listed = rows.kept::<I>().into_iter().map(|id| self.of(id)).collect();
        self.set::<I>(listed, self.of(I::from_usize(length)));
    }

    /// The index that a number has, or would have, among the rows.
    pub fn find<I: Row>(&self, number: u64) -> Option<I> {
        let Numbered { listed, dropped } = &self.0[I::TABLE];
        let later = || usize::try_from(number.checked_sub(*dropped)?).ok();
        let later = || later().filter(|index| (listed.len()..u32::MAX as usize).contains(index));
        listed.binary_search(&number).ok().or_else(later).map(I::from_usize)
    }
}

impl Model {
    /// Whether a call began in the [span](Part::span). Only one batch says so of each.
    #[inline]
    pub(crate) fn owns(&self, call: CallId) -> bool {
        holds(self.part.span(), self.calls[call].start)
    }

    /// Whether a thread is in one of several joined traces, or else in any.
    pub(crate) fn is_in_trace(&self, thread: ThreadId, trace: Option<usize>) -> bool {
        trace.is_none_or(|it| self.processes[self.threads[thread].process].trace() == it)
    }

    /// The time from which no row is dropped to the last call, unless it has all the run's calls.
    pub(crate) fn dense_stretch(&self) -> Option<Stretch> {
        let (first, last) = (self.calls.get(self.part.first_dense)?, self.calls.last()?);
        (self.part.first_dense > 0 || !self.part.is_last || self.windows().is_some())
            .then_some((first.start, last.start))
    }

    /// The waits that can be judged. A batch has the odd one from before it, and may end in one.
    pub(crate) fn whole_waits(&self) -> impl Iterator<Item = WaitId> {
        self.waits.indices().filter(|&wait| {
            let call = self.waits[wait].call;
            call >= self.part.first_dense && (self.part.is_last || !self.never_returned(call))
        })
    }

    /// How many calls it owns, the folded ones included.
    pub(crate) fn calls_owned(&self) -> usize {
        match self.part.is_whole() {
            true => self.call_count(),
            false => {
                self.recorded_calls().filter(|it| holds(self.part.span(), it.call.start)).count()
            }
        }
    }

    /// The number by which outputs know a command, a callback, an event or an object. A call has
    /// its [own](Self::call_number).
    #[inline]
    pub(crate) fn number(&self, id: impl Row) -> u64 {
        self.numbers.of(id)
    }

    /// The row with such a number in a table of this model, if it has that.
    pub(crate) fn numbered<I: Row, T>(
        &self,
        table: &index_vec::IndexVec<I, T>,
        number: u64,
    ) -> Option<I> {
        self.numbers.find::<I>(number).filter(|id| id.index() < table.len())
    }

    /// How many calls and commands the trace has as far as this model reaches.
    pub(crate) fn totals(&self) -> (u64, u64) {
        let commands = self.number(CommandId::new(self.commands.len()));
        (self.call_number(self.calls.next_idx()), commands)
    }
}
