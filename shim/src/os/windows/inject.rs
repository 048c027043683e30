//! Puts the shim into a suspended process. The launcher compiles this file too.

use detours_sys2 as _;
use std::ffi::{CString, OsString, c_char};
use std::io;
use std::os::windows::ffi::{OsStrExt, OsStringExt};
use std::path::Path;
use windows_sys::Win32::Foundation::HANDLE;
use windows_sys::Win32::Storage::FileSystem::GetShortPathNameW;
use windows_sys::Win32::System::Threading::IsWow64Process;

/// Windows' longest path, in UTF-16 units.
pub const LONGEST_PATH: usize = 1 << 15;

/// Why a 32-bit process is not recorded.
pub const ONLY_64_BITS: &str = "it is a 32-bit program, and clweave records only 64-bit ones";

/// Makes `shim` the first import of a process that has not run yet.
///
/// # Safety
/// `process` is the handle that its creation gave.
pub unsafe fn inject(process: HANDLE, shim: &Path) -> io::Result<()> {
    unsafe extern "system" {
        fn DetourUpdateProcessWithDll(process: HANDLE, paths: &*const c_char, count: u32) -> i32;
    }
    let mut is_32_bit = 0;
    // SAFETY: promised by the caller.
    unsafe { IsWow64Process(process, &mut is_32_bit) };
    if is_32_bit != 0 {
        return Err(io::Error::other(ONLY_64_BITS));
    }
    let path = import_name(shim)?;
    // SAFETY: as above; the list is one C string.
    match unsafe { DetourUpdateProcessWithDll(process, &path.as_ptr(), 1) } {
        0 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}

/// An import's name is read in the process's own code page, so only ASCII is sure to arrive. A
/// name that is not found would keep the program from starting.
fn import_name(shim: &Path) -> io::Result<CString> {
    std::fs::metadata(shim)?;
    let ascii = |path: &Path| CString::new(path.to_str().filter(|text| text.is_ascii())?).ok();
    let shortened = || ascii(&Path::new(&short_name(shim.parent()?)?).join(shim.file_name()?));
    ascii(shim).or_else(shortened).ok_or_else(|| {
        io::Error::other(format!(
            "Windows loads the shim only from an ASCII path, and {} has none; set LOCALAPPDATA to \
             a folder that has",
            shim.display()
        ))
    })
}

fn short_name(folder: &Path) -> Option<OsString> {
    let long = nul_terminated(folder);
    let mut short = vec![0; LONGEST_PATH];
    // SAFETY: `long` ends in NUL, and `short` has that much room.
    let length =
        unsafe { GetShortPathNameW(long.as_ptr(), short.as_mut_ptr(), LONGEST_PATH as u32) };
    short.get(..length as usize).filter(|name| !name.is_empty()).map(OsString::from_wide)
}

/// A path as Windows' functions take it.
pub fn nul_terminated(path: &Path) -> Vec<u16> {
    path.as_os_str().encode_wide().chain([0]).collect()
}
