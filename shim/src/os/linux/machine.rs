//! The machine's clock and name. The launcher compiles this file too.

use crate::wire::HostIds;
use std::sync::OnceLock;

/// Nanoseconds on the clock that all processes share.
pub fn monotonic() -> u64 {
    read_clock(libc::CLOCK_MONOTONIC)
}

pub(super) fn read_clock(clock: libc::clockid_t) -> u64 {
    let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `now` is a place for the answer.
    unsafe { libc::clock_gettime(clock, &mut now) };
    now.tv_sec as u64 * 1_000_000_000 + now.tv_nsec as u64
}

pub fn host_name() -> String {
    let mut name = [0_u8; 256];
    // SAFETY: the length leaves the last byte 0.
    unsafe { libc::gethostname(name.as_mut_ptr().cast(), name.len() - 1) };
    std::ffi::CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into()
}

/// Read once, since `chroot` may take `/proc` away.
pub fn host_ids() -> HostIds {
    static IDS: OnceLock<HostIds> = OnceLock::new();
    *IDS.get_or_init(|| {
        let checksum = |path| crc32fast::hash(&std::fs::read(path).unwrap_or_default());
        let pids = std::fs::read_link("/proc/self/ns/pid").unwrap_or_default();
        HostIds {
            kernel: checksum("/proc/sys/kernel/random/boot_id"),
            clock: checksum("/proc/self/timens_offsets"),
            pids: crc32fast::hash(pids.as_os_str().as_encoded_bytes()),
        }
    })
}
