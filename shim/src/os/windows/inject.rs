//! Puts the shim into a suspended process. The launcher compiles this file too.

use detours_sys2::DetourCopyPayloadToProcess;
use std::ffi::{CString, OsStr, OsString, c_char};
use std::io;
use std::os::windows::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use windows_sys::Win32::Foundation::HANDLE;
use windows_sys::Win32::Storage::FileSystem::GetShortPathNameW;
use windows_sys::Win32::System::Threading::IsWow64Process;
use windows_sys::core::GUID;

/// Windows' longest path, in UTF-16 units.
pub const LONGEST_PATH: usize = 1 << 15;

/// Marks the copy of our variables that a process gets, in case its environment has none.
pub const SETTINGS: GUID = GUID::from_u128(0x6c1d_77e5_a0b4_4f0e_9a53_c18e_27d9_4b60);

/// Why a 32-bit process is not recorded.
pub fn only_64_bits() -> io::Error {
    io::Error::other("it is a 32-bit program, and clweave records only 64-bit ones")
}

pub fn is_32_bit(process: HANDLE) -> bool {
    let mut answer = 0;
    // SAFETY: the system checks the handle.
    unsafe { IsWow64Process(process, &mut answer) };
    answer != 0
}

/// The shim and its settings.
pub struct Injection {
    shim: PathBuf,
    /// Names and values in turn, each ended by NUL.
    settings: Vec<u16>,
}

impl Injection {
    pub fn new<Text: AsRef<OsStr>>(
        shim: &Path,
        environment: impl Iterator<Item = (Text, Text)>,
    ) -> Self {
        let ours =
            environment.filter(|it| it.0.as_ref().as_encoded_bytes().starts_with(b"CLWEAVE_"));
        Self {
            shim: shim.into(),
            settings: ours.flat_map(<[Text; 2]>::from).flat_map(nul_terminated).collect(),
        }
    }

    /// Makes the shim the first import of a process.
    ///
    /// # Safety
    /// The process has 64 bits and has not run yet, and the handle has every right to it.
    pub unsafe fn put_into(&self, process: HANDLE) -> io::Result<()> {
        unsafe extern "system" {
            fn DetourUpdateProcessWithDll(
                process: HANDLE,
                paths: &*const c_char,
                count: u32,
            ) -> i32;
        }
        let path = import_name(&self.shim)?;
        let (settings, bytes) = (self.settings.as_ptr(), size_of_val(&self.settings[..]));
        // SAFETY: promised by the caller. The list is one C string, and that many bytes are there.
        unsafe {
            if DetourUpdateProcessWithDll(process, &path.as_ptr(), 1) == 0 {
                return Err(io::Error::last_os_error());
            }
            DetourCopyPayloadToProcess(process, &SETTINGS, settings.cast(), bytes as u32);
        }
        Ok(())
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

/// A text as Windows' functions take it.
pub fn nul_terminated(text: impl AsRef<OsStr>) -> Vec<u16> {
    text.as_ref().encode_wide().chain([0]).collect()
}
