//! Creating and mapping log files without ever raising a signal in the program.

use std::fs::{DirBuilder, File, OpenOptions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::ptr::NonNull;

pub fn create_private_folder(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

/// Runs file work to its end even if the program cancels this thread meanwhile.
pub fn uninterrupted<T>(work: impl FnOnce() -> T) -> T {
    unsafe extern "C" {
        fn pthread_setcancelstate(state: i32, old: *mut i32) -> i32;
    }
    const DISABLE: i32 = 1;
    let mut old = 0;
    // SAFETY: `old` is a place for the state.
    unsafe { pthread_setcancelstate(DISABLE, &mut old) };
    let result = work();
    // SAFETY: as above.
    unsafe { pthread_setcancelstate(old, &mut old) };
    result
}

/// Refuses what would pass `ulimit -f`, which the kernel answers with a fatal signal.
pub fn may_grow(file: &File, bytes: usize) -> io::Result<()> {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
    // SAFETY: `limit` is a place for the answer.
    unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) };
    if limit.rlim_cur != libc::RLIM_INFINITY
        && file.metadata()?.len() + bytes as u64 > limit.rlim_cur
    {
        return Err(io::Error::from_raw_os_error(libc::EFBIG));
    }
    Ok(())
}

/// Maps a file, made if need be, for the life of the process.
pub fn map_file(path: &Path, size: usize) -> io::Result<NonNull<u8>> {
    uninterrupted(|| {
        let file =
            OpenOptions::new().read(true).write(true).create(true).truncate(false).open(path)?;
        may_grow(&file, size)?;
        // With its blocks reserved, a store to the mapping cannot meet a full disk and SIGBUS.
        // SAFETY: the descriptor is open.
        match unsafe { libc::posix_fallocate(file.as_raw_fd(), 0, size as _) } {
            0 => {}
            error => return Err(io::Error::from_raw_os_error(error)),
        }
        let mapping =
            std::mem::ManuallyDrop::new(memmap2::MmapOptions::new().len(size).map_raw(&file)?);
        NonNull::new(mapping.as_mut_ptr()).ok_or(io::ErrorKind::OutOfMemory.into())
    })
}
