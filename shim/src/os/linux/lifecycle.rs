//! Load, fork, thread exit and process exit.

use crate::{process, thread};
use std::ffi::{CString, c_void};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};

#[used]
#[unsafe(link_section = ".init_array")]
static AT_LOAD: extern "C" fn() = at_load;

extern "C" fn at_load() {
    process::anchor_output();
    super::ends::prepare();
}

static THREAD_KEY: AtomicU32 = AtomicU32::new(u32::MAX);

/// Asks to hear of forks and exits. A forked child inherits the request.
pub fn watch_process() {
    static ASKED: AtomicBool = AtomicBool::new(false);
    extern "C" fn before_fork() {
        process::existing().inspect(|process| process.sweeper.pause());
    }
    extern "C" fn in_parent() {
        process::existing().inspect(|process| process.sweeper.resume());
    }
    extern "C" fn in_child() {
        process::forget();
    }
    extern "C" fn at_thread_exit(_: *mut c_void) {
        thread::retire();
    }
    if !ASKED.swap(true, SeqCst) {
        let mut key = u32::MAX;
        // SAFETY: the handlers stay loaded, since the shim is linked with `nodelete`.
        unsafe {
            libc::pthread_atfork(Some(before_fork), Some(in_parent), Some(in_child));
            libc::pthread_key_create(&mut key, Some(at_thread_exit));
        }
        THREAD_KEY.store(key, SeqCst);
        run_at_exit();
    }
}

/// Has `process::exiting` run before the exit handlers registered so far.
pub fn run_at_exit() {
    extern "C" fn at_exit() {
        process::exiting();
    }
    // SAFETY: the handler stays loaded.
    unsafe { libc::atexit(at_exit) };
}

/// Has `thread::retire` run when this thread ends, and again if it asks again meanwhile.
pub fn watch_thread() {
    // SAFETY: any value but NULL arms the key, and an invalid key is only refused.
    unsafe { libc::pthread_setspecific(THREAD_KEY.load(SeqCst), std::ptr::dangling()) };
}

/// Starts a thread that never takes a signal meant for the program. It is not one of Rust's, whose
/// allocations would look leaked in a forked child.
pub fn spawn_without_signals<Work: FnOnce() + Send + 'static>(
    name: &str,
    work: Work,
) -> std::io::Result<()> {
    type Job<Work> = (CString, Option<Work>);
    extern "C" fn run<Work: FnOnce()>(job: *mut c_void) -> *mut c_void {
        // SAFETY: the job lives for good and is this thread's alone, and the name is a C string.
        let work = unsafe {
            let (name, work) = &mut *job.cast::<Job<Work>>();
            libc::pthread_detach(libc::pthread_self());
            libc::prctl(libc::PR_SET_NAME, name.as_ptr());
            work.take()
        };
        work.into_iter().for_each(|work| work());
        std::ptr::null_mut()
    }
    let job: *mut Job<Work> = crate::for_good((CString::new(name)?, Some(work)));
    // SAFETY: a signal set is plain bits.
    let (mut all, mut before) = unsafe { std::mem::zeroed() };
    // SAFETY: both sets are ours. The new thread inherits the mask.
    unsafe {
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut before);
    }
    // SAFETY: `run` takes the job for what it is.
    let error = unsafe { libc::pthread_create(&mut 0, std::ptr::null(), run::<Work>, job.cast()) };
    // SAFETY: the set is ours.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &before, std::ptr::null_mut()) };
    if error == 0 { Ok(()) } else { Err(std::io::Error::from_raw_os_error(error)) }
}
