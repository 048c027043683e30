//! Queries that would show our profiling flag or our references, or that hand back an object or
//! a status which the model must know of.

use crate::call::Call;
use crate::memory::Lent;
use crate::wire::{Function, Function::*, Object, Role, STATUS_LANE};
use crate::{host_data, os, process, timing};
use opencl_sys::*;

/// Answers a `clGet...Info` call from bytes of our own.
pub fn answer(bytes: &[u8], room: usize, value: Lent, size_ret: Lent) -> i32 {
    if !value.is_null() && room < bytes.len() {
        return CL_INVALID_VALUE;
    }
    bytes.iter().enumerate().for_each(|(place, &byte)| value.set(place, byte));
    size_ret.set(0, bytes.len());
    CL_SUCCESS
}

#[derive(Clone, Copy, PartialEq)]
pub enum Concern {
    HandsBack(Object),
    Status,
    EventReferences,
    /// A count that includes what our events keep alive.
    OtherReferences,
    QueueFlags,
    QueueList,
}

#[inline(always)]
pub fn concern(function: Function, call: &Call) -> Option<Concern> {
    use Concern::*;
    Some(match (function, call.arguments[1] as u32) {
        (clGetEventInfo, CL_EVENT_COMMAND_EXECUTION_STATUS) => Status,
        (clGetEventInfo, CL_EVENT_REFERENCE_COUNT) => EventReferences,
        (clGetCommandQueueInfo, CL_QUEUE_REFERENCE_COUNT)
        | (clGetContextInfo, CL_CONTEXT_REFERENCE_COUNT)
        | (clGetMemObjectInfo, CL_MEM_REFERENCE_COUNT)
        | (clGetKernelInfo, CL_KERNEL_REFERENCE_COUNT) => OtherReferences,
        (clGetCommandQueueInfo, CL_QUEUE_PROPERTIES) => QueueFlags,
        (clGetCommandQueueInfo, CL_QUEUE_PROPERTIES_ARRAY) => QueueList,
        (clGetEventInfo, CL_EVENT_COMMAND_QUEUE)
        | (clGetCommandQueueInfo, CL_QUEUE_DEVICE_DEFAULT) => HandsBack(Object::Queue),
        (clGetEventInfo, CL_EVENT_CONTEXT)
        | (clGetCommandQueueInfo, CL_QUEUE_CONTEXT)
        | (clGetMemObjectInfo, CL_MEM_CONTEXT)
        | (clGetSamplerInfo, CL_SAMPLER_CONTEXT)
        | (clGetProgramInfo, CL_PROGRAM_CONTEXT)
        | (clGetKernelInfo, CL_KERNEL_CONTEXT) => HandsBack(Object::Context),
        (clGetKernelInfo, CL_KERNEL_PROGRAM) => HandsBack(Object::Program),
        (clGetMemObjectInfo, CL_MEM_ASSOCIATED_MEMOBJECT) | (clGetImageInfo, CL_IMAGE_BUFFER) => {
            HandsBack(Object::Memory)
        }
        _ => return None,
    })
}

/// The answer of a query that succeeded, if the program gave room for one.
fn answered<T: Copy>(call: &Call) -> Option<T> {
    let fits = call.succeeded() && call.arguments[2] as usize >= size_of::<T>();
    fits.then(|| call.lent_as(Role::Answer).get(0))?
}

pub fn query(call: &mut Call, concern: Concern) {
    let process = process::get();
    let (object, value) = (call.arguments[0], call.lent_as(Role::Answer));
    match concern {
        Concern::EventReferences => {
            let ours = process.queues.references_while(object, || call.forward());
            if let Some(count) = answered::<u32>(call) {
                value.set(0, count.saturating_sub(ours));
            }
        }
        Concern::OtherReferences => {
            let errno = os::Errno::keep();
            timing::let_finished_go(process, call.local);
            drop(errno);
            call.forward();
        }
        Concern::QueueList => replay_list(call),
        Concern::Status => {
            host_data::before_poll(process, call);
            call.forward();
        }
        _ => call.forward(),
    }
    match concern {
        Concern::Status if let Some(status @ ..=CL_COMPLETE) = answered::<i32>(call) => {
            call.exit(&[(STATUS_LANE, i64::from(status) as u64)]);
            let _errno = os::Errno::keep();
            host_data::after_poll(process, call, true);
            timing::after_wait(process, call.local, &[]);
        }
        Concern::Status if answered(call) == Some(CL_RUNNING) => {
            call.exit(&[]);
            host_data::after_poll(process, call, false);
        }
        Concern::HandsBack(kind) if let Some(handle) = answered(call) => {
            call.exit(&[(kind as usize, handle)]);
            if kind == Object::Queue
                && let Some(queue) = process.queues.get(handle)
            {
                queue.hand_back();
            }
        }
        Concern::QueueFlags if let Some(flags) = answered::<u64>(call) => {
            if process.queues.get(object).is_some_and(|queue| queue.is_forced()) {
                value.set(0, flags & !CL_QUEUE_PROFILING_ENABLE);
            }
            call.exit(&[]);
        }
        _ => call.exit(&[]),
    }
}

/// Gives the program its own property list, on a driver that knows the query at all.
fn replay_list(call: &mut Call) {
    let queue = process::get().queues.get(call.arguments[0]);
    let Some(list) = queue.as_ref().and_then(|queue| queue.own_list.as_ref()) else {
        return call.forward();
    };
    let (room, value, size_ret) = (call.arguments[2] as usize, call.lent(3), call.lent(4));
    let mut size = 0_usize;
    call.arguments[2..5].copy_from_slice(&[0, 0, &raw mut size as u64]);
    call.forward();
    if call.succeeded() {
        // A driver that keeps no list would not have kept the program's either.
        let bytes: Vec<u8> = list.iter().flat_map(|word| word.to_ne_bytes()).take(size).collect();
        call.answer(answer(&bytes, room, value, size_ret));
    }
}

/// `clGetEventProfilingInfo`: a queue without profiling has no times.
pub fn profiling(call: &mut Call) {
    let (queues, event) = (&process::get().queues, call.arguments[0]);
    let queue =
        (event != 0).then(|| call.route.info(clGetEventInfo, event, CL_EVENT_COMMAND_QUEUE));
    if queue.flatten().and_then(|handle| queues.get(handle)).is_some_and(|queue| queue.is_forced())
    {
        call.answer(CL_PROFILING_INFO_NOT_AVAILABLE);
    } else {
        call.forward();
    }
    call.exit(&[]);
}

/// `clSetCommandQueueProperty`: profiling stays on underneath whatever the program sets.
pub fn set_property(call: &mut Call) {
    let process = process::get();
    let [handle, flags, enable, ..] = call.arguments;
    let (queue, enable) = (process.queues.get(handle), enable as u32 != 0);
    let keep_on = !enable && queue.is_some() && process.settings.timing != crate::wire::Timing::Off;
    if keep_on {
        call.arguments[1] &= !CL_QUEUE_PROFILING_ENABLE;
    }
    call.forward();
    if let Some(queue) = queue.filter(|_| call.succeeded()) {
        if let Some(old) = call.lent(3).get::<u64>(0).filter(|_| queue.is_forced()) {
            call.lent(3).set(0, old & !CL_QUEUE_PROFILING_ENABLE);
        }
        if flags & CL_QUEUE_PROFILING_ENABLE != 0 {
            process.queues.set_forced(&queue, keep_on);
        }
        if flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0 {
            queue.set_out_of_order(enable);
        }
    }
    call.exit(&[]);
}
