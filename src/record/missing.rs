//! What a trace lacks, as far as only the launcher can see it.

use super::logs::Logs;
use super::{ranks, system};
use crate::diagnostic::{Effect, TraceNote};
use crate::trace::{self, Manifest};
use std::collections::BTreeMap;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

/// How long helpers that end with the program, such as Python's resource tracker, may take over it.
const GRACE: Duration = Duration::from_secs(1);

/// What is known when the program has ended, before its logs are read.
pub struct Missing {
    pub logs_removed: bool,
    shim_was_loaded: bool,
    survivors: BTreeMap<u32, Survivor>,
    unreached_ranks: Vec<TraceNote>,
}

/// A process that the program has left running.
pub struct Survivor {
    pub name: String,
    /// Whether it has loaded OpenCL, or may have.
    pub has_opencl: bool,
}

impl Missing {
    pub fn find(logs: &Logs) -> Self {
        let began = Instant::now();
        let mut survivors = system::survivors(logs.path());
        while !survivors.is_empty()
            && began.elapsed() < GRACE
            && !survivors.keys().any(|&pid| logs.has_process(pid))
        {
            std::thread::sleep(Duration::from_millis(20));
            survivors = system::survivors(logs.path());
        }
        Self {
            logs_removed: logs.were_removed(),
            shim_was_loaded: logs.shim_was_loaded(),
            survivors,
            unreached_ranks: ranks::unreached(logs.file_names()),
        }
    }

    pub fn add_to(mut self, manifest: &mut Manifest, pid: u32, status: ExitStatus) {
        let notes = &mut manifest.diagnostics;
        if self.logs_removed {
            notes.insert(0, TraceNote::LogsRemoved);
        }
        notes.append(&mut self.unreached_ranks);
        let space = super::host().pid_space();
        let local = || manifest.processes.iter().filter(|process| process.host.is_in(space));
        for process in local() {
            if self.survivors.remove(&process.pid).is_some()
                || (process.pid != pid
                    && process.ending == trace::Ending::Unknown
                    && system::is_running(process.pid))
            {
                notes.push(TraceNote::Outlived { pid: process.pid });
            }
        }
        let survivors = self.survivors.into_iter();
        notes.extend(survivors.map(|(pid, Survivor { name, has_opencl })| {
            TraceNote::OutlivedWithoutCalls { pid, name, has_opencl }
        }));
        if manifest.processes.is_empty() && notes.iter().all(|it| it.effect() == Effect::Limit) {
            // A signal may come before any library has started.
            let could_record = self.shim_was_loaded || system::signal(status).is_some();
            notes.push(if could_record { TraceNote::NoCalls } else { TraceNote::ShimNotLoaded });
        }
        if let Some(signal) =
            system::signal(status).filter(|_| local().all(|process| process.pid != pid))
        {
            notes.push(TraceNote::ProgramKilled { signal });
        }
    }
}
