//! This thread's stack.

use crate::arch::Frame;
use crate::os::{Memory, is_ours};
use std::ops::Range;
use std::ptr::null_mut;
use windows_sys::Win32::System::Diagnostics::Debug::{
    RtlCaptureStackBackTrace, RtlLookupFunctionEntry,
};
use windows_sys::Win32::System::Threading::GetCurrentThreadStackLimits;

/// Leaves up to `most` return addresses in `all`, from the innermost outwards.
fn capture(all: &mut Vec<usize>, most: usize) {
    all.clear();
    all.reserve(most);
    // SAFETY: `all` has room for that many addresses, and keeps those that were written.
    unsafe {
        let found = RtlCaptureStackBackTrace(0, most as u32, all.as_mut_ptr().cast(), null_mut());
        all.set_len(found.into());
    }
    // The last is 0 under Wine.
    all.truncate(all.iter().take_while(|&&address| address != 0).count());
}

/// One thread's. The system does the work.
#[derive(Default)]
pub struct Unwinder(Vec<usize>);

/// The system does not say what a walk read, so none is ever made.
#[derive(Default)]
pub struct Trail;

impl Trail {
    pub fn first_difference(&self, _: Frame) -> Option<usize> {
        Some(0)
    }

    pub fn words(&self) -> usize {
        0
    }
}

impl Unwinder {
    pub fn trail(&self) -> Option<Trail> {
        None
    }

    /// Nothing is kept from one walk to the next.
    pub fn forget_code(&mut self) {}

    /// Hands `visit` a call's return address and then its callers', until that gives false.
    pub fn walk(&mut self, call: Frame, _: Memory, mut visit: impl FnMut(usize) -> bool) {
        let first = call.return_address();
        if !visit(first) {
            return;
        }
        // The system cannot go on where it stopped, and most walks need few frames.
        let mut visited = 0;
        for most in [32, 1024] {
            capture(&mut self.0, most);
            let callers = self.0.iter().skip_while(|&&address| address != first).skip(1 + visited);
            for &address in callers {
                if !visit(address) {
                    return;
                }
                visited += 1;
            }
            if self.0.len() < most {
                return;
            }
        }
    }
}

/// The addresses of the function that holds some code.
pub fn function_at(address: usize) -> Option<Range<usize>> {
    let mut base = 0;
    // SAFETY: it takes any address, and an entry begins with the offsets of its code's two ends.
    let [start, end] = unsafe {
        let entry = RtlLookupFunctionEntry(address as u64, &mut base, null_mut());
        *entry.cast::<[u32; 2]>().as_ref()?
    };
    Some(base as usize + start as usize..base as usize + end as usize)
}

/// Whether the code that called the shim was itself called from the shim, however indirectly;
/// `None` if the stack is too deep to tell.
pub fn is_called_from_shim() -> Option<bool> {
    const MOST: usize = 256;
    let mut all = Vec::new();
    capture(&mut all, MOST);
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
