//! One thread's counters, from its clock, its resource usage and perf events.

use super::Fault;
use super::perf::Events;
use crate::wire::{Counter, CounterSource};

/// The counters of the thread that opened it. Any thread may read them.
pub struct Reader {
    counters: Box<[Counter]>,
    owner: libc::pthread_t,
    tid: libc::c_long,
    clock: libc::clockid_t,
    perf: Option<Result<Events, Fault>>,
}

#[derive(Clone, Copy)]
struct Usage {
    switches: u64,
    faults: u64,
}

impl Reader {
    /// Perf events count from now; the others count from the thread's start.
    pub fn open(counters: &[Counter]) -> Self {
        let mut clock = 0;
        // SAFETY: these only ask about the calling thread.
        let (owner, tid) = unsafe {
            libc::pthread_getcpuclockid(libc::pthread_self(), &mut clock);
            (libc::pthread_self(), libc::syscall(libc::SYS_gettid))
        };
        let perf = Events::open(counters.iter().map(|counter| counter.source()));
        Self { counters: counters.into(), owner, tid, clock, perf }
    }

    /// Gives each counter's running total, in order, with one system call for each source.
    pub fn read(&self, mut each: impl FnMut(Result<u64, Fault>)) {
        let perf = self.perf.as_ref().map(|events| events.as_ref().map_err(|fault| *fault)?.read());
        let (mut usage, mut member) = (None, 0);
        for counter in &self.counters {
            each(match counter.source() {
                CounterSource::Clock => self.cpu_time(),
                CounterSource::Usage => {
                    usage.get_or_insert_with(|| self.usage()).map(|usage| match counter {
                        Counter::ContextSwitches => usage.switches,
                        _ => usage.faults,
                    })
                }
                CounterSource::Hardware(_)
                | CounterSource::Cache(_)
                | CounterSource::Software(_) => {
                    member += 1;
                    perf.unwrap_or(Err(Fault::Closed)).map(|values| values[member - 1])
                }
            });
        }
    }

    fn cpu_time(&self) -> Result<u64, Fault> {
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: `time` has room for the answer.
        match unsafe { libc::clock_gettime(self.clock, &mut time) } {
            0 => Ok(time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64),
            _ => Err(Fault::Gone),
        }
    }

    fn usage(&self) -> Result<Usage, Fault> {
        // SAFETY: pthread_self cannot fail.
        if unsafe { libc::pthread_self() } != self.owner {
            return self.usage_from_outside().ok_or(Fault::Gone);
        }
        // SAFETY: `rusage` is plain numbers, and has room for the answer.
        let (status, usage) = unsafe {
            let mut usage: libc::rusage = std::mem::zeroed();
            (libc::getrusage(libc::RUSAGE_THREAD, &mut usage), usage)
        };
        if status != 0 {
            return Err(Fault::last());
        }
        let switches = (usage.ru_nvcsw + usage.ru_nivcsw) as u64;
        Ok(Usage { switches, faults: (usage.ru_minflt + usage.ru_majflt) as u64 })
    }

    /// `getrusage` knows only its caller, so threads still running at exit are read from /proc.
    fn usage_from_outside(&self) -> Option<Usage> {
        let read = |file| {
            let bytes = std::fs::read(format!("/proc/self/task/{}/{file}", self.tid)).ok()?;
            Some(String::from_utf8_lossy(&bytes).into_owned())
        };
        let (stat, status) = (read("stat")?, read("status")?);
        // After the bracketed name come the state and, as fields 7 and 9, the faults.
        let fields = stat.rsplit_once(')')?.1.split_whitespace();
        let faults = fields.skip(7).step_by(2).take(2).map(|field| field.parse::<u64>().ok());
        let switches = status.lines().filter_map(|line| line.split_once("_ctxt_switches:\t"));
        let switches = switches.map(|(_, count)| count.parse::<u64>().ok());
        Some(Usage { switches: switches.sum::<Option<_>>()?, faults: faults.sum::<Option<_>>()? })
    }
}
