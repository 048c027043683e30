//! The door of every program that uses an `OpenCL.dll`. A hook in the function itself sees import
//! tables, delay loading and `GetProcAddress` alike.

use super::hook::{hook, system_function};
use super::modules::path_of;
use crate::route::{Binding, Route};
use crate::wire::{self, Function, Notice};
use crate::{arch, lock, os, process, route, sites};
use detours_sys2::{DetourCodeFromPointer, DetourEnumerateExports, DetourEnumerateModules};
use std::ffi::{CStr, c_void};
use std::io;
use std::ptr::null_mut;
use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use windows_sys::Win32::Foundation::{HMODULE, UNICODE_STRING};

/// What the system says of a library that it has mapped and not yet started, or is unloading.
#[repr(C)]
struct LoadEvent {
    flags: u32,
    path: *const UNICODE_STRING,
    name: *const UNICODE_STRING,
    module: HMODULE,
}

type Listener = unsafe extern "system" fn(u32, &LoadEvent, usize);

/// Hooks the loaders that are in the process, and each that comes later.
///
/// # Safety
/// The thread holds the system loader's lock, and no library has called OpenCL yet.
pub unsafe fn watch() -> io::Result<()> {
    unsafe extern "system" fn listen(reason: u32, event: &LoadEvent, _: usize) {
        const LOADED: u32 = 1;
        let _errno = os::Errno::keep();
        if reason == LOADED {
            // SAFETY: the system holds its lock, and has run none of the library's code.
            unsafe { hook_if_loader(event.module) }
        }
    }
    let after = |module: &HMODULE| {
        // SAFETY: Detours takes NULL for the first, and any module that it gave.
        Some(unsafe { DetourEnumerateModules(*module) }).filter(|next| !next.is_null())
    };
    for module in std::iter::successors(after(&null_mut()), after) {
        // SAFETY: promised by the caller.
        unsafe { hook_if_loader(module) }
    }
    add_listener(listen)
}

/// Has call sites looked up afresh after a library is unloaded.
pub fn watch_unloads() -> io::Result<()> {
    extern "system" fn listen(reason: u32, _: &LoadEvent, _: usize) {
        const UNLOADED: u32 = 2;
        if reason == UNLOADED {
            sites::library_unloaded();
        }
    }
    add_listener(listen)
}

fn add_listener(listener: Listener) -> io::Result<()> {
    type Register = unsafe extern "system" fn(u32, Listener, usize, &mut usize) -> i32;
    let register = system_function(c"ntdll.dll", c"LdrRegisterDllNotification")?;
    // SAFETY: that is its type, and the shim is never unloaded.
    match unsafe { std::mem::transmute::<usize, Register>(register)(0, listener, 0, &mut 0) } {
        0 => Ok(()),
        _ => Err(io::ErrorKind::OutOfMemory.into()),
    }
}

unsafe fn hook_if_loader(module: HMODULE) {
    static HOOKED: Mutex<Vec<usize>> = Mutex::new(Vec::new());
    let is_loader = wire::is_loader(&path_of(module).to_string_lossy());
    // Wine gives notice of the program's own imports too, after they were found in place.
    if is_loader && !lock(&HOOKED).contains(&(module as usize)) {
        lock(&HOOKED).push(module as usize);
        os::keep_loaded([module as usize].into_iter());
        // SAFETY: as for `watch`.
        unsafe { hook_loader(module) }
    }
}

unsafe fn hook_loader(module: HMODULE) {
    let exports = exports_of(module);
    let mut real = exports;
    let mut hooked = Vec::new();
    for &function in Function::ALL.iter().filter(|&&function| exports[function as usize] != 0) {
        let index = function as usize;
        // SAFETY: as for `watch`.
        match unsafe { hook_function(exports[index], &exports) } {
            Ok((number, trampoline)) => {
                real[index] = trampoline;
                hooked.push((number, function));
            }
            Err(error) => process::get().notice(
                Notice::FunctionUnhooked,
                &[&function.name(), &path_of(module).display(), &error],
            ),
        }
    }
    let route = Route::new(|function| real[function as usize]);
    for (number, function) in hooked {
        Binding { function, target: real[function as usize], route }.install(number);
    }
}

/// Gives the number of the thunk that now takes the function's calls, and the way to the real one.
unsafe fn hook_function(address: usize, exports: &[usize]) -> io::Result<(usize, usize)> {
    if exports.iter().filter(|&&other| other == address).count() > 1 {
        return Err(io::Error::other("it shares its code with another function"));
    }
    let number =
        route::reserve().ok_or_else(|| io::Error::other("the program has too many loaders"))?;
    let real = AtomicUsize::new(address);
    // SAFETY: a thunk takes any OpenCL function's arguments, and is bound before the library starts.
    unsafe { hook(&real, arch::thunk(number)) }?;
    Ok((number, real.into_inner()))
}

/// Each function's address, or 0. `GetProcAddress` would start the library before its turn.
fn exports_of(module: HMODULE) -> [usize; Function::COUNT] {
    unsafe extern "system" fn visit(
        found: *mut c_void,
        _: u32,
        name: *const u8,
        code: *mut c_void,
    ) -> i32 {
        // SAFETY: Detours passes NULL or a C string.
        let name = (!name.is_null()).then(|| unsafe { CStr::from_ptr(name.cast()) });
        if let Some(function) = name.and_then(|name| Function::named(name.to_bytes())) {
            // SAFETY: `found` is the array below, and `code` NULL or a function.
            unsafe {
                *found.cast::<usize>().add(function as usize) =
                    DetourCodeFromPointer(code, null_mut()) as usize
            }
        }
        true.into()
    }
    let mut found = [0; Function::COUNT];
    // SAFETY: the module is mapped, and `visit` takes the array for what it is.
    unsafe { DetourEnumerateExports(module, found.as_mut_ptr().cast(), Some(visit)) };
    found
}
