//! The safe API, on opencl3's queues and events.

use crate::loader::Loader;
use crate::order::{Chosen, Kind};
use crate::raw::RawEvent;
use crate::{Error, Form, Queue};
use alloc::vec::Vec;
use opencl3::command_queue::CommandQueue;
use opencl3::event::Event;

/// Enqueues a marker. Its event completes after `wait_list` or, if that is empty, after all
/// earlier commands of the queue. The event may be dropped at once.
pub fn marker(queue: &CommandQueue, wait_list: &[&Event]) -> Result<Event, Error> {
    enqueue(&choose(queue)?, Kind::Marker, wait_list, true).map(Event::new)
}

/// Enqueues a barrier: a [`marker`] that also holds back all later commands of the queue.
pub fn barrier(queue: &CommandQueue, wait_list: &[&Event]) -> Result<Event, Error> {
    enqueue(&choose(queue)?, Kind::Barrier, wait_list, true).map(Event::new)
}

/// Makes what is enqueued on `waiter` from now on run after all that is on `producer` now.
/// It flushes `producer` and does not wait on the host.
pub fn wait_for_queue(waiter: &CommandQueue, producer: &CommandQueue) -> Result<(), Error> {
    let waiter = choose(waiter)?;
    // SAFETY: the result is dropped while `producer` is still borrowed.
    waiter.wait_for(&unsafe { waiter.beside(producer.get()) }?)
}

impl Queue {
    /// Chooses the form for a queue.
    pub fn new(queue: &CommandQueue) -> Result<Self, Error> {
        // SAFETY: a `CommandQueue` holds a reference to its queue.
        unsafe { Self::retain(Loader::by_name()?, queue.get(), None) }
    }

    /// Uses `form`, whatever the versions suggest. A form that the loader does not export, and
    /// the wait-list form on a platform older than OpenCL 1.2, are refused.
    ///
    /// # Safety
    /// The driver implements that form. Some end the process on a legacy call.
    pub unsafe fn with_form(queue: &CommandQueue, form: Form) -> Result<Self, Error> {
        // SAFETY: a `CommandQueue` holds a reference to its queue.
        unsafe { Self::retain(Loader::by_name()?, queue.get(), Some(form)) }
    }

    /// As [`marker`].
    #[inline]
    pub fn marker(&self, wait_list: &[&Event]) -> Result<Event, Error> {
        enqueue(&self.0, Kind::Marker, wait_list, true).map(Event::new)
    }

    /// As [`barrier`].
    #[inline]
    pub fn barrier(&self, wait_list: &[&Event]) -> Result<Event, Error> {
        enqueue(&self.0, Kind::Barrier, wait_list, true).map(Event::new)
    }

    /// A marker that makes no event.
    #[inline]
    pub fn marker_without_event(&self, wait_list: &[&Event]) -> Result<(), Error> {
        enqueue(&self.0, Kind::Marker, wait_list, false).map(drop)
    }

    /// A barrier that makes no event. In the legacy form it needs fewer calls and orders less.
    #[inline]
    pub fn barrier_without_event(&self, wait_list: &[&Event]) -> Result<(), Error> {
        enqueue(&self.0, Kind::Barrier, wait_list, false).map(drop)
    }
}

fn choose(queue: &CommandQueue) -> Result<Chosen, Error> {
    // SAFETY: each caller drops the result while it still borrows the queue.
    unsafe { Chosen::new(Loader::by_name()?, queue.get(), None) }
}

#[inline]
fn enqueue(
    queue: &Chosen,
    kind: Kind,
    wait_list: &[&Event],
    want_event: bool,
) -> Result<RawEvent, Error> {
    // SAFETY: an `Event` holds a reference to its event.
    let enqueue = |list: &[RawEvent]| unsafe { queue.enqueue(kind, list, want_event) };
    // The usual lists are short, and an allocation would show beside a fast driver's call.
    let mut short = [core::ptr::null_mut(); 8];
    match short.get_mut(..wait_list.len()) {
        Some(list) => {
            list.iter_mut().zip(wait_list).for_each(|(raw, event)| *raw = event.get());
            enqueue(list)
        }
        None => enqueue(&wait_list.iter().map(|event| event.get()).collect::<Vec<_>>()),
    }
}
