//! Calls and callbacks that the program left by a `longjmp` or an exception.

use super::calls::Open;
use super::{Builder, Cursor};
use crate::diagnostic::ModelNote;
use crate::model::*;

impl Builder<'_> {
    /// Closes the thread's innermost call or callback.
    pub fn abandon(&mut self, cursor: &mut Cursor) {
        cursor.last_returned = None;
        let seen = self.seen_to_leave(cursor);
        self.stop_polling_from(cursor, cursor.open.len().saturating_sub(1), LoopEnd::GaveUp);
        match cursor.open.pop_back() {
            Some(Open::Call(call, _)) => {
                let call = &mut self.model.calls[call];
                (call.end, call.result) = (seen.unwrap_or(cursor.now), Call::ABANDONED);
                self.abandoned += 1;
            }
            Some(Open::Callback(callback)) => self.model.callbacks[callback].end = Some(cursor.now),
            Some(Open::UnknownCall(loss)) => self.model.losses[loss].end = Some(cursor.now),
            Some(Open::Folded(..)) | None => {}
        }
    }

    /// At the end of a thread's records: closes a call that only another thread saw it leave.
    pub fn abandon_last(&mut self, cursor: &mut Cursor) {
        if self.seen_to_leave(cursor).is_some() {
            self.abandon(cursor);
        }
    }

    /// When another thread saw that this one had left the call that is open.
    fn seen_to_leave(&self, cursor: &Cursor) -> Option<Ns> {
        let Open::Call(call, _) = cursor.open.back()? else { return None };
        let seen = self.states[cursor.process].threads.get(&cursor.thread)?.seen_to_leave?;
        (seen >= self.model.calls[*call].start).then_some(seen)
    }

    /// An abandoned wait has flushed, but orders nothing and blocks nobody.
    pub fn drop_abandoned_waits(&mut self) {
        if self.abandoned == 0 {
            return;
        }
        let model = &mut self.model;
        model.waits.retain(|wait| {
            let abandoned = model.calls[wait.call].is_abandoned();
            if let (true, WaitTarget::Command(command)) = (abandoned, wait.target) {
                model.commands[command].blocking = false;
            }
            !abandoned
        });
        self.note(ModelNote::AbandonedCalls(self.abandoned));
    }
}
