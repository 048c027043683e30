//! Enqueues, whose events are held for their times, and the waits after which those are read.

use super::{describe, legacy};
use crate::arguments::Arguments;
use crate::call::Call;
use crate::driver::{self, Event};
use crate::host_data::{self, Command};
use crate::log::Fields;
use crate::os::Errno;
use crate::process::{self, Process};
use crate::thread::Thread;
use crate::timing::{self, Class, Entry, Held, Position, Queue};
use crate::wire::{Action, Function, HandleType, Object, Role, Tag, Timing};
use crate::{clock, meter};
use opencl_sys::{CL_EVENT_COMMAND_QUEUE, CL_INVALID_VALUE};
use std::cell::Cell;
use std::sync::Arc;

/// What is settled about an enqueue before the driver sees it.
#[derive(Clone, Copy)]
struct Plan {
    command: Command,
    class: Option<&'static Class>,
    timed: bool,
    /// The tick from which the driver's time over it is measured.
    began: u64,
    /// Above the ticket of every earlier command.
    tickets: u64,
}

/// The queue with this handle, if it is known and the program still holds it.
#[inline(always)]
pub(super) fn take_queue(thread: &mut Thread, handle: u64) -> Option<Entry<Arc<Queue>>> {
    let find = || thread.process.queues.get(handle).filter(|queue| queue.is_referenced());
    thread.live_queues.take([handle, 0, 0], find)
}

#[inline(always)]
pub(super) fn put_back(call: &Call, queue: Option<Entry<Arc<Queue>>>) {
    if let Some(queue) = queue {
        call.local.with(|thread| thread.live_queues.put_back(queue));
    }
}

#[inline(always)]
pub fn enqueue(function: Function, call: &mut Call) {
    let process = process::get();
    call.arguments.recall(function);
    let handle = queue_handle(&call.arguments);
    let (known, mut plan) = call.local.with(
        #[inline(always)]
        |thread| {
            let known = handle.and_then(|handle| take_queue(thread, handle));
            call.arguments.recall(function);
            let is_paused = thread.chunk.is_muted();
            let (class, timed) = match (process.settings.timing, &known) {
                _ if is_paused => (None, false),
                (Timing::Off, _) => (None, false),
                (_, Some(queue)) if would_stall(call, &queue.value) => (None, false),
                (Timing::All, _) | (_, None) => (None, true),
                // Two old calls give no event.
                _ if !call.arguments.has(Role::EventOut) && !process.settings.translate_legacy => {
                    (None, false)
                }
                (_, Some(queue)) => {
                    let (class, timed) = process.sampler.pick(call, &queue.value, thread);
                    (Some(class), timed)
                }
            };
            let (queue, enqueue) = (handle.unwrap_or(0), thread.chunk.enqueues);
            thread.chunk.enqueues += u64::from(!is_paused);
            let command = Command { queue, thread: thread.chunk.thread, enqueue };
            let tickets = process.queues.tickets();
            (known, Plan { command, class, timed, began: thread.chunk.tick(), tickets })
        },
    );
    call.arguments.recall(function);
    host_data::before_enqueue(call);
    call.arguments.recall(function);
    crate::facts::before_enqueue(call);
    let queue = known.as_ref().map(|entry| &entry.value);

    let may_be_off = || process.settings.timing != Timing::All || process.windows.is_some();
    let switch = queue.and_then(|it| it.switch.as_ref()).filter(|_| may_be_off());
    let in_use = switch.map(|switch| switch.enter());
    call.arguments.recall(function);
    if let Some(in_use) = &in_use {
        // SAFETY: the program is about to give it to the driver.
        let queue = unsafe { driver::Queue::new(call.route, handle.unwrap_or(0)) };
        plan.timed &= in_use.turn(queue, plan.timed);
    }
    call.arguments.recall(function);
    if plan.timed
        || queue.is_none()
        || process.settings.translate_legacy
        || call.arguments.is_blocking()
    {
        enqueue_and_hold(process, function, call, queue, plan);
    } else {
        call.forward();
        let event = exit(function, call, plan.command);
        if let Some(queue) = queue.filter(|_| call.succeeded()) {
            call.arguments.recall(function);
            // The driver has left none of our memory in the cache, so most launches touch no more.
            if event.is_some() || call.arguments.words(Role::List(Object::Event)).next().is_some() {
                timing::follow(process, call, queue, plan.tickets, event, None);
            }
            note_untimed(call, plan);
            process.sweeper.start(process);
        }
    }
    drop(in_use);
    put_back(call, known);
}

/// Whether an event of ours would turn a command that only orders others into work for the device.
#[inline(always)]
fn would_stall(call: &Call, queue: &Queue) -> bool {
    matches!(call.function().action(), Action::Enqueue(kind) if !kind.is_work())
        && queue.family.timed_marker_stalls()
        && call.arguments.event_out().is_null()
}

#[inline(always)]
fn note_untimed(call: &Call, plan: Plan) {
    let Some(class) = plan.class else { return };
    call.local.with(
        #[inline(always)]
        |thread| {
            if !call.arguments.is_blocking() {
                class.note_enqueue(false, thread.chunk.tick().saturating_sub(plan.began));
            }
            thread.process.sampler.note_left_out(thread);
        },
    );
}

/// Records what timing added to the driver's part of the enqueue.
#[inline(always)]
fn note_timed(call: &Call, queue: &Queue, plan: Plan, asked: bool) {
    call.local.with(
        #[inline(always)]
        |thread| {
            let took = thread.chunk.tick().saturating_sub(plan.began);
            if let Some(class) = plan.class.filter(|_| !call.arguments.is_blocking()) {
                class.note_enqueue(true, took);
            }
            if queue.pays_for_timing(asked) {
                queue.cost.note_enqueue(took);
                let added = timing::added_by_timing(plan.class, queue, took);
                thread.chunk.write(Tag::TimingCost, Fields::bound(1, 0), |fields| {
                    fields.number(added.map_or(0, |ticks| ticks + 1));
                });
            }
        },
    );
}

/// Now and then, measures what timing costs. Markers order nothing new in a queue that is in order.
#[inline(always)]
fn probe_if_due(call: &Call, queue: &Queue, handle: u64) -> bool {
    let is_due = queue.cost.wants_probe()
        && call.local.callbacks.get() == 0
        && !queue.is_out_of_order()
        && !queue.family.marker_disturbs()
        && queue.has_1_2();
    if is_due {
        let route = call.route;
        // SAFETY: the program is about to give the queue to the driver, which has OpenCL 1.2.
        let probe = move || unsafe { queue.cost.probe(driver::Queue::new(route, handle)) };
        meter::lump(call.local, probe);
    }
    is_due
}

/// Records the return. Gives the event that the program gets, if it asked for one.
#[inline(always)]
fn exit(function: Function, call: &Call, command: Command) -> Option<u64> {
    call.arguments.recall(function);
    let event = call.succeeded().then(|| call.arguments.event_out().get()).flatten();
    let outputs =
        [(HandleType::of(Object::Event), event.unwrap_or(0)), (HandleType::POINTER, call.value)];
    let maps = call.arguments.has(Role::ErrorOut);
    call.exit(&outputs[usize::from(event.is_none())..1 + usize::from(maps)]);
    if call.succeeded() {
        call.arguments.recall(function);
        host_data::after_enqueue(call, command, event.unwrap_or(0));
        call.arguments.recall(function);
        crate::facts::after_enqueue(call);
    }
    event
}

#[inline(always)]
fn enqueue_and_hold(
    process: &'static Process,
    function: Function,
    call: &mut Call,
    known: Option<&Arc<Queue>>,
    mut plan: Plan,
) {
    let before = Errno::keep();
    call.arguments.recall(function);
    let (handle, Plan { command, class, timed, .. }) = (queue_handle(&call.arguments), plan);
    let blocking = call.arguments.is_blocking();
    if blocking && let Some(queue) = known {
        queue.mark_flushed(plan.tickets);
    }
    let wanted = timed && !process.sink.is_stopped();

    let translates =
        process.settings.translate_legacy && known.is_some_and(|queue| queue.has_1_2());
    call.arguments.recall(function);
    let invalid = legacy::is_invalid(&call.arguments);
    let modern = call.arguments.in_modern_form(call.route).filter(|_| translates);
    let (arguments, own_event) = (modern.unwrap_or(call.arguments), Cell::new(0));
    let asked = !arguments.event_out().is_null();
    if let (Some(queue), Some(handle)) = (known, handle)
        && wanted
        && arguments.has(Role::EventOut)
        && queue.pays_for_timing(asked)
        && probe_if_due(call, queue, handle)
    {
        plan.began = clock::tick();
    }
    drop(before);
    if modern.is_none() {
        arguments.recall(function);
    }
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
    let handed_out = exit(function, call, command);
    let event = handed_out.unwrap_or(if call.succeeded() { own_event.get() } else { 0 });
    // SAFETY: it is NULL, or the driver has just made it.
    let event = unsafe { Event::new(call.route, event) };

    let found = match handle {
        _ if known.is_some() || !call.succeeded() => None,
        Some(handle) => {
            // SAFETY: it has just taken a command, and its device is asked only during calls on it.
            let queue = unsafe { driver::Queue::new(call.route, handle) };
            Some(describe::unknown_queue(call, queue))
        }
        // A command buffer runs on the queue that it was made for.
        None => queue_of_event(event),
    };
    let queue = known.or(found.as_ref());
    if call.succeeded() {
        if !timed {
            note_untimed(call, plan);
        }
        process.sweeper.start(process);
    }
    let keeps = || wanted && event.value() != 0 && (!asked || event.retain());
    let holder = queue.filter(|_| keeps());
    let held = holder.map(|queue| {
        note_timed(call, queue, plan, asked);
        let count = asked.then(|| process.references.add(event.value()));
        // SAFETY: we asked for the event, or have retained it.
        unsafe { Held::new(event, command.thread, command.enqueue, count, class) }
    });
    if holder.is_none() && !asked {
        // SAFETY: the program did not ask for it, so its one reference is ours.
        unsafe { event.release() };
    }
    let Some(queue) = queue.filter(|_| call.succeeded()) else {
        return look_if_failed(process, call);
    };
    let returned = call.local.with(|thread| thread.chunk.tick());
    let position = timing::follow(process, call, queue, plan.tickets, handed_out, held);
    if holder.is_some() && class.is_some() {
        process.sampler.note_holding(clock::tick().saturating_sub(returned));
    }
    if blocking {
        timing::after_wait(process, call.local, [position]);
    }
    timing::keep_to_cap(process, call.local);
}

fn look_if_failed(process: &Process, call: &Call) {
    if call.function().may_report_failed_command(call.result) {
        timing::after_failure(process, call.local);
    }
}

/// The queue that an enqueue names, alone or first in a list.
#[inline(always)]
pub(super) fn queue_handle(arguments: &Arguments) -> Option<u64> {
    let listed = || arguments.words(Role::List(Object::Queue)).next();
    arguments.find(Role::Of(Object::Queue)).or_else(listed)
}

pub(super) fn queue_of_event(event: Event) -> Option<Arc<Queue>> {
    process::get().queues.get(event.info(CL_EVENT_COMMAND_QUEUE)?)
}

/// `clFinish` and `clWaitForEvents`. Both flush, so the sweeper may collect while they block.
pub fn wait(call: &mut Call) {
    let before = Errno::keep();
    let process = process::get();
    host_data::before_wait(process, call);
    let tickets = process.queues.tickets();
    let finished = call.arguments.find(Role::Of(Object::Queue));
    let flush = |queue: Arc<Queue>| queue.mark_flushed(tickets);
    // Found first: once the wait is over, another thread's event may take an address.
    let mut proved = Vec::new();
    if process.queues.holds_events() {
        proved.extend(finished.map(|queue| Position { queue, earlier: tickets, ticket: 0 }));
        for event in call.arguments.words(Role::List(Object::Event)) {
            match process.positions.find(event) {
                Some(position) => proved.push(position),
                // SAFETY: the call is about to give it to the driver.
                None => drop(queue_of_event(unsafe { Event::new(call.route, event) }).map(flush)),
            }
        }
        let queues = proved.chunk_by(|a, b| a.queue == b.queue).map(|alike| alike[0].queue);
        queues.filter_map(|queue| process.queues.get(queue)).for_each(flush);
    }
    drop(before);
    call.forward();
    call.exit(&[]);
    let _after = Errno::keep();
    match call.succeeded() {
        true => timing::after_wait(process, call.local, proved),
        false => look_if_failed(process, call),
    }
}
