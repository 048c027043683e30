//! `--last`: each process drops its own old records, which leaves those of the ones that have ended.

use super::switch::Shared;
use crate::trace::{DROPPED_FILE, ends_in, split_log_name};
use crate::wire::{SIZE_FILE, Status, ends_file};
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

/// So many of the old processes that crashed or failed are kept, the newest first.
const FAILURES_KEPT: usize = 3;

/// Removes the logs of each process that has ended, if another went on recording for `last` after it.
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
    let (ends, mut failures) = (seen_ends(logs), 0);
    let mut old = Vec::from_iter(by_status.iter().filter(|it| written(it.1) < oldest_kept));
    old.sort_by_cached_key(|it| Reverse(written(it.1)));
    for (status, files) in old {
        let Some((pid, began)) = identity(status) else { continue };
        let is_over = match ends.range((pid, began)..=(pid, u64::MAX)).next() {
            Some((_, 0)) => true,
            Some(_) => {
                failures += 1;
                failures > FAILURES_KEPT
            }
            None => has_exited(status) || was_replaced(pid, status),
        };
        // The status goes first: without its log it would show that logs were removed.
        if is_over && std::fs::remove_file(status).is_ok() {
            let _ = std::fs::write(logs.join(DROPPED_FILE), []);
            let removed = files.iter().filter(|it| std::fs::remove_file(&it.0).is_ok());
            size.get().fetch_sub(removed.map(|it| it.1.len()).sum(), Relaxed);
        }
    }
}

/// The pid and the monotonic time in the name of a process's file.
fn identity(path: &Path) -> Option<(u32, u64)> {
    split_log_name(path.file_name()?.to_str()?).map(|(pid, began, _)| (pid, began))
}

/// The statuses with which this host's processes were seen to end, by pid and time. That a pid is
/// not running here proves nothing, since it may be another host's.
fn seen_ends(logs: &Path) -> BTreeMap<(u32, u64), i32> {
    let bytes = std::fs::read(logs.join(ends_file(super::system::host_ids()))).unwrap_or_default();
    ends_in(&bytes).map(|end| ((end.pid.get(), end.monotonic.get()), end.status.get())).collect()
}

fn has_exited(status: &Path) -> bool {
    Shared::<Status>::open(status).is_ok_and(|it| it.get().exited.load(Relaxed) != 0)
}

/// Whether its pid now records into a later log, as after `exec`. Only Linux has either.
fn was_replaced(pid: u32, status: &Path) -> bool {
    let maps = std::fs::read(format!("/proc/{pid}/maps")).unwrap_or_default();
    String::from_utf8_lossy(&maps).lines().filter(|line| line.ends_with(".status")).any(|line| {
        let Some(mapped) = Path::new(line).file_name().map(|it| status.with_file_name(it)) else {
            return false;
        };
        let other = identity(&mapped).filter(|it| it.0 == pid);
        other > identity(status) && mapped.exists()
    })
}
