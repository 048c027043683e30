//! Names for queues and buffers, and ranges such as a frame, for the clweave profiler to show; and
//! a switch for its recording.
//!
//! Nothing of clweave is linked. The first call looks for its shim in the process, and without
//! one every call does nothing.
//!
//! ```
//! # let queue = std::ptr::null_mut();
//! clweave_annotate::name_queue(queue, "upload");
//! for _ in 0..3 {
//!     let _frame = clweave_annotate::range("frame");
//!     // Enqueue the frame's commands here.
//! }
//! ```

#![allow(dead_code, unused_imports, reason = "a program may include this file as a module")]
#![warn(missing_docs)]

use std::ffi::{CStr, c_char, c_void};
use std::marker::PhantomData;
use std::mem::transmute;
use std::ptr::NonNull;
use std::sync::OnceLock;

/// Names a `cl_command_queue`. The handle is only compared, never followed.
pub fn name_queue(queue: *mut c_void, name: &str) {
    if let Some(shim) = shim() {
        with_c_string(name, |name| (shim.name_queue)(queue, name));
    }
}

/// Names a `cl_mem`. The handle is only compared, never followed.
pub fn name_memory(memory: *mut c_void, name: &str) {
    if let Some(shim) = shim() {
        with_c_string(name, |name| (shim.name_memory)(memory, name));
    }
}

/// Begins a range on this thread. Ranges nest.
pub fn range(name: &str) -> Range {
    if let Some(shim) = shim() {
        with_c_string(name, |name| (shim.range_begin)(name));
    }
    Range(PhantomData)
}

/// Starts to record this process, under `clweave record --paused`. Each start opens a window of the
/// one trace. It does nothing where the whole run is recorded.
pub fn start() {
    shim().and_then(|shim| shim.start).inspect(|start| start());
}

/// Pauses that recording. It waits for nothing; commands that are under way still get their times.
pub fn stop() {
    shim().and_then(|shim| shim.stop).inspect(|stop| stop());
}

pub use {start as clweave_start, stop as clweave_stop};

/// An open range. Dropping it ends the innermost range of the thread, which it cannot leave.
#[derive(Debug)]
#[must_use = "the range ends when this is dropped"]
pub struct Range(PhantomData<*const ()>);

impl Drop for Range {
    fn drop(&mut self) {
        if let Some(shim) = shim() {
            (shim.range_end)();
        }
    }
}

/// C reads the name up to its first zero byte.
fn with_c_string(name: &str, call: impl FnOnce(*const c_char)) {
    call([name.as_bytes(), &[0]].concat().as_ptr().cast());
}

type Name = extern "C" fn(*mut c_void, *const c_char);
type Begin = extern "C" fn(*const c_char);
type Plain = extern "C" fn();
type Address = NonNull<c_void>;

struct Shim {
    name_queue: Name,
    name_memory: Name,
    range_begin: Begin,
    range_end: Plain,
    /// The shim of clweave 0.1.0 lacks these two.
    start: Option<Plain>,
    stop: Option<Plain>,
}

fn shim() -> Option<&'static Shim> {
    static SHIM: OnceLock<Option<Shim>> = OnceLock::new();
    // SAFETY: these are the signatures of the shim's exports, and it is never unloaded.
    let look = || unsafe {
        Some(Shim {
            name_queue: transmute::<Address, Name>(find(c"clweave_shim_name_queue")?),
            name_memory: transmute::<Address, Name>(find(c"clweave_shim_name_memory")?),
            range_begin: transmute::<Address, Begin>(find(c"clweave_shim_range_begin")?),
            range_end: transmute::<Address, Plain>(find(c"clweave_shim_range_end")?),
            start: find(c"clweave_shim_start").map(|it| transmute::<Address, Plain>(it)),
            stop: find(c"clweave_shim_stop").map(|it| transmute::<Address, Plain>(it)),
        })
    };
    SHIM.get_or_init(look).as_ref()
}

#[cfg(target_os = "linux")]
fn find(name: &CStr) -> Option<Address> {
    #[link(name = "dl")]
    unsafe extern "C" {
        fn dlsym(library: *mut c_void, name: *const c_char) -> Option<Address>;
    }
    // SAFETY: the null handle is RTLD_DEFAULT, and the name is a C string.
    unsafe { dlsym(std::ptr::null_mut(), name.as_ptr()) }
}

#[cfg(windows)]
fn find(name: &CStr) -> Option<Address> {
    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn GetModuleHandleA(name: *const c_char) -> Option<Address>;
        fn GetProcAddress(module: Address, name: *const c_char) -> Option<Address>;
    }
    // SAFETY: both names are C strings, and the module is loaded.
    unsafe { GetProcAddress(GetModuleHandleA(c"clweave_shim.dll".as_ptr())?, name.as_ptr()) }
}

#[cfg(not(any(target_os = "linux", windows)))]
fn find(_: &CStr) -> Option<Address> {
    None
}
