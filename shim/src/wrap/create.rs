//! Calls that make objects.

use super::describe;
use crate::call::Call;
use crate::timing::{self, Queue};
use crate::wire::{Function, Object, Role, Timing};
use crate::{os, process};
use opencl_sys::{
    CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_HOST_MEMORY, CL_OUT_OF_RESOURCES,
    CL_QUEUE_ON_DEVICE, CL_QUEUE_PROFILING_ENABLE, CL_QUEUE_PROPERTIES,
};

pub fn one(call: &mut Call, object: Object) {
    let held = process::get().queues.held_events();
    call.forward();
    if matches!(object, Object::Memory | Object::Shared) && held != 0 && frees_memory(call, held) {
        call.forward();
    }
    call.exit(&[(object as usize, call.value)]);
    let _errno = os::Errno::keep();
    match object {
        _ if call.value == 0 => {}
        Object::Context => describe::context(call, call.value),
        Object::Kernel => describe::kernel(call, call.value),
        Object::Memory => describe::memory(call, call.value),
        _ => {}
    }
}

/// If the call ran out of memory, lets go of the finished events that may have kept some alive.
/// True if fewer are now held than before the call.
fn frees_memory(call: &Call, held: usize) -> bool {
    let _errno = os::Errno::keep();
    let lacks = [CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_RESOURCES, CL_OUT_OF_HOST_MEMORY];
    lacks.contains(&call.result) && {
        timing::reclaim::all(process::get(), call.local);
        process::get().queues.held_events() < held
    }
}

/// `clCreateKernelsInProgram`.
pub fn kernels(call: &mut Call) {
    let mut own_count = 0_u32;
    // With no list either, the driver must see the same two NULLs.
    if call.get(Role::CountOut) == 0 && call.get(Role::ListOut) != 0 {
        call.arguments[3] = &raw mut own_count as u64;
    }
    call.forward();
    let _errno = os::Errno::keep();
    let count =
        call.lent_as(Role::CountOut).get::<u32>(0).filter(|_| call.succeeded()).unwrap_or(0);
    let made = call.lent_as(Role::ListOut).words(count.min(call.get(Role::Count) as u32) as usize);
    let made: Vec<_> = made.map(|kernel| (Object::Kernel as usize, kernel)).collect();
    call.exit(&made);
    made.iter().for_each(|&(_, kernel)| describe::kernel(call, kernel));
}

/// Makes the queue with profiling on, unless the driver refuses that.
pub fn queue(call: &mut Call) {
    const PROPERTIES: usize = 2;
    let process = process::get();
    let given = call.arguments[PROPERTIES];
    let list = (call.function != Function::clCreateCommandQueue).then(|| {
        let list = call.lent(PROPERTIES);
        list.words(list.property_words()).collect::<Vec<_>>()
    });
    let pairs = || list.iter().flat_map(|list| list.chunks_exact(2));
    let flags = match list {
        Some(_) => {
            pairs().find(|pair| pair[0] == CL_QUEUE_PROPERTIES.into()).map_or(0, |pair| pair[1])
        }
        None => given,
    };

    let wanted = process.settings.timing != Timing::Off && !process.sink.is_stopped();
    let mut forced = wanted && flags & (CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_ON_DEVICE) == 0;
    if forced {
        let ours = with_profiling(pairs());
        call.arguments[PROPERTIES] =
            if list.is_some() { ours.as_ptr() as u64 } else { flags | CL_QUEUE_PROFILING_ENABLE };
        call.forward();
        call.arguments[PROPERTIES] = given;
        forced = call.value != 0;
    }
    if !forced {
        call.forward();
    }
    call.exit(&[(Object::Queue as usize, call.value)]);

    let _errno = os::Errno::keep();
    if call.value != 0 {
        if wanted && !forced && flags & (CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_ON_DEVICE) == 0 {
            process.remark(
                "The driver refused profiling on a queue, so its commands have no measured times.",
            );
        }
        let device = call.get(Role::Of(Object::Device));
        describe::device(call, device);
        process.queues.add(
            call.value,
            Queue::new(call.route, device, flags, forced, list.filter(|_| forced)),
        );
    }
}

/// The program's property list with profiling added, and its mistakes left in for the driver.
fn with_profiling<'a>(pairs: impl Iterator<Item = &'a [u64]>) -> Vec<u64> {
    let flags = u64::from(CL_QUEUE_PROPERTIES);
    let mut list: Vec<[u64; 2]> = pairs.map(|pair| [pair[0], pair[1]]).collect();
    match list.iter_mut().find(|pair| pair[0] == flags) {
        Some(pair) => pair[1] |= CL_QUEUE_PROFILING_ENABLE,
        None => list.push([flags, CL_QUEUE_PROFILING_ENABLE]),
    }
    list.into_iter().flatten().chain([0]).collect()
}
