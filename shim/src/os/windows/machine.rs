//! The machine's clock and name. The launcher compiles this file too.

use windows_sys::Win32::System::Performance::{QueryPerformanceCounter, QueryPerformanceFrequency};
use windows_sys::Win32::System::SystemInformation::{ComputerNameDnsHostname, GetComputerNameExW};

/// Nanoseconds on the clock that all processes share.
pub fn monotonic() -> u64 {
    let (mut count, mut per_second) = (0, 1);
    // SAFETY: both are places for the answers.
    unsafe {
        QueryPerformanceCounter(&mut count);
        QueryPerformanceFrequency(&mut per_second);
    }
    (count as u128 * 1_000_000_000 / per_second as u128) as u64
}

pub fn host_name() -> String {
    let mut name = [0; 256];
    let mut length = name.len() as u32;
    // SAFETY: `name` has room for `length` units.
    unsafe { GetComputerNameExW(ComputerNameDnsHostname, name.as_mut_ptr(), &mut length) };
    String::from_utf16_lossy(name.get(..length as usize).unwrap_or_default())
}

/// Here only their names tell hosts apart.
pub fn host_ids() -> crate::wire::HostIds {
    Default::default()
}
