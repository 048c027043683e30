//! The system's list of loaded libraries, and its notices of new ones.
//!
//! A notice comes in the middle of a load, where no function of another library may be called. So
//! nothing that a listener runs here calls one, or allocates.

use super::hook::system_function;
use std::io;
use windows_sys::Win32::Foundation::{HMODULE, UNICODE_STRING};

/// What the system says of a library that it has mapped and not yet started, or is unloading.
#[repr(C)]
pub struct LoadEvent {
    flags: u32,
    path: *const UNICODE_STRING,
    name: *const UNICODE_STRING,
    pub module: HMODULE,
}

pub const LOADED: u32 = 1;
pub const UNLOADED: u32 = 2;

/// Takes [`LOADED`] or [`UNLOADED`], while the system holds its loader's lock.
type Listener = unsafe extern "system" fn(u32, &LoadEvent, usize);

pub fn add_listener(listener: Listener) -> io::Result<()> {
    type Register = unsafe extern "system" fn(u32, Listener, usize, &mut usize) -> i32;
    let register = system_function(c"ntdll.dll", c"LdrRegisterDllNotification")?;
    // SAFETY: that is its type, and the shim is never unloaded.
    match unsafe { std::mem::transmute::<usize, Register>(register)(0, listener, 0, &mut 0) } {
        0 => Ok(()),
        _ => Err(io::ErrorKind::OutOfMemory.into()),
    }
}

/// The type of `DllMain`.
pub type EntryPoint = unsafe extern "system" fn(HMODULE, u32, usize) -> i32;

/// The reason of its first call.
pub const PROCESS_ATTACH: u32 = 1;

/// The start of the system's `LDR_DATA_TABLE_ENTRY`.
#[repr(C)]
pub struct Library {
    next: *mut Library,
    other_links: [usize; 5],
    pub module: HMODULE,
    pub entry_point: Option<EntryPoint>,
    size: u32,
    path: UNICODE_STRING,
    name: UNICODE_STRING,
}

/// Every library of the process.
///
/// # Safety
/// The thread holds the system loader's lock while it uses them.
pub unsafe fn all() -> impl Iterator<Item = *mut Library> {
    let head: *mut Library;
    // SAFETY: every thread has these: the PEB, its `Ldr`, and that one's list in order of loading.
    unsafe {
        std::arch::asm!(
            "mov {0}, gs:[0x60]",
            "mov {0}, [{0} + 0x18]",
            "add {0}, 0x10",
            out(reg) head,
            options(nostack, readonly),
        );
    }
    // SAFETY: the list is a ring through its head, and the lock keeps it still.
    let after = move |it: &*mut Library| Some(unsafe { (**it).next }).filter(|&next| next != head);
    std::iter::successors(after(&head), after)
}

impl Library {
    pub fn is_loader(&self) -> bool {
        const LONGEST_NAME: usize = 255;
        // SAFETY: the name has that many bytes.
        let units =
            unsafe { std::slice::from_raw_parts(self.name.Buffer, self.name.Length as usize / 2) };
        let mut name = [0; LONGEST_NAME];
        for (byte, &unit) in name.iter_mut().zip(units) {
            *byte = if unit < 0x80 { unit as u8 } else { b'?' };
        }
        str::from_utf8(&name[..units.len().min(LONGEST_NAME)]).is_ok_and(crate::wire::is_loader)
    }
}

/// The entry point that a library's file names, if it has one.
///
/// # Safety
/// The library is loaded.
pub unsafe fn own_entry_point(module: HMODULE) -> Option<EntryPoint> {
    const NT_HEADERS: usize = 0x3c;
    const ENTRY_POINT: usize = 40;
    // SAFETY: a module's handle is the address of its headers, which the system has checked.
    unsafe {
        let word = |at| module.byte_add(at).cast::<u32>().read_unaligned() as usize;
        let offset = Some(word(word(NT_HEADERS) + ENTRY_POINT)).filter(|&offset| offset != 0)?;
        Some(std::mem::transmute::<HMODULE, EntryPoint>(module.byte_add(offset)))
    }
}
