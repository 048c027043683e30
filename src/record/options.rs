//! What to record, and how the shim is told.

use crate::metrics::Selection;
use crate::trace::Launch;
use crate::wire::{self, Timing};
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

/// How much of each call's stack is kept.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
#[non_exhaustive]
pub enum Stacks {
    /// Whole stacks, but only the calling line for queries, setters, retains and releases
    #[default]
    Caller,
    /// Whole stacks for every call, with all of any recursion
    Full,
}

/// What to record. Start from [`Options::new`] and set the fields that differ.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Options {
    /// The trace file; `{pid}`, `{host}` and `{rank}` expand. An earlier one is kept as `NAME.old`,
    /// and any other file of that name is refused.
    pub output: PathBuf,
    /// Which commands get device times.
    pub timing: Timing,
    /// What [`Timing::Auto`] lets timing add to the run, in percent.
    pub budget: f64,
    /// How much of each call's stack is kept.
    pub stacks: Stacks,
    /// The CPU metrics to record for each thread.
    pub cpu_metrics: Selection,
    /// Whether to look for changes under a pending write in every byte, not in a sample.
    pub watch_host_data: bool,
    /// Whether to add `-cl-kernel-arg-info` to builds, to learn which arguments a kernel only reads.
    pub kernel_arg_info: bool,
    /// Whether to run the OpenCL 1.1 marker calls as their 1.2 forms.
    pub translate_legacy: bool,
    /// The most bytes of logs, for all processes together, before recording stops.
    pub max_size: u64,
    /// The most unfinished commands of a process whose events are held for their times.
    pub max_held_events: u64,
    /// Whether nothing is recorded until `clweave_start` or `clweave start` says so.
    pub paused: bool,
    /// How long after the program's start recording begins.
    pub delay: Option<Duration>,
    /// How long recording goes on after each start. The program runs on.
    pub duration: Option<Duration>,
    /// How much of the end of the run is kept, at least. The rest is dropped as the run goes.
    pub last: Option<Duration>,
    /// Whether this process outlives Ctrl-C and the like, so that it can write the trace, and passes
    /// on to the program any such signal that was sent to it alone.
    pub outlive_interrupts: bool,
}

impl Options {
    /// The defaults of `clweave record`, but that this process's signals are left alone.
    pub fn new(output: impl Into<PathBuf>) -> Self {
        Self {
            output: output.into(),
            timing: Timing::default(),
            budget: wire::DEFAULT_BUDGET,
            stacks: Stacks::default(),
            cpu_metrics: Selection::default(),
            watch_host_data: false,
            kernel_arg_info: false,
            translate_legacy: false,
            max_size: wire::DEFAULT_MAX_SIZE,
            max_held_events: wire::DEFAULT_MAX_HELD_EVENTS,
            paused: false,
            delay: None,
            duration: None,
            last: None,
            outlive_interrupts: false,
        }
    }

    pub(crate) fn starts_paused(&self) -> bool {
        self.paused || self.delay.is_some()
    }

    /// Whether it may leave out a part of the run.
    pub(crate) fn is_partial(&self) -> bool {
        self.starts_paused() || self.duration.is_some() || self.last.is_some()
    }

    /// Sets every variable, so that none left in the user's environment overrides an option.
    pub(super) fn apply(&self, command: &mut Command, launch: &mut Launch) {
        launch.metrics = self.cpu_metrics.metrics().iter().map(|it| it.name.into()).collect();
        launch.counters = self.cpu_metrics.counters().iter().map(|it| it.name().into()).collect();
        launch.starts_paused = self.starts_paused();
        let switch = |on| if on { "1" } else { "0" };
        let start = match (self.starts_paused(), self.is_partial()) {
            (true, _) => "paused",
            (false, true) => "recording",
            (false, false) => "",
        };
        let last = self.last.map_or(0, |last| last.as_millis().clamp(1, u64::MAX.into()));
        command
            .env(wire::START, start)
            .env(wire::LAST, last.to_string())
            .env(wire::TIMING, self.timing.name())
            .env(wire::BUDGET, self.budget.to_string())
            .env(wire::STACKS, if self.stacks == Stacks::Full { "full" } else { "caller" })
            .env(wire::COUNTERS, launch.counters.join(","))
            .env(wire::WATCH_HOST_DATA, switch(self.watch_host_data))
            .env(wire::KERNEL_ARG_INFO, switch(self.kernel_arg_info))
            .env(wire::TRANSLATE_LEGACY, switch(self.translate_legacy))
            .env(wire::MAX_SIZE, self.max_size.to_string())
            .env(wire::MAX_HELD_EVENTS, self.max_held_events.to_string());
    }
}

/// Adds an entry to a list of paths in a variable, keeping what the user has there.
pub(super) fn extend(command: &mut Command, name: &str, entry: &OsStr, first: bool) {
    let set = command
        .get_envs()
        .find(|(key, _)| *key == name)
        .map(|(_, value)| value.map(OsString::from));
    let given = set.unwrap_or_else(|| std::env::var_os(name)).unwrap_or_default();
    let present = std::env::split_paths(&given).any(|other| other == entry);
    let parts = if first { [entry, &given] } else { [&given, entry] };
    let parts: Vec<_> = parts.into_iter().filter(|part| !part.is_empty()).collect();
    if !present {
        command.env(name, parts.join(OsStr::new(if cfg!(windows) { ";" } else { ":" })));
    }
}
