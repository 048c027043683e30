//! Small questions to the system.

use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle};
use std::ptr::null_mut;
use windows_sys::Win32::Foundation::{FILETIME, GetLastError, HANDLE, LocalFree, SetLastError};
use windows_sys::Win32::System::Diagnostics::Debug::ReadProcessMemory;
use windows_sys::Win32::System::SystemInformation::GetTickCount64;
use windows_sys::Win32::System::Threading::*;

/// Puts the thread's last error back when dropped, so that the shim's own calls leave no mark.
pub struct Errno(u32);

impl Errno {
    #[inline]
    pub fn keep() -> Self {
        // SAFETY: no precondition.
        Self(unsafe { GetLastError() })
    }
}

impl Drop for Errno {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: as above.
        unsafe { SetLastError(self.0) }
    }
}

/// Windows does not say what it keeps time by.
pub fn trusts_counter() -> Option<bool> {
    None
}

/// The system's id for this thread, twice: there is no pthread id.
pub fn thread_ids() -> (u64, u64) {
    // SAFETY: no precondition.
    let id = unsafe { GetCurrentThreadId() }.into();
    (id, id)
}

/// The nanoseconds for which this thread has run, in steps of the scheduler's tick.
pub fn thread_cpu_time() -> u64 {
    let mut times = [FILETIME { dwLowDateTime: 0, dwHighDateTime: 0 }; 4];
    let [created, exited, kernel, user] = &mut times;
    // SAFETY: each is a place for an answer.
    unsafe { GetThreadTimes(GetCurrentThread(), created, exited, kernel, user) };
    let steps =
        |time: &FILETIME| u64::from(time.dwHighDateTime) << 32 | u64::from(time.dwLowDateTime);
    (steps(kernel) + steps(user)) * 100
}

/// What `SetThreadDescription` last set; else the program's name, as on Linux.
fn description(thread: HANDLE) -> Option<Vec<u8>> {
    let mut text = null_mut();
    // SAFETY: on success `text` is a string that ends in NUL, and ours to free.
    let units = unsafe {
        (GetThreadDescription(thread, &mut text) >= 0).then_some(())?;
        let units: Vec<_> =
            (0..).map(|index| *text.add(index)).take_while(|&unit| unit != 0).collect();
        LocalFree(text.cast());
        units
    };
    if units.is_empty() {
        return Some(std::env::current_exe().ok()?.file_stem()?.as_encoded_bytes().into());
    }
    Some(String::from_utf16_lossy(&units).into())
}

pub fn own_thread_name() -> Vec<u8> {
    // SAFETY: no precondition.
    description(unsafe { GetCurrentThread() }).unwrap_or_default()
}

pub fn thread_name(tid: u64) -> Option<Vec<u8>> {
    // SAFETY: the answer is NULL, or a handle that is ours to close.
    let thread = unsafe {
        HandleOrNull::from_raw_handle(OpenThread(THREAD_QUERY_LIMITED_INFORMATION, 0, tid as u32))
    };
    description(OwnedHandle::try_from(thread).ok()?.as_raw_handle())
}

pub fn command_line() -> Vec<Vec<u8>> {
    std::env::args_os().map(std::ffi::OsString::into_encoded_bytes).collect()
}

/// Copies this process's memory through the system, which answers a bad address with an error.
#[derive(Clone, Copy)]
pub struct Memory;

impl Memory {
    pub fn new() -> Self {
        Self
    }

    /// Fills `into` with equal pieces from these addresses. False if some of that memory is not there.
    pub fn read<const N: usize>(self, addresses: [u64; N], into: &mut [u8]) -> Option<bool> {
        let mut pieces = addresses.into_iter().zip(into.chunks_mut(into.len() / N));
        Some(pieces.all(|(address, piece)| {
            let (target, length, copied) = (piece.as_mut_ptr().cast(), piece.len(), null_mut());
            // SAFETY: the system checks the source, and the target is `piece`.
            unsafe {
                ReadProcessMemory(GetCurrentProcess(), address as _, target, length, copied) != 0
            }
        }))
    }
}

/// Nanoseconds since the machine started, the time that it spent suspended included.
pub fn since_boot() -> u64 {
    // SAFETY: it takes nothing, and cannot fail.
    unsafe { GetTickCount64() * 1_000_000 }
}
