//! Load, thread exit and process exit.

use super::hook::hook_system;
use super::libraries::PROCESS_ATTACH;
use super::{children, loaders, payload};
use crate::wire::Notice;
use crate::{os, process, thread};
use std::ffi::c_void;
use std::io;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering::SeqCst};
use windows_sys::Win32::Foundation::HMODULE;
use windows_sys::Win32::System::Threading::{FLS_OUT_OF_INDEXES, FlsAlloc, FlsSetValue};

static THREAD_KEY: AtomicU32 = AtomicU32::new(FLS_OUT_OF_INDEXES);
static REAL_EXIT: AtomicUsize = AtomicUsize::new(0);
static EXITING: AtomicBool = AtomicBool::new(false);

#[unsafe(no_mangle)]
unsafe extern "system" fn DllMain(shim: HMODULE, reason: u32, _: usize) -> i32 {
    if reason == PROCESS_ATTACH {
        os::keep_loaded([shim as usize].into_iter());
        payload::adopt_settings();
        process::anchor_output();
        process::confirm_load();
        crate::sites::note_start_folder();
        // SAFETY: the system holds its loader's lock here.
        if let Err(error) = unsafe { open_doors() } {
            process::get().notice(Notice::HookFailed, &[&error]);
        }
    }
    true.into()
}

unsafe fn open_doors() -> io::Result<()> {
    // Otherwise we are a layer, and OpenCL is already running.
    if payload::restore_imports() {
        // SAFETY: the shim is the first import, so no library has called OpenCL yet.
        unsafe {
            loaders::watch()?;
            children::watch()?;
        }
    }
    loaders::watch_unloads()?;
    // SAFETY: the callback stays loaded.
    THREAD_KEY.store(unsafe { FlsAlloc(Some(at_thread_exit)) }, SeqCst);
    // SAFETY: that is the function's type.
    unsafe { hook_system(c"ntdll.dll", c"RtlExitUserProcess", &REAL_EXIT, exit as Exit as usize) }
}

type Exit = unsafe extern "system" fn(u32);

/// The last moment at which a driver can be asked: Windows then ends its threads, wherever they
/// are, before it tells any library.
unsafe extern "system" fn exit(code: u32) {
    if !EXITING.swap(true, SeqCst) && !crate::wire::is_windows_fault(code) {
        process::exiting();
    }
    // SAFETY: the program's own call.
    unsafe { std::mem::transmute::<usize, Exit>(REAL_EXIT.load(SeqCst))(code) }
}

extern "system" fn at_thread_exit(_: *const c_void) {
    // A thread that the exit ended may have held a lock that retiring takes.
    if !EXITING.load(SeqCst) {
        thread::retire();
    }
}

/// Windows has no fork.
pub fn watch_forks() {}

/// Loading the shim has seen to this.
pub fn watch_process() {}

/// The hook already runs before any library's exit handlers.
pub fn run_at_exit() {}

/// Has `thread::retire` run when this thread ends, before its thread-locals are freed.
pub fn watch_thread() {
    // SAFETY: any value but NULL arms the key, and an invalid key is only refused.
    unsafe { FlsSetValue(THREAD_KEY.load(SeqCst), std::ptr::dangling()) };
}

/// A thread of the shim's.
pub struct OwnThread;

impl OwnThread {
    /// The exit ends it. A wait could block, since the program may hold the loader's lock.
    pub fn join(self, _: std::time::Duration) {}
}

/// Starts a thread. Windows gives Ctrl-C a thread of its own.
pub fn spawn_without_signals(
    name: &str,
    work: impl FnOnce() + Send + 'static,
) -> io::Result<OwnThread> {
    std::thread::Builder::new().name(name.into()).spawn(work).map(|_| OwnThread)
}
