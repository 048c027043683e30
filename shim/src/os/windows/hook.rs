//! Sends a function's callers elsewhere by patching its first instructions, with Detours.

use detours_sys2::{DetourAttach, DetourTransactionBegin, DetourTransactionCommit};
use std::ffi::CStr;
use std::io;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use windows_sys::Win32::System::LibraryLoader::{GetModuleHandleA, GetProcAddress};

/// Hooks the function whose address is in `real`, and leaves there an address that still runs it.
///
/// # Safety
/// `replacement` has the function's type. The thread holds the system loader's lock, and no other
/// is in the function's first bytes.
pub unsafe fn hook(real: &AtomicUsize, replacement: usize) -> io::Result<()> {
    // SAFETY: the loader's lock keeps transactions apart. The commit reports an earlier failure.
    let error = unsafe {
        DetourTransactionBegin();
        DetourAttach(real.as_ptr().cast(), replacement as _);
        DetourTransactionCommit()
    };
    if error == 0 { Ok(()) } else { Err(io::Error::from_raw_os_error(error)) }
}

/// The address of a function that no import library lists, in a library that every process has.
pub fn system_function(library: &CStr, name: &CStr) -> io::Result<usize> {
    // SAFETY: both are C strings.
    let found =
        unsafe { GetProcAddress(GetModuleHandleA(library.as_ptr().cast()), name.as_ptr().cast()) };
    found.map(|function| function as usize).ok_or_else(io::Error::last_os_error)
}

/// Hooks a function of the system's.
///
/// # Safety
/// As for [`hook`].
pub unsafe fn hook_system(
    library: &CStr,
    name: &CStr,
    real: &AtomicUsize,
    replacement: usize,
) -> io::Result<()> {
    real.store(system_function(library, name)?, Relaxed);
    // SAFETY: promised by the caller.
    unsafe { hook(real, replacement) }
}
