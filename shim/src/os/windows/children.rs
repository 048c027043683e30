//! Carries the shim into the program's child processes.

use super::debugger::Debugger;
use super::hook::hook_system;
use super::inject::{Injection, is_32_bit, only_64_bits};
use super::modules::module_of;
use crate::wire::Notice;
use crate::{os, process};
use std::io;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use windows_sys::Win32::Foundation::CloseHandle;
use windows_sys::Win32::System::Threading::*;

static REAL: AtomicUsize = AtomicUsize::new(0);

/// # Safety
/// The thread holds the system loader's lock, and the program has not started.
pub unsafe fn watch() -> io::Result<()> {
    // SAFETY: every way of starting a process goes through this function, which has that type.
    unsafe {
        hook_system(
            c"kernelbase.dll",
            c"CreateProcessInternalW",
            &REAL,
            create_process as Create as usize,
        )
    }
}

type W = usize;
type Create =
    unsafe extern "system" fn(W, W, W, W, W, W, u32, W, W, W, *mut PROCESS_INFORMATION, W) -> i32;

unsafe extern "system" fn create_process(
    token: W,
    program: W,
    line: W,
    process_security: W,
    thread_security: W,
    inherit: W,
    flags: u32,
    environment: W,
    folder: W,
    startup: W,
    child: *mut PROCESS_INFORMATION,
    new_token: W,
) -> i32 {
    // SAFETY: the program's own call, but that the child waits for us.
    let create = |more_flags: u32, child: *mut PROCESS_INFORMATION| unsafe {
        std::mem::transmute::<usize, Create>(REAL.load(Relaxed))(
            token,
            program,
            line,
            process_security,
            thread_security,
            inherit,
            flags | CREATE_SUSPENDED | more_flags,
            environment,
            folder,
            startup,
            child,
            new_token,
        )
    };
    let created = create(0, child);
    if created != 0 {
        let _errno = os::Errno::keep();
        // SAFETY: the call filled it in.
        let child = unsafe { &mut *child };
        let followed = match is_32_bit(child.hProcess) {
            // SAFETY: the child has not run.
            false => injection().and_then(|it| unsafe { it.put_into(child.hProcess) }),
            // A process has one debugger.
            true if flags & (DEBUG_PROCESS | DEBUG_ONLY_THIS_PROCESS) != 0 => Err(only_64_bits()),
            true => restart_debugged(child, |again| create(DEBUG_PROCESS, again)),
        };
        if let Err(error) = followed {
            unrecorded(child.dwProcessId, error);
        }
        if flags & CREATE_SUSPENDED == 0 {
            // SAFETY: the handle is the new child's.
            unsafe { ResumeThread(child.hThread) };
        }
    }
    created
}

fn unrecorded(pid: u32, error: io::Error) {
    process::get().notice(Notice::ChildUnrecorded, &[&pid, &error]);
}

fn injection() -> io::Result<Injection> {
    let shim = module_of(injection as *const () as usize).ok_or(io::ErrorKind::NotFound)?;
    Ok(Injection::new(&shim.path, std::env::vars_os()))
}

/// Replaces a child that has not run by one that `create` starts under our debugger.
fn restart_debugged(
    child: &mut PROCESS_INFORMATION,
    create: impl FnOnce(*mut PROCESS_INFORMATION) -> i32,
) -> io::Result<()> {
    static DEBUGGER: LazyLock<io::Result<Debugger>> =
        LazyLock::new(|| Debugger::new(injection()?, unrecorded));
    let mut again = *child;
    if !DEBUGGER.as_ref().is_ok_and(|debugger| debugger.adopt(|| create(&mut again)) != 0) {
        return Err(only_64_bits());
    }
    let first = std::mem::replace(child, again);
    // SAFETY: the program never saw these handles.
    unsafe {
        TerminateProcess(first.hProcess, 0);
        CloseHandle(first.hThread);
        CloseHandle(first.hProcess);
    }
    Ok(())
}
