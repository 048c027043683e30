//! Lets go of finished commands' events once the program has released memory. On Intel's CPU
//! runtime an event keeps its command's buffers alive, and a program need never wait.

use super::Queue;
use super::collect::{Effort, collect, final_times};
use crate::lock;
use crate::process::Process;
use crate::thread::Local;
use std::sync::Arc;

/// Any event that is held now may keep released memory alive.
pub fn mark(process: &Process) {
    process.queues.visit(usize::MAX, |queue| queue.mark_for_reclaim());
}

/// Collects from the queues with marked events, for as long as it `may`. True if some remain.
pub fn collect_marked(process: &Process, local: &Local, may: impl Fn() -> bool) -> bool {
    let mut remain = false;
    process.queues.visit(usize::MAX, |queue| {
        while has_marked(queue) && may() {
            collect(process, local, queue, Effort::Passive);
            if !infer_flushed_markers(process, queue) {
                break;
            }
        }
        remain |= has_marked(queue);
    });
    remain
}

/// The same at once, for every event.
pub fn collect_all(process: &Process, local: &Local) {
    if local.callbacks.get() == 0 {
        mark(process);
        collect_marked(process, local, || true);
    }
}

fn has_marked(queue: &Queue) -> bool {
    let looked_at = if queue.is_out_of_order() { usize::MAX } else { 1 };
    lock(&queue.pending).held.iter().take(looked_at).any(|held| queue.is_marked(held))
}

/// A marker's times may not show that it has finished, and if it was never flushed its status
/// cannot be asked. But a later command that has finished shows that the driver has taken both.
fn infer_flushed_markers(process: &Process, queue: &Arc<Queue>) -> bool {
    const MOST: usize = 32;
    let mut found = false;
    process.queues.with_list(queue, |list| {
        let unflushed = list.iter().take(MOST).filter(|it| it.is_ours() && !queue.is_flushed(it));
        let mut ended = unflushed.take_while(|held| queue.event(held).end().is_some());
        if let Some(held) = ended.find(|held| final_times(queue, held).is_some()) {
            queue.mark_flushed_through(held);
            found = true;
        }
    });
    found
}
