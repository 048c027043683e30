//! All that differs between systems: the doors, files, threads and modules.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "linux")]
pub use linux::*;
#[cfg(all(windows, target_arch = "x86_64"))]
mod windows;
#[cfg(all(windows, target_arch = "x86_64"))]
pub use windows::*;

use std::ops::Range;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Whether an address lies in the shim.
pub fn is_ours(address: usize) -> bool {
    static OURS: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; 2];
    if OURS[0].load(Relaxed) == 0 || OURS[1].load(Relaxed) == 0 {
        let ours = module_of(crate::arch::thunk(0)).map_or(0..0, |module| module.addresses);
        OURS[0].store(ours.start, Relaxed);
        OURS[1].store(ours.end, Relaxed);
    }
    (OURS[0].load(Relaxed)..OURS[1].load(Relaxed)).contains(&address)
}

/// A loaded executable or library.
#[derive(PartialEq)]
pub struct Module {
    pub path: PathBuf,
    /// Empty if it has none.
    pub build_id: Vec<u8>,
    /// What to take from an address to get where it lies in the file's own address space.
    pub bias: usize,
    pub addresses: Range<usize>,
}

impl Module {
    pub fn file(&self) -> Option<memmap2::Mmap> {
        let file = std::fs::File::open(loaded_file(self).0).ok()?;
        // SAFETY: the program runs from this file, so it must already count on it not changing.
        unsafe { memmap2::Mmap::map(&file) }.ok()
    }

    pub fn offset(&self, address: usize) -> u64 {
        address.wrapping_sub(self.bias) as u64
    }
}
