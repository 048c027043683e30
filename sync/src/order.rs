//! Markers and barriers in each form. The legacy form never orders less than the other.

use crate::error::{Error, INVALID_EVENT, INVALID_EVENT_WAIT_LIST, check};
use crate::loader::{LegacyCalls, Loader, Named, WaitListCalls, WithWaitList};
use crate::raw::{RawEvent, RawQueue};
use crate::{Choice, Form};
use core::ffi::c_void;
use core::ptr::{null, null_mut};

const PLATFORM_VERSION: u32 = 0x0901;
const DEVICE_VERSION: u32 = 0x102F;
const DEVICE_PLATFORM: u32 = 0x1031;
const QUEUE_CONTEXT: u32 = 0x1090;
const QUEUE_DEVICE: u32 = 0x1091;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Marker,
    Barrier,
}

#[derive(Debug, Clone, Copy)]
enum Calls {
    Legacy(LegacyCalls),
    WaitList(WaitListCalls),
}

/// A queue with its calls chosen. It holds no reference: its maker keeps the queue alive.
#[derive(Debug)]
pub(crate) struct Chosen {
    pub loader: &'static Loader,
    pub queue: RawQueue,
    pub choice: Choice,
    context: *mut c_void,
    device: *mut c_void,
    calls: Calls,
}

impl Chosen {
    /// # Safety
    /// `queue` is NULL, or a queue that outlives the result.
    pub unsafe fn new(
        loader: &'static Loader,
        queue: RawQueue,
        forced: Option<Form>,
    ) -> Result<Self, Error> {
        // SAFETY: the queue is alive, and so are its device and that device's platform.
        let (context, device, platform_version, device_version) = unsafe {
            let (context, device) = home(loader, queue)?;
            let platform = loader.device_info.handle(device, DEVICE_PLATFORM)?;
            let platform_version = loader.platform_info.text(platform, PLATFORM_VERSION)?;
            (context, device, platform_version, loader.device_info.text(device, DEVICE_VERSION)?)
        };
        let loader_is_new = loader.wait_list.is_ok();
        let choice = Choice::new(forced, &platform_version, &device_version, loader_is_new)?;
        let calls = match choice.form {
            Form::Legacy => Calls::Legacy(loader.legacy.clone()?),
            Form::WaitList => Calls::WaitList(loader.wait_list.clone()?),
        };
        Ok(Self { loader, queue, choice, context, device, calls })
    }

    /// Chooses for another queue, without asking again about a device that both share.
    ///
    /// # Safety
    /// As for [`new`](Self::new).
    pub unsafe fn beside(&self, queue: RawQueue) -> Result<Self, Error> {
        // SAFETY: the caller's promise.
        unsafe {
            match home(self.loader, queue)? {
                (context, device) if device == self.device => Ok(Self { queue, context, ..*self }),
                _ => Self::new(self.loader, queue, None),
            }
        }
    }

    /// Gives a new event if one is wanted, and NULL if not.
    ///
    /// # Safety
    /// The events of `list` are alive.
    #[inline]
    pub unsafe fn enqueue(
        &self,
        kind: Kind,
        list: &[RawEvent],
        want_event: bool,
    ) -> Result<RawEvent, Error> {
        // SAFETY: the caller's promise.
        unsafe {
            match (&self.calls, kind) {
                (Calls::WaitList(calls), Kind::Marker) => {
                    self.new_call(calls.marker, list, want_event)
                }
                (Calls::WaitList(calls), Kind::Barrier) => {
                    self.new_call(calls.barrier, list, want_event)
                }
                (Calls::Legacy(calls), _) => self.old_calls(calls, kind, list, want_event),
            }
        }
    }

    #[inline]
    unsafe fn new_call(
        &self,
        Named(name, function): Named<WithWaitList>,
        list: &[RawEvent],
        want_event: bool,
    ) -> Result<RawEvent, Error> {
        let mut event = null_mut();
        let out = if want_event { &raw mut event } else { null_mut() };
        let first = if list.is_empty() { null() } else { list.as_ptr() };
        // SAFETY: the queue and the events are alive, and the count is the list's.
        check(name, unsafe { function(self.queue, count(list)?, first, out) })?;
        Ok(event)
    }

    #[inline]
    unsafe fn old_calls(
        &self,
        calls: &LegacyCalls,
        kind: Kind,
        list: &[RawEvent],
        want_event: bool,
    ) -> Result<RawEvent, Error> {
        if !list.is_empty() {
            // SAFETY: the queue and the events are alive, and the count is the list's.
            let code = unsafe { calls.wait.1(self.queue, count(list)?, list.as_ptr()) };
            // The old call has another code for a bad entry.
            check(
                calls.wait.0,
                if code == INVALID_EVENT { INVALID_EVENT_WAIT_LIST } else { code },
            )?;
            if !want_event {
                return Ok(null_mut());
            }
        }
        let mut event = Owned { loader: self.loader, event: null_mut() };
        if want_event || kind == Kind::Marker {
            let mut made = null_mut();
            // SAFETY: the queue is alive. The old marker must be given a place for its event.
            check(calls.marker.0, unsafe { calls.marker.1(self.queue, &mut made) })?;
            event.event = made;
        }
        if kind == Kind::Barrier {
            // SAFETY: the queue is alive. After the marker, so that later commands follow its event.
            unsafe { calls.barrier.call(self.queue) }?;
        }
        Ok(if want_event { core::mem::take(&mut event.event) } else { null_mut() })
    }

    #[inline]
    pub fn wait_for(&self, producer: &Self) -> Result<(), Error> {
        if self.context != producer.context {
            return Err(Error::DifferentContexts);
        }
        // SAFETY: both queues are alive, and so is the event until `done` is dropped. OpenCL keeps
        // it after that for as long as a command waits for it.
        unsafe {
            let event = producer.enqueue(Kind::Marker, &[], true)?;
            let done = Owned { loader: producer.loader, event };
            producer.loader.flush.call(producer.queue)?;
            self.enqueue(Kind::Barrier, &[done.event], false)?;
        }
        Ok(())
    }
}

/// A queue's context and device.
unsafe fn home(loader: &Loader, queue: RawQueue) -> Result<(*mut c_void, *mut c_void), Error> {
    if queue.is_null() {
        return Err(Error::NullQueue);
    }
    // SAFETY: the caller keeps the queue alive.
    let ask = |name| unsafe { loader.queue_info.handle(queue, name) };
    Ok((ask(QUEUE_CONTEXT)?, ask(QUEUE_DEVICE)?))
}

#[inline]
fn count(list: &[RawEvent]) -> Result<u32, Error> {
    list.len().try_into().map_err(|_| Error::WaitList)
}

/// An event, or NULL, that is released on every path.
struct Owned {
    loader: &'static Loader,
    event: RawEvent,
}

impl Drop for Owned {
    #[inline]
    fn drop(&mut self) {
        if !self.event.is_null() {
            // SAFETY: the reference is ours. If this fails, nothing more can be done for it.
            let _ = unsafe { self.loader.release_event.call(self.event) };
        }
    }
}
