//! Enqueues, whose events are held for their times, and the waits after which those are read.

use super::{describe, legacy};
use crate::call::Call;
use crate::driver::{self, Event};
use crate::host_data::{self, Command};
use crate::os::Errno;
use crate::process::{self, Process, Settings};
use crate::timing::{self, Held, Queue};
use crate::wire::{HandleType, Object, Role, Timing};
use opencl_sys::{CL_EVENT_COMMAND_QUEUE, CL_INVALID_VALUE};
use std::cell::Cell;
use std::sync::Arc;

#[inline(always)]
pub fn enqueue(call: &mut Call) {
    let process = process::get();
    let Settings { timing, translate_legacy, .. } = process.settings;
    let queue = call.handle(Object::Queue);
    let (command, timed, plain) = call.local.with(|thread| {
        thread.chunk.enqueues += 1;
        let timed = match timing {
            Timing::All => true,
            Timing::Sampled => process.sampler.picks(call, &mut thread.sampler),
            Timing::Off => false,
        };
        let is_live = || process.queues.get(queue).is_some_and(|queue| queue.is_referenced());
        let plain = !(timed || translate_legacy || call.arguments.is_blocking())
            && thread.live_queues.holds(queue, is_live);
        let enqueue = thread.chunk.enqueues - 1;
        (Command { queue, thread: thread.chunk.thread, enqueue }, timed, plain)
    });
    host_data::before_enqueue(call);
    crate::facts::before_enqueue(call);
    if !plain {
        return enqueue_and_hold(process, call, command, timed);
    }
    call.forward();
    exit(call, command);
    if call.succeeded() {
        process.sweeper.start(process);
    }
}

/// Records the return. Gives the event that the program gets, if it asked for one.
#[inline(always)]
fn exit(call: &Call, command: Command) -> Option<u64> {
    let event = call.succeeded().then(|| call.arguments.event_out().get()).flatten();
    let outputs =
        [(HandleType::of(Object::Event), event.unwrap_or(0)), (HandleType::POINTER, call.value)];
    let maps = call.arguments.has(Role::ErrorOut);
    call.exit(&outputs[usize::from(event.is_none())..1 + usize::from(maps)]);
    if call.succeeded() {
        host_data::after_enqueue(call, command, event.unwrap_or(0));
        crate::facts::after_enqueue(call);
    }
    event
}

fn enqueue_and_hold(process: &'static Process, call: &mut Call, command: Command, timed: bool) {
    let before = Errno::keep();
    let handle = queue_handle(call);
    let known =
        handle.and_then(|handle| process.queues.get(handle)).filter(|queue| queue.is_referenced());
    let blocking = call.arguments.is_blocking();
    let earlier = known.as_ref().map_or(0, |queue| queue.enqueued());
    if blocking && let Some(queue) = &known {
        queue.mark_flushed(earlier);
    }
    let wanted = timed && !process.sink.is_stopped();

    let invalid = legacy::is_invalid(&call.arguments);
    let translates =
        process.settings.translate_legacy && known.as_ref().is_some_and(|queue| queue.has_1_2());
    let modern = translates.then(|| call.arguments.in_modern_form(call.route)).flatten();
    let (arguments, own_event) = (modern.unwrap_or(call.arguments), Cell::new(0));
    let asked = !arguments.event_out().is_null();
    drop(before);
    if invalid && modern.is_some() {
        call.answer(CL_INVALID_VALUE);
    } else if wanted && !asked && !invalid {
        call.forward_with(arguments.with_event_out(&own_event));
    } else {
        call.forward_with(arguments);
    }
    let _after = Errno::keep();
    if modern.is_some() {
        legacy::translate_result(call);
    }
    let event = exit(call, command).unwrap_or(if call.succeeded() { own_event.get() } else { 0 });
    // SAFETY: it is NULL, or the driver has just made it.
    let event = unsafe { Event::new(call.route, event) };

    let queue = match handle {
        _ if !call.succeeded() => known,
        Some(handle) => known.or_else(|| {
            // SAFETY: it has just taken a command, and its device is asked only during calls on it.
            let queue = unsafe { driver::Queue::new(call.route, handle) };
            Some(describe::unknown_queue(call, queue))
        }),
        // A command buffer runs on the queue that it was made for.
        None => queue_of_event(event),
    };
    if call.succeeded() {
        process.sweeper.start(process);
    }
    let keeps = || wanted && event.value() != 0 && (!asked || event.retain());
    let holder = queue.as_ref().filter(|_| keeps());
    match holder {
        Some(queue) => {
            let count = asked.then(|| process.references.add(event.value())).flatten();
            // SAFETY: we asked for the event, or have retained it.
            let held = unsafe { Held::new(event, command.thread, command.enqueue, count) };
            timing::hold(process, call.local, queue, held)
        }
        // SAFETY: the program did not ask for it, so its one reference is ours.
        None if !asked => unsafe { event.release() },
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

/// The queue that an enqueue names, alone or first in a list.
fn queue_handle(call: &Call) -> Option<u64> {
    let listed = || call.arguments.words(Role::List(Object::Queue)).next();
    call.arguments.find(Role::Of(Object::Queue)).or_else(listed)
}

pub(super) fn queue_of_event(event: Event) -> Option<Arc<Queue>> {
    process::get().queues.get(event.info(CL_EVENT_COMMAND_QUEUE)?)
}

/// `clFinish` and `clWaitForEvents`. Both flush, so the sweeper may collect while they block.
pub fn wait(call: &mut Call) {
    let before = Errno::keep();
    let process = process::get();
    host_data::before_wait(process, call);
    let mut queues = Vec::new();
    if !process.queues.holds_events() {
        // Nothing to collect, and nothing to mark.
    } else if let Some(queue) = call.arguments.find(Role::Of(Object::Queue)) {
        queues.extend(process.queues.get(queue));
    } else {
        let events = call.arguments.words(Role::List(Object::Event));
        // SAFETY: the call is about to give them to the driver.
        let events = events.map(|event| unsafe { Event::new(call.route, event) });
        queues.extend(events.filter_map(queue_of_event));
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
