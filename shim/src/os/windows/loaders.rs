//! The door of every program that uses an `OpenCL.dll`. A hook in the function itself sees import
//! tables, delay loading and `GetProcAddress` alike.

use super::hook::hook;
use super::libraries::{self, LOADED, LoadEvent, PROCESS_ATTACH, UNLOADED, add_listener};
use super::modules::path_of;
use crate::route::{Binding, Route};
use crate::wire::{Function, Notice};
use crate::{arch, lock, os, process, route, sites};
use detours_sys2::{DetourCodeFromPointer, DetourEnumerateExports};
use std::ffi::{CStr, c_void};
use std::io;
use std::ptr::null_mut;
use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use windows_sys::Win32::Foundation::HMODULE;

/// Hooks the loaders that are in the process, and each that comes later.
///
/// # Safety
/// The thread holds the system loader's lock, and no library has called OpenCL yet.
pub unsafe fn watch() -> io::Result<()> {
    // SAFETY: promised by the caller.
    unsafe {
        for library in libraries::all().filter(|&library| (*library).is_loader()) {
            hook_once((*library).module);
        }
    }
    add_listener(on_notice)
}

/// Hooking takes calls that a notice forbids, so it is put off to the loader's entry point. That
/// still comes before any library that imports the loader.
unsafe extern "system" fn on_notice(reason: u32, event: &LoadEvent, _: usize) {
    // SAFETY: the system holds its lock, and has not yet read the entry point.
    unsafe {
        if reason == LOADED
            && let Some(library) = libraries::all().find(|&it| (*it).module == event.module)
            && (*library).is_loader()
        {
            (*library).entry_point = Some(enter_loader);
        }
    }
}

unsafe extern "system" fn enter_loader(module: HMODULE, reason: u32, reserved: usize) -> i32 {
    // SAFETY: the system holds its lock, and calls this in place of the library's own.
    unsafe {
        if reason == PROCESS_ATTACH {
            let _errno = os::Errno::keep();
            hook_once(module);
        }
        libraries::own_entry_point(module).map_or(true.into(), |own| own(module, reason, reserved))
    }
}

/// Has call sites looked up afresh after a library is unloaded.
pub fn watch_unloads() -> io::Result<()> {
    extern "system" fn listen(reason: u32, _: &LoadEvent, _: usize) {
        if reason == UNLOADED {
            sites::library_unloaded();
        }
    }
    add_listener(listen)
}

unsafe fn hook_once(module: HMODULE) {
    static HOOKED: Mutex<Vec<usize>> = Mutex::new(Vec::new());
    // Wine gives notice of the program's own imports too, after they were found in place.
    if !lock(&HOOKED).contains(&(module as usize)) {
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
