//! Enqueues, whose events are held for their times, and the waits after which those are read.

use super::{describe, legacy};
use crate::call::Call;
use crate::host_data::{self, Command};
use crate::os::Errno;
use crate::process::{self, Process, Settings};
use crate::timing::{self, Held, Queue};
use crate::wire::{Function::*, Object, POINTER_LANE, Role, Timing};
use opencl_sys::{CL_EVENT_COMMAND_QUEUE, CL_INVALID_VALUE};
use std::sync::Arc;

#[inline(always)]
pub fn enqueue(call: &mut Call) {
    let process = process::get();
    let Settings { timing, translate_legacy, .. } = process.settings;
    let (command, timed, plain) = call.local.with(|thread| {
        thread.chunk.enqueues += 1;
        let timed = match timing {
            Timing::All => true,
            Timing::Sampled => process.sampler.picks(call, &mut thread.draws),
            Timing::Off => false,
        };
        let is_live =
            || process.queues.get(call.arguments[0]).is_some_and(|queue| queue.is_referenced());
        let plain = !(timed || translate_legacy)
            && call.get(Role::Blocking) as u32 == 0
            && call.function != clEnqueueCommandBufferKHR
            && thread.live_queues.holds(call.arguments[0], is_live);
        let (queue, enqueue) = (call.arguments[0], thread.chunk.enqueues - 1);
        (Command { queue, thread: thread.chunk.thread, enqueue }, timed, plain)
    });
    host_data::before_enqueue(call);
    if !plain {
        return enqueue_and_hold(process, call, command, timed);
    }
    call.forward();
    exit(call, command, true);
    if call.succeeded() {
        process.sweeper.start(process);
    }
}

/// Records the return, with the event if the pointer to it is the program's. Gives the event.
#[inline(always)]
fn exit(call: &Call, command: Command, asked: bool) -> u64 {
    let event = call.succeeded().then(|| call.lent_as(Role::EventOut).get(0)).flatten();
    let outputs = [(Object::Event as usize, event.unwrap_or(0)), (POINTER_LANE, call.value)];
    let maps = call.function.position(Role::ErrorOut).is_some();
    call.exit(&outputs[usize::from(!asked || event.is_none())..1 + usize::from(maps)]);
    if call.succeeded() {
        host_data::after_enqueue(call, command, event.filter(|_| asked).unwrap_or(0));
    }
    event.unwrap_or(0)
}

fn enqueue_and_hold(process: &'static Process, call: &mut Call, command: Command, timed: bool) {
    let before = Errno::keep();
    let handle = queue_handle(call);
    let known =
        handle.and_then(|handle| process.queues.get(handle)).filter(|queue| queue.is_referenced());
    let blocking = call.get(Role::Blocking) as u32 != 0;
    let earlier = known.as_ref().map_or(0, |queue| queue.enqueued());
    if blocking && let Some(queue) = &known {
        queue.mark_flushed(earlier);
    }
    let wanted = timed && !process.sink.is_stopped();

    // The old marker must see a NULL event as it is, and refuses it.
    let refused = call.function == clEnqueueMarker && call.get(Role::EventOut) == 0;
    let translated =
        process.settings.translate_legacy && known.as_ref().is_some_and(|queue| queue.has_1_2());
    let original = if translated { legacy::translate(call) } else { None };
    let asked = call.get(Role::EventOut) != 0;
    let mut own_event = 0_u64;
    if wanted
        && !asked
        && !refused
        && let Some(place) = call.function.position(Role::EventOut)
    {
        call.arguments[place] = &raw mut own_event as u64;
    }
    drop(before);
    match original {
        Some(original) if refused || original.lacks_list => call.answer(CL_INVALID_VALUE),
        _ => call.forward(),
    }
    let _after = Errno::keep();
    if let Some(original) = original {
        original.translate_result(call);
    }
    let event = exit(call, command, asked);

    let queue = match handle {
        _ if !call.succeeded() => known,
        Some(handle) => known.or_else(|| Some(describe::unknown_queue(call, handle))),
        // A command buffer runs on the queue that it was made for.
        None => queue_of_event(call, event),
    };
    if call.succeeded() {
        process.sweeper.start(process);
    }
    let keeps = || wanted && event != 0 && (!asked || call.route.retain(event));
    let holder = queue.as_ref().filter(|_| keeps());
    match holder {
        Some(queue) => {
            let count = asked.then(|| process.references.add(event)).flatten();
            let held = Held::new(event, command.thread, command.enqueue, count);
            timing::hold(process, call.local, queue, held)
        }
        None if event != 0 && !asked => call.route.release(event),
        None => {}
    }
    if blocking && let Some(queue) = &queue {
        // If another thread got in between, this command waits for the next flush to be collected.
        if queue.enqueued() == earlier + 1 && holder.is_some() {
            queue.mark_flushed(earlier + 1);
        }
        timing::after_wait(process, call.local, std::slice::from_ref(queue));
    }
}

fn queue_handle(call: &Call) -> Option<u64> {
    match call.function {
        clEnqueueCommandBufferKHR => {
            call.lent(1).words(call.get(Role::Count) as u32 as usize).next()
        }
        _ => Some(call.arguments[0]),
    }
}

fn queue_of_event(call: &Call, event: u64) -> Option<Arc<Queue>> {
    let handle =
        (event != 0).then(|| call.route.info(clGetEventInfo, event, CL_EVENT_COMMAND_QUEUE))??;
    process::get().queues.get(handle)
}

/// `clFinish` and `clWaitForEvents`. Both flush, so the sweeper may collect while they block.
pub fn wait(call: &mut Call) {
    let before = Errno::keep();
    let process = process::get();
    host_data::before_wait(process, call);
    let mut queues = Vec::new();
    if !process.queues.holds_events() {
        // Nothing to collect, and nothing to mark.
    } else if call.function == clFinish {
        queues.extend(process.queues.get(call.arguments[0]));
    } else {
        let events = call.lent(1).words(call.arguments[0] as u32 as usize);
        queues.extend(events.filter_map(|event| queue_of_event(call, event)));
        queues.sort_unstable_by_key(Arc::as_ptr);
        queues.dedup_by_key(|queue| Arc::as_ptr(queue));
    }
    queues.iter().for_each(|queue| queue.mark_flushed(queue.enqueued()));
    drop(before);
    call.forward();
    call.exit(&[]);
    let _after = Errno::keep();
    timing::after_wait(process, call.local, &queues);
}
