//! What a reader needs to tell a loop that waits for an event from a program that only looks:
//! the CPU time between status queries, their callers, and a sign for `--hang-after`.
//!
//! A loop may make millions of queries a second, so few of them pay for the first two.

use crate::call::Call;
use crate::log::Fields;
use crate::os;
use crate::wire::{Object, POLL_PERIOD_NS, Tag};
use opencl_sys::CL_COMPLETE;

/// How many queries get their whole stacks after each reading of the CPU time, and each enqueue.
const STACKS: u32 = 8;

/// What a thread keeps.
#[derive(Default)]
pub struct Polls {
    /// When to read the CPU time again.
    due: u64,
    stacks_left: u32,
    /// The event of the last query, unless the next needs its stack whatever it asks about.
    last_event: u64,
    /// The last event that was not done; 0 once it is, or the thread has enqueued.
    pending_event: u64,
    enqueues: u64,
    /// Counts the times that the thread began to wait.
    loops: u32,
}

/// Before a status query reaches the driver.
pub fn before(call: &Call) {
    call.local.with(|thread| {
        let (polls, now) = (&mut thread.polls, os::monotonic());
        let (is_due, has_enqueued) = (now >= polls.due, polls.enqueues != thread.chunk.enqueues);
        if is_due || has_enqueued {
            (polls.stacks_left, polls.last_event) = (STACKS, 0);
        }
        if has_enqueued {
            (polls.enqueues, polls.pending_event) = (thread.chunk.enqueues, 0);
        }
        if is_due {
            let _errno = os::Errno::keep();
            polls.due = now + POLL_PERIOD_NS;
            let used = os::thread_cpu_time();
            thread.chunk.write(Tag::PollCpuTime, Fields::bound(1, 0), |fields| fields.number(used));
        }
    });
}

/// Straight after the record of its return.
pub fn after(call: &Call, status: i32) {
    let event = call.handle(Object::Event);
    call.local.with(|thread| {
        let polls = &mut thread.polls;
        if status > CL_COMPLETE {
            let begins = std::mem::replace(&mut polls.pending_event, event) == 0;
            polls.loops = polls.loops.wrapping_add(begins.into());
            thread.chunk.count_poll(polls.loops);
        } else if polls.pending_event == event {
            polls.pending_event = 0;
        }
        if std::mem::replace(&mut polls.last_event, event) != event && polls.stacks_left > 0 {
            polls.stacks_left -= 1;
            call.record_stack(thread);
        }
    });
}
