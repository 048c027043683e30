//! Follows what the program has proved complete, and collects those commands.
//!
//! A wait, a status or a callback proves its own command, those before it on a queue that is in
//! order, and whatever any of these had in its wait list.

use super::{Held, Position, Queue};
use crate::call::Call;
use crate::process::Process;
use crate::thread::Local;
use crate::wire::{Action, Object, Role};
use crate::{lock, meter, os};
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

/// Notes a command that the driver has taken, with the `event` that the program got and the one that
/// we hold. `tickets` is the count from before the call.
#[inline(always)]
pub fn follow(
    process: &Process,
    call: &Call,
    queue: &Arc<Queue>,
    tickets: u64,
    event: Option<u64>,
    held: Option<Held>,
) -> Position {
    let list = || call.arguments.words(Role::List(Object::Event));
    let in_order = !queue.is_out_of_order();
    let only_orders = matches!(call.function().action(), Action::Enqueue(kind) if !kind.is_work());
    let earlier = if in_order || only_orders && list().next().is_none() { tickets } else { 0 };
    let mut position = Position { queue: queue.handle, earlier, ticket: 0 };
    let mut links = (list().take_while(|_| process.queues.holds_events()))
        .filter_map(|event| process.positions.find(event))
        .filter(|other| !in_order || other.queue != queue.handle)
        .peekable();
    if held.is_some() || links.peek().is_some() {
        let _errno = os::Errno::keep();
        position.ticket = process.queues.push(queue, earlier, held, links);
    }
    if let Some(event) = event {
        process.positions.set(event, position, queue.is_forced());
    }
    position
}

/// Proofs that are left to the shim's thread. Past a limit the oldest go, which later ones
/// mostly include.
#[derive(Default)]
pub struct Deferred {
    positions: Mutex<VecDeque<Position>>,
    /// With those that it is working on.
    count: AtomicUsize,
}

impl Deferred {
    pub fn extend(&self, positions: impl IntoIterator<Item = Position>) {
        const MOST: usize = 1 << 14;
        let _errno = os::Errno::keep();
        for position in positions {
            let mut all = lock(&self.positions);
            match all.len() {
                MOST => drop(all.pop_front()),
                _ => drop(self.count.fetch_add(1, Relaxed)),
            }
            all.push_back(position);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.count.load(Relaxed) == 0
    }

    pub(super) fn collect(&self, process: &Process, local: &Local, asker: Asker) {
        let positions = Vec::from(std::mem::take(&mut *lock(&self.positions)));
        let count = positions.len();
        collect(process, local, asker, positions);
        self.count.fetch_sub(count, Relaxed);
    }
}

/// Whose thread this is.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Asker {
    Program,
    Shim,
}

/// The program has learnt that these commands are complete.
pub fn after_wait(process: &Process, local: &Local, proved: impl IntoIterator<Item = Position>) {
    if !process.queues.holds_events() {
        return;
    }
    // Inside a callback some drivers deadlock on a query.
    if local.callbacks.get() != 0 {
        return process.deferred.extend(proved);
    }
    on_programs_time(process, local, || {
        collect(process, local, Asker::Program, Vec::from_iter(proved));
    });
}

/// Lets go of the events of all that the program has proved complete, before a call whose effect
/// depends on what they keep alive.
pub fn catch_up(process: &Process, local: &Local) {
    if local.callbacks.get() != 0 || process.deferred.is_empty() {
        return;
    }
    let _errno = os::Errno::keep();
    on_programs_time(process, local, || {
        process.deferred.collect(process, local, Asker::Program);
        if !process.deferred.is_empty() {
            process.sweeper.await_round();
        }
    });
}

/// The program has learnt that some command failed, which proves nothing of the others. It may abort
/// next, so their statuses are read now.
pub fn after_failure(process: &Process, local: &Local) {
    process.sweeper.look_now(process, local);
}

/// Past the cap on held events, has the finished ones collected. Then the oldest go untimed.
pub fn keep_to_cap(process: &Process, local: &Local) {
    let (queues, cap) = (&process.queues, process.settings.max_held_events);
    if queues.held_events() <= cap {
        return;
    }
    process.sweeper.look_now(process, local);
    queues.visit(|queue| {
        while queues.held_events() > cap - cap / 4
            && let Some((_, held)) = queue.take(0..u64::MAX)
        {
            process.sink.status.untimed.fetch_add(1, Relaxed);
            held.release(process, queue);
        }
    });
}

/// Collects while the program waits to go on, which the trace and the budget must know.
pub(super) fn on_programs_time(process: &Process, local: &Local, collect: impl FnOnce()) {
    let before = process.queues.held_events();
    let took = meter::lump(local, collect);
    process.sampler.note_collecting(took, before.saturating_sub(process.queues.held_events()));
}

fn collect(process: &Process, local: &Local, asker: Asker, mut proved: Vec<Position>) {
    let mut last: Option<Arc<Queue>> = None;
    while let Some(position) = proved.pop() {
        last = last.filter(|it| it.handle == position.queue);
        last = last.or_else(|| process.queues.get(position.queue));
        let Some(queue) = &last else { continue };
        if asker == Asker::Program && queue.family.query_may_wait() && process.sweeper.is_running()
        {
            process.deferred.extend([position]);
            process.sweeper.wake_for_proofs();
            continue;
        }
        for tickets in [0..position.earlier, position.ticket..position.ticket + 1] {
            queue.take_links(tickets.clone(), &mut proved);
            collect_finished(process, local, asker, queue, tickets);
        }
    }
}

/// Collects a queue's commands with these tickets, which are known to have finished.
pub(super) fn collect_finished(
    process: &Process,
    local: &Local,
    asker: Asker,
    queue: &Arc<Queue>,
    mut tickets: Range<u64>,
) {
    // One at a time, so that a thread whose wait returns meanwhile finds the rest.
    while (asker == Asker::Program || process.sweeper.may_go_on())
        && let Some((ticket, held)) = queue.take(tickets.clone())
    {
        tickets.start = ticket + 1;
        let is_over = process.callbacks.admit(process, asker, queue, (ticket, held), |held| {
            let status = held.event(queue).status();
            held.conclude(process, local, queue, ticket, status)
        });
        // Some drivers return from a wait too early.
        if is_over == Some(false) {
            return;
        }
    }
}
