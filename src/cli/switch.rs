//! `clweave start` and `clweave stop`, and the hidden `clweave pack` that the Python package runs.

use crate::record;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  clweave record --paused -- ./app
  clweave start 4711   in another terminal, with the process id
  clweave stop 4711")]
pub struct Arguments {
    /// The process id of `clweave record`, or of its program
    pid: u32,
}

pub fn run(Arguments { pid }: Arguments, on: bool) -> anyhow::Result<ExitCode> {
    record::turn(pid, on)?;
    Ok(ExitCode::SUCCESS)
}

/// Packs some parts of a running process's log, and prints the path that the trace got
#[derive(clap::Args)]
pub struct Pack {
    /// The process's NAME.log
    #[arg(required_unless_present = "only_try")]
    log: Option<PathBuf>,
    /// The first part
    #[arg(long, default_value_t = 1)]
    first: u32,
    /// The last part
    #[arg(long, default_value_t = u32::MAX)]
    last: u32,
    /// First print the time in the trace at which this part begins
    #[arg(long, value_name = "PART")]
    time_of: Option<u32>,
    /// JSON that leads from the file name in each notebook cell's frames to a copy of that cell
    #[arg(long, value_name = "FILE")]
    cells: Option<PathBuf>,
    /// The trace to write
    #[arg(short, long, value_name = "TRACE")]
    output: PathBuf,
    /// Only see whether that could be written
    #[arg(long = "try", conflicts_with = "log")]
    only_try: bool,
}

pub fn pack(
    Pack { log, first, last, time_of, cells, output, .. }: Pack,
) -> anyhow::Result<ExitCode> {
    match log {
        Some(log) => {
            if let Some(part) = time_of {
                writeln!(std::io::stdout(), "{}ns", record::time_of_part(&log, first, part)?)?;
            }
            let cells = match cells {
                Some(path) => serde_json::from_slice(&std::fs::read(path)?)?,
                None => Default::default(),
            };
            let path = record::pack_parts(&log, first..=last, &cells, &output)?;
            std::io::stdout().write_all(&[path.as_os_str().as_encoded_bytes(), b"\n"].concat())?;
        }
        None => record::try_name(&output)?,
    }
    Ok(ExitCode::SUCCESS)
}
