//! Calls of functions that the trace describes but this build does not know.
//!
//! Such a call may have enqueued, waited for, made or released anything. So on each thread the
//! span from the first to the last of them counts as lost, and no rule relies on what is not there.

use super::calls::Open;
use super::{Builder, Cursor};
use crate::model::{LoopEnd, Loss};
use crate::trace::Row;

impl Builder<'_> {
    #[cold]
    pub fn enter_unknown(&mut self, cursor: &mut Cursor, row: &Row, enqueues: &mut u64) {
        self.stop_polling_from(cursor, cursor.open.len(), LoopEnd::GaveUp);
        // Later commands' times are found by this count.
        *enqueues = enqueues.wrapping_add(row.enqueues.into());
        if !self.unknown_functions.contains(&*row.name) {
            self.unknown_functions.insert(row.name.to_string());
        }
        let (process, thread) = (self.process(cursor.process), Some(self.thread(cursor)));
        self.model.processes[process].incomplete = true;
        let losses = &mut self.model.losses;
        let span = *cursor.unknown_calls.get_or_insert_with(|| {
            losses.push(Loss { process, thread, start: cursor.now, end: None });
            losses.len() - 1
        });
        losses[span].end = None;
        cursor.push(Open::UnknownCall(span));
    }
}
