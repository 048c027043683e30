//! Creating and mapping log files without ever raising a signal in the program.

use std::fs::{DirBuilder, File, OpenOptions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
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

/// `ulimit -f`. The kernel answers a file that would pass it with a fatal signal.
pub(super) fn file_size_limit() -> u64 {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
    // SAFETY: `limit` is a place for the answer.
    unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) };
    limit.rlim_cur
}

/// Refuses what would pass `ulimit -f`.
pub fn may_grow(file: &File, bytes: usize) -> io::Result<()> {
    let limit = file_size_limit();
    if limit != libc::RLIM_INFINITY && file.metadata()?.len() + bytes as u64 > limit {
        return Err(io::Error::from_raw_os_error(libc::EFBIG));
    }
    Ok(())
}

/// Options under which a new file is its owner's alone.
pub fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.mode(0o600);
    options
}

/// Maps a file, made if need be, for the life of the process.
pub fn map_file(path: &Path, size: usize) -> io::Result<NonNull<u8>> {
    uninterrupted(|| {
        let file = private_file().read(true).write(true).create(true).truncate(false).open(path)?;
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

/// Whether the process has no descriptor to spare, or is no longer let near the file.
pub fn cannot_open(error: &io::Error) -> bool {
    use libc::{EACCES, EMFILE, ENFILE, ENOENT, EPERM};
    matches!(error.raw_os_error(), Some(EMFILE | ENFILE | EACCES | EPERM | ENOENT))
}
