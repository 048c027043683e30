//! The door of programs that open a loader themselves: `dlsym` hands them our thunks.

use super::exports::without_us;
use super::modules::{Opened, module_of};
use super::{attach, deepbind, layers, tables};
use crate::os::is_ours;
use crate::route::{Route, bind};
use crate::wire::{self, Function};
use crate::{arch, os, sites, thread};
use std::cell::Cell;
use std::ffi::{CStr, c_char, c_void};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

type Dlsym = unsafe extern "C" fn(*mut c_void, *const c_char) -> usize;

/// The next `dlsym`. Allocators call it while they start up, so this must not allocate.
pub(super) fn real_dlsym() -> Dlsym {
    static REAL: AtomicUsize = AtomicUsize::new(0);
    if REAL.load(Relaxed) == 0 {
        // The oldest version of each architecture, which every glibc has.
        let version = if cfg!(target_arch = "x86_64") { c"GLIBC_2.2.5" } else { c"GLIBC_2.17" };
        // SAFETY: both names are C strings.
        REAL.store(
            unsafe { libc::dlvsym(libc::RTLD_NEXT, c"dlsym".as_ptr(), version.as_ptr()) } as usize,
            Relaxed,
        );
    }
    // SAFETY: that is its type.
    unsafe { std::mem::transmute::<usize, Dlsym>(REAL.load(Relaxed)) }
}

/// Looks a name up as the shim, leaving no error for the program's `dlerror`.
pub(super) fn look_up(handle: *mut c_void, name: &CStr) -> usize {
    // SAFETY: the handle is a pseudo-handle, ours, or one that the program just passed.
    let address = unsafe { real_dlsym()(handle, name.as_ptr()) };
    if address == 0 {
        // SAFETY: no precondition.
        unsafe { libc::dlerror() };
    }
    address
}

/// A function's real address through a handle; 0 if there is none but ours.
pub(super) fn find(handle: *mut c_void, function: Function) -> usize {
    Some(look_up(handle, function.c_name())).filter(|&address| !is_ours(address)).unwrap_or(0)
}

pub(super) unsafe fn real_dlclose(handle: *mut c_void) -> i32 {
    static REAL: AtomicUsize = AtomicUsize::new(0);
    if REAL.load(Relaxed) == 0 {
        REAL.store(look_up(libc::RTLD_NEXT, c"dlclose"), Relaxed);
    }
    // SAFETY: that is its type, and the caller owns the handle.
    unsafe {
        std::mem::transmute::<usize, unsafe extern "C" fn(*mut c_void) -> i32>(REAL.load(Relaxed))(
            handle,
        )
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dlclose(handle: *mut c_void) -> i32 {
    // SAFETY: the program's own call.
    unsafe { own_dlclose(handle) }
}

/// Ours whatever else is preloaded, like [`own_dlsym`].
pub(super) unsafe extern "C" fn own_dlclose(handle: *mut c_void) -> i32 {
    // SAFETY: the program's own call.
    sites::while_unloading(|| unsafe { real_dlclose(handle) })
}

/// The real one must see its caller's return address, which decides what `RTLD_NEXT` and
/// `RTLD_DEFAULT` mean, so it is jumped to and not called.
#[unsafe(no_mangle)]
#[unsafe(naked)]
unsafe extern "C" fn dlsym() {
    arch::answer_or_jump!(decide)
}

/// Ours whatever else is preloaded, which the address of the exported one need not be.
pub(super) fn own_dlsym() -> usize {
    #[unsafe(naked)]
    unsafe extern "C" fn own() {
        arch::answer_or_jump!(decide)
    }
    own as *const () as usize
}

#[repr(C)]
pub(super) struct Decision {
    answer: usize,
    /// If not 0, the function that answers instead.
    jump: usize,
}

impl Decision {
    pub fn jump(jump: usize) -> Self {
        Self { answer: 0, jump }
    }
}

unsafe extern "C" fn decide(handle: *mut c_void, name: *const c_char, caller: usize) -> Decision {
    attach::redirect_new_modules();
    deepbind::before_dlsym(handle);
    // SAFETY: `dlsym` takes a C string.
    let name = unsafe { CStr::from_ptr(name) }.to_bytes();
    layers::before_dlsym(handle, name);
    if name == Function::clGetExtensionFunctionAddress.c_name().to_bytes() {
        super::drivers::note_opened(handle);
    }
    let function = name.starts_with(b"cl").then(|| Function::named(name)).flatten();
    // During one of the program's calls it is the loader that asks, about its drivers.
    let function =
        function.filter(|_| handle != libc::RTLD_NEXT && thread::local().inside.get().is_nothing());
    match function.and_then(|function| answer(handle, function, caller)) {
        Some(answer) => Decision { answer, jump: 0 },
        None => Decision::jump(real_dlsym() as usize),
    }
}

/// What `dlsym` gives for an OpenCL function, if that differs from the real answer.
fn answer(handle: *mut c_void, function: Function, caller: usize) -> Option<usize> {
    let _errno = os::Errno::keep();
    let found = Some(look_up(handle, function.c_name())).filter(|&address| address != 0)?;
    if is_ours(found) {
        // A program that probes for OpenCL must not find it merely because we are here.
        let opened = Opened::holding(caller, 0).filter(|_| handle == libc::RTLD_DEFAULT);
        return match without_us(opened.as_ref(), function) {
            // SAFETY: as in `look_up`; this time the failure is meant for `dlerror`.
            0 => Some(unsafe { real_dlsym()(libc::RTLD_NEXT, function.c_name().as_ptr()) }),
            real => {
                Some(bind(function, real, Route::new(|other| without_us(opened.as_ref(), other))))
            }
        };
    }
    let loader_asks =
        matches!(function, Function::clGetExtensionFunctionAddress | Function::clGetPlatformInfo)
            && is_driver(handle);
    if loader_asks && function == Function::clGetExtensionFunctionAddress {
        // SAFETY: a loader has found it in a driver.
        return unsafe { tables::driver_found(caller, found) };
    }
    (!loader_asks && handle != libc::RTLD_DEFAULT).then(|| bind(function, found, route_of(handle)))
}

/// Whether the library behind `handle` is a driver, so that it is a loader that asks.
pub(super) fn is_driver(handle: *mut c_void) -> bool {
    let entry = find(handle, Function::clGetExtensionFunctionAddress);
    let named_as_loader =
        || module_of(entry).is_some_and(|module| wire::is_loader(&module.path.to_string_lossy()));
    // SAFETY: that is the function which was looked up.
    let lists_platforms = || unsafe { tables::platform_lister(entry) }.is_some();
    // Asking a loader would start it too early.
    find(handle, Function::clCreateContext) == 0
        || (entry != 0 && !named_as_loader() && lists_platforms())
}

fn route_of(handle: *mut c_void) -> &'static Route {
    thread_local! {
        /// Programs look up a hundred names in a row, or one before every call.
        static LAST: Cell<Option<(*mut c_void, u32, &'static Route)>> = const { Cell::new(None) };
    }
    let generation = sites::unload_count();
    let known = LAST.get().filter(|last| (last.0, last.1) == (handle, generation));
    let route = known.map_or_else(|| Route::new(|function| find(handle, function)), |last| last.2);
    LAST.set(Some((handle, generation, route)));
    route
}
