//! Which drivers a loader has opened, and why the others cannot be.

use super::dlsym::{real_dlclose, real_dlsym};
use std::ffi::{CStr, CString, OsStr, c_char, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

/// Only ever tried, so that a forked child cannot block on it.
static OPENED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// Called before a `dlsym` of the name that a loader first looks up in each driver.
pub(super) fn note_opened(handle: *mut c_void) {
    /// The public start of glibc's `link_map`.
    #[repr(C)]
    struct LinkMap {
        _bias: usize,
        path: *const c_char,
    }
    const MOST: usize = 64;
    if handle == libc::RTLD_DEFAULT || handle == libc::RTLD_NEXT {
        return;
    }
    // SAFETY: glibc's handles are link maps, and `dlsym` is about to read this one.
    let path = unsafe { CStr::from_ptr((*handle.cast::<LinkMap>()).path) };
    let path = Path::new(OsStr::from_bytes(path.to_bytes()));
    let _errno = super::Errno::keep();
    if let Ok(mut opened) = OPENED.try_lock()
        && opened.len() < MOST
        && !opened.iter().any(|it| it == path)
    {
        opened.push(path.into());
    }
}

/// For each library, why it cannot be loaded. One that the loader has opened is left alone, so that
/// its constructors do not run again; one that cannot be loaded runs none.
pub fn load_errors(libraries: &[&OsStr]) -> Vec<Option<Vec<u8>>> {
    let opened = OPENED.try_lock().map(|it| it.clone()).unwrap_or_default();
    let is_tried = |it: &OsStr| !it.is_empty() && !opened.iter().any(|path| path.ends_with(it));
    if !libraries.iter().any(|it| is_tried(it)) {
        return vec![None; libraries.len()];
    }
    let pending = take_error();
    let error =
        |&library: &&OsStr| (is_tried(library) && !try_to_load(library)).then(take_error)?;
    let errors = Vec::from_iter(libraries.iter().map(error));
    // The loader leaves its last error for the program's `dlerror`. Making it again puts it back.
    if let Some(index) = errors.iter().position(|it| it.is_some() && *it == pending) {
        try_to_load(libraries[index]);
    } else if let Some(pending) = pending {
        repeat_look_up(&String::from_utf8_lossy(&pending));
    }
    errors
}

/// Fails again to find a symbol in a driver, if that is what the error is about.
fn repeat_look_up(error: &str) -> Option<()> {
    let (library, symbol) = error.split_once(": undefined symbol: ")?;
    let (library, symbol) = (CString::new(library).ok()?, CString::new(symbol).ok()?);
    // SAFETY: both are C strings. The library was loaded already, so its handle outlives our own
    // reference, whose release would clear the error if it came last.
    unsafe {
        let handle = libc::dlopen(library.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
        (!handle.is_null()).then_some(())?;
        real_dlclose(handle);
        real_dlsym()(handle, symbol.as_ptr());
    }
    Some(())
}

fn try_to_load(library: &OsStr) -> bool {
    let Ok(name) = CString::new(library.as_bytes()) else { return false };
    // SAFETY: it is a C string, and names a library that the loader was to open in this process.
    let handle = unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_NOW) };
    if !handle.is_null() {
        // SAFETY: the handle is ours.
        unsafe { real_dlclose(handle) };
    }
    !handle.is_null()
}

fn take_error() -> Option<Vec<u8>> {
    // SAFETY: it gives NULL, or a C string that lasts until this thread's next such call.
    unsafe {
        let error = libc::dlerror();
        (!error.is_null()).then(|| CStr::from_ptr(error).to_bytes().to_vec())
    }
}
