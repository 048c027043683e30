//! When this process image began, and under which processes. That shows which waited for which.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

const MOST_ANCESTORS: usize = 16;

static BEGAN: AtomicU64 = AtomicU64::new(0);

/// To be called at load, and in a forked child.
pub fn note_beginning() {
    BEGAN.store(super::monotonic(), Relaxed);
}

fn parent_of(pid: u64) -> Option<u64> {
    let status = std::fs::read(format!("/proc/{pid}/stat")).ok()?;
    // The name before it may hold anything.
    let after_name = status.rsplit(|&byte| byte == b')').next()?;
    str::from_utf8(after_name).ok()?.split_whitespace().nth(1)?.parse().ok()
}

/// The fields of an `Origin` record; none if another library's constructor has called before ours.
pub fn origin() -> Option<Vec<u64>> {
    let began = Some(BEGAN.load(Relaxed)).filter(|&began| began > 0)?;
    let parent = std::os::unix::process::parent_id().into();
    let ancestors = std::iter::successors(Some(parent), |&pid| parent_of(pid));
    Some([began].into_iter().chain(ancestors.take(MOST_ANCESTORS)).collect())
}
