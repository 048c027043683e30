//! After a library is unloaded, an address may mean something else.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Relaxed};

static UNLOADED: AtomicU32 = AtomicU32::new(0);
/// How many threads are unloading a library.
static UNLOADING: AtomicU32 = AtomicU32::new(0);
static GENERATION: AtomicU32 = AtomicU32::new(0);

pub fn library_unloaded() {
    UNLOADED.fetch_add(1, Relaxed);
    GENERATION.fetch_add(1, Relaxed);
}

/// Runs `unload`, which may unload libraries.
#[cfg(unix)]
pub fn while_unloading<T>(unload: impl FnOnce() -> T) -> T {
    UNLOADING.fetch_add(1, Relaxed);
    let result = unload();
    library_unloaded();
    // It is 0 already in a child that a destructor has forked.
    let _ = UNLOADING
        .fetch_update(std::sync::atomic::Ordering::Release, Relaxed, |it| it.checked_sub(1));
    result
}

/// In a forked child: the threads that were unloading are gone.
#[cfg(unix)]
pub fn forget_unloading() {
    UNLOADING.store(0, Relaxed);
    GENERATION.fetch_add(1, Relaxed);
}

/// How many unloads have ended. What takes the loader's lock to find out again goes by this, since
/// a destructor may hold that lock while it waits for the calling thread.
#[cfg(unix)]
pub fn unload_count() -> u32 {
    UNLOADED.load(Relaxed)
}

/// While it stays the same, so does the meaning of the addresses on the caller's stack.
#[inline(always)]
pub(super) fn generation() -> u32 {
    match UNLOADING.load(Acquire) {
        0 => GENERATION.load(Relaxed),
        // Another library can take the addresses, and run, before the unloading thread tells us.
        _ => GENERATION.fetch_add(1, Relaxed).wrapping_add(1),
    }
}
