//! `--last`: each process drops its own old records, which leaves those of the ones that have ended.

use super::switch::Shared;
use crate::wire::{SIZE_FILE, Status};
use std::collections::BTreeMap;
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

/// Removes the logs of each process that exited, if another went on recording for `last` after it.
/// One that crashed is kept.
pub fn drop_old_processes(logs: &Path, last: Duration) {
    let mut by_status = BTreeMap::<PathBuf, Vec<(PathBuf, Metadata)>>::new();
    for entry in logs.read_dir().into_iter().flatten().flatten() {
        let (path, Ok(about)) = (entry.path(), entry.metadata()) else { continue };
        let status = logs.join(path.file_prefix().unwrap_or_default()).with_extension("status");
        by_status.entry(status).or_default().push((path, about));
    }
    by_status.retain(|status, _| status.exists());
    let is_part = |path: &Path| path.extension().is_some_and(|it| it == "part" || it == "log");
    let written = |files: &[(PathBuf, Metadata)]| {
        files.iter().filter(|it| is_part(&it.0)).filter_map(|it| it.1.modified().ok()).max()
    };
    let newest = by_status.values().filter_map(|files| written(files)).max();
    let oldest_kept = newest.and_then(|newest| newest.checked_sub(last));
    let Ok(size) = Shared::<AtomicU64>::open(&logs.join(SIZE_FILE)) else { return };
    for (status, files) in by_status.iter().filter(|it| written(it.1) < oldest_kept) {
        let has_exited =
            Shared::<Status>::open(status).is_ok_and(|it| it.get().exited.load(Relaxed) != 0);
        // The status goes first: without its log it would show that logs were removed.
        if has_exited && std::fs::remove_file(status).is_ok() {
            let removed = files.iter().filter(|it| std::fs::remove_file(&it.0).is_ok());
            size.get().fetch_sub(removed.map(|it| it.1.len()).sum(), Relaxed);
        }
    }
}
