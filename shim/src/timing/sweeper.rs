//! The shim's own thread, which makes the queries that the program's threads must not.
//!
//! It searches while the program is quiet or long blocked, so that a later `kill -9` loses no times.
//! It keeps off a busy program, since queries from a second thread slow launches down, unless that
//! has released memory which our events may keep alive, or it is asked.

use super::proofs::{Asker, on_programs_time};
use super::search::{Effort, last_look, search};
use crate::process::Process;
use crate::thread::{self, Local};
use crate::wire::Notice;
use crate::{clock, lock, os};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::sync::{Condvar, Mutex};
use std::time::{Duration, Instant};

const PERIOD: Duration = Duration::from_millis(50);
/// How long a program has, after a release, to collect the events by a wait of its own.
const GRACE: Duration = Duration::from_millis(2);
/// How long a fork or an exit waits for the thread to leave the driver.
const PATIENCE: Duration = Duration::from_millis(200);
/// If it comes to fewer than [`FEWEST`] events in this time, the thread counts as stuck and nothing
/// waits for it: its queries are waiting for kernels.
const STUCK: Duration = Duration::from_secs(1);
const FEWEST: u64 = 200;

#[derive(Default)]
pub struct Sweeper {
    started: AtomicBool,
    /// Whether the thread may hold a lock of the driver's or the allocator's: it starts or sweeps.
    sweeping: AtomicBool,
    /// Whether it is to take its last look and end.
    ending: AtomicBool,
    /// Whether the exit has gone on without it, so that the driver may be torn down.
    left_behind: AtomicBool,
    pauses: AtomicU32,
    /// Whether the program has released memory since the thread last looked.
    released: AtomicBool,
    /// Whether a search has been asked for since then.
    asked: AtomicBool,
    /// Whether the program waits for one.
    needed: AtomicBool,
    /// Whether a wait has left it proofs since then.
    proved: AtomicBool,
    /// How many of its rounds the program has waited for, and how many of those are over.
    rounds: [AtomicU64; 2],
    /// Counts the events that it has come to.
    progress: AtomicU64,
    /// One more than that count when it was last found stuck.
    stuck_at: AtomicU64,
    thread: Mutex<Option<os::OwnThread>>,
    /// With `thread`'s lock, announces `released`, `asked`, `proved` and `ending`.
    wake: Condvar,
    /// With the same lock, announces the end of a round or of the thread.
    done: Condvar,
}

impl Sweeper {
    #[inline(always)]
    pub fn start(&self, process: &'static Process) {
        if !self.started.load(Relaxed) {
            self.spawn(process);
        }
    }

    #[cold]
    fn spawn(&self, process: &'static Process) {
        if !self.ending.load(SeqCst) && !self.started.swap(true, SeqCst) {
            let _errno = os::Errno::keep();
            // Registered again now, so that it runs before the exit handlers of the loaded driver.
            os::run_at_exit();
            self.sweeping.store(true, SeqCst);
            match os::spawn_without_signals("clweave", move || process.sweeper.run(process)) {
                Ok(thread) => *lock(&self.thread) = Some(thread),
                Err(error) => {
                    self.sweeping.store(false, SeqCst);
                    self.stuck_at.store(self.progress.load(Relaxed) + 1, Relaxed);
                    process.notice(Notice::NoSweepThread, &[&error]);
                }
            }
        }
    }

    /// The program has released a memory object while we hold events.
    #[inline]
    pub fn memory_released(&self) {
        self.announce(&self.released);
    }

    /// Asks for a search, and does not wait for it.
    pub fn look_soon(&self) {
        self.announce(&self.asked);
    }

    pub(super) fn wake_for_proofs(&self) {
        self.announce(&self.proved);
    }

    /// Has every command collected that can be seen to have finished, and waits for that. Not inside
    /// a callback, where the driver may hold a lock that the search needs.
    pub fn look_now(&self, process: &Process, local: &Local) {
        if local.callbacks.get() != 0 || !process.queues.holds_events() {
            return;
        }
        let _errno = os::Errno::keep();
        on_programs_time(process, local, || {
            self.needed.store(true, SeqCst);
            self.await_round();
        });
    }

    /// Waits until the thread has dealt with all that it has been left so far.
    pub(super) fn await_round(&self) {
        let wanted = self.rounds[0].fetch_add(1, SeqCst) + 1;
        self.wake_for_proofs();
        self.wait_while(|| self.rounds[1].load(SeqCst) < wanted);
    }

    /// At an `_exit`: lets it finish the proofs that a wait has just left it. Safe in a signal handler.
    #[cfg(unix)]
    pub fn linger(&self, process: &Process) {
        let is_at_work = || self.proved.load(SeqCst) || self.sweeping.load(SeqCst);
        let deadline = Instant::now() + STUCK;
        while !process.deferred.is_empty()
            && self.started.load(SeqCst)
            && is_at_work()
            && Instant::now() < deadline
        {
            std::thread::sleep(Duration::from_micros(200));
        }
    }

    /// Waits for as long as the thread runs and gets on. False if it is stuck.
    fn wait_while(&self, is_open: impl Fn() -> bool) -> bool {
        let is_open = || self.started.load(SeqCst) && is_open();
        while is_open() {
            let progress = self.progress.load(Relaxed);
            if self.stuck_at.load(Relaxed) == progress + 1 {
                return false;
            }
            drop(self.done.wait_timeout_while(lock(&self.thread), STUCK, |_| is_open()));
            let reached = self.progress.load(Relaxed);
            if is_open() && reached - progress < FEWEST {
                self.stuck_at.store(reached + 1, Relaxed);
                return false;
            }
        }
        true
    }

    fn announce_done(&self) {
        drop(lock(&self.thread));
        self.done.notify_all();
    }

    #[inline]
    fn announce(&self, news: &AtomicBool) {
        if !news.load(SeqCst) {
            let _errno = os::Errno::keep();
            news.store(true, SeqCst);
            drop(lock(&self.thread));
            self.wake.notify_one();
        }
    }

    fn run(&self, process: &Process) {
        self.sweep_until_the_end(process);
        self.sweeping.store(false, SeqCst);
        self.started.store(false, SeqCst);
        self.announce_done();
    }

    fn sweep_until_the_end(&self, process: &Process) {
        let (mut last, mut named) = (None, None);
        // Events with lower tickets may keep released memory alive, as on Intel's CPU runtime.
        let mut reclaim_before = 0;
        let mut due = Instant::now() + PERIOD;
        loop {
            self.sweeping.store(false, SeqCst);
            let news = [&self.released, &self.asked, &self.proved, &self.ending];
            let idle = |_: &mut _| !news.iter().any(|it| it.load(SeqCst));
            let left = due.saturating_duration_since(Instant::now());
            drop(self.wake.wait_timeout_while(lock(&self.thread), left, idle));
            if self.released.swap(false, SeqCst) {
                reclaim_before = process.queues.tickets();
                std::thread::sleep(GRACE);
            }
            self.sweeping.store(true, SeqCst);
            self.note_progress();
            if self.ending.load(SeqCst) {
                return thread::run_unrecorded(|local| {
                    last_look(process, local);
                    local.seal();
                });
            }
            self.proved.store(false, SeqCst);
            let is_asked = self.asked.swap(false, SeqCst);
            let awaited = self.rounds[0].load(SeqCst);
            let is_needed = self.needed.swap(false, SeqCst);
            if !self.is_paused() {
                thread::run_unrecorded(|local| {
                    process.deferred.collect(process, local, Asker::Shim);
                    let mut has_marked = false;
                    process.queues.visit(|it| has_marked |= it.holds_any_before(reclaim_before));
                    if is_needed {
                        search(process, local, Effort::Thorough);
                    } else if is_asked || has_marked {
                        search(process, local, Effort::Quick);
                    }
                });
            }
            if self.rounds[1].swap(awaited, SeqCst) != awaited {
                self.announce_done();
            }
            if Instant::now() < due {
                continue;
            }
            process.sink.status.alive_tick.store(clock::tick(), Relaxed);
            crate::window::rotate_if_due(process);
            if !self.is_paused() {
                clock::note_any_break(&process.sink);
            }
            let progress = process.threads.progress_of_others();
            if progress.is_none() {
                // This thread must not be what keeps the process alive.
                return;
            }
            let is_quiet = std::mem::replace(&mut last, progress) == progress;
            if !self.is_paused() {
                thread::run_unrecorded(|local| {
                    process.threads.note_abandoned_calls(local);
                    if is_quiet {
                        search(process, local, Effort::Thorough);
                    }
                });
                if is_quiet && std::mem::replace(&mut named, progress) != progress {
                    process.threads.refresh_names(&process.sink);
                }
            }
            due = Instant::now() + PERIOD;
        }
    }

    pub(super) fn note_progress(&self) {
        self.progress.fetch_add(1, Relaxed);
    }

    /// Before each event.
    pub(super) fn may_go_on(&self) -> bool {
        self.note_progress();
        !self.is_paused()
    }

    fn is_paused(&self) -> bool {
        self.pauses.load(SeqCst) > 0
    }

    /// After [`pause`](Self::pause): has the thread take the last look, and waits for it to end.
    /// False if it is stuck in the driver, as any other thread would then be.
    pub fn finish(&self) -> bool {
        self.announce(&self.ending);
        let has_ended = self.wait_while(|| true);
        let thread = lock(&self.thread).take();
        if let Some(thread) = thread.filter(|_| has_ended) {
            thread.join(PATIENCE);
        }
        let is_stuck = !has_ended && self.sweeping.load(SeqCst);
        self.left_behind.store(is_stuck, SeqCst);
        !is_stuck
    }

    /// False after its last look, which later exit handlers outlive.
    pub(super) fn is_running(&self) -> bool {
        self.started.load(SeqCst)
    }

    pub(super) fn is_left_behind(&self) -> bool {
        self.left_behind.load(SeqCst)
    }

    /// Waits for a sweep under way to leave the driver, but not for one that is stuck there. A
    /// child forked in the middle of one would inherit its locks, held for ever.
    pub fn pause(&self) {
        self.pauses.fetch_add(1, SeqCst);
        let deadline = Instant::now() + PATIENCE;
        while self.sweeping.load(SeqCst) && Instant::now() < deadline {
            std::thread::yield_now();
        }
    }

    /// A fork that began before the first call paused nothing.
    #[cfg(unix)]
    pub fn resume(&self) {
        let _ = self.pauses.fetch_update(SeqCst, SeqCst, |pauses| pauses.checked_sub(1));
    }
}
