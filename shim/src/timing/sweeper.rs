//! A thread that collects while the program is quiet or long blocked, so that a later `kill -9`
//! loses no times. It keeps off a busy program: queries from a second thread slow launches down.

use super::collect::{Effort, collect};
use crate::process::Process;
use crate::{clock, os, thread};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicI32};
use std::time::{Duration, Instant};

const PERIOD: Duration = Duration::from_millis(50);

#[derive(Default)]
pub struct Sweeper {
    started: AtomicBool,
    /// Whether the thread may hold a lock of the driver's or the allocator's: it starts or sweeps.
    sweeping: AtomicBool,
    stopped: AtomicBool,
    pauses: AtomicI32,
}

impl Sweeper {
    #[inline]
    pub fn start(&self, process: &'static Process) {
        if !self.started.load(Relaxed) && !self.started.swap(true, SeqCst) {
            let _errno = os::Errno::keep();
            // Registered again now, so that it runs before the exit handlers of the loaded driver.
            os::run_at_exit();
            self.sweeping.store(true, SeqCst);
            if let Err(error) =
                os::spawn_without_signals("clweave", move || process.sweeper.run(process))
            {
                self.sweeping.store(false, SeqCst);
                process.remark(&format!("No sweep thread could be started ({error}), so a killed run may lack its last device times."));
            }
        }
    }

    fn run(&self, process: &Process) {
        let (mut last, mut named) = (None, None);
        loop {
            self.sweeping.store(false, SeqCst);
            std::thread::sleep(PERIOD);
            process.sink.status.alive_tick.store(clock::tick(), Relaxed);
            let progress = process.threads.progress_of_others();
            if progress.is_none() {
                // This thread must not be what keeps the process alive.
                return self.started.store(false, SeqCst);
            }
            self.sweeping.store(true, SeqCst);
            if self.stopped.load(SeqCst) {
                return self.sweeping.store(false, SeqCst);
            }
            if std::mem::replace(&mut last, progress) == progress && !self.is_paused() {
                self.sweep(process);
                if std::mem::replace(&mut named, progress) != progress {
                    process.threads.refresh_names(&process.sink);
                }
            }
        }
    }

    fn sweep(&self, process: &Process) {
        thread::on_our_behalf(|local| {
            process.queues.visit(usize::MAX, |queue| {
                if !self.is_paused() {
                    collect(process, local, queue, Effort::Thorough);
                }
            });
        });
    }

    fn is_paused(&self) -> bool {
        self.pauses.load(SeqCst) > 0
    }

    pub fn stop(&self) {
        self.stopped.store(true, SeqCst);
        self.pause();
    }

    /// Waits for a sweep under way to leave the driver, but not for one that is stuck there. A
    /// child forked in the middle of one would inherit its locks, held for ever.
    pub fn pause(&self) {
        self.pauses.fetch_add(1, SeqCst);
        let deadline = Instant::now() + 4 * PERIOD;
        while self.sweeping.load(SeqCst) && Instant::now() < deadline {
            std::thread::yield_now();
        }
    }

    #[cfg(unix)]
    pub fn resume(&self) {
        self.pauses.fetch_sub(1, SeqCst);
    }
}
