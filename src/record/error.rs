//! Why a recording cannot begin or be saved.

use std::io::{self, ErrorKind};
use std::path::PathBuf;

/// Why a recording cannot begin or be saved. Each message names the cure.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say it")]
pub enum Error {
    #[error("cannot start {}: {cause}; {}", program.display(), start_cure(program, cause))]
    Start { program: PathBuf, cause: io::Error },
    #[error("cannot write the trace {}: {cause}; choose another place with -o", path.display())]
    Output { path: PathBuf, cause: io::Error },
    #[error(
        "the output's name has {{rank}}, but no MPI launcher has set a rank; run it as `mpirun clweave record ...`, or use {{pid}}"
    )]
    NoRank,
    #[error("cannot unpack the shim into {}: {cause}; {}", folder.display(), super::system::SHIM_CURE)]
    Shim { folder: PathBuf, cause: io::Error },
    #[error("lost track of the program: {cause}; its logs are in {}, which opens as a trace", logs.display())]
    Wait { logs: PathBuf, cause: io::Error },
    #[error("cannot write the trace {}: {cause}; nothing is lost, since the folder {} opens as a trace", path.display(), logs.display())]
    Pack { path: PathBuf, logs: PathBuf, cause: io::Error },
    #[error("logs in {} were removed while the program ran, so {} holds only what was left; choose a folder that nothing cleans with -o", logs.display(), path.display())]
    LogsRemoved { path: PathBuf, logs: PathBuf },
    #[error(transparent)]
    Logs(#[from] crate::trace::Error),
}

fn start_cure(program: &std::path::Path, cause: &io::Error) -> String {
    match cause.kind() {
        ErrorKind::NotFound if program.components().count() == 1 && program.is_file() => {
            format!("for the file in this folder, write ./{}", program.display())
        }
        ErrorKind::NotFound if program.is_file() => {
            "its interpreter is missing; check its first line".into()
        }
        ErrorKind::NotFound => "check its name, or give its path".into(),
        ErrorKind::PermissionDenied if cfg!(unix) && program.is_file() => {
            "make it executable with `chmod +x`".into()
        }
        _ if cfg!(windows) => "name a 64-bit program that runs on this machine".into(),
        _ => "name a program that runs on this machine".into(),
    }
}
