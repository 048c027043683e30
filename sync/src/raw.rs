//! The same operations on raw handles, for users of other bindings.
//!
//! Each call chooses the form afresh; a [`Queue`](crate::Queue) chooses once.

use crate::loader::Loader;
use crate::order::{Chosen, Kind};
use crate::{Choice, Error};
use core::ffi::c_void;

/// A `cl_command_queue`.
pub type RawQueue = *mut c_void;
/// A `cl_event`.
pub type RawEvent = *mut c_void;

/// Enqueues a marker that completes after `wait_list` or, if that is empty, after all earlier
/// commands of the queue. On success `event` receives its event, which the caller releases.
///
/// # Safety
/// The queue and the events are alive.
pub unsafe fn marker(
    queue: RawQueue,
    wait_list: &[RawEvent],
    event: Option<&mut RawEvent>,
) -> Result<(), Error> {
    // SAFETY: the caller's promise.
    unsafe { store(&choose(queue)?, Kind::Marker, wait_list, event) }
}

/// Enqueues a barrier: a [`marker`] that also holds back all later commands of the queue.
///
/// # Safety
/// The queue and the events are alive.
pub unsafe fn barrier(
    queue: RawQueue,
    wait_list: &[RawEvent],
    event: Option<&mut RawEvent>,
) -> Result<(), Error> {
    // SAFETY: the caller's promise.
    unsafe { store(&choose(queue)?, Kind::Barrier, wait_list, event) }
}

/// Makes what is enqueued on `waiter` from now on run after all that is on `producer` now.
/// It flushes `producer` and does not wait on the host.
///
/// # Safety
/// Both queues are alive.
pub unsafe fn wait_for_queue(waiter: RawQueue, producer: RawQueue) -> Result<(), Error> {
    // SAFETY: the caller's promise.
    unsafe {
        let waiter = choose(waiter)?;
        waiter.wait_for(&waiter.beside(producer)?)
    }
}

/// Which form the functions here use for a queue, and why.
///
/// # Safety
/// The queue is alive.
pub unsafe fn choice(queue: RawQueue) -> Result<Choice, Error> {
    // SAFETY: the caller's promise.
    Ok(unsafe { choose(queue) }?.choice)
}

pub(crate) unsafe fn choose(queue: RawQueue) -> Result<Chosen, Error> {
    // SAFETY: the caller keeps the queue alive.
    unsafe { Chosen::new(Loader::of_program()?, queue, None) }
}

#[inline]
pub(crate) unsafe fn store(
    queue: &Chosen,
    kind: Kind,
    wait_list: &[RawEvent],
    event: Option<&mut RawEvent>,
) -> Result<(), Error> {
    // SAFETY: the caller keeps the events alive.
    let made = unsafe { queue.enqueue(kind, wait_list, event.is_some()) }?;
    if let Some(event) = event {
        *event = made;
    }
    Ok(())
}
