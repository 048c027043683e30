//! Writing to a file that can no longer be opened.

use super::Memory;
use super::files::file_size_limit;
use crate::wire::LIVE_SIZE;
use std::ffi::CString;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::NonNull;

/// The rest of a file whose start is mapped. A mapping can be widened with no descriptor and no
/// right to the file.
pub struct Tail {
    path: CString,
    start: usize,
    length: u64,
}

impl Tail {
    /// # Safety
    /// `start` is what [`map_file`](super::map_file) gave for `path`, whose later pages are for this alone.
    pub unsafe fn new(path: &Path, start: NonNull<u8>) -> io::Result<Self> {
        let path = CString::new(path.as_os_str().as_bytes())?;
        Ok(Self { path, start: start.as_ptr() as usize, length: 0 })
    }

    /// Lengthens the file, as far as `ulimit -f` allows. That takes the right to it, but no disk.
    pub fn lengthen(&mut self, length: u64) -> io::Result<()> {
        let allowed = length.min(file_size_limit());
        if allowed > self.length.max(LIVE_SIZE as u64) {
            // SAFETY: the path is a C string.
            if unsafe { libc::truncate(self.path.as_ptr(), allowed as _) } != 0 {
                return Err(io::Error::last_os_error());
            }
            self.length = allowed;
        }
        if self.length < length { Err(io::Error::from_raw_os_error(libc::EFBIG)) } else { Ok(()) }
    }

    /// Stores `bytes` in the file, and leaves all of it up to their end mapped.
    fn store(&mut self, offset: usize, bytes: &[u8]) -> io::Result<*mut u8> {
        let end = offset + bytes.len();
        self.lengthen(end as u64)?;
        // SAFETY: with an old size of 0 this makes a second mapping, and leaves the first alone.
        let start = unsafe { libc::mremap(self.start as _, 0, end, libc::MREMAP_MAYMOVE) };
        if start == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: the bytes lie within the mapping, which is ours to drop.
        unsafe {
            let stored = Memory::new().store(start.cast::<u8>().add(offset), bytes);
            stored.map(|()| start.cast()).inspect_err(|_| _ = libc::munmap(start, end))
        }
    }

    pub fn write(&mut self, offset: usize, bytes: &[u8]) -> io::Result<()> {
        let start = self.store(offset, bytes)?;
        // SAFETY: nothing else knows the mapping.
        unsafe { libc::munmap(start.cast(), offset + bytes.len()) };
        Ok(())
    }

    /// Maps `LIVE_SIZE` bytes for the life of the process, with their blocks reserved.
    pub fn map_live(&mut self, offset: usize) -> io::Result<NonNull<u8>> {
        let start = self.store(offset, &vec![0; LIVE_SIZE])?;
        // SAFETY: nothing else knows the mapping, and `offset` is a whole number of pages.
        unsafe {
            libc::munmap(start.cast(), offset);
            Ok(NonNull::new_unchecked(start.add(offset)))
        }
    }
}
