//! The trace's name, the private folder of logs beside it, and putting the trace in place.

use super::{Error, system};
use crate::trace::{LAUNCH_FILE, Launch, Progress, Trace, log_folder_prefix};
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};

/// The rank that an MPI launcher gave this process.
pub fn rank() -> Option<u32> {
    const NAMES: [&str; 6] = [
        "OMPI_COMM_WORLD_RANK",
        "PMIX_RANK",
        "PMI_RANK",
        "MV2_COMM_WORLD_RANK",
        "PALS_RANKID",
        "SLURM_PROCID",
    ];
    NAMES.iter().find_map(|name| std::env::var(name).ok()?.parse().ok())
}

fn expand(path: &Path, name: &str, value: &str) -> PathBuf {
    path.to_str().map_or_else(|| path.into(), |text| text.replace(name, value).into())
}

fn mentions(path: &Path, name: &str) -> bool {
    path.to_string_lossy().contains(name)
}

pub struct Output {
    /// With `{pid}` still in it.
    path: PathBuf,
    logs: PathBuf,
}

impl Output {
    /// Fails now, not after the run, if the trace could not be written.
    pub fn prepare(template: &Path, rank: Option<u32>) -> Result<Self, Error> {
        let mut path = expand(template, "{host}", &system::host_name());
        if mentions(&path, "{rank}") {
            path = expand(&path, "{rank}", &rank.ok_or(Error::NoRank)?.to_string());
        }
        let make_logs = || {
            // Renaming a device or a folder to `.old` would do harm.
            if path.metadata().is_ok_and(|found| !found.is_file())
                || path.to_string_lossy().ends_with('/')
            {
                return Err(io::Error::other("it is not a regular file"));
            }
            let absolute = std::path::absolute(&path)?;
            let beside = absolute
                .ancestors()
                .skip(1)
                .find(|folder| !mentions(folder, "{pid}"))
                .unwrap_or(&absolute);
            std::fs::create_dir_all(beside)?;
            let prefix = log_folder_prefix(&path);
            Ok(system::private(tempfile::Builder::new().prefix(&prefix)).tempdir_in(beside)?.keep())
        };
        match make_logs() {
            Ok(logs) => Ok(Self { path, logs }),
            Err(cause) => Err(Error::Output { path, cause }),
        }
    }

    pub fn logs(&self) -> &Path {
        &self.logs
    }

    /// Leaves what the launcher knows with the logs, in case it is killed.
    pub fn leave(&self, launch: &Launch) {
        let written = serde_json::to_vec(launch)
            .map(|json| std::fs::write(self.logs.join(LAUNCH_FILE), json));
        log::debug!("logs in {}: {written:?}", self.logs.display());
    }

    /// Gives the trace's path, that of the earlier one, and its size.
    pub fn write(
        &self,
        trace: &Trace,
        pid: u32,
        progress: Progress,
    ) -> Result<(PathBuf, Option<PathBuf>, u64), Error> {
        let path = expand(&self.path, "{pid}", &pid.to_string());
        let packed = self.logs.join("packed");
        let write = || {
            trace.pack(
                BufWriter::with_capacity(1 << 18, std::fs::File::create(&packed)?),
                progress,
            )?;
            let size = packed.metadata()?.len();
            path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
            let earlier = path.exists().then(|| path.with_added_extension("old"));
            earlier.as_ref().map_or(Ok(()), |earlier| std::fs::rename(&path, earlier))?;
            std::fs::rename(&packed, &path)?;
            Ok((path.clone(), earlier, size))
        };
        write().map_err(|cause| {
            let _ = std::fs::remove_file(&packed);
            Error::Pack { path: path.clone(), logs: self.logs.clone(), cause }
        })
    }

    pub fn discard(self) {
        if let Err(error) = std::fs::remove_dir_all(&self.logs) {
            log::warn!("cannot remove {}: {error}", self.logs.display());
        }
    }
}
