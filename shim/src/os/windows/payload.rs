//! Reads what was left in this process when the shim was put into it.

use super::inject::SETTINGS;
use std::ffi::OsString;
use std::os::windows::ffi::OsStringExt;
use windows_sys::Win32::Foundation::HANDLE;
use windows_sys::Win32::System::Threading::GetCurrentProcess;
use windows_sys::core::GUID;

unsafe extern "system" {
    static DETOUR_EXE_RESTORE_GUID: GUID;
    fn DetourFindRemotePayload(process: HANDLE, mark: &GUID, bytes: &mut u32) -> *mut u16;
    fn DetourRestoreAfterWithEx(payload: *mut u16, bytes: u32) -> i32;
}

/// A payload's address and size. This scan reads through the system. Detours' scans of its own
/// process count on `__try` to survive unreadable memory, and MinGW has no such thing.
fn find(mark: &GUID) -> Option<(*mut u16, u32)> {
    let mut bytes = 0;
    // SAFETY: no precondition.
    let payload = unsafe { DetourFindRemotePayload(GetCurrentProcess(), mark, &mut bytes) };
    (!payload.is_null()).then_some((payload, bytes))
}

/// Undoes the edit that made the shim an import. False if there was none.
pub fn restore_imports() -> bool {
    // SAFETY: the mark is a constant, and Detours wrote the payload that has it.
    unsafe {
        find(&DETOUR_EXE_RESTORE_GUID)
            .is_some_and(|(payload, bytes)| DetourRestoreAfterWithEx(payload, bytes) != 0)
    }
}

/// Sets those of our variables that the environment lacks.
pub fn adopt_settings() {
    let Some((copy, bytes)) = find(&SETTINGS) else { return };
    // SAFETY: `Injection` wrote these bytes.
    let copy = unsafe { std::slice::from_raw_parts(copy, bytes as usize / 2) };
    let mut words = copy.split(|&unit| unit == 0).map(OsString::from_wide);
    while let Some((name, value)) = words.next().zip(words.next()) {
        if std::env::var_os(&name).is_none() {
            // SAFETY: Windows locks the environment.
            unsafe { std::env::set_var(name, value) }
        }
    }
}
