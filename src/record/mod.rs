//! Starts a program with the shim inside, and packs its logs into a trace.
//!
//! ```no_run
//! use clweave::record::{Options, record};
//!
//! let recorded = record(std::process::Command::new("./app"), &Options::new("app.clweave"))?;
//! println!("{} commands", recorded.census.commands);
//! # Ok::<(), clweave::record::Error>(())
//! ```

mod block;
mod earlier;
mod ended;
mod error;
mod logs;
mod missing;
mod options;
mod output;
mod ranks;
mod shim;
mod stalls;
mod switch;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
use unix as system;
#[cfg(windows)]
use windows as system;

pub use crate::wire::Timing;
pub(crate) use block::{pack_parts, time_of_part, try_name};
pub use error::Error;
pub use options::{Options, Stacks};
pub(crate) use output::{check_name, numbered};
pub(crate) use shim::shim_path;
pub(crate) use switch::turn;

use crate::diagnostic::{Diagnostic, TraceNote};
use crate::model::MAX_CALLS;
use crate::trace::{self, Census, Host, Launch, ProgramEnd, ProgramStart, Progress, Trace};
use missing::Missing;
use output::Output;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant, UNIX_EPOCH};

/// Runs a program to its end and writes its trace.
pub fn record(command: Command, options: &Options) -> Result<Recorded, Error> {
    Recording::start(command, options)?.finish(&|_, _| {})
}

/// The system's monotonic clock in ns, on which a trace's origin is given.
pub(crate) fn monotonic() -> u64 {
    system::monotonic()
}

/// Where this process runs.
fn host() -> Host {
    Host { name: system::host_name(), ids: system::host_ids().words() }
}

/// Ends this process by the signal, if SIGINT, SIGQUIT, SIGTERM or SIGHUP ended the program or was
/// outlived after that. A shell stops its loop or script only for a command that ends so.
pub(crate) fn die_if_interrupted(status: ExitStatus) {
    system::die_if_interrupted(status);
}

/// Whether this process has outlived such a signal, even one that the program ignored or handled.
pub(crate) fn was_interrupted() -> bool {
    system::was_interrupted()
}

/// Ends this process as that signal would have.
pub(crate) fn die_by_interrupt() -> ! {
    system::die_by_interrupt()
}

/// A program that is being recorded. If this is dropped, the program runs on and its logs stay.
pub struct Recording {
    program: system::Program,
    output: Output,
    launch: Launch,
    ended: Option<(ExitStatus, u64)>,
    /// When each thread that is in a call was first seen there, and whether that was reported.
    stalls: stalls::Stalls,
    /// If only a part is recorded, until the program has ended.
    switch: Option<switch::Running>,
}

/// A finished recording.
#[derive(Debug)]
#[non_exhaustive]
pub struct Recorded {
    /// How the program ended.
    pub status: ExitStatus,
    /// The trace, with `{pid}`, `{host}` and `{rank}` expanded.
    pub path: PathBuf,
    /// The name that was asked for, if other ranks share it or something took it during the run.
    pub(crate) instead_of: Option<PathBuf>,
    /// Where the trace that was there before has gone.
    pub(crate) earlier: Option<PathBuf>,
    /// The trace's size in bytes.
    pub(crate) size: u64,
    /// Whether any process called OpenCL, even if only while recording was paused.
    pub(crate) any_caller: bool,
    /// What it holds.
    pub census: Census,
    /// What is missing from it.
    pub warnings: Vec<String>,
}

impl Recording {
    /// Starts the program. Its stdin, stdout and stderr are as `command` has them.
    pub fn start(mut command: Command, options: &Options) -> Result<Self, Error> {
        let mut shim = shim_path()?;
        let wall = UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64;
        let start = Some(ProgramStart { monotonic: monotonic(), wall, host: host() });
        let mut launch = Launch { rank: ranks::rank(), start, ..Launch::default() };
        options.apply(&mut command, &mut launch);
        let mut output = Output::prepare(&options.output, &launch)?;
        command.env(crate::wire::OUTPUT, output.logs.path());
        if cfg!(unix) && ranks::may_reach_other_hosts(&command) {
            // A host that can write its logs sees this folder, though perhaps not the user's cache.
            shim = shim::unpack(output.logs.path()).unwrap_or(shim);
        }
        let board = options.is_partial().then(|| switch::Switchboard::create(output.logs.path()));
        let board = match board.transpose() {
            Ok(board) => board,
            Err(cause) => {
                output.logs.discard();
                return Err(Error::Output { path: output.path, cause });
            }
        };
        let name = command.get_program().into();
        match system::Program::start(command, &shim, options.outlive_interrupts) {
            Ok(program) => {
                output.claim(program.pid());
                let switch = board.map(|board| board.run(options, program.pid()));
                Ok(Self {
                    program,
                    output,
                    launch,
                    ended: None,
                    stalls: Default::default(),
                    switch,
                })
            }
            Err(cause) => {
                output.logs.discard();
                Err(Error::Start { program: name, cause })
            }
        }
    }

    /// For the first of `count` runs whose names are [`numbered`] from `name`: keeps each later
    /// trace of an earlier series as `.old`, and gives their number.
    pub(crate) fn set_aside_series(&self, name: &Path, count: u32) -> usize {
        self.output.set_aside_series(name, count)
    }

    /// The program's process id.
    pub fn pid(&self) -> u32 {
        self.program.pid()
    }

    /// The folder of logs. It can be opened as a trace while the program runs.
    pub fn logs(&self) -> &Path {
        self.output.logs.path()
    }

    /// Waits until the program ends (false), or until a call that was not reported before has
    /// blocked for `limit`, or a thread may have polled for as long (true).
    pub fn wait_for_blocked_call(&mut self, limit: Duration) -> Result<bool, Error> {
        let period = (limit / 10).clamp(Duration::from_millis(10), Duration::from_millis(100));
        while !self.wait(false)? {
            if self.stalls.any_overdue(self.output.logs.path(), limit) {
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

    /// Waits for the program to end.
    pub fn status(&mut self) -> Result<ExitStatus, Error> {
        Ok(self.end()?.0)
    }

    fn end(&mut self) -> Result<(ExitStatus, u64), Error> {
        loop {
            match self.ended {
                Some(ended) => return Ok(ended),
                None => self.wait(true)?,
            };
        }
    }

    /// Waits for the program to end, and packs its logs. If that fails, the logs stay.
    pub fn finish(mut self, progress: Progress) -> Result<Recorded, Error> {
        let (status, monotonic) = self.end()?;
        self.switch.take();
        let pid = self.pid();
        let signal = system::signal(status);
        let exit = trace::Exit { pid, signal, code: status.code().filter(|_| signal.is_none()) };
        self.launch.end = Some(ProgramEnd { exit, monotonic });
        let Self { mut output, launch, program, .. } = self;
        let (wanted, logs) = (output.path.clone(), output.logs.path().to_owned());
        let unwritten = |cause| Error::Pack { path: wanted.clone(), logs: logs.clone(), cause };
        let missing = Missing::find(&output.logs);
        let logs_removed = missing.logs_removed;
        if logs_removed {
            std::fs::create_dir_all(&logs)
                .map_err(|cause| Error::Output { path: wanted.clone(), cause })?;
        }
        let mut trace = Trace::of_launch(&logs, launch)?;
        trace.manifest.diagnostics.extend(program.notes());
        missing.add_to(&mut trace.manifest, pid, status);
        let (packed, census) = std::thread::scope(|scope| {
            let census = scope.spawn(|| trace.census());
            (output.pack(&trace, progress), census.join().expect("counting does not panic"))
        });
        let packed = packed.map_err(unwritten)?;
        let size = packed.metadata().map_err(unwritten)?.len();
        let path = output.place(packed, census.commands > 0 && !logs_removed).map_err(unwritten)?;
        log::debug!("packed {} calls into {size} bytes", census.calls);
        let mut warnings = trace.diagnostics().warnings();
        // The trace is sound, but not what was asked for.
        if trace.manifest.diagnostics.contains(&TraceNote::LastShortened) {
            warnings.push(Diagnostic::Trace(TraceNote::LastShortened).to_string());
        }
        let any_caller = !trace.manifest.processes.is_empty();
        drop(trace);
        output.logs.discard();
        if logs_removed {
            return Err(Error::LogsRemoved { path, logs });
        }
        if census.calls > MAX_CALLS {
            return Err(trace::Error::TooLarge { limit: MAX_CALLS }.into());
        }
        let (instead_of, earlier) = ((path != wanted).then_some(wanted), output.earlier);
        Ok(Recorded { status, path, instead_of, earlier, size, any_caller, census, warnings })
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
