//! Calls and callbacks that the program left by a `longjmp` or an exception.

use super::calls::Open;
use super::{Builder, Cursor};
use crate::model::*;

impl Builder<'_> {
    /// Closes the thread's innermost call or callback.
    pub fn abandon(&mut self, cursor: &mut Cursor) {
        cursor.last_returned = None;
        let seen = self.seen_to_leave(cursor);
        match cursor.open.pop_back() {
            Some(Open::Call(call, _)) => {
                let call = &mut self.model.calls[call];
                (call.end, call.result) = (seen.unwrap_or(cursor.now), Call::ABANDONED);
                self.any_abandoned = true;
            }
            Some(Open::Callback(callback)) => self.model.callbacks[callback].end = Some(cursor.now),
            None => {}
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
        let seen = self.images[cursor.process].threads.get(&cursor.thread)?.seen_to_leave?;
        (seen >= self.model.calls[*call].start).then_some(seen)
    }

    /// An abandoned wait has flushed, but orders nothing and blocks nobody.
    pub fn drop_abandoned_waits(&mut self) {
        if !self.any_abandoned {
            return;
        }
        let model = &mut self.model;
        let (abandoned, kept): (Vec<_>, _) =
            model.waits.iter().partition(|wait| model.calls[wait.call].is_abandoned());
        model.waits = IndexVec::from_vec(kept);
        for Wait { call, target } in abandoned {
            let queue_of = |event: &Event| match *event {
                Event::Command(command) => Some(model.commands[command].queue),
                _ => None,
            };
            let queues = match target {
                WaitTarget::Queue(queue) => vec![queue],
                WaitTarget::Events(list) => {
                    model.events(list).iter().filter_map(queue_of).collect()
                }
                WaitTarget::Command(command) => {
                    model.commands[command].blocking = false;
                    vec![model.commands[command].queue]
                }
            };
            model.flushes.extend(queues.into_iter().map(|queue| Flush { call, queue }));
        }
        model.flushes.sort_by_key(|flush| flush.call);
        let count = model.calls.iter().filter(|call| call.is_abandoned()).count();
        self.note(&format!(
            "The program left {count} of its calls by a longjmp or an exception. Such a call waits for nothing, and is shown as lasting until clweave noticed."
        ));
    }
}
