//! What each thread keeps. None of it has a destructor that Rust runs: the program's own exit
//! handlers and thread destructors may call OpenCL after those.

use crate::log::{Chunk, Fields, Live, Sink};
use crate::nesting::{self, Inside, OpenCallback};
use crate::process::{self, Process};
use crate::timing::{Queue, Recent, ThreadSampler};
use crate::wire::{Counter, LiveHeader, Tag};
use crate::{clock, cpu, host_data, lock, os, sites, window};
use std::cell::{Cell, UnsafeCell};
use std::collections::BTreeMap;
use std::mem::ManuallyDrop;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

pub struct Thread {
    pub process: &'static Process,
    pub chunk: Chunk,
    pub sites: sites::Cache,
    /// Queues that are known, and that the program still holds.
    pub live_queues: Recent<Arc<Queue>>,
    pub sampler: ThreadSampler,
    /// The ticks of all its `Spent` records.
    pub spent: u64,
    /// The program's callbacks that are running here, outermost first.
    pub callbacks: Vec<OpenCallback>,
    pub memory: os::Memory,
    pub recent_events: host_data::RecentEvents,
    pub polls: crate::polls::Polls,
    pub counter_state: Option<cpu::CounterState>,
    pub window: window::ThreadState,
    /// The chunk's sequence number when the thread's name was last read.
    named_at: u32,
}

pub struct Local {
    /// The open call. One that arrives meanwhile is the same one at its second door, or the
    /// driver's own.
    pub inside: Cell<Inside>,
    /// How many of the program's callbacks are running here.
    pub callbacks: Cell<u32>,
    /// Counts down to the next frequent call whose cost is measured.
    pub unmeasured: Cell<u32>,
    /// In a process that records only a part, the period of its last call.
    pub period: Cell<window::Period>,
    /// The number, next chunk and enqueue count that a thread goes on with if it calls OpenCL
    /// while it dies.
    retired: Cell<Option<(u32, u32, u64)>>,
    /// What its perf events had counted by then.
    pub counted: Cell<cpu::Totals>,
    thread: UnsafeCell<ManuallyDrop<Option<Box<Thread>>>>,
}

thread_local! {
    static LOCAL: Local = const {
        Local {
            inside: Cell::new(Inside::NOTHING),
            callbacks: Cell::new(0),
            unmeasured: Cell::new(crate::meter::FIRST_MEASURED),
            period: Cell::new(window::Period::UNSEEN),
            retired: Cell::new(None),
            counted: Cell::new([0; Counter::ALL.len()]),
            thread: UnsafeCell::new(ManuallyDrop::new(None)),
        }
    };
}

#[inline(always)]
pub fn local() -> &'static Local {
    // With MinGW a thread-local is found by `TlsGetValue`, which clears the last error.
    #[cfg(all(windows, target_env = "gnu"))]
    let _errno = os::Errno::keep();
    // SAFETY: it lives as long as its thread, and a `&Local` cannot reach another one.
    LOCAL.with(|local| unsafe { &*std::ptr::from_ref(local) })
}

impl Local {
    /// Lends the thread's state. `work` must not call the driver, which may run a callback.
    #[inline(always)]
    pub fn with<T>(&self, work: impl FnOnce(&mut Thread) -> T) -> T {
        // SAFETY: borrows never nest. `work` calls no driver, and while `inside` is set a call
        // from a signal handler passes straight through.
        let slot = unsafe { &mut **self.thread.get() };
        work(slot.get_or_insert_with(|| self.attach()))
    }

    /// Moves the thread's records to the log, where they have a checksum.
    pub fn seal(&self) {
        // SAFETY: as for `with`.
        if let Some(thread) = unsafe { &mut **self.thread.get() } {
            thread.chunk.write_out();
        }
    }

    /// Whether [`with`](Self::with) needs no allocation and no lock.
    pub fn is_attached(&self) -> bool {
        // SAFETY: as for `with`.
        unsafe { (*self.thread.get()).is_some() }
    }

    fn take(&self) -> Option<Box<Thread>> {
        // SAFETY: as for `with`.
        unsafe { (*self.thread.get()).take() }
    }

    #[cold]
    #[inline(never)]
    fn attach(&self) -> Box<Thread> {
        let _errno = os::Errno::keep();
        let process = process::get();
        let mut threads = lock(&process.threads.0);
        let live = threads.spare.pop().unwrap_or_else(|| process.sink.new_live());
        let (number, sequence, enqueues) = self.retired.take().unwrap_or_else(|| {
            threads.made += 1;
            (threads.made - 1, 0, 0)
        });
        let (tid, pthread) = os::thread_ids();
        let header = live.header();
        let chunk = Chunk::new(live, &process.sink, number, sequence, enqueues);
        let counter_state =
            (!process.settings.counters.is_empty()).then(cpu::CounterState::default);
        let thread = Box::new(Thread {
            process,
            chunk,
            sites: sites::Cache::default(),
            live_queues: Recent::new(16),
            spent: 0,
            sampler: ThreadSampler::new(number),
            callbacks: Vec::new(),
            memory: os::Memory::new(),
            recent_events: Default::default(),
            polls: Default::default(),
            counter_state,
            window: Default::default(),
            named_at: sequence,
        });
        let _state = &raw const *thread as usize;
        let mut running = Running {
            tid,
            pthread,
            name: None,
            counters: None,
            header,
            inside: self.inside.as_ptr() as usize,
            last_seen: None,
            _state,
        };
        running.rename(number, Some(os::own_thread_name()), &process.sink);
        threads.running.insert(number, running);
        drop(threads);
        os::watch_thread();
        thread
    }
}

impl Thread {
    /// Once a chunk, notices a new name, so that a thread that is killed while busy has it; and
    /// records how long that and writing out the last chunk took.
    #[inline(always)]
    pub fn follow_chunks(&mut self) {
        #[cold]
        #[inline(never)]
        fn follow(thread: &mut Thread) {
            let began = clock::tick();
            thread.refresh_name();
            window::rotate_if_due(thread.process);
            let writing = std::mem::take(&mut thread.chunk.ticks_writing);
            thread.note_spent(writing + clock::tick().saturating_sub(began));
        }
        if self.named_at != self.chunk.sequence {
            follow(self);
        }
    }

    #[cold]
    fn refresh_name(&mut self) {
        let _errno = os::Errno::keep();
        self.named_at = self.chunk.sequence;
        if let Some(running) = lock(&self.process.threads.0).running.get_mut(&self.chunk.thread) {
            running.rename(self.chunk.thread, Some(os::own_thread_name()), &self.process.sink);
        }
    }
}

/// Runs work of the shim's own, whose OpenCL calls are not recorded, unless this thread is
/// already in the driver or the shim.
pub fn run_unrecorded(work: impl FnOnce(&'static Local)) {
    let local = local();
    if local.inside.get().is_nothing() {
        local.inside.set(Inside::SHIM);
        work(local);
        local.inside.set(Inside::NOTHING);
    }
}

/// At a thread's exit: writes out its chunk and hands the mapping on.
pub fn retire() {
    let local = local();
    let Some(mut thread) = local.take() else { return };
    local.inside.set(Inside::SHIM);
    thread.refresh_name();
    thread.sample_last(local);
    let Thread { process, chunk, .. } = *thread;
    let (number, enqueues) = (chunk.thread, chunk.enqueues);
    let (sequence, live) = chunk.close();
    local.retired.set(Some((number, sequence, enqueues)));
    let mut threads = lock(&process.threads.0);
    threads.running.remove(&number);
    threads.spare.push(live);
    drop(threads);
    // A thread that is cancelled in a call or a callback never leaves it.
    local.callbacks.set(0);
    local.inside.set(Inside::NOTHING);
}

/// In a forked child: the state of the one thread that is left belongs to the parent.
#[cfg(unix)]
pub fn forget() {
    std::mem::forget(local().take());
    local().callbacks.set(0);
    local().retired.set(None);
    local().period.set(window::Period::UNSEEN);
    local().counted.take();
}

struct Running {
    tid: u64,
    pthread: u64,
    name: Option<Vec<u8>>,
    counters: Option<Arc<cpu::OpenCounters>>,
    header: &'static LiveHeader,
    /// The address of its [`Local::inside`].
    inside: usize,
    /// Its position at the last search for abandoned calls, and whether it had left one there.
    last_seen: Option<(u64, bool)>,
    /// Keeps its [`Thread`] reachable in a forked child, for LeakSanitizer.
    _state: usize,
}

impl Running {
    /// Changes whenever the thread records anything.
    fn position(&self) -> u64 {
        u64::from(self.header.sequence.load(Relaxed)) << 20
            | u64::from(self.header.committed.load(Relaxed))
    }

    /// True once, when the thread has recorded nothing since the last search and has left its call.
    fn has_just_left_call(&mut self, memory: os::Memory) -> bool {
        let position = self.position();
        match self.last_seen {
            Some((last, reported)) if last == position => {
                let left = !reported
                    && self.header.depth.load(Relaxed) != 0
                    && nesting::has_left_call(memory, self.inside)
                    && self.position() == position;
                self.last_seen = Some((position, reported || left));
                left
            }
            _ => {
                self.last_seen = Some((position, false));
                false
            }
        }
    }

    fn rename(&mut self, number: u32, name: Option<Vec<u8>>, sink: &Sink) {
        if let Some(text) = name.as_deref().filter(|_| name != self.name) {
            sink.note(Tag::Thread, Fields::bound(4, text.len()), |fields| {
                [number.into(), self.tid, self.pthread]
                    .into_iter()
                    .for_each(|id| fields.number(id));
                fields.text(Some(text));
            });
            self.name = name;
        }
    }
}

#[derive(Default)]
struct ThreadTable {
    made: u32,
    running: BTreeMap<u32, Running>,
    spare: Vec<Live>,
}

/// The threads that have a chunk.
#[derive(Default)]
pub struct Threads(Mutex<ThreadTable>);

impl Threads {
    pub fn refresh_names(&self, sink: &Sink) {
        for (&number, running) in &mut lock(&self.0).running {
            running.rename(number, os::thread_name(running.tid), sink);
        }
    }

    pub fn share_counters(&self, number: u32, counters: Arc<cpu::OpenCounters>) {
        lock(&self.0).running.entry(number).and_modify(|running| running.counters = Some(counters));
    }

    pub fn open_counters(&self) -> Vec<(u32, Arc<cpu::OpenCounters>)> {
        let threads = lock(&self.0);
        threads
            .running
            .iter()
            .filter_map(|(&number, it)| Some((number, it.counters.clone()?)))
            .collect()
    }

    /// The parts of the log in which threads are that have a call or a callback open.
    pub fn parts_with_open_calls(&self) -> Vec<u32> {
        let threads = lock(&self.0);
        let busy = threads.running.values().filter(|it| it.header.depth.load(Relaxed) != 0);
        busy.map(|running| running.header.part.load(Relaxed)).collect()
    }

    /// A number that changes whenever a thread other than this one records anything; `None` if
    /// there is no such thread.
    pub fn progress_of_others(&self) -> Option<u64> {
        let (own, _) = os::thread_ids();
        let threads = lock(&self.0);
        let others = threads.running.values().filter(|running| running.tid != own);
        others.map(Running::position).reduce(u64::wrapping_add)
    }

    /// Records the calls that threads have jumped out of without making another since, which would
    /// otherwise pass for blocked ones.
    pub fn note_abandoned_calls(&self, local: &Local) {
        let memory = os::Memory::new();
        let left: Vec<_> = (lock(&self.0).running.iter_mut())
            .filter_map(|(&number, it)| it.has_just_left_call(memory).then_some(number))
            .collect();
        for number in left {
            local.with(|thread| {
                thread.chunk.write(Tag::AbandonedBy, Fields::bound(2, 0), |fields| {
                    fields.time(clock::tick());
                    fields.number(number.into());
                });
            });
        }
    }
}
