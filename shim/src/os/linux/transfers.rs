//! What the system knows that bears on the speed of a transfer.

use std::path::Path;

/// Of up to 1,024 pages in the middle of a range: how many are not in memory, and how many were
/// asked about. It touches none of them.
pub fn absent_pages(start: u64, bytes: u64) -> Option<[u64; 2]> {
    let mut states = [0_u8; 1024];
    // SAFETY: it takes only a name.
    let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as u64;
    let first = start.div_ceil(page);
    let pages = (start.checked_add(bytes)? / page).checked_sub(first)?;
    let asked = pages.min(states.len() as u64);
    let from = (first + (pages - asked) / 2) * page;
    // SAFETY: the kernel checks the range, and `states` has a byte for each of its pages.
    let known = unsafe { libc::mincore(from as _, (asked * page) as _, states.as_mut_ptr()) } == 0;
    let absent = states[..asked as usize].iter().filter(|&state| state & 1 == 0).count();
    known.then_some([absent as u64, asked])
}

/// The bytes a second that a device's PCIe link signals each way. An idle link slows down, so its
/// speed is the highest that the device and every bridge above it can do.
pub fn link_rate([domain, bus, device, function]: [u32; 4]) -> Option<u64> {
    let link = format!("/sys/bus/pci/devices/{domain:04x}:{bus:02x}:{device:02x}.{function:x}");
    let number = |folder: &Path, name| {
        let text = std::fs::read_to_string(folder.join(name)).ok()?;
        text.split(['.', ' ', '\n']).next()?.parse::<u64>().ok().filter(|&number| number > 0)
    };
    let rate = |folder: &Path| {
        Some(number(folder, "max_link_speed")? * number(folder, "max_link_width")? * 125_000_000)
    };
    let folder = std::fs::canonicalize(link).ok()?;
    Some(folder.ancestors().skip(1).map_while(rate).fold(rate(&folder)?, u64::min))
}
