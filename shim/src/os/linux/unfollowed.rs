//! What a process starts after it has changed its user or root folder can neither load the shim nor
//! reach the logs. So the process is marked at the change, and the mark is removed if it exits, or
//! changes back, with no child. After an `exec` nothing removes it.

use super::ends::has_child;
use crate::wire::{NEW_ROOT, NEW_USER, Status};
use std::sync::atomic::{AtomicI64, AtomicPtr, AtomicU32, Ordering::Relaxed};

static MARKED: AtomicPtr<Status> = AtomicPtr::new(std::ptr::null_mut());
/// The process that [`MARKED`] belongs to; a forked child shares the mapping.
static PID: AtomicU32 = AtomicU32::new(0);
static FAULTS_AT_MARK: AtomicI64 = AtomicI64::new(0);

#[used]
#[unsafe(link_section = ".fini_array")]
static AT_EXIT: extern "C" fn() = at_exit;

pub(super) extern "C" fn at_exit() {
    unmark(NEW_USER | NEW_ROOT);
}

/// It grows with every child that is reaped, however that was started.
fn faults_of_children() -> i64 {
    // SAFETY: a usage is only integers, and is a place for the answer.
    unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage.ru_minflt
    }
}

pub(super) fn mark(status: &'static Status, change: u64) {
    if status.unfollowed.fetch_or(change, Relaxed) == 0 {
        FAULTS_AT_MARK.store(faults_of_children(), Relaxed);
    }
    MARKED.store(std::ptr::from_ref(status).cast_mut(), Relaxed);
    PID.store(std::process::id(), Relaxed);
}

pub(super) fn unmark(changes: u64) {
    let _errno = super::Errno::keep();
    // SAFETY: a status is never unmapped.
    if let Some(status) = unsafe { MARKED.load(Relaxed).as_ref() }
        && PID.load(Relaxed) == std::process::id()
        && FAULTS_AT_MARK.load(Relaxed) == faults_of_children()
        && !has_child()
    {
        status.unfollowed.fetch_and(!changes, Relaxed);
    }
}
