//! What the wrappers still owe a program while nothing is recorded: to hide our profiling and our
//! references, to follow its objects and callbacks, and to let go of the events that we hold.

use super::enqueue::{queue_handle, take_queue};
use crate::arguments::Arguments;
use crate::process::Process;
use crate::route::Route;
use crate::thread::Local;
use crate::wire::{Action, Function, Function::*, Role};
use crate::{call, driver};
use opencl_sys::*;

/// Whether a call must take the usual way, with its records dropped.
#[inline(always)]
pub fn needs_wrapper(function: Function, arguments: &Arguments, process: &Process) -> bool {
    let asks = |names: &[u32]| names.contains(&(arguments.get(Role::Param) as u32));
    match (function, function.action()) {
        (_, Action::Create(_) | Action::CreateMany(_) | Action::Lookup) => true,
        _ if function.callback().is_some() => true,
        (clSetCommandQueueProperty | clGetProgramBuildInfo, _) => true,
        (clEnqueueMarker | clEnqueueBarrier | clEnqueueWaitForEvents, _) => {
            process.settings.translate_legacy
        }
        (clGetEventProfilingInfo, _) if process.queues.any_forced() => true,
        (clGetEventInfo, _) if asks(&[CL_EVENT_REFERENCE_COUNT]) => true,
        (clGetCommandQueueInfo, _) if asks(&[CL_QUEUE_PROPERTIES, CL_QUEUE_PROPERTIES_ARRAY]) => {
            true
        }
        (clFlush, _) | (_, Action::Wait | Action::Retain | Action::Release | Action::Query) => {
            process.queues.holds_events()
        }
        _ => false,
    }
}

/// Forwards any other.
#[inline(always)]
pub fn forward(
    function: Function,
    arguments: &Arguments,
    process: &Process,
    local: &Local,
    route: &Route,
) -> u64 {
    arguments.recall(function);
    if matches!(function, clRetainCommandQueue | clReleaseCommandQueue) {
        count_queue(local, arguments.at(0), if function == clRetainCommandQueue { 1 } else { -1 });
    }
    if !matches!(function.action(), Action::Enqueue(_)) {
        return arguments.invoke();
    }
    let value = match process.queues.any_switch() {
        true => enqueue_without_profiling(*arguments, local, route),
        false => arguments.invoke(),
    };
    arguments.recall(function);
    if call::has_enqueued(function, value)
        && let Some(event) = arguments.event_out().get()
    {
        process.positions.forget(event);
    }
    value
}

#[inline(always)]
fn count_queue(local: &Local, handle: u64, step: i32) {
    local.with(|thread| match take_queue(thread, handle) {
        Some(queue) => {
            queue.value.count_reference(step);
            thread.live_queues.put_back(queue);
        }
        // A query has handed it back.
        None => drop(thread.process.queues.get(handle).inspect(|it| it.count_reference(step))),
    });
}

#[inline(never)]
fn enqueue_without_profiling(arguments: Arguments, local: &Local, route: &Route) -> u64 {
    let known = queue_handle(&arguments).and_then(|it| local.with(|thread| take_queue(thread, it)));
    let Some(known) = known else { return arguments.invoke() };
    let in_use = known.value.switch.as_ref().map(|switch| switch.enter());
    if let Some(in_use) = &in_use {
        // SAFETY: the program is about to give it to the driver.
        in_use.turn(unsafe { driver::Queue::new(route, known.value.handle) }, false);
    }
    let value = arguments.invoke();
    drop(in_use);
    local.with(|thread| thread.live_queues.put_back(known));
    value
}
