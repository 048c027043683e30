//! Stands between the driver and the program's callbacks, to record when and where they run and
//! to tell their calls from the driver's own.

use crate::call::Call;
use crate::log::Fields;
use crate::route::Route;
use crate::wire::{CallbackKind, Function, Object, Role, Tag};
use crate::{clock, failure, host_data, memory, process, thread};
use opencl_sys::CL_COMPLETE;
use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

#[derive(Clone, Copy)]
struct Registration {
    function: usize,
    user_data: u64,
    kind: CallbackKind,
    number: u64,
    route: &'static Route,
}

/// A registration that the driver has yet to accept.
pub struct PendingRegistration(*mut Registration, CallbackKind);

impl CallbackKind {
    /// Whether the driver runs it exactly once, and only if its call succeeded. Others are kept
    /// until exit: an error callback runs many times, and a failed build may still call back.
    fn runs_once(self) -> bool {
        !matches!(self, Self::ContextError | Self::Build)
    }
}

/// Swaps the program's callback and user data for ours.
pub fn intercept(call: &mut Call, kind: CallbackKind) -> Option<PendingRegistration> {
    static REGISTERED: AtomicU64 = AtomicU64::new(0);
    let function =
        Some(call.arguments.get(Role::Notify(kind)) as usize).filter(|&address| address != 0)?;
    call.registration = REGISTERED.fetch_add(1, Relaxed) + 1;
    let registration = Registration {
        function,
        user_data: call.arguments.get(Role::UserData),
        kind,
        number: call.registration,
        route: call.route,
    };
    let registration = if kind.runs_once() {
        Box::into_raw(Box::new(registration))
    } else {
        crate::leak_reachable(registration)
    };
    if kind == CallbackKind::EventStatus {
        process::get().callbacks.expect(call.handle(Object::Event));
    } else if call.function() == Function::clSetContextDestructorCallback {
        process::get().callbacks.on_a_context.store(true, Relaxed);
    }
    let ours = match kind {
        CallbackKind::Build | CallbackKind::Destructor => with_user_data_at::<1> as *const (),
        CallbackKind::EventStatus => with_user_data_at::<2> as *const (),
        CallbackKind::ContextError | CallbackKind::SvmFree => with_user_data_at::<3> as *const (),
    };
    // SAFETY: `ours` takes that kind of callback's arguments, and the registration lasts until it has run.
    call.arguments = unsafe { call.arguments.with_callback(ours, registration as u64) };
    Some(PendingRegistration(registration, kind))
}

impl PendingRegistration {
    pub fn free_if_refused(self, call: &Call) {
        if !call.succeeded() && self.1.runs_once() {
            // SAFETY: the driver refused it, so nothing else has the pointer.
            drop(unsafe { Box::from_raw(self.0) });
            if self.1 == CallbackKind::EventStatus {
                process::get().callbacks.settle(process::get(), call.handle(Object::Event), false);
            }
        }
    }
}

/// Every callback takes at most four words, all in registers, with its user data last.
unsafe extern "system" fn with_user_data_at<const INDEX: usize>(a: u64, b: u64, c: u64, d: u64) {
    let mut words = [a, b, c, d];
    let pointer = words[INDEX] as *mut Registration;
    // SAFETY: the driver hands back what `intercept` gave it.
    let registration = unsafe { *pointer };
    if registration.kind.runs_once() {
        // SAFETY: this is its one run.
        drop(unsafe { Box::from_raw(pointer) });
    }
    let answers = match registration.kind {
        CallbackKind::ContextError if failure::is_asking() => return,
        // SAFETY: a build callback's first argument is its program.
        CallbackKind::Build => unsafe { failure::after_build(registration.route, a) },
        _ => Vec::new(),
    };
    words[INDEX] = registration.user_data;
    let status = if registration.kind == CallbackKind::EventStatus { b as i32 } else { 0 };
    // SAFETY: an error callback's first argument is its message.
    let message = unsafe {
        memory::text(if registration.kind == CallbackKind::ContextError { a } else { 0 })
    };

    // SAFETY: the program's own callback, with the arguments that the driver meant for it.
    let callback = unsafe {
        std::mem::transmute::<usize, extern "system" fn(u64, u64, u64, u64)>(registration.function)
    };
    let local = thread::local();
    let windows = process::get().windows.as_ref();
    let is_paused = windows.is_some_and(|windows| !windows.period(local).is_recorded);
    let was_muted = Cell::new(false);
    local.run_callback(
        |thread| {
            was_muted.set(thread.chunk.mute(is_paused));
            if status < 0 || registration.kind == CallbackKind::ContextError {
                thread.process.saw_failure.store(true, Relaxed);
            }
            if registration.kind == CallbackKind::EventStatus {
                host_data::compare_recent(thread, host_data::Moment::Other);
                let process = thread.process;
                process.callbacks.settle(process, a, status <= CL_COMPLETE);
                if status == CL_COMPLETE && process.queues.holds_events() {
                    process.deferred.extend(process.positions.find(a));
                }
            }
            let bound = Fields::bound(5, message.map_or(0, <[u8]>::len));
            thread.sample();
            thread.chunk.write(Tag::CallbackEnter, bound, |fields| {
                fields.time(clock::tick());
                fields.number(registration.kind as u64);
                fields.number(registration.number);
                fields.signed(status.into());
                fields.text(message);
            });
            failure::record(thread, registration.number, &{ answers });
        },
        || callback(words[0], words[1], words[2], words[3]),
        |thread| {
            let now = clock::tick();
            thread.chunk.mute(is_paused);
            thread.chunk.write(Tag::CallbackExit, Fields::bound(1, 0), |fields| fields.time(now));
            thread.sample();
            thread.chunk.mute(was_muted.get());
        },
    );
}
