//! Reads live logs, packs them with their symbols into one file, and reads that. It survives
//! damage, and knows nothing of OpenCL's rules.

mod site;

pub use site::{Frame, Site, file_name};

use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// How a process ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    /// It ran its exit handlers.
    Exited,
    /// A signal ended it. On Windows: an exception or `TerminateProcess`, with its exit code.
    Signal(u32),
    /// It ran no exit handlers, and nobody saw why: a signal, `_exit`, `exec`, or it still runs.
    Unknown,
}

/// Why a trace cannot be read or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file is something else.
    #[error("{} is not a clweave trace; make one with `clweave record -- PROGRAM`", path.display())]
    NotATrace {
        /// The file.
        path: PathBuf,
    },
}
