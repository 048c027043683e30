//! The C interface. `include/clweave_sync.h` says what each function needs of its caller, and
//! every `unsafe` block here rests on that.

use crate::error::INVALID_VALUE;
use crate::order::{Chosen, Kind};
use crate::raw::{self, RawEvent, RawQueue};
use crate::system::message_of_thread;
use crate::{Error, Form, Queue};
use alloc::boxed::Box;
use alloc::ffi::CString;
use alloc::format;
use alloc::string::ToString;
use core::ffi::{c_char, c_int};

const AUTO: c_int = 0;
const LEGACY: c_int = 1;
const WAIT_LIST: c_int = 2;

/// A `clweave_queue`.
struct Handle {
    queue: Queue,
    reason: CString,
}

/// The text of an error, ending in NUL.
pub type Message = [u8; 512];

#[cold]
fn fail(code: i32, message: &str) -> i32 {
    let mut bytes: Message = [0; _];
    bytes[..size_of::<Message>() - 1]
        .iter_mut()
        .zip(message.bytes())
        .for_each(|(to, from)| *to = from);
    if let Some(message) = message_of_thread() {
        // SAFETY: it is this thread's own.
        unsafe { message.write(bytes) };
    }
    code
}

#[inline(always)]
fn status(call: impl FnOnce() -> Result<(), Error>) -> i32 {
    call().map_or_else(|error| fail(error.code(), &error.to_string()), |()| 0)
}

/// `event` may point into the list, so it is written only once the list is done with.
#[inline]
unsafe fn enqueue(
    queue: &Chosen,
    kind: Kind,
    count: u32,
    list: *const RawEvent,
    event: *mut RawEvent,
) -> Result<(), Error> {
    // SAFETY: `list` has `count` live events, and `event` is NULL or writable.
    unsafe {
        let list = match (count, list.is_null()) {
            (0, true) => &[],
            (1.., false) => core::slice::from_raw_parts(list, count as usize),
            _ => return Err(Error::WaitList),
        };
        let made = queue.enqueue(kind, list, !event.is_null())?;
        if !event.is_null() {
            event.write(made);
        }
    }
    Ok(())
}

#[inline]
fn chosen(handle: Option<&Handle>) -> Result<&Chosen, Error> {
    handle.map(|handle| &handle.queue.0).ok_or(Error::NullQueue)
}

macro_rules! enqueuers {
    ($($kind:ident: $plain:ident, $with_handle:ident;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $plain(
            queue: RawQueue,
            count: u32,
            list: *const RawEvent,
            event: *mut RawEvent,
        ) -> i32 {
            // SAFETY: the queue and the list are valid.
            status(|| unsafe { enqueue(&raw::choose(queue)?, Kind::$kind, count, list, event) })
        }

        #[unsafe(no_mangle)]
        unsafe extern "C" fn $with_handle(
            handle: Option<&Handle>,
            count: u32,
            list: *const RawEvent,
            event: *mut RawEvent,
        ) -> i32 {
            // SAFETY: the list is valid.
            status(|| unsafe { enqueue(chosen(handle)?, Kind::$kind, count, list, event) })
        }
    )*};
}

enqueuers! {
    Marker: clweave_marker, clweave_queue_marker;
    Barrier: clweave_barrier, clweave_queue_barrier;
}

#[unsafe(no_mangle)]
unsafe extern "C" fn clweave_wait_for_queue(waiter: RawQueue, producer: RawQueue) -> i32 {
    // SAFETY: both queues are valid.
    status(|| unsafe { raw::wait_for_queue(waiter, producer) })
}

#[unsafe(no_mangle)]
extern "C" fn clweave_queue_wait_for(waiter: Option<&Handle>, producer: Option<&Handle>) -> i32 {
    status(|| chosen(waiter)?.wait_for(chosen(producer)?))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn clweave_queue_open(
    queue: RawQueue,
    form: c_int,
    handle: *mut *mut Handle,
) -> i32 {
    let forced = match form {
        _ if handle.is_null() => return fail(INVALID_VALUE, "the place for the handle is NULL"),
        AUTO => None,
        LEGACY => Some(Form::Legacy),
        WAIT_LIST => Some(Form::WaitList),
        _ => return fail(INVALID_VALUE, &format!("{form} is none of the CLWEAVE_FORM_ values")),
    };
    status(|| {
        // SAFETY: the queue is valid.
        let queue = unsafe { Queue::from_raw(queue, forced) }?;
        let reason = CString::new(queue.choice().reason.to_string()).unwrap_or_default();
        // SAFETY: `handle` is writable.
        unsafe { handle.write(Box::into_raw(Box::new(Handle { queue, reason }))) };
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn clweave_queue_close(handle: Option<Box<Handle>>) {
    drop(handle);
}

#[unsafe(no_mangle)]
extern "C" fn clweave_queue_form(handle: Option<&Handle>) -> c_int {
    match handle.map(|handle| handle.queue.choice().form) {
        None => AUTO,
        Some(Form::Legacy) => LEGACY,
        Some(Form::WaitList) => WAIT_LIST,
    }
}

#[unsafe(no_mangle)]
extern "C" fn clweave_queue_reason(handle: Option<&Handle>) -> *const c_char {
    handle.map_or(c"".as_ptr(), |handle| handle.reason.as_ptr())
}

#[unsafe(no_mangle)]
extern "C" fn clweave_last_error() -> *const c_char {
    message_of_thread().map_or(c"".as_ptr(), |message| message.as_ptr().cast())
}
