//! Creating and mapping log files.

use std::fs::{File, OpenOptions};
use std::io;
use std::path::Path;
use std::ptr::NonNull;

/// The folder takes its parent's access rights.
pub fn create_private_folder(folder: &Path) -> io::Result<()> {
    std::fs::create_dir_all(folder)
}

/// A new file takes its folder's access rights.
pub fn private_file() -> OpenOptions {
    OpenOptions::new()
}

/// Windows does not cancel threads.
pub fn uninterrupted<T>(work: impl FnOnce() -> T) -> T {
    work()
}

/// Windows has no limit that is enforced by a signal.
pub fn may_grow(_: &File, _: usize) -> io::Result<()> {
    Ok(())
}

/// Maps a file, made if need be, for the life of the process. What is stored in it outlives
/// `TerminateProcess`.
pub fn map_file(path: &Path, size: usize) -> io::Result<NonNull<u8>> {
    let file = private_file().read(true).write(true).create(true).truncate(false).open(path)?;
    // This reserves the blocks. It may be refused once another process has mapped the file.
    if let Err(error) = file.set_len(size as u64)
        && file.metadata()?.len() < size as u64
    {
        return Err(error);
    }
    let mapping =
        std::mem::ManuallyDrop::new(memmap2::MmapOptions::new().len(size).map_raw(&file)?);
    NonNull::new(mapping.as_mut_ptr()).ok_or(io::ErrorKind::OutOfMemory.into())
}
