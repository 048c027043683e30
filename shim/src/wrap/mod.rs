//! The calls that need more than their arguments written down.

mod callbacks;
mod create;
mod describe;
mod enqueue;
mod hide;
mod legacy;
pub mod paused;
mod qualifiers;

pub use callbacks::intercept as intercept_callback;
pub use qualifiers::Changed as ChangedBuilds;

use crate::call::Call;
use crate::host_data::{self, Moment};
use crate::wire::{Action, Function, HandleType, Object, Role};
use crate::{os, process, route, timing};
use Function::*;
use std::sync::atomic::Ordering::Relaxed;

/// Forwards a call whose start is recorded, and records its return.
#[inline(always)]
pub fn finish(function: Function, call: &mut Call) {
    timing::count_references(function, call);
    if matches!(function, clReleaseContext | clReleaseCommandQueue)
        && process::get().callbacks.on_a_context.load(Relaxed)
    {
        timing::catch_up(process::get(), call.local);
    }
    match (function, function.action()) {
        (_, Action::Enqueue(_)) => enqueue::enqueue(function, call),
        (_, Action::Wait) => enqueue::wait(call),
        (_, Action::Create(Object::Queue)) => create::queue(call),
        (_, Action::Create(object)) => create::one(call, object),
        (_, Action::CreateMany(object)) => create::many(call, object),
        (_, Action::Lookup) => look_up(call),
        (clFlush, _) if !process::get().queues.holds_events() => {
            call.forward();
            call.exit(&[]);
        }
        (clFlush | clRetainCommandQueue | clReleaseCommandQueue, _) => flush(function, call),
        (clGetEventProfilingInfo, _) if process::get().queues.any_forced() => hide::profiling(call),
        (clGetProgramBuildInfo, _) if qualifiers::would_show(call) => {
            qualifiers::answer_options(call)
        }
        (clSetCommandQueueProperty, _) => hide::set_property(call),
        (_, Action::Query) if let Some(special) = hide::special_query(function, call) => {
            hide::query(call, special)
        }
        _ => {
            if function == clSetUserEventStatus {
                let status = call.arguments.get(Role::Status) as i32;
                process::get().saw_failure.fetch_or(status < 0, Relaxed);
                call.local.with(|thread| host_data::compare_recent(thread, Moment::BeforeDriver));
            }
            call.arguments.recall(function);
            qualifiers::forward(function, call);
            call.exit_of(function);
            if function == clReleaseMemObject && process::get().queues.holds_events() {
                process::get().sweeper.memory_released();
            }
        }
    }
}

#[inline(always)]
fn flush(function: Function, call: &mut Call) {
    // Found first: once the queue is released, another thread's may take its address.
    let handle = call.arguments.at(0);
    let known = call.local.with(|thread| enqueue::take_queue(thread, handle));
    let other = known.is_none().then(|| {
        let _errno = os::Errno::keep();
        process::get().queues.get(handle)
    });
    let queue =
        known.as_ref().map(|entry| &entry.value).or(other.as_ref().and_then(Option::as_ref));
    let tickets = process::get().queues.tickets();
    call.arguments.recall(function);
    call.forward();
    call.exit_of(function);
    if let Some(queue) = queue.filter(|_| call.succeeded()) {
        match function {
            clRetainCommandQueue => queue.count_reference(1),
            clReleaseCommandQueue => queue.count_reference(-1),
            _ => {}
        }
        if function != clRetainCommandQueue {
            queue.mark_flushed(tickets);
        }
    }
    enqueue::put_back(call, known);
}

/// Extension functions reach no other door, so the address itself is wrapped.
fn look_up(call: &mut Call) {
    call.forward();
    call.exit(&[(HandleType::POINTER, call.value)]);
    let _errno = os::Errno::keep();
    if let Some(function) = call.arguments.text().and_then(Function::named) {
        call.value = route::bind(function, call.value as usize, call.route) as u64;
    }
}
