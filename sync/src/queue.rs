use crate::loader::Loader;
use crate::order::{Chosen, Kind};
use crate::raw::{RawEvent, RawQueue, store};
use crate::{Choice, Error, Form};

/// A command queue with its form chosen once, so that each use costs no more than the raw calls.
///
/// It holds a reference to the queue, so no other queue can take that address while the choice
/// is remembered. Dropping it releases the reference, which flushes the queue.
#[derive(Debug)]
pub struct Queue(pub(crate) Chosen);

// SAFETY: nothing in it changes, and the OpenCL calls that it makes are thread-safe.
unsafe impl Send for Queue {}
// SAFETY: as for `Send`.
unsafe impl Sync for Queue {}

impl Queue {
    /// Chooses the form for a raw queue, or takes the one that is `forced`.
    ///
    /// # Safety
    /// `queue` is NULL or a live queue. A driver may crash on a form that is forced on it.
    pub unsafe fn from_raw(queue: RawQueue, forced: Option<Form>) -> Result<Self, Error> {
        // SAFETY: the caller's promise.
        unsafe { Self::retain(Loader::of_program()?, queue, forced) }
    }

    pub(crate) unsafe fn retain(
        loader: &'static Loader,
        queue: RawQueue,
        forced: Option<Form>,
    ) -> Result<Self, Error> {
        // SAFETY: the queue is alive now, and from here on our reference keeps it so.
        unsafe {
            let chosen = Chosen::new(loader, queue, forced)?;
            loader.retain_queue.call(queue)?;
            Ok(Self(chosen))
        }
    }

    /// Which form this queue uses, and why.
    pub fn choice(&self) -> Choice {
        self.0.choice
    }

    /// The queue itself.
    pub fn as_raw(&self) -> RawQueue {
        self.0.queue
    }

    /// As [`raw::marker`](crate::raw::marker).
    ///
    /// # Safety
    /// The events of `wait_list` are alive.
    #[inline]
    pub unsafe fn marker_raw(
        &self,
        wait_list: &[RawEvent],
        event: Option<&mut RawEvent>,
    ) -> Result<(), Error> {
        // SAFETY: the caller's promise.
        unsafe { store(&self.0, Kind::Marker, wait_list, event) }
    }

    /// As [`raw::barrier`](crate::raw::barrier).
    ///
    /// # Safety
    /// The events of `wait_list` are alive.
    #[inline]
    pub unsafe fn barrier_raw(
        &self,
        wait_list: &[RawEvent],
        event: Option<&mut RawEvent>,
    ) -> Result<(), Error> {
        // SAFETY: the caller's promise.
        unsafe { store(&self.0, Kind::Barrier, wait_list, event) }
    }

    /// Makes what is enqueued here from now on run after all that is on `producer` now.
    /// It flushes `producer` and does not wait on the host.
    #[inline]
    pub fn wait_for(&self, producer: &Self) -> Result<(), Error> {
        self.0.wait_for(&producer.0)
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        // SAFETY: the reference is ours. If this fails, nothing more can be done for it.
        let _ = unsafe { self.0.loader.release_queue.call(self.0.queue) };
    }
}
