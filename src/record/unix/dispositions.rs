//! The program starts with the signals ignored that this process was started with, whatever this
//! process has done with them since.

use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// The signals that were ignored until we changed that, as [`bit`]s.
static IGNORED: AtomicU64 = AtomicU64::new(0);

/// Rust's runtime ignores SIGPIPE before `main`, and resets it in each child.
#[used]
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = {
    extern "C" fn before_main() {
        note(libc::SIGPIPE);
    }
    before_main
};

/// A signal's place in a set, as `/proc` shows sets.
pub fn bit(signal: i32) -> u64 {
    1 << (signal - 1)
}

/// Remembers whether a signal is ignored now, and says so. Call it before installing a handler.
pub fn note(signal: i32) -> bool {
    // SAFETY: an all-zero action is valid, and with no new action nothing changes.
    let ignored = unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action);
        action.sa_sigaction == libc::SIG_IGN
    };
    IGNORED.fetch_or(if ignored { bit(signal) } else { 0 }, Relaxed);
    ignored
}

pub fn was_ignored(signal: i32) -> bool {
    IGNORED.load(Relaxed) & bit(signal) != 0
}

/// While SIGCHLD is ignored, the system throws a child's status away.
pub fn keep_child_statuses() {
    if note(libc::SIGCHLD) {
        // SAFETY: the default is valid for any signal.
        unsafe { libc::signal(libc::SIGCHLD, libc::SIG_DFL) };
    }
}

/// This also makes `Command` use `fork` and `execvp`: glibc's `posix_spawn` leaves two signals
/// ignored, and refuses a script that has no `#!`.
pub fn restore_in(command: &mut Command) {
    let restore = || {
        for signal in (1..=64).filter(|&signal| was_ignored(signal)) {
            // SAFETY: ignoring runs no code.
            unsafe { libc::signal(signal, libc::SIG_IGN) };
        }
        Ok(())
    };
    // SAFETY: `signal` is safe between fork and exec.
    unsafe { command.pre_exec(restore) };
}

/// Blocks or unblocks signals in this thread. It is safe between fork and exec.
pub fn mask(how: i32, signals: impl IntoIterator<Item = i32>) {
    // SAFETY: an all-zero set is an empty one.
    unsafe {
        let mut set = std::mem::zeroed();
        signals.into_iter().for_each(|signal| _ = libc::sigaddset(&mut set, signal));
        libc::pthread_sigmask(how, &set, std::ptr::null_mut());
    }
}

/// Ends this process by a signal, with no core file. It returns only in process 1.
pub fn die_by(signal: i32) {
    // SAFETY: none of these touches memory.
    unsafe {
        libc::prctl(libc::PR_SET_DUMPABLE, 0 as libc::c_ulong);
        libc::signal(signal, libc::SIG_DFL);
        mask(libc::SIG_UNBLOCK, [signal]);
        libc::raise(signal);
    }
}
