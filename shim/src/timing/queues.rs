//! The program's queues, and the events that we hold on each.

use super::Class;
use super::cost::DeviceCost;
use super::references::Count;
use super::switch::Switch;
use crate::driver::{Device, Event};
use crate::lock;
use crate::route::Route;
use opencl_sys::{CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, CL_QUEUE_PROFILING_ENABLE};
use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, RwLock};

/// A command's event, with one reference that is ours.
pub struct Held {
    event: u64,
    /// With `enqueue`, names the command in the log.
    pub thread: u32,
    pub enqueue: u64,
    /// The program's references, if it has the event too.
    count: Option<Count>,
    pub(super) class: Option<&'static Class>,
    serial: u64,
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
        Self { event: event.value(), thread, enqueue, count, class, serial: 0 }
    }

    /// False once our reference has been given up, and the event must be left alone.
    pub(super) fn is_ours(&self) -> bool {
        !self.count.is_some_and(Count::is_released)
    }
}

#[derive(Default)]
pub(super) struct Pending {
    pub held: VecDeque<Held>,
    /// Whether the queue is in `Queues::active`.
    listed: bool,
}

pub struct Queue {
    route: &'static Route,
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
    serials: AtomicU64,
    /// Commands with lower serials have been flushed by the program.
    flushed: AtomicU64,
    /// Events with lower serials may keep released memory alive.
    marked: AtomicU64,
    pub(super) pending: Mutex<Pending>,
}

impl Queue {
    pub fn new(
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
            route,
            own_list,
            device,
            has_1_2: OnceLock::new(),
            forced: forced.into(),
            asked_for_profiling: flags & CL_QUEUE_PROFILING_ENABLE != 0,
            out_of_order: (flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0).into(),
            references: 1.into(),
            seen_alive: false.into(),
            serials: 0.into(),
            flushed: 0.into(),
            marked: 0.into(),
            pending: Mutex::default(),
        }
    }

    pub fn has_1_2(&self) -> bool {
        self.has_1_2.get().copied().unwrap_or_else(|| {
            let answer = self.device.has_1_2();
            *self.has_1_2.get_or_init(|| answer)
        })
    }

    /// NULL once our reference has been given up.
    pub(super) fn event<'a>(&self, held: &'a Held) -> Event<'a> {
        // SAFETY: our reference keeps it alive.
        unsafe { Event::new(self.route, if held.is_ours() { held.event } else { 0 }) }
    }

    pub(super) fn release(&self, held: Held) {
        if held.count.is_none_or(Count::end) {
            // SAFETY: the reference is still ours, and handles from `event` end with `held`.
            unsafe { Event::new(self.route, held.event).release() };
        }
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

    /// How many events have been held on it.
    pub fn enqueued(&self) -> u64 {
        self.serials.load(Relaxed)
    }

    /// The count is from before the flush began: what other threads add meanwhile may have missed it.
    pub fn mark_flushed(&self, enqueued: u64) {
        if self.flushed.load(Relaxed) < enqueued {
            self.flushed.fetch_max(enqueued, Relaxed);
        }
    }

    pub(super) fn mark_flushed_through(&self, held: &Held) {
        self.mark_flushed(held.serial + 1);
    }

    pub(super) fn mark_for_reclaim(&self) {
        self.marked.store(self.enqueued(), Relaxed);
    }

    pub(super) fn is_marked(&self, held: &Held) -> bool {
        held.serial < self.marked.load(Relaxed)
    }

    pub(super) fn is_flushed(&self, held: &Held) -> bool {
        held.serial < self.flushed.load(Relaxed)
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
    pub(super) held: AtomicUsize,
    /// Whether any event came since all were last asked about.
    pub(super) has_new_events: AtomicBool,
    /// Visits begun and ended. During one, an event that we hold may be in no list.
    visits: [AtomicU64; 2],
}

impl Queues {
    pub fn get(&self, handle: u64) -> Option<Arc<Queue>> {
        self.by_handle.read().unwrap_or_else(PoisonError::into_inner).get(&handle).cloned()
    }

    pub fn add(&self, handle: u64, queue: Queue) -> Arc<Queue> {
        self.any_forced.fetch_or(queue.is_forced(), Relaxed);
        let queue = Arc::new(queue);
        self.by_handle
            .write()
            .unwrap_or_else(PoisonError::into_inner)
            .insert(handle, queue.clone());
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

    pub fn held_events(&self) -> usize {
        self.held.load(Relaxed)
    }

    pub fn holds_events(&self) -> bool {
        self.held_events() != 0
    }

    /// Takes on an event, and gives how many are now held.
    pub(super) fn push(&self, queue: &Arc<Queue>, mut held: Held) -> usize {
        let total = self.held.fetch_add(1, Relaxed) + 1;
        self.has_new_events.store(true, Relaxed);
        self.edit(queue, |list| {
            // The list's lock makes this exact.
            held.serial = super::cost::bump(&queue.serials, 1);
            list.push_back(held);
        });
        total
    }

    /// Changes a queue's list, and keeps the queue among the active ones.
    pub(super) fn edit(&self, queue: &Arc<Queue>, change: impl FnOnce(&mut VecDeque<Held>)) {
        let mut pending = lock(&queue.pending);
        change(&mut pending.held);
        if !std::mem::replace(&mut pending.listed, true) {
            drop(pending);
            lock(&self.active).push_back(queue.clone());
        }
    }

    /// Hands `visit` up to `most` queues that hold events, going on where the last visit stopped.
    pub(super) fn visit(&self, most: usize, mut visit: impl FnMut(&Arc<Queue>)) {
        let count = lock(&self.active).len().min(most);
        for _ in 0..count {
            let mut active = lock(&self.active);
            let Some(queue) = active.pop_front() else { break };
            let mut pending = lock(&queue.pending);
            pending.listed = !pending.held.is_empty();
            if pending.listed {
                active.push_back(queue.clone());
                drop((pending, active));
                visit(&queue);
            }
        }
    }

    /// Brackets work that takes events out of their lists.
    pub(super) fn while_events_unlisted<T>(&self, work: impl FnOnce() -> T) -> T {
        self.visits[0].fetch_add(1, SeqCst);
        let result = work();
        self.visits[1].fetch_add(1, SeqCst);
        result
    }

    /// Hands `visit` a queue's events, with no lock held.
    pub(super) fn with_list(&self, queue: &Arc<Queue>, visit: impl FnOnce(&VecDeque<Held>)) {
        self.while_events_unlisted(|| {
            let mut older = std::mem::take(&mut lock(&queue.pending).held);
            visit(&older);
            self.edit(queue, |newer| {
                older.append(newer);
                *newer = older;
            });
        });
    }

    /// Runs `ask`, and gives how many references to `event` we held meanwhile.
    pub fn references_while(&self, event: u64, mut ask: impl FnMut()) -> u32 {
        // Bounded, because the other visit may be below us on this very thread.
        const TRIES: usize = 1000;
        let mut ours = 0;
        for _ in 0..TRIES {
            let ended = self.visits[1].load(SeqCst);
            ask();
            let holds = |queue: &Arc<Queue>| {
                lock(&queue.pending)
                    .held
                    .iter()
                    .rev()
                    .any(|held| held.event == event && held.is_ours())
            };
            ours = lock(&self.active).iter().any(holds).into();
            if self.visits[0].load(SeqCst) == ended {
                break;
            }
            std::thread::yield_now();
        }
        ours
    }
}
