//! Reads what the driver says of held events, records it, and lets them go.

use super::{Held, Queue};
use crate::log::Fields;
use crate::process::Process;
use crate::thread::Local;
use crate::wire::Tag;
use crate::{clock, lock, meter};
use opencl_sys::{CL_COMPLETE, CL_QUEUED};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// How hard to look.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Effort {
    /// At flushed commands, and not at many unfinished ones: the program is waiting to go on.
    Quick,
    /// At every command.
    Thorough,
    /// While the program runs on, so at no unfinished command's status: on AMD's driver that query
    /// enqueues a marker.
    Passive,
}

pub fn hold(process: &Process, local: &Local, queue: &Arc<Queue>, held: Held) {
    let cap = process.settings.max_held_events;
    // Inside a callback some drivers deadlock on a query, so there the oldest just go.
    if process.queues.push(queue, held) > cap {
        collect_finished(process, local);
        let keep = cap - cap / 4;
        process.queues.visit(usize::MAX, |queue| drop_oldest(process, queue, keep));
    }
}

/// Lets commands go untimed until the process holds only `keep`.
fn drop_oldest(process: &Process, queue: &Queue, keep: usize) {
    process.queues.while_events_unlisted(|| {
        while process.queues.held.load(Relaxed) > keep {
            let Some(held) = lock(&queue.pending).held.pop_front() else { break };
            process.sink.status.untimed.fetch_add(1, Relaxed);
            release_held(process, queue, held);
        }
    });
}

fn release_held(process: &Process, queue: &Queue, held: Held) {
    queue.release(held);
    process.queues.held.fetch_sub(1, Relaxed);
}

/// After a wait of the program's own: collects from the queues that it waited for, and from some
/// of the others that it has flushed.
pub fn after_wait(process: &Process, local: &Local, waited: &[Arc<Queue>]) {
    // Keeps a wait's cost flat among thousands of queues; the rest get their turn later.
    const OTHERS: usize = 64;
    if local.callbacks.get() != 0 || !process.queues.holds_events() {
        return;
    }
    on_programs_time(process, local, || {
        waited.iter().for_each(|queue| collect(process, local, queue, Effort::Quick));
        if process.queues.holds_events() {
            process.queues.visit(OTHERS, |queue| {
                if !waited.first().is_some_and(|first| Arc::ptr_eq(first, queue)) {
                    collect(process, local, queue, Effort::Quick);
                }
            });
        }
    });
}

/// Collects while the program waits to go on, which the trace and the budget must know.
fn on_programs_time(process: &Process, local: &Local, collect: impl FnOnce()) {
    let before = process.queues.held_events();
    let took = meter::lump(local, collect);
    process.sampler.note_collecting(took, before.saturating_sub(process.queues.held_events()));
}

/// Collects every command that is known to have finished.
pub fn collect_finished(process: &Process, local: &Local) {
    if local.callbacks.get() == 0 && process.queues.holds_events() {
        on_programs_time(process, local, || {
            process.queues.visit(usize::MAX, |it| collect(process, local, it, Effort::Thorough));
        });
    }
}

pub(super) fn collect(process: &Process, local: &Local, queue: &Arc<Queue>, effort: Effort) {
    let mut misses_left = match effort {
        Effort::Quick => 8,
        Effort::Passive => 64,
        Effort::Thorough => usize::MAX,
    };
    let count = lock(&queue.pending).held.len();
    process.queues.while_events_unlisted(|| {
        // One at a time, so that a thread whose wait returns meanwhile finds the rest.
        for _ in 0..count {
            let Some(held) = lock(&queue.pending).held.pop_front() else { break };
            if !held.is_ours() {
                release_held(process, queue, held);
            } else if let Some((status, times)) = finished(queue, &held, effort) {
                record(local, &held, status, times);
                release_held(process, queue, held);
            } else if queue.is_out_of_order() {
                process.queues.edit(queue, |list| list.push_back(held));
                misses_left -= 1;
                if misses_left == 0 {
                    break;
                }
            } else {
                return process.queues.edit(queue, |list| list.push_front(held));
            }
        }
    });
}

fn finished(queue: &Queue, held: &Held, effort: Effort) -> Option<(i32, [u64; 4])> {
    if !queue.is_flushed(held) {
        return (effort != Effort::Quick)
            .then(|| Some((CL_COMPLETE, final_times(queue, held)?)))?;
    }
    if effort == Effort::Passive && queue.is_profiled() {
        queue.event(held).end()?;
    }
    let status = queue.event(held).status().filter(|&status| status <= CL_COMPLETE)?;
    Some((status, times(queue, held, status)))
}

/// A command's times, if they show that it has finished. A status query would flush on some
/// drivers, and a profiling query never does. NVIDIA answers one about an unfinished command with
/// stale times, but then has no queued time.
pub(super) fn final_times(queue: &Queue, held: &Held) -> Option<[u64; 4]> {
    queue.event(held).end().filter(|&end| end != 0)?;
    Some(queue.event(held).times()).filter(|times| times[0] != 0 && times[0] <= times[3])
}

fn times(queue: &Queue, held: &Held, status: i32) -> [u64; 4] {
    if status == CL_COMPLETE { queue.event(held).times() } else { [0; 4] }
}

fn record(local: &Local, held: &Held, status: i32, times: [u64; 4]) {
    if let Some(class) = held.class.filter(|_| status == CL_COMPLETE) {
        class.note_times(times);
    }
    local.with(|thread| {
        if status < 0 {
            thread.process.saw_failure.store(true, Relaxed);
        }
        thread.chunk.write(Tag::Outcome, Fields::bound(8, 0), |fields| {
            fields.time(clock::tick());
            fields.command(held.thread, held.enqueue);
            fields.signed(status.into());
            fields.device_times(times);
        });
    });
}

/// At exit: asks about every held event once. Nothing is waited for or released, since drivers
/// that are being torn down survive only queries.
pub fn query_all(process: &Process, local: &Local) {
    // The exit handler runs twice, and the second time the driver's own have run.
    if local.callbacks.get() != 0 || !process.queues.has_new_events.swap(false, Relaxed) {
        return;
    }
    process.queues.visit(usize::MAX, |queue| {
        process.queues.with_list(queue, |list| {
            for held in list.iter().filter(|held| held.is_ours()) {
                if let Some(status) = last_status(process, queue, held) {
                    record(local, held, status, times(queue, held, status));
                }
            }
        });
    });
}

/// A status query may flush, and so start work as the driver is torn down. An unflushed command with
/// no end time has not completed; only after some failure is it worth asking whether it failed too.
fn last_status(process: &Process, queue: &Queue, held: &Held) -> Option<i32> {
    if queue.is_flushed(held)
        || process.saw_failure.load(Relaxed)
        || queue.event(held).end().is_some()
    {
        return queue.event(held).status();
    }
    queue.is_profiled().then_some(CL_QUEUED)
}
