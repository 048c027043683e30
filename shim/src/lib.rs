//! The library that clweave loads into a program to record its OpenCL calls.
//!
//! It writes down raw facts and knows nothing of ids, graphs or symbols. It never adds a flush or
//! a wait, holds no lock across a driver call, and never unwinds into the program.
//!
//! ```text
//! doors (os, layer) -> thunk (arch) -> call -> wrap -> driver
//!                                        |       |
//!                                       log <- timing
//! ```

mod annotate;
mod arch;
mod arguments;
mod call;
mod clock;
mod counters;
mod cpu;
mod driver;
mod facts;
mod failure;
mod host_data;
mod layer;
mod log;
mod memory;
mod meter;
mod nesting;
mod os;
mod polls;
mod process;
mod route;
mod sites;
mod thread;
mod timing;
mod window;
#[allow(dead_code, unused_imports, reason = "the reader uses the rest")]
mod wire;
mod word_map;
mod wrap;

use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks a mutex. A panic aborts, so none is ever poisoned.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Keeps a value for the life of the process, and reachable: LeakSanitizer would otherwise report
/// it and change the program's exit code. It takes no lock, so it is sound in a forked child.
fn leak_reachable<T>(value: T) -> &'static mut T {
    static NEWEST: AtomicPtr<()> = AtomicPtr::new(null_mut());
    let entry = Box::leak(Box::new((null_mut::<()>(), value)));
    entry.0 = NEWEST.swap((&raw mut *entry).cast(), Relaxed);
    &mut entry.1
}
