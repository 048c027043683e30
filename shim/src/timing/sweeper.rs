//! A thread that collects while the program is quiet or long blocked, so that a later `kill -9`
//! loses no times. It keeps off a busy program, since queries from a second thread slow launches
//! down, unless that has released memory which our events may keep alive, or never waits and so
//! leaves the budget without lengths to go by.

use super::collect::{Effort, collect};
use super::reclaim;
use crate::process::Process;
use crate::thread::{self, Local};
use crate::wire::Notice;
use crate::{clock, lock, os};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Condvar, Mutex};
use std::time::{Duration, Instant};

const PERIOD: Duration = Duration::from_millis(50);
/// How long a program has, after a release, to collect the events by a wait of its own.
const GRACE: Duration = Duration::from_millis(2);
/// How long the program waits for a sweep that may be stuck in the driver.
const PATIENCE: Duration = Duration::from_millis(200);

#[derive(Default)]
pub struct Sweeper {
    started: AtomicBool,
    /// Whether the thread may hold a lock of the driver's or the allocator's: it starts or sweeps.
    sweeping: AtomicBool,
    stopped: AtomicBool,
    pauses: AtomicU32,
    /// Whether the program has released memory since the thread last looked.
    released: AtomicBool,
    /// Whether the budget has asked for lengths since then.
    asked: AtomicBool,
    thread: Mutex<Option<os::OwnThread>>,
    /// With `thread`'s lock, announces `released`, `asked` and `stopped`.
    wake: Condvar,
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
        if !self.started.swap(true, SeqCst) {
            let _errno = os::Errno::keep();
            // Registered again now, so that it runs before the exit handlers of the loaded driver.
            os::run_at_exit();
            self.sweeping.store(true, SeqCst);
            match os::spawn_without_signals("clweave", move || process.sweeper.run(process)) {
                Ok(thread) => *lock(&self.thread) = Some(thread),
                Err(error) => {
                    self.sweeping.store(false, SeqCst);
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

    /// Commands are being timed because too few like them have been collected.
    pub fn ask_for_lengths(&self) {
        self.announce(&self.asked);
    }

    #[inline]
    fn announce(&self, news: &AtomicBool) {
        if !news.load(Relaxed) {
            let _errno = os::Errno::keep();
            news.store(true, Relaxed);
            drop(lock(&self.thread));
            self.wake.notify_one();
        }
    }

    fn run(&self, process: &Process) {
        let (mut last, mut named, mut reclaiming) = (None, None, false);
        let mut due = Instant::now() + PERIOD;
        loop {
            self.sweeping.store(false, SeqCst);
            let news = [&self.released, &self.asked, &self.stopped];
            let idle = |_: &mut _| !news.iter().any(|it| it.load(SeqCst));
            let left = due.saturating_duration_since(Instant::now());
            drop(self.wake.wait_timeout_while(lock(&self.thread), left, idle));
            if self.released.swap(false, Relaxed) {
                reclaim::mark(process);
                reclaiming = true;
                std::thread::sleep(GRACE);
            }
            self.sweeping.store(true, SeqCst);
            if self.stopped.load(SeqCst) {
                return self.sweeping.store(false, SeqCst);
            }
            if reclaiming && !self.is_paused() {
                thread::run_unrecorded(|local| {
                    reclaiming = reclaim::collect_marked(process, local, || !self.is_paused());
                });
            }
            if self.asked.swap(false, Relaxed) {
                thread::run_unrecorded(|local| self.sweep(process, local, Effort::Passive));
            }
            if Instant::now() < due {
                continue;
            }
            process.sink.status.alive_tick.store(clock::tick(), Relaxed);
            if !self.is_paused() {
                clock::note_any_break(&process.sink);
            }
            let progress = process.threads.progress_of_others();
            if progress.is_none() {
                // This thread must not be what keeps the process alive.
                self.sweeping.store(false, SeqCst);
                return self.started.store(false, SeqCst);
            }
            let is_quiet = std::mem::replace(&mut last, progress) == progress;
            if !self.is_paused() {
                thread::run_unrecorded(|local| {
                    process.threads.note_abandoned_calls(local);
                    if is_quiet {
                        self.sweep(process, local, Effort::Thorough);
                    }
                });
                if is_quiet && std::mem::replace(&mut named, progress) != progress {
                    process.threads.refresh_names(&process.sink);
                }
            }
            due = Instant::now() + PERIOD;
        }
    }

    fn sweep(&self, process: &Process, local: &Local, effort: Effort) {
        process.queues.visit(usize::MAX, |queue| {
            if !self.is_paused() {
                collect(process, local, queue, effort);
            }
        });
    }

    fn is_paused(&self) -> bool {
        self.pauses.load(SeqCst) > 0
    }

    /// Takes no lock.
    pub fn stop(&self) {
        self.stopped.store(true, SeqCst);
        self.pause();
    }

    /// After `stop`: waits for the thread to end, unless it is stuck.
    pub fn join(&self) {
        let thread = lock(&self.thread).take();
        self.wake.notify_one();
        if let Some(thread) = thread {
            thread.join(PATIENCE);
        }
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
