//! The program's queues, and the events that we hold on each.

use super::cost::DeviceCost;
use super::line::Line;
use super::switch::Switch;
use super::{Held, Position};
use crate::driver::Device;
use crate::lock;
use crate::route::Route;
use crate::wire::Family;
use opencl_sys::{CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, CL_QUEUE_PROFILING_ENABLE};
use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, RwLock};

/// Past this many the oldest go, which later ones mostly include.
const MOST_LINKS: usize = 4096;

/// A command gets a ticket if we hold its event, or if its wait list leads to one that we may hold.
#[derive(Default)]
struct Pending {
    held: Line,
    /// A ticket, and a command in its wait list; in order.
    links: VecDeque<(u64, Position)>,
    /// Whether the queue is in `Queues::active`.
    listed: bool,
}

pub struct Queue {
    pub handle: u64,
    pub(super) route: &'static Route,
    pub family: Family,
    /// The program's property list, if the driver was given another.
    pub own_list: Option<Vec<u64>>,
    device: Device<'static>,
    has_1_2: OnceLock<bool>,
    pub cost: &'static DeviceCost,
    /// If profiling is ours alone, and can be off while a command goes untimed.
    pub switch: Option<Switch>,
    /// Whether profiling is on although the program has it off.
    forced: AtomicBool,
    asked_for_profiling: bool,
    out_of_order: AtomicBool,
    references: AtomicI32,
    seen_alive: AtomicBool,
    /// Commands with lower tickets have been flushed by the program.
    flushed: AtomicU64,
    pending: Mutex<Pending>,
}

impl Queue {
    pub fn new(
        handle: u64,
        route: &'static Route,
        device: Device<'static>,
        flags: u64,
        forced: bool,
        own_list: Option<Vec<u64>>,
    ) -> Self {
        let process = crate::process::get();
        Self {
            cost: process.sampler.cost_on(device.value()),
            switch: (forced && Switch::works_on(device)).then(Switch::default),
            handle,
            route,
            family: device.family(),
            own_list,
            device,
            has_1_2: OnceLock::new(),
            forced: forced.into(),
            asked_for_profiling: flags & CL_QUEUE_PROFILING_ENABLE != 0,
            out_of_order: (flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0).into(),
            references: 1.into(),
            seen_alive: false.into(),
            flushed: 0.into(),
            pending: Mutex::default(),
        }
    }

    pub fn has_1_2(&self) -> bool {
        self.has_1_2.get().copied().unwrap_or_else(|| {
            let answer = self.device.has_1_2();
            *self.has_1_2.get_or_init(|| answer)
        })
    }

    pub fn is_forced(&self) -> bool {
        self.forced.load(Relaxed)
    }

    /// Whether timing a command is known to make the driver do more. If the program has `asked` for
    /// the event, only profiling is ours, and that can be priced only where it can be switched off.
    #[inline]
    pub fn pays_for_timing(&self, asked: bool) -> bool {
        !asked || self.switch.is_some() && self.is_forced()
    }

    pub(super) fn is_profiled(&self) -> bool {
        self.asked_for_profiling || self.is_forced()
    }

    pub fn is_out_of_order(&self) -> bool {
        self.out_of_order.load(Relaxed)
    }

    pub fn set_out_of_order(&self, on: bool) {
        self.out_of_order.store(on, Relaxed);
    }

    pub fn count_reference(&self, step: i32) {
        self.references.fetch_add(step, Relaxed);
        self.seen_alive.store(false, Relaxed);
        if !self.is_referenced() {
            super::forget_recent();
        }
    }

    /// A query has shown the program that the queue still lives.
    pub fn mark_seen_alive(&self) {
        self.seen_alive.store(true, Relaxed);
    }

    /// Once the program has let it go, the address may be another queue's.
    pub fn is_referenced(&self) -> bool {
        self.references.load(Relaxed) > 0 || self.seen_alive.load(Relaxed)
    }

    /// The count is from before the flush began: what other threads add meanwhile may have missed it.
    pub fn mark_flushed(&self, tickets: u64) {
        if self.flushed.load(Relaxed) < tickets {
            self.flushed.fetch_max(tickets, Relaxed);
        }
    }

    pub(super) fn is_flushed(&self, ticket: u64) -> bool {
        ticket < self.flushed.load(Relaxed)
    }

    /// Takes out the oldest event with one of these tickets.
    pub(super) fn take(&self, tickets: Range<u64>) -> Option<(u64, Held)> {
        lock(&self.pending).held.take(tickets)
    }

    /// Takes out what the commands with these tickets waited for.
    pub(super) fn take_links(&self, tickets: Range<u64>, into: &mut Vec<Position>) {
        let links = &mut lock(&self.pending).links;
        let [first, end] =
            [tickets.start, tickets.end].map(|bound| links.partition_point(|it| it.0 < bound));
        into.extend(links.drain(first..end).map(|(_, position)| position));
    }

    pub(super) fn holds_any_before(&self, ticket: u64) -> bool {
        lock(&self.pending).held.first_ticket().is_some_and(|first| first < ticket)
    }
}

#[derive(Default)]
pub struct Queues {
    /// A released queue stays until its address is used again: its events may outlive it. A hash
    /// table points into the middle of its memory, which Valgrind takes for a leak.
    by_handle: RwLock<BTreeMap<u64, Arc<Queue>>>,
    /// Those that may hold events.
    active: Mutex<VecDeque<Arc<Queue>>>,
    any_forced: AtomicBool,
    any_switch: AtomicBool,
    pub(super) held: AtomicUsize,
    /// Whether any event came since all were last asked about.
    pub(super) has_new_events: AtomicBool,
    /// How many have been given out. The first is 1.
    tickets: AtomicU64,
}

impl Queues {
    pub fn get(&self, handle: u64) -> Option<Arc<Queue>> {
        self.by_handle.read().unwrap_or_else(PoisonError::into_inner).get(&handle).cloned()
    }

    pub fn add(&self, queue: Queue) -> Arc<Queue> {
        self.any_forced.fetch_or(queue.is_forced(), Relaxed);
        self.any_switch.fetch_or(queue.switch.is_some(), Relaxed);
        let queue = Arc::new(queue);
        self.by_handle
            .write()
            .unwrap_or_else(PoisonError::into_inner)
            .insert(queue.handle, queue.clone());
        super::forget_recent();
        queue
    }

    pub fn set_forced(&self, queue: &Queue, forced: bool) {
        queue.forced.store(forced, Relaxed);
        self.any_forced.fetch_or(forced, Relaxed);
    }

    pub fn any_forced(&self) -> bool {
        self.any_forced.load(Relaxed)
    }

    pub fn any_switch(&self) -> bool {
        self.any_switch.load(Relaxed)
    }

    pub fn held_events(&self) -> usize {
        self.held.load(Relaxed)
    }

    pub fn holds_events(&self) -> bool {
        self.held_events() != 0
    }

    /// Above every ticket so far.
    #[inline(always)]
    pub fn tickets(&self) -> u64 {
        self.tickets.load(Relaxed) + 1
    }

    /// Takes on a command's event and the commands that it waits for, and gives its ticket.
    #[inline]
    pub(super) fn push(
        &self,
        queue: &Arc<Queue>,
        earlier: u64,
        held: Option<Held>,
        links: impl Iterator<Item = Position>,
    ) -> u64 {
        self.edit(queue, |pending| {
            let ticket = self.tickets.fetch_add(1, Relaxed) + 1;
            if let Some(mut held) = held {
                self.held.fetch_add(1, Relaxed);
                self.has_new_events.store(true, Relaxed);
                held.earlier = earlier;
                pending.held.put(ticket, held);
            }
            pending.links.extend(links.map(|position| (ticket, position)));
            while pending.links.len() > MOST_LINKS {
                pending.links.pop_front();
            }
            ticket
        })
    }

    pub(super) fn put_back(&self, queue: &Arc<Queue>, ticket: u64, held: Held) {
        self.edit(queue, |pending| pending.held.put(ticket, held));
    }

    /// Changes a queue's lists, and keeps the queue among the active ones.
    #[inline]
    fn edit<T>(&self, queue: &Arc<Queue>, change: impl FnOnce(&mut Pending) -> T) -> T {
        let mut pending = lock(&queue.pending);
        let result = change(&mut pending);
        if pending.held.first_ticket().is_some() && !std::mem::replace(&mut pending.listed, true) {
            drop(pending);
            lock(&self.active).push_back(queue.clone());
        }
        result
    }

    /// Hands `visit` each queue that holds events, and drops the others from the active ones.
    pub(super) fn visit(&self, mut visit: impl FnMut(&Arc<Queue>)) {
        let count = lock(&self.active).len();
        for _ in 0..count {
            let mut active = lock(&self.active);
            let Some(queue) = active.pop_front() else { break };
            let mut pending = lock(&queue.pending);
            pending.listed = pending.held.first_ticket().is_some();
            if pending.listed {
                active.push_back(queue.clone());
                drop((pending, active));
                visit(&queue);
            }
        }
    }

    /// Hands `visit` a queue's events and their tickets, with no lock held. It allocates only if
    /// another thread enqueues meanwhile.
    pub(super) fn with_all_held(&self, queue: &Arc<Queue>, mut visit: impl FnMut(u64, &Held)) {
        let older = std::mem::take(&mut lock(&queue.pending).held);
        older.iter().for_each(|(ticket, held)| visit(ticket, held));
        self.edit(queue, |pending| pending.held.merge(older));
    }
}
