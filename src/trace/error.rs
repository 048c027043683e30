//! Why a trace cannot be read.

use crate::wire::FORMAT_VERSION;
use std::io;
use std::path::{Path, PathBuf};

/// Why a trace cannot be read. Each message names the cure.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say it")]
pub enum Error {
    #[error("{} does not exist; make it with `clweave record -- PROGRAM`", path.display())]
    Missing { path: PathBuf },
    #[error("{} does not exist, but an unfinished recording left its logs; name {} instead", path.display(), logs.display())]
    OnlyLogs { path: PathBuf, logs: PathBuf },
    #[error("cannot read {}: {cause}; check the path and its permissions", path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("{} is not a clweave trace; make one with `clweave record -- PROGRAM`", path.display())]
    NotATrace { path: PathBuf },
    #[error("{} holds no clweave logs; name a trace file, or the CLWEAVE_OUTPUT folder of a program that called OpenCL", path.display())]
    NoLogs { path: PathBuf },
    #[error("{} has format version {found}, and this clweave reads up to {FORMAT_VERSION}; install a newer clweave", path.display())]
    Newer { path: PathBuf, found: u16 },
    #[error("{} is too damaged to read: {what}; copy it again or record anew", path.display())]
    Ruined { path: PathBuf, what: &'static str },
    #[error(
        "the trace has more than {limit} calls, which is the most that clweave can analyse; record with a smaller --max-size"
    )]
    TooLarge { limit: usize },
}

impl Error {
    /// Fails if any of these versions is later than this build's.
    pub(super) fn refuse_newer(
        path: &Path,
        versions: impl Iterator<Item = u16>,
    ) -> Result<(), Self> {
        let newer = versions.max().filter(|&found| found > FORMAT_VERSION);
        newer.map_or(Ok(()), |found| Err(Self::Newer { path: path.into(), found }))
    }

    pub(super) fn opening(path: &Path, cause: io::Error) -> Self {
        match cause.kind() {
            io::ErrorKind::NotFound => match logs_beside(path) {
                Some(logs) => Self::OnlyLogs { path: path.into(), logs },
                None => Self::Missing { path: path.into() },
            },
            _ => Self::Unreadable { path: path.into(), cause },
        }
    }
}

/// The start of the name of the folder in which `record` gathers the logs for a trace.
pub(crate) fn log_folder_prefix(trace: &Path) -> std::ffi::OsString {
    let mut prefix = trace.file_name().unwrap_or_default().to_owned();
    prefix.push(".logs-");
    prefix
}

fn logs_beside(trace: &Path) -> Option<PathBuf> {
    let prefix = log_folder_prefix(trace);
    let entries = std::path::absolute(trace).ok()?.parent()?.read_dir().ok()?.flatten();
    let names = entries.map(|entry| entry.file_name());
    let name = names
        .filter(|name| name.as_encoded_bytes().starts_with(prefix.as_encoded_bytes()))
        .max()?;
    Some(trace.with_file_name(name))
}
