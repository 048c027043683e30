//! How processes ended, as the launcher and their parents saw it.

use super::hosts::{Axis, pid_space};
use super::manifest::{Ending, Manifest};
use crate::wire::{self, HostIds, SeenEnd, Witness};
use serde::{Deserialize, Serialize};
use std::path::Path;
use zerocopy::FromBytes;

/// The most crashes of processes without OpenCL calls that a trace keeps.
const MOST_CRASHES: usize = 1000;

/// What its parent learnt when a process ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Exit {
    /// The process.
    pub pid: u32,
    /// The signal that ended it, as in [`Ending::Signal`].
    pub signal: Option<u32>,
    /// Otherwise, its exit code.
    pub code: Option<i32>,
}

/// `SIGSEGV` or `exception 0xC0000005` for a fault or an abort; `None` for a signal that only
/// stops a program. The numbers are Linux's, whatever reads the trace.
pub(crate) fn crash_name(signal: u32) -> Option<String> {
    let name = match signal {
        4 => "SIGILL",
        5 => "SIGTRAP",
        6 => "SIGABRT",
        7 => "SIGBUS",
        8 => "SIGFPE",
        11 => "SIGSEGV",
        31 => "SIGSYS",
        WINDOWS_CTRL_C => return None,
        _ => return wire::is_windows_fault(signal).then(|| super::signal_name(signal)),
    };
    Some(name.into())
}

pub(super) const WINDOWS_CTRL_C: u32 = 0xC000_013A;

/// The entries of a file of ends.
pub fn ends_in(bytes: &[u8]) -> impl Iterator<Item = SeenEnd> {
    bytes.chunks_exact(size_of::<SeenEnd>()).flat_map(SeenEnd::read_from_bytes)
}

impl Manifest {
    /// Adds the ends that the shim noted in a folder of logs.
    pub(super) fn read_ends(&mut self, folder: &Path, axis: &Axis) {
        let mut files = Vec::from_iter(folder.read_dir().into_iter().flatten().flatten());
        files.sort_by_cached_key(|file| file.file_name());
        for file in files {
            if let Some(host) = wire::host_of_ends_file(&file.file_name().to_string_lossy()) {
                self.add_ends(&std::fs::read(file.path()).unwrap_or_default(), host, axis);
            }
        }
    }

    fn add_ends(&mut self, bytes: &[u8], host: HostIds, axis: &Axis) {
        for end in ends_in(bytes) {
            let (pid, status) = (end.pid.get(), end.status.get());
            let signal = (status < 0).then(|| status.unsigned_abs());
            let exit = Exit { pid, signal, code: (status >= 0).then_some(status) };
            let witness = [Witness::Itself, Witness::ParentOfNoOther]
                .into_iter()
                .find(|&it| end.witness == it as u32);
            let seen = axis.place(host, end.monotonic.get(), end.wall.get());
            self.add_end(exit, pid_space(host), seen, witness.unwrap_or(Witness::Parent));
        }
    }

    /// Gives an end to the last entry with its pid in that space. The system reuses ids, so an
    /// entry that began later, or has been reaped already, is another process.
    pub(super) fn add_end(&mut self, exit: Exit, space: u64, seen: u64, witness: Witness) {
        let mut newest_first = self.processes.iter_mut().rev().filter(|it| it.host.is_in(space));
        match newest_first.find(|process| process.pid == exit.pid && process.clock[0].1 <= seen) {
            Some(process) if process.reaped.is_none() => {
                process.ending = exit.signal.map_or(process.ending, Ending::Signal);
                process.exit_code = exit.code;
                process.reaped = (witness != Witness::Itself).then_some(seen);
                process.reaped_last = witness == Witness::ParentOfNoOther;
            }
            _ if self.other_crashes.len() == MOST_CRASHES => {}
            _ => self.other_crashes.extend(exit.signal.and_then(crash_name).map(|_| exit)),
        }
    }
}
