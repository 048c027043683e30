//! The private folder beside the trace, in which a run's logs gather.

use super::system;
use crate::trace::{LAUNCH_FILE, Launch, log_folder_prefix};
use crate::wire::NOT_LOADED_FILE;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

pub struct Logs {
    folder: PathBuf,
    /// The launch file. Its lock tells other runs that this one is alive.
    launch: File,
}

impl Logs {
    /// Makes the folder, and leaves there what the launcher knows, in case it is killed.
    pub fn create(beside: &Path, trace: &Path, launch: &Launch) -> io::Result<Self> {
        fs::create_dir_all(beside)?;
        let prefix = log_folder_prefix(trace);
        let folder =
            system::private(tempfile::Builder::new().prefix(&prefix)).tempdir_in(beside)?;
        let mut file = tempfile::NamedTempFile::new_in(&folder)?;
        file.write_all(&serde_json::to_vec(launch)?)?;
        // Some cluster file systems have no locks, and then `other_rank_runs` does without.
        let _ = file.as_file().try_lock_shared();
        let launch = file.persist(folder.path().join(LAUNCH_FILE))?;
        File::create(folder.path().join(NOT_LOADED_FILE))?;
        Ok(Self { folder: folder.keep(), launch })
    }

    pub fn path(&self) -> &Path {
        &self.folder
    }

    /// When the run began, by the clock that dates this file system's files.
    pub fn began(&self) -> io::Result<SystemTime> {
        self.launch.metadata()?.modified()
    }

    fn files(&self) -> impl Iterator<Item = PathBuf> {
        self.folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
    }

    pub fn file_names(&self) -> impl Iterator<Item = String> {
        self.files().filter_map(|path| Some(path.file_name()?.to_string_lossy().into()))
    }

    /// Whether a process has begun to record.
    pub fn has_process(&self, pid: u32) -> bool {
        let start = format!("{pid}-");
        self.file_names().any(|name| name.starts_with(&start))
    }

    /// Whether any process has loaded the shim.
    pub fn shim_was_loaded(&self) -> bool {
        !self.folder.join(NOT_LOADED_FILE).exists()
    }

    /// Whether files have gone. The shim makes a process's log before its status, and that before
    /// the size file.
    pub fn were_removed(&self) -> bool {
        let has_ending = |path: &PathBuf, ending| path.extension().is_some_and(|it| it == ending);
        let mut statuses = self.files().filter(|path| has_ending(path, "status"));
        !self.folder.join(LAUNCH_FILE).exists()
            || statuses.any(|status| !status.with_extension("log").exists())
            || (self.folder.join(crate::wire::SIZE_FILE).exists()
                && !self.files().any(|path| has_ending(&path, "log")))
    }

    /// Whether a run of another rank is gathering logs for the same name.
    pub fn other_rank_runs(&self, trace: &Path, rank: u32) -> bool {
        let prefix = log_folder_prefix(trace);
        let is_rival = |folder: fs::DirEntry| {
            let name = folder.file_name();
            name.as_encoded_bytes().starts_with(prefix.as_encoded_bytes()).then_some(())?;
            let path = folder.path().join(LAUNCH_FILE);
            let launch: Launch = serde_json::from_slice(&fs::read(&path).ok()?).ok()?;
            Some(
                launch.rank? != rank
                    && File::options().write(true).open(path).ok()?.try_lock().is_err(),
            )
        };
        let beside = self.folder.parent().into_iter().flat_map(Path::read_dir).flatten();
        beside.flatten().filter_map(is_rival).any(|rival| rival)
    }

    pub fn discard(self) {
        drop(self.launch);
        if let Err(error) = fs::remove_dir_all(&self.folder) {
            log::warn!("cannot remove {}: {error}", self.folder.display());
        }
    }
}
