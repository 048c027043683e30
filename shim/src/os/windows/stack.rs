//! This thread's stack.

use crate::os::is_ours;
use std::ptr::null_mut;
use windows_sys::Win32::System::Diagnostics::Debug::RtlCaptureStackBackTrace;
use windows_sys::Win32::System::Threading::GetCurrentThreadStackLimits;

/// Up to `most` return addresses, from the innermost outwards.
fn capture(most: usize) -> Vec<usize> {
    let mut all = vec![0_usize; most];
    // SAFETY: `all` has room for that many addresses.
    let found =
        unsafe { RtlCaptureStackBackTrace(0, most as u32, all.as_mut_ptr().cast(), null_mut()) };
    // The last is 0 under Wine.
    all.truncate(all[..found.into()].iter().take_while(|&&address| address != 0).count());
    all
}

/// Fills `stack` with return addresses, from `first` outwards, and gives how many it found.
pub fn unwind_from(first: usize, stack: &mut [usize]) -> usize {
    const OUR_FRAMES: usize = 16;
    let all = capture(OUR_FRAMES + stack.len());
    let theirs = all.iter().skip_while(|&&address| address != first);
    stack.iter_mut().zip(theirs).map(|(slot, address)| *slot = *address).count()
}

/// Whether the code that called the shim was itself called from the shim, however indirectly;
/// `None` if the stack is too deep to tell.
pub fn is_called_from_shim() -> Option<bool> {
    const MOST: usize = 256;
    let all = capture(MOST);
    let outward = all.iter().skip_while(|&&it| !is_ours(it)).skip_while(|&&it| is_ours(it));
    let found = outward.copied().any(is_ours);
    (found || all.len() < MOST).then_some(found)
}

/// Windows gives Ctrl-C a thread of its own, and interrupts none.
pub fn is_in_signal_handler() -> bool {
    false
}

/// False if just one of two addresses is on the running thread's or fiber's stack.
pub fn are_on_one_stack(one: usize, other: usize) -> bool {
    let (mut low, mut high) = (0, 0);
    // SAFETY: both are places for the answers.
    unsafe { GetCurrentThreadStackLimits(&mut low, &mut high) };
    (low..high).contains(&one) == (low..high).contains(&other)
}
