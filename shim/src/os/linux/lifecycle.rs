//! Load, fork, thread exit and process exit.

use crate::{process, thread};
use std::ffi::{CString, c_void};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};
use std::time::{Duration, SystemTime};

#[used]
#[unsafe(link_section = ".init_array")]
static AT_LOAD: extern "C" fn() = at_load;

extern "C" fn at_load() {
    // C promises that `main` begins with none.
    let _errno = super::Errno::keep();
    super::origin::note_beginning();
    watch_forks();
    process::anchor_output();
    process::confirm_load();
    crate::sites::note_start_folder();
    super::ends::prepare();
    super::origin::note_rank();
}

static THREAD_KEY: AtomicU32 = AtomicU32::new(u32::MAX);

/// Asks to hear of forks: at load, since one that is under way misses a new request, or at a call
/// from an earlier constructor. A forked child inherits the request.
pub fn watch_forks() {
    static ASKED: AtomicBool = AtomicBool::new(false);
    extern "C" fn before_fork() {
        process::existing().inspect(|process| process.sweeper.pause());
    }
    extern "C" fn in_parent() {
        process::existing().inspect(|process| process.sweeper.resume());
    }
    extern "C" fn in_child() {
        super::origin::note_beginning();
        crate::sites::forget_unloading();
        process::forget();
    }
    if !ASKED.swap(true, SeqCst) {
        // SAFETY: the handlers stay loaded, since the shim is linked with `nodelete`.
        unsafe { libc::pthread_atfork(Some(before_fork), Some(in_parent), Some(in_child)) };
    }
}

/// Asks to hear of exits, unless the parent of this forked child has.
pub fn watch_process() {
    extern "C" fn at_thread_exit(_: *mut c_void) {
        thread::retire();
    }
    if THREAD_KEY.load(SeqCst) == u32::MAX {
        super::ends::watch_exit();
        run_at_exit();
        let mut key = u32::MAX;
        // SAFETY: the handler stays loaded.
        unsafe { libc::pthread_key_create(&mut key, Some(at_thread_exit)) };
        THREAD_KEY.store(key, SeqCst);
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

/// A thread of the shim's. Dropping this lets it run on.
pub struct OwnThread(libc::pthread_t);

impl OwnThread {
    /// Frees what the thread holds, which Valgrind would report, unless it takes too long to end.
    pub fn join(self, limit: Duration) {
        let until = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default() + limit;
        let until =
            libc::timespec { tv_sec: until.as_secs() as _, tv_nsec: until.subsec_nanos().into() };
        // SAFETY: it has been neither joined nor detached.
        let join = || unsafe { libc::pthread_timedjoin_np(self.0, std::ptr::null_mut(), &until) };
        if super::uninterrupted(join) == 0 {
            std::mem::forget(self);
        }
    }
}

impl Drop for OwnThread {
    fn drop(&mut self) {
        // SAFETY: as for `join`.
        unsafe { libc::pthread_detach(self.0) };
    }
}

/// Starts a thread that never takes a signal meant for the program. It is not one of Rust's, whose
/// allocations would look leaked in a forked child.
pub fn spawn_without_signals<Work: FnOnce() + Send + 'static>(
    name: &str,
    work: Work,
) -> std::io::Result<OwnThread> {
    type Job<Work> = (CString, Option<Work>);
    extern "C" fn run<Work: FnOnce()>(job: *mut c_void) -> *mut c_void {
        // SAFETY: the job is never freed and is this thread's alone, and the name is a C string.
        let work = unsafe {
            let (name, work) = &mut *job.cast::<Job<Work>>();
            libc::prctl(libc::PR_SET_NAME, name.as_ptr());
            work.take()
        };
        work.into_iter().for_each(|work| work());
        std::ptr::null_mut()
    }
    let job: *mut Job<Work> = crate::leak_reachable((CString::new(name)?, Some(work)));
    // SAFETY: a signal set is plain bits.
    let (mut all, mut before) = unsafe { std::mem::zeroed() };
    // SAFETY: both sets are ours. The new thread inherits the mask.
    unsafe {
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut before);
    }
    let mut thread = 0;
    // SAFETY: `run` takes the job for what it is.
    let error =
        unsafe { libc::pthread_create(&mut thread, std::ptr::null(), run::<Work>, job.cast()) };
    // SAFETY: the set is ours.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &before, std::ptr::null_mut()) };
    if error == 0 { Ok(OwnThread(thread)) } else { Err(std::io::Error::from_raw_os_error(error)) }
}
