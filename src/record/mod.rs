//! Starts a program with the shim inside, and packs its logs into a trace.
//!
//! ```no_run
//! use clweave::record::{Options, record};
//!
//! let recorded = record(std::process::Command::new("./app"), &Options::new("app.clweave"))?;
//! println!("{} commands", recorded.census.commands);
//! # Ok::<(), clweave::record::Error>(())
//! ```

mod error;
mod options;
mod output;
mod shim;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
use unix as system;
#[cfg(windows)]
use windows as system;

pub use crate::wire::Timing;
pub use error::Error;
pub use options::{Options, Stacks};
pub use shim::shim_path;

use crate::trace::{self, Census, Launch, ProgramEnd, Progress, Trace};
use output::Output;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};

/// Runs a program to its end and writes its trace.
pub fn record(command: Command, options: &Options) -> Result<Recorded, Error> {
    Recording::start(command, options)?.finish(&|_, _| {})
}

/// The system's monotonic clock in ns, on which a trace's origin is given.
pub fn monotonic() -> u64 {
    system::monotonic()
}

/// A program that is being recorded. If this is dropped, the program runs on and its logs stay.
pub struct Recording {
    program: system::Program,
    output: Output,
    launch: Launch,
    ended: Option<(ExitStatus, u64)>,
    /// When each thread that is in a call was first seen there, and whether that was reported.
    open_calls: BTreeMap<trace::OpenCall, (Instant, bool)>,
}

/// A finished recording.
#[derive(Debug)]
#[non_exhaustive]
pub struct Recorded {
    /// How the program ended.
    pub status: ExitStatus,
    /// The trace, with `{pid}`, `{host}` and `{rank}` expanded.
    pub path: PathBuf,
    /// Where the file that was there before has gone.
    pub earlier: Option<PathBuf>,
    /// The trace's size in bytes.
    pub size: u64,
    /// What it holds.
    pub census: Census,
    /// What is missing from it.
    pub warnings: Vec<String>,
}

impl Recording {
    /// Starts the program. Its stdin, stdout and stderr are as `command` has them.
    pub fn start(mut command: Command, options: &Options) -> Result<Self, Error> {
        let shim = shim_path()?;
        let mut launch = Launch { rank: output::rank(), ..Launch::default() };
        let output = Output::prepare(&options.output, launch.rank)?;
        options.apply(&mut command, &mut launch);
        command.env(crate::wire::OUTPUT, output.logs());
        output.leave(&launch);
        let name = command.get_program().into();
        match system::Program::start(command, &shim) {
            Ok(program) => {
                Ok(Self { program, output, launch, ended: None, open_calls: BTreeMap::new() })
            }
            Err(cause) => {
                output.discard();
                Err(Error::Start { program: name, cause })
            }
        }
    }

    /// The program's process id.
    pub fn pid(&self) -> u32 {
        self.program.pid()
    }

    /// The folder of logs. It can be opened as a trace while the program runs.
    pub fn logs(&self) -> &Path {
        self.output.logs()
    }

    /// From now on this process outlives Ctrl-C and the like, so that it can write the trace, and
    /// passes on to the program any such signal that was sent to it alone.
    pub fn outlive_interrupts(&self) {
        self.program.outlive_interrupts();
    }

    /// Waits until the program ends (false), or until a call that was not reported before has
    /// blocked for `limit` (true).
    pub fn wait_for_blocked_call(&mut self, limit: Duration) -> Result<bool, Error> {
        let period = (limit / 10).clamp(Duration::from_millis(10), Duration::from_millis(100));
        while !self.wait(false)? {
            let (mut before, now) = (std::mem::take(&mut self.open_calls), Instant::now());
            let mut blocked = false;
            for call in trace::open_calls(self.logs()) {
                let (since, reported) = before.remove(&call).unwrap_or((now, false));
                let overdue = now - since >= limit;
                blocked |= overdue && !reported;
                self.open_calls.insert(call, (since, overdue));
            }
            if blocked {
                return Ok(true);
            }
            std::thread::sleep(period);
        }
        Ok(false)
    }

    /// Waits until the program ends (true), but kills it once `limit` has passed (false). Its
    /// trace then shows where it was stuck.
    pub fn end_within(&mut self, limit: Duration) -> Result<bool, Error> {
        let began = Instant::now();
        while !self.wait(false)? {
            if began.elapsed() >= limit {
                self.program
                    .kill()
                    .map_err(|cause| Error::Wait { logs: self.logs().into(), cause })?;
                return Ok(false);
            }
            std::thread::sleep(Duration::from_millis(5));
        }
        Ok(true)
    }

    /// Whether the program has ended.
    fn wait(&mut self, block: bool) -> Result<bool, Error> {
        if self.ended.is_none() {
            let status = self
                .program
                .wait(block)
                .map_err(|cause| Error::Wait { logs: self.logs().into(), cause })?;
            self.ended = status.map(|status| (status, system::monotonic()));
        }
        Ok(self.ended.is_some())
    }

    /// Waits for the program to end, and packs its logs. If that fails, the logs stay.
    pub fn finish(mut self, progress: Progress) -> Result<Recorded, Error> {
        let (status, monotonic) = loop {
            match self.ended {
                Some(ended) => break ended,
                None => self.wait(true)?,
            };
        };
        let pid = self.pid();
        let signal = system::signal(status);
        let exit = trace::Exit { pid, signal, code: status.code().filter(|_| signal.is_none()) };
        self.launch.end = Some(ProgramEnd { exit, monotonic });
        let mut trace = Trace::of_launch(self.output.logs(), self.launch)?;
        add_notes(&mut trace, pid, status);
        let (placed, census) = std::thread::scope(|scope| {
            let census = scope.spawn(|| trace.census());
            (
                self.output.write(&trace, pid, progress),
                census.join().expect("counting does not panic"),
            )
        });
        let (path, earlier, size) = placed?;
        log::debug!("packed {} calls into {size} bytes", census.calls);
        let warnings = trace.warnings().into();
        drop(trace);
        self.output.discard();
        Ok(Recorded { status, path, earlier, size, census, warnings })
    }
}

/// What only the launcher can see.
fn add_notes(trace: &mut Trace, pid: u32, status: ExitStatus) {
    let manifest = &mut trace.manifest;
    if manifest.processes.is_empty() && manifest.warnings.is_empty() {
        manifest.notes.push("The program made no OpenCL call that clweave could see.".into());
    }
    if let Some(signal) = system::signal(status)
        .filter(|_| manifest.processes.iter().all(|process| process.pid != pid))
    {
        manifest.notes.push(format!(
            "The program that clweave started was ended by {}.",
            trace::signal_name(signal)
        ));
    }
    for process in &manifest.processes {
        if process.pid != pid
            && process.ending == trace::Ending::Unknown
            && system::is_running(process.pid)
        {
            manifest.warnings.push(format!(
                "Process {} was still running when the program ended, so its later calls are missing; have the program wait for it.",
                process.pid
            ));
        }
    }
}

impl Recorded {
    /// Whether a signal ended the program, or on Windows an exception or Ctrl-C.
    pub fn was_killed(&self) -> bool {
        system::signal(self.status).is_some()
    }

    /// The program's exit code, or 128 plus the signal that ended it.
    pub fn exit_code(&self) -> i32 {
        self.status.code().unwrap_or_else(|| 128 + system::signal(self.status).unwrap_or(0) as i32)
    }
}
