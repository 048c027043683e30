//! Keeps our queries away from events whose callbacks have yet to run, since Intel's GPU driver
//! runs them on whichever thread asks.

use super::proofs::Asker;
use super::{Held, Position, Queue};
use crate::process::Process;
use crate::{lock, os};
use std::collections::BTreeMap;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

#[derive(Default)]
struct Due {
    count: u32,
    /// The event's queue and ticket too. It does not count as held, since the driver keeps it anyway.
    parked: Option<(Arc<Queue>, u64, Held)>,
}

#[derive(Default)]
pub struct Callbacks {
    by_event: Mutex<BTreeMap<u64, Due>>,
    /// How many events have one due.
    events: AtomicUsize,
    /// The event that the shim's thread is asking about.
    asked_about: AtomicU64,
    /// Whether a context has a destructor callback, which our release of its last event would run.
    pub on_a_context: AtomicBool,
}

impl Callbacks {
    /// Before the driver is given a callback for an event.
    pub fn expect(&self, event: u64) {
        let _errno = os::Errno::keep();
        let mut by_event = lock(&self.by_event);
        by_event.entry(event).or_default().count += 1;
        self.events.store(by_event.len(), SeqCst);
        drop(by_event);
        // A query that is under way would find the callback.
        let is_asked_about = || event != 0 && self.asked_about.load(SeqCst) == event;
        if is_asked_about() {
            let deadline = Instant::now() + Duration::from_millis(200);
            while is_asked_about() && Instant::now() < deadline {
                std::thread::yield_now();
            }
        }
    }

    /// A callback has begun, or was refused. `is_done` if it is one for the end of the command.
    pub fn settle(&self, process: &Process, event: u64, is_done: bool) {
        let _errno = os::Errno::keep();
        let mut by_event = lock(&self.by_event);
        let Some(due) = by_event.get_mut(&event) else { return };
        due.count -= 1;
        let parked = (due.count == 0).then(|| by_event.remove(&event)?.parked).flatten();
        self.events.store(by_event.len(), SeqCst);
        drop(by_event);
        if let Some((queue, ticket, held)) = parked {
            let position = Position { queue: queue.handle, earlier: 0, ticket };
            process.queues.held.fetch_add(1, Relaxed);
            process.queues.put_back(&queue, ticket, held);
            process.deferred.extend(is_done.then_some(position));
        }
    }

    /// Hands an event to `ask`, unless it has a callback due: then it is kept until that has run.
    pub(super) fn admit<T>(
        &self,
        process: &Process,
        asker: Asker,
        queue: &Arc<Queue>,
        (ticket, held): (u64, Held),
        ask: impl FnOnce(Held) -> T,
    ) -> Option<T> {
        let guards = asker == Asker::Shim && queue.family.query_may_run_callbacks();
        guards.then(|| self.asked_about.store(held.event, SeqCst));
        let answer = if self.may_run(queue)
            && held.is_ours()
            && let Some(due) = lock(&self.by_event).get_mut(&held.event)
        {
            due.parked = Some((queue.clone(), ticket, held));
            process.queues.held.fetch_sub(1, Relaxed);
            None
        } else {
            Some(ask(held))
        };
        guards.then(|| self.asked_about.store(0, SeqCst));
        answer
    }

    /// Whether asking about an event could run a callback.
    pub(super) fn is_due(&self, queue: &Queue, held: &Held) -> bool {
        self.may_run(queue) && lock(&self.by_event).contains_key(&held.event)
    }

    fn may_run(&self, queue: &Queue) -> bool {
        queue.family.query_may_run_callbacks() && self.events.load(SeqCst) != 0
    }
}
