//! Queries that would show our profiling flag or our references, or that hand back an object or
//! a status which the model must know of.

use super::enqueue::queue_of_event;
use crate::call::Call;
use crate::driver::{self, Event};
use crate::wire::{Function, Function::*, HandleType, Object, Role};
use crate::{host_data, os, polls, process, timing};
use opencl_sys::*;
use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;
use zerocopy::{FromBytes, IntoBytes};

#[derive(Clone, Copy, PartialEq)]
pub enum SpecialQuery {
    ReturnsHandle(Object),
    Status,
    EventReferences,
    /// A count that includes what our events keep alive.
    OtherReferences,
    QueueFlags,
    QueueList,
}

#[inline(always)]
pub fn special_query(function: Function, call: &Call) -> Option<SpecialQuery> {
    use SpecialQuery::*;
    Some(match (function, call.arguments.get(Role::Param) as u32) {
        (clGetEventInfo, CL_EVENT_COMMAND_EXECUTION_STATUS) => Status,
        (clGetEventInfo, CL_EVENT_REFERENCE_COUNT) => EventReferences,
        (clGetCommandQueueInfo, CL_QUEUE_REFERENCE_COUNT)
        | (clGetContextInfo, CL_CONTEXT_REFERENCE_COUNT)
        | (clGetMemObjectInfo, CL_MEM_REFERENCE_COUNT)
        | (clGetKernelInfo, CL_KERNEL_REFERENCE_COUNT) => OtherReferences,
        (clGetCommandQueueInfo, CL_QUEUE_PROPERTIES) => QueueFlags,
        (clGetCommandQueueInfo, CL_QUEUE_PROPERTIES_ARRAY) => QueueList,
        (clGetEventInfo, CL_EVENT_COMMAND_QUEUE)
        | (clGetCommandQueueInfo, CL_QUEUE_DEVICE_DEFAULT) => ReturnsHandle(Object::Queue),
        (clGetEventInfo, CL_EVENT_CONTEXT)
        | (clGetCommandQueueInfo, CL_QUEUE_CONTEXT)
        | (clGetMemObjectInfo, CL_MEM_CONTEXT)
        | (clGetSamplerInfo, CL_SAMPLER_CONTEXT)
        | (clGetProgramInfo, CL_PROGRAM_CONTEXT)
        | (clGetKernelInfo, CL_KERNEL_CONTEXT) => ReturnsHandle(Object::Context),
        (clGetKernelInfo, CL_KERNEL_PROGRAM) => ReturnsHandle(Object::Program),
        (clGetMemObjectInfo, CL_MEM_ASSOCIATED_MEMOBJECT) | (clGetImageInfo, CL_IMAGE_BUFFER) => {
            ReturnsHandle(Object::Memory)
        }
        _ => return None,
    })
}

/// The answer of a query that succeeded, if the program gave room for one.
fn answered<T: FromBytes>(call: &Call) -> Option<T> {
    call.succeeded().then(|| call.arguments.answer().value().get())?
}

pub fn query(call: &mut Call, special: SpecialQuery) {
    let process = process::get();
    match special {
        SpecialQuery::EventReferences => {
            let ours = process.references.ours_while(call.handle(Object::Event), || call.forward());
            if let Some(count) = answered::<u32>(call) {
                call.arguments.answer().value().set(count.saturating_sub(ours));
            }
        }
        SpecialQuery::OtherReferences => {
            // Only what the program has proved complete can it expect to be gone from a count.
            if !process.deferred.is_empty() {
                timing::catch_up(process, call.local);
            } else if process.queues.holds_events() {
                process.sweeper.look_soon();
            }
            call.forward();
        }
        SpecialQuery::QueueList => replay_list(call),
        SpecialQuery::Status => {
            polls::before(call);
            host_data::before_poll(process, call);
            call.forward();
        }
        _ => call.forward(),
    }
    match special {
        SpecialQuery::Status if let Some(status @ ..=CL_COMPLETE) = answered::<i32>(call) => {
            call.exit(&[(HandleType::STATUS, i64::from(status) as u64)]);
            polls::after(call, status);
            let _errno = os::Errno::keep();
            if status < 0 {
                process.saw_failure.store(true, Relaxed);
            }
            host_data::after_poll(process, call, true);
            match status {
                CL_COMPLETE => {
                    let position = process.positions.find(call.handle(Object::Event));
                    timing::after_wait(process, call.local, position);
                }
                _ => timing::after_failure(process, call.local),
            }
        }
        SpecialQuery::Status if let Some(status) = answered::<i32>(call) => {
            call.exit(&[(HandleType::STATUS, status as u64)]);
            polls::after(call, status);
            if status == CL_RUNNING {
                host_data::after_poll(process, call, false);
            }
        }
        SpecialQuery::ReturnsHandle(kind) if let Some(handle) = answered(call) => {
            call.exit(&[(HandleType::of(kind), handle)]);
            if kind == Object::Queue
                && let Some(queue) = process.queues.get(handle)
            {
                queue.mark_seen_alive();
            }
        }
        SpecialQuery::QueueFlags if let Some(flags) = answered::<u64>(call) => {
            let queue = process.queues.get(call.handle(Object::Queue));
            if queue.is_some_and(|queue| queue.is_forced()) {
                call.arguments.answer().value().set(flags & !CL_QUEUE_PROFILING_ENABLE);
            }
            call.exit(&[]);
        }
        _ => call.exit(&[]),
    }
}

/// Gives the program its own property list, on a driver that knows the query at all.
fn replay_list(call: &mut Call) {
    let queue = process::get().queues.get(call.handle(Object::Queue));
    let Some(list) = queue.as_ref().and_then(|queue| queue.own_list.as_ref()) else {
        call.forward();
        if queue.is_some_and(|queue| queue.is_forced()) {
            hide_in_made_up_list(call);
        }
        return;
    };
    let size = Cell::new(0);
    call.forward_with(call.arguments.for_size_only(&size));
    if call.succeeded() {
        // A driver that keeps no list would not have kept the program's either.
        let bytes = list.as_bytes();
        call.answer(call.arguments.answer().write(bytes.get(..size.get()).unwrap_or(bytes)));
    }
}

/// Intel's GPU driver makes up a list from the flags of `clCreateCommandQueue`.
fn hide_in_made_up_list(call: &mut Call) {
    let (_errno, size) = (os::Errno::keep(), Cell::new(0));
    // With no list the program's memory is untouched, whatever it holds.
    let has_list = || {
        call.arguments.for_size_only(&size).invoke();
        size.get() >= size_of::<[u64; 2]>()
    };
    if let Some([name, flags]) = answered::<[u64; 2]>(call)
        && name == CL_QUEUE_PROPERTIES.into()
        && has_list()
    {
        call.arguments.answer().value().set([name, flags & !CL_QUEUE_PROFILING_ENABLE]);
    }
}

/// `clGetEventProfilingInfo`: a queue without profiling has no times.
pub fn profiling(call: &mut Call) {
    // SAFETY: the program is asking the driver about it too.
    let event = unsafe { Event::new(call.route, call.handle(Object::Event)) };
    // On AMD an event outlives its queue, whose address may then be another's.
    let is_hidden = match process::get().positions.hides_times(event.value()) {
        // One that is no event any more must get the driver's own error.
        Some(hides) => hides && event.info::<u32>(CL_EVENT_COMMAND_TYPE).is_some(),
        None => queue_of_event(event).is_some_and(|queue| queue.is_forced()),
    };
    if is_hidden {
        call.answer(CL_PROFILING_INFO_NOT_AVAILABLE);
    } else {
        call.forward();
    }
    call.exit(&[]);
}

/// `clSetCommandQueueProperty`: profiling stays on underneath whatever the program sets.
pub fn set_property(call: &mut Call) {
    let process = process::get();
    let queue = process.queues.get(call.handle(Object::Queue));
    let (flags, enable) =
        (call.arguments.get(Role::Flags), call.arguments.get(Role::U32) as u32 != 0);
    let keep_on = !enable && queue.is_some() && process.settings.timing != crate::wire::Timing::Off;
    let hidden = if keep_on { CL_QUEUE_PROFILING_ENABLE } else { 0 };
    let switch = queue.as_ref().filter(|it| it.is_referenced()).and_then(|it| it.switch.as_ref());
    let _in_use = switch.map(|switch| {
        let (_errno, in_use) = (os::Errno::keep(), switch.enter());
        // SAFETY: the program is about to give it to the driver.
        in_use.keep_on(unsafe { driver::Queue::new(call.route, call.handle(Object::Queue)) });
        in_use
    });
    call.forward_with(call.arguments.with_flags(flags & !hidden));
    if let Some(queue) = queue.as_ref().filter(|_| call.succeeded()) {
        let old_flags = call.arguments.flags_out();
        if let Some(old) = old_flags.get().filter(|_| queue.is_forced()) {
            old_flags.set(old & !CL_QUEUE_PROFILING_ENABLE);
        }
        if flags & CL_QUEUE_PROFILING_ENABLE != 0 {
            process.queues.set_forced(queue, keep_on);
        }
        if flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0 {
            queue.set_out_of_order(enable);
        }
    }
    call.exit(&[]);
}
