//! When this process was forked or ran `exec`, and under which processes. That shows which waited for which.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

const MOST_ANCESTORS: usize = 16;

static BEGAN: AtomicU64 = AtomicU64::new(0);

/// To be called at load, and in a forked child.
pub fn note_beginning() {
    BEGAN.store(super::monotonic(), Relaxed);
}

/// To be called at load: tells the launcher that the shim has reached this rank.
pub fn note_rank() {
    let Some(folder) = crate::process::log_folder() else { return };
    for rank in crate::wire::Rank::own() {
        let _ = super::private_file().append(true).create(true).open(folder.join(rank.file_name()));
    }
}

/// What `/proc` says of a process.
struct Status {
    pid: u64,
    parent: u64,
    /// A shell starts a job with `&` so that it ignores SIGINT and SIGQUIT.
    in_background: bool,
}

fn status(pid: u64) -> Option<Status> {
    const INTERRUPTS: u64 = 1 << (libc::SIGINT - 1) | 1 << (libc::SIGQUIT - 1);
    let text = std::fs::read(format!("/proc/{pid}/stat")).ok()?;
    // The name, which is field 2, may hold anything.
    let after_name = str::from_utf8(text.rsplit(|&byte| byte == b')').next()?).ok()?;
    let field = |number: usize| after_name.split_whitespace().nth(number - 3)?.parse::<u64>().ok();
    Some(Status { pid, parent: field(4)?, in_background: field(33)? & INTERRUPTS == INTERRUPTS })
}

/// The fields of an `Origin` record; none if another library's constructor has called before ours.
pub fn origin() -> Option<Vec<u64>> {
    let began = Some(BEGAN.load(Relaxed)).filter(|&began| began > 0)?;
    let line = std::iter::successors(status(std::process::id().into()), |it| status(it.parent));
    let line = Vec::from_iter(line.take(MOST_ANCESTORS));
    let job = line.iter().take_while(|it| it.in_background).last().map_or(0, |it| it.pid);
    let parent = std::os::unix::process::parent_id().into();
    let further = line.iter().skip(1).map(|it| it.parent);
    Some([began, job, parent].into_iter().chain(further).collect())
}
