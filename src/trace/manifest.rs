//! Everything about a run that is not in its threads' records. A trace file holds it as JSON.

use super::ends::WINDOWS_CTRL_C;
use super::hosts::Host;
use super::stacks::{StackId, Stacks};
use super::ticks::Pair;
use super::{Exit, ModuleEntry};
use crate::diagnostic::TraceNote;
use crate::wire::Timing;
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer, Serialize};
use std::collections::BTreeMap;
use std::sync::Arc;

/// How a process ended.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    /// It ran its exit handlers.
    Exited,
    /// A signal ended it. On Windows: an exception or Ctrl-C, with its status code.
    Signal(u32),
    /// It ran no exit handlers, and nobody saw why: a signal, `_exit`, `exec`, or it still runs.
    #[default]
    Unknown,
}

impl Ending {
    /// The signal, if one ended the process.
    pub fn signal(self) -> Option<u32> {
        if let Self::Signal(signal) = self { Some(signal) } else { None }
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Manifest {
    pub host: String,
    pub rank: Option<u32>,
    pub metrics: Vec<String>,
    pub counters: Vec<String>,
    #[serde(deserialize_with = "read_notes")]
    pub diagnostics: Vec<TraceNote>,
    /// Those of one host are in the order of their first calls.
    pub processes: Vec<ProcessEntry>,
    /// Each distinct [`function_table`](crate::wire::function_table) of those processes.
    pub function_tables: Vec<String>,
    pub stacks: Arc<Stacks>,
    /// By the paths that frames give. The empty path has the sources of frames with no module.
    pub modules: BTreeMap<String, ModuleEntry>,
    /// The end of the process that the launcher started.
    pub program_exit: Option<Exit>,
    /// The processes that crashed and have no entry.
    pub other_crashes: Vec<Exit>,
    /// What the launcher left out, whichever processes ran then.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub partial: Option<Partial>,
    /// The monotonic time that is time 0, if that is not its own first reading.
    #[serde(skip)]
    pub origin: Option<u64>,
}

/// A run of which a part was not recorded or kept. With neither end lacking, that is in between.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Partial {
    pub lacks_start: bool,
    pub lacks_end: bool,
}

/// The system's other clocks, at one reading of the monotonic one. All are in ns.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Anchor {
    /// The reading.
    pub monotonic: u64,
    /// The wall clock, since 1970 in UTC.
    pub wall: u64,
    /// How far the boot clock, which counts the time spent suspended, was ahead.
    pub boot_gap: i64,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ProcessEntry {
    pub pid: u32,
    pub argv: Vec<String>,
    pub timing: String,
    pub translated_legacy: bool,
    /// Whether it has whole stacks that nobody asked for.
    pub default_stacks: bool,
    #[serde(skip_deserializing)]
    pub ending: Ending,
    /// What the file has for that, until [`Manifest::parse`] has judged it.
    #[serde(rename = "ending", skip_serializing)]
    pub(crate) stored_ending: Option<Stored<Ending>>,
    pub exit_code: Option<i32>,
    /// Its earliest and latest readings of the counter and of the monotonic clock.
    pub clock: [Pair; 2],
    /// The readings between those two that lie off a straight line.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub bends: Vec<Pair>,
    pub anchor: Option<Anchor>,
    /// How far the boot gap grew after that, in ns.
    #[serde(skip)]
    pub slept: i64,
    pub host: Host,
    /// The trace that it came from, if several were joined.
    #[serde(skip)]
    pub source: Option<Arc<super::Source>>,
    /// The monotonic time at which it was forked or loaded.
    pub began: Option<u64>,
    /// The pid that leads the job in which a shell ran it with `&`, if one did.
    pub job: Option<u32>,
    /// The pids of its parent, grandparent and so on.
    pub ancestors: Vec<u32>,
    /// The monotonic time at which its parent learnt of its end.
    pub reaped: Option<u64>,
    /// Whether its parent had no other child left then.
    pub reaped_last: bool,
    /// The last monotonic time at which it is known to have been alive.
    pub last_seen: u64,
    /// Records after this tick are passed over, since some thread's are missing from then on.
    pub stop_tick: Option<u64>,
    /// Whether its records were packed while it ran on, so that its later calls are left out.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub ran_on: bool,
    /// Whether its logs were damaged before they were packed.
    pub damaged: bool,
    pub threads: BTreeMap<u32, ThreadEntry>,
    /// An index into the manifest's tables.
    pub function_table: usize,
    /// By their numbers in its records.
    pub sites: BTreeMap<u64, StackId>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ThreadEntry {
    pub tid: u64,
    pub pthread: u64,
    pub name: String,
    /// How many chunks it wrote.
    pub chunks: u32,
}

/// A value in a file, where a later version may have put one that this one does not know.
#[derive(Deserialize)]
#[serde(untagged)]
pub(crate) enum Stored<T> {
    Known(T),
    Unknown(IgnoredAny),
}

/// A note is unknown if any part of it is.
fn read_notes<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<TraceNote>, D::Error> {
    let note = |stored| if let Stored::Known(note) = stored { note } else { TraceNote::Unknown };
    Ok(Vec::deserialize(from)?.into_iter().map(note).collect())
}

impl Manifest {
    /// Reads the JSON. An unknown ending or timing mode may mean anything, so it gives a warning.
    pub(super) fn parse(json: &[u8]) -> Option<Self> {
        let mut manifest: Self = serde_json::from_slice(json).ok()?;
        let mut any_unknown = false;
        for process in &mut manifest.processes {
            match process.stored_ending.take() {
                Some(Stored::Known(ending)) => process.ending = ending,
                stored => any_unknown |= stored.is_some(),
            }
            if !process.bends_rise() {
                process.bends.clear();
            }
            any_unknown |= !process.timing.is_empty() && Timing::named(&process.timing).is_none();
        }
        manifest.diagnostics.extend(any_unknown.then_some(TraceNote::Unknown));
        Some(manifest)
    }

    /// A table's index. It is added if no process has had it yet.
    pub(super) fn add_function_table(&mut self, table: String) -> usize {
        self.function_tables.iter().position(|known| *known == table).unwrap_or_else(|| {
            self.function_tables.push(table);
            self.function_tables.len() - 1
        })
    }
}

/// The number in an [`Ending::Signal`], in words.
pub(crate) fn signal_name(signal: u32) -> String {
    match signal {
        WINDOWS_CTRL_C => "Ctrl-C".into(),
        code if let Some(kind) = crate::wire::windows_fault_kind(code) => {
            format!("exception {code:#010X} ({kind})")
        }
        code if crate::wire::is_windows_fault(code) => format!("exception {code:#010X}"),
        _ => format!("signal {signal}"),
    }
}
