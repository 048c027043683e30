//! An event that we hold: what the driver says of it is recorded, and then it is let go.

use super::references::Count;
use super::{Class, Queue};
use crate::clock;
use crate::driver::Event;
use crate::log::Fields;
use crate::process::Process;
use crate::thread::Local;
use crate::wire::Tag;
use opencl_sys::CL_COMPLETE;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// A command's event, with one reference that is ours.
pub struct Held {
    pub(super) event: u64,
    /// With `enqueue`, names the command in the log.
    thread: u32,
    enqueue: u64,
    /// The program's references, if it has the event too.
    count: Option<Count>,
    class: Option<&'static Class>,
    /// As in its [`Position`](super::Position).
    pub(super) earlier: u64,
}

impl Held {
    /// # Safety
    /// It takes over a reference of ours, and is given only to the event's own queue.
    pub unsafe fn new(
        event: Event,
        thread: u32,
        enqueue: u64,
        count: Option<Count>,
        class: Option<&'static Class>,
    ) -> Self {
        Self { event: event.value(), thread, enqueue, count, class, earlier: 0 }
    }

    /// False once our reference has been given up, and the event must be left alone.
    pub(super) fn is_ours(&self) -> bool {
        !self.count.is_some_and(Count::is_released)
    }

    /// NULL once our reference has been given up.
    pub(super) fn event(&self, queue: &Queue) -> Event<'_> {
        // SAFETY: our reference keeps it alive.
        unsafe { Event::new(queue.route, if self.is_ours() { self.event } else { 0 }) }
    }

    /// Records a status, with the times if it is that of a complete command.
    pub(super) fn record(&self, local: &Local, queue: &Queue, status: i32) {
        let times = if status == CL_COMPLETE { self.event(queue).times() } else { [0; 4] };
        if let Some(class) = self.class.filter(|_| status == CL_COMPLETE) {
            class.note_times(times);
        }
        local.with(|thread| {
            if status < 0 {
                thread.process.saw_failure.store(true, Relaxed);
            }
            // A window's commands get their times even once it has ended.
            let was_muted = thread.chunk.mute(false);
            thread.chunk.follow_parts();
            thread.chunk.write(Tag::Outcome, Fields::bound(8, 0), |fields| {
                fields.time(clock::tick());
                fields.command(self.thread, self.enqueue);
                fields.signed(status.into());
                fields.device_times(times);
            });
            thread.chunk.mute(was_muted);
        });
    }

    /// If `status` is final, records it and lets the event go. False if it goes back to its queue.
    pub(super) fn conclude(
        self,
        process: &Process,
        local: &Local,
        queue: &Arc<Queue>,
        ticket: u64,
        status: Option<i32>,
    ) -> bool {
        match status {
            Some(status @ ..=CL_COMPLETE) => self.record(local, queue, status),
            _ if !self.is_ours() => {}
            _ => {
                process.queues.put_back(queue, ticket, self);
                return false;
            }
        }
        self.release(process, queue);
        true
    }

    pub(super) fn release(self, process: &Process, queue: &Queue) {
        // SAFETY: the reference is still ours, and handles from `event` end with `self`.
        let release = || unsafe { Event::new(queue.route, self.event).release() };
        match self.count {
            Some(count) => process.references.end(count, self.event, release),
            None => release(),
        }
        process.queues.held.fetch_sub(1, Relaxed);
    }
}
