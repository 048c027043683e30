//! Copies from and to this process's memory through the kernel, which answers a bad address or a
//! full disk with an error where a plain access would get a signal.

use std::io;

/// Works while the thread that made it lives. The pid would not, once the main thread has left.
#[derive(Clone, Copy)]
pub struct Memory(libc::pid_t);

impl Memory {
    pub fn new() -> Self {
        Self(super::thread_ids().0 as libc::pid_t)
    }

    /// Fills `into` with equal pieces from these addresses. False if some of that memory is not
    /// there; `None` if the system refuses to copy.
    pub fn read<const N: usize>(self, addresses: [u64; N], into: &mut [u8]) -> Option<bool> {
        let ours = libc::iovec { iov_base: into.as_mut_ptr().cast(), iov_len: into.len() };
        let theirs = addresses.map(|at| libc::iovec { iov_base: at as _, iov_len: into.len() / N });
        // SAFETY: the kernel checks the sources, and the target is `into`.
        match unsafe { libc::process_vm_readv(self.0, &ours, 1, theirs.as_ptr(), N as _, 0) } {
            -1 => {
                (io::Error::last_os_error().raw_os_error() == Some(libc::EFAULT)).then_some(false)
            }
            copied => Some(copied as usize == into.len()),
        }
    }

    /// Stores bytes in the mapping of a file, whose blocks the disk may not have.
    ///
    /// # Safety
    /// Nothing else uses the target.
    pub(super) unsafe fn store(self, target: *mut u8, bytes: &[u8]) -> io::Result<()> {
        let [source, target] = [bytes.as_ptr().cast_mut(), target]
            .map(|start| libc::iovec { iov_base: start.cast(), iov_len: bytes.len() });
        // SAFETY: promised by the caller.
        match unsafe { libc::process_vm_writev(self.0, &source, 1, &target, 1, 0) } {
            copied if copied as usize == bytes.len() => Ok(()),
            -1 if io::Error::last_os_error().raw_os_error() != Some(libc::EFAULT) => {
                Err(io::Error::last_os_error())
            }
            _ => Err(io::Error::from_raw_os_error(libc::ENOSPC)),
        }
    }
}
