//! Looks for finished commands among those that the program has not proved complete. Such a query
//! may block for a whole kernel, so this is work for the shim's own thread.

use super::proofs::{Asker, collect_finished};
use super::{Held, Queue};
use crate::process::Process;
use crate::thread::Local;
use opencl_sys::{CL_COMPLETE, CL_QUEUED};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// How hard to look.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Effort {
    /// Not at many unfinished commands.
    Quick,
    /// At all of a queue that is out of order.
    Thorough,
}

pub(super) fn search(process: &Process, local: &Local, effort: Effort) {
    process.queues.visit(|queue| search_queue(process, local, queue, effort));
}

fn search_queue(process: &Process, local: &Local, queue: &Arc<Queue>, effort: Effort) {
    // In order too, a few more are tried: a failed command or a marker may not show that it is over.
    let mut misses_left = match (queue.is_out_of_order(), effort) {
        (true, Effort::Thorough) => usize::MAX,
        _ => 64,
    };
    let (mut tickets, mut missed) = (0..process.queues.tickets(), None);
    while misses_left > 0
        && process.sweeper.may_go_on()
        && let Some((ticket, held)) = queue.take(tickets.clone())
    {
        tickets.start = ticket + 1;
        let (earlier, mut found) = (held.earlier, None);
        let is_over =
            process.callbacks.admit(process, Asker::Shim, queue, (ticket, held), |held| {
                found = status(queue, ticket, &held, process.saw_failure.load(Relaxed));
                held.conclude(process, local, queue, ticket, found)
            });
        if is_over == Some(false) {
            (misses_left, missed) = (misses_left - 1, missed.or(Some(ticket)));
        } else if found == Some(CL_COMPLETE)
            && let Some(first) = missed.take_if(|first| *first < earlier)
        {
            collect_finished(process, local, Asker::Shim, queue, first..earlier);
            misses_left = misses_left.max(64);
        }
    }
}

/// A command's status, if asking for it starts nothing. That query flushes on some drivers and
/// enqueues a marker on others, and a profiling query does neither. So it is made for a command whose
/// times show that it is over, which a failed one's may too; and for other flushed ones only if we
/// `insist`.
fn status(queue: &Queue, ticket: u64, held: &Held, insist: bool) -> Option<i32> {
    let (event, is_flushed) = (held.event(queue), queue.is_flushed(ticket));
    let may_ask = match event.end() {
        // NVIDIA answers about an unfinished command with stale times, but has no queued time then.
        Some(end) => is_flushed || event.queued().is_some_and(|it| (1..=end).contains(&it)),
        None => {
            is_flushed && (insist || !queue.is_profiled()) && !queue.family.status_query_enqueues()
        }
    };
    may_ask.then(|| event.status())?
}

/// At exit: asks about every held event once. Nothing is waited for or released, since drivers
/// that are being torn down survive only queries.
pub fn last_look(process: &Process, local: &Local) {
    // The exit handler runs twice, and the second time the driver's own have run.
    if local.callbacks.get() != 0 || !process.queues.has_new_events.swap(false, Relaxed) {
        return;
    }
    process.queues.visit(|queue| {
        process.queues.with_all_held(queue, |ticket, held| {
            process.sweeper.note_progress();
            if held.is_ours()
                && !process.sweeper.is_left_behind()
                && !process.callbacks.is_due(queue, held)
                && let Some(status) = last_status(process, queue, ticket, held)
            {
                held.record(local, queue, status);
            }
        });
    });
}

/// A status query may flush, and so start work as the driver is torn down. An unflushed command with
/// no end time has not completed; only after some failure is it worth asking whether it failed too.
fn last_status(process: &Process, queue: &Queue, ticket: u64, held: &Held) -> Option<i32> {
    let event = held.event(queue);
    let is_worth_it = queue.is_flushed(ticket) || process.saw_failure.load(Relaxed);
    if is_worth_it && !queue.family.status_query_enqueues() || event.end().is_some() {
        return event.status();
    }
    // AMD gives a command its end only when a marker ends its batch, so it may well have run.
    (queue.is_profiled() && !queue.family.status_query_enqueues()).then_some(CL_QUEUED)
}
