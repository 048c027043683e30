//! Calls that make objects.

use super::{describe, qualifiers};
use crate::call::Call;
use crate::driver::Device;
use crate::timing::Queue;
use crate::wire::{HandleType, Notice, Object, Role, Timing};
use crate::{os, process};
use opencl_sys::{
    CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_HOST_MEMORY, CL_OUT_OF_RESOURCES,
    CL_QUEUE_ON_DEVICE, CL_QUEUE_PROFILING_ENABLE, CL_QUEUE_PROPERTIES,
};
use std::cell::Cell;

pub fn one(call: &mut Call, object: Object) {
    let held = process::get().queues.held_events();
    qualifiers::forward(call.function(), call);
    if matches!(object, Object::Memory | Object::Shared) && held != 0 && frees_memory(call, held) {
        call.forward();
    }
    call.exit(&[(HandleType::of(object), call.made())]);
    let _errno = os::Errno::keep();
    if object == Object::Event {
        process::get().positions.forget(call.value);
    }
    if call.made() != 0 {
        // SAFETY: the driver returned it.
        unsafe { describe::object(call, object, call.value) };
    }
}

/// If the call ran out of memory, lets go of the finished events that may have kept some alive.
/// True if fewer are now held than before the call.
fn frees_memory(call: &Call, held: usize) -> bool {
    let _errno = os::Errno::keep();
    let lacks = [CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_RESOURCES, CL_OUT_OF_HOST_MEMORY];
    lacks.contains(&call.result) && {
        process::get().sweeper.look_now(process::get(), call.local);
        process::get().queues.held_events() < held
    }
}

/// A call such as `clCreateKernelsInProgram`.
pub fn many(call: &mut Call, object: Object) {
    let (own_count, mut arguments) = (Cell::new(0), call.arguments);
    // With no list either, the driver must see the same two NULLs.
    if arguments.count_out().is_null() && arguments.get(Role::ListOut) != 0 {
        arguments = arguments.with_count_out(&own_count);
    }
    call.forward_with(arguments);
    let _errno = os::Errno::keep();
    let count = call.succeeded().then(|| arguments.count_out().get()).flatten().unwrap_or(0);
    let made = arguments.words(Role::ListOut).take(count as usize);
    let made: Vec<_> = made.map(|handle| (HandleType::of(object), handle)).collect();
    call.exit(&made);
    // SAFETY: the driver listed them.
    made.iter().for_each(|&(_, handle)| unsafe { describe::object(call, object, handle) });
}

/// Makes the queue with profiling on, unless the driver refuses that.
pub fn queue(call: &mut Call) {
    let (process, arguments) = (process::get(), call.arguments);
    let list: Option<Vec<_>> =
        arguments.has(Role::Properties).then(|| arguments.words(Role::Properties).collect());
    let pairs = list.as_deref().unwrap_or_default().as_chunks().0;
    let listed = pairs.iter().find(|&&[name, _]| name == CL_QUEUE_PROPERTIES.into());
    let flags = listed.map_or(arguments.get(Role::Flags), |&[_, flags]| flags);

    let wanted = process.settings.timing != Timing::Off
        && !process.sink.is_stopped()
        && flags & (CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_ON_DEVICE) == 0;
    let mut forced = wanted && (list.is_some() || arguments.has(Role::Flags));
    if forced {
        let ours = with_profiling(pairs);
        call.forward_with(
            arguments.with_flags(flags | CL_QUEUE_PROFILING_ENABLE).with_properties(&ours),
        );
        forced = call.made() != 0;
    }
    if !forced {
        call.forward();
    }
    call.exit(&[(HandleType::of(Object::Queue), call.made())]);

    let _errno = os::Errno::keep();
    if call.made() != 0 {
        if wanted && !forced {
            process.notice(Notice::ProfilingRefused, &[]);
        }
        // SAFETY: the new queue keeps it alive, and it is asked only during calls on that queue.
        let device = unsafe { Device::new(call.route, call.handle(Object::Device)) };
        describe::device(call, device);
        crate::window::made(call, call.value);
        let own_list = list.filter(|_| forced);
        process.queues.add(Queue::new(call.value, call.route, device, flags, forced, own_list));
    }
}

/// The program's property list with profiling added, and its mistakes left in for the driver.
fn with_profiling(pairs: &[[u64; 2]]) -> Vec<[u64; 2]> {
    let flags = u64::from(CL_QUEUE_PROPERTIES);
    let mut list = pairs.to_vec();
    match list.iter_mut().find(|pair| pair[0] == flags) {
        Some(pair) => pair[1] |= CL_QUEUE_PROFILING_ENABLE,
        None => list.push([flags, CL_QUEUE_PROFILING_ENABLE]),
    }
    list.push([0; 2]);
    list
}
