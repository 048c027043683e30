//! Carries the shim into the program's child processes.

use super::hook::hook_system;
use super::inject::inject;
use super::modules::module_of;
use crate::wire::Notice;
use crate::{os, process};
use detours_sys2::DetourCopyPayloadToProcess;
use std::ffi::OsString;
use std::io;
use std::os::windows::ffi::{OsStrExt, OsStringExt};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use windows_sys::Win32::Foundation::HANDLE;
use windows_sys::Win32::System::Threading::{CREATE_SUSPENDED, PROCESS_INFORMATION, ResumeThread};
use windows_sys::core::GUID;

/// Marks the copy of our variables that a child gets, in case its environment has none.
const SETTINGS: GUID = GUID::from_u128(0x6c1d_77e5_a0b4_4f0e_9a53_c18e_27d9_4b60);

static REAL: AtomicUsize = AtomicUsize::new(0);

/// # Safety
/// The thread holds the system loader's lock, and the program has not started.
pub unsafe fn watch() -> io::Result<()> {
    adopt_settings();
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
    let created = unsafe {
        std::mem::transmute::<usize, Create>(REAL.load(Relaxed))(
            token,
            program,
            line,
            process_security,
            thread_security,
            inherit,
            flags | CREATE_SUSPENDED,
            environment,
            folder,
            startup,
            child,
            new_token,
        )
    };
    if created != 0 {
        let _errno = os::Errno::keep();
        // SAFETY: the call filled it in.
        let child = unsafe { *child };
        // SAFETY: the handle is the new child's.
        if let Err(error) = unsafe { follow(child.hProcess) } {
            process::get().notice(Notice::ChildUnrecorded, &[&child.dwProcessId, &error]);
        }
        if flags & CREATE_SUSPENDED == 0 {
            // SAFETY: as above.
            unsafe { ResumeThread(child.hThread) };
        }
    }
    created
}

unsafe fn follow(child: HANDLE) -> io::Result<()> {
    let shim = module_of(follow as *const () as usize).ok_or(io::ErrorKind::NotFound)?;
    // SAFETY: the child has not run.
    unsafe { inject(child, &shim.path) }?;
    let ours =
        std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"CLWEAVE_"));
    let mut words = Vec::new();
    for word in ours.flat_map(<[OsString; 2]>::from) {
        words.extend(word.encode_wide().chain([0]));
    }
    // SAFETY: that many bytes are there.
    unsafe {
        DetourCopyPayloadToProcess(
            child,
            &SETTINGS,
            words.as_ptr().cast(),
            size_of_val(&words[..]) as u32,
        )
    };
    Ok(())
}

fn adopt_settings() {
    unsafe extern "system" {
        fn DetourFindPayloadEx(mark: &GUID, bytes: &mut u32) -> *const u16;
    }
    let mut bytes = 0;
    // SAFETY: no precondition.
    let copy = unsafe { DetourFindPayloadEx(&SETTINGS, &mut bytes) };
    if copy.is_null() {
        return;
    }
    // SAFETY: `follow` wrote these bytes.
    let copy = unsafe { std::slice::from_raw_parts(copy, bytes as usize / 2) };
    let mut words = copy.split(|&unit| unit == 0).map(OsString::from_wide);
    while let Some((name, value)) = words.next().zip(words.next()) {
        if std::env::var_os(&name).is_none() {
            // SAFETY: Windows locks the environment.
            unsafe { std::env::set_var(name, value) }
        }
    }
}
