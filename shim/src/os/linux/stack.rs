//! This thread's stack.

use crate::os::is_ours;
use std::ffi::c_void;

/// Hands `visit` each frame's address, from the innermost outwards, and whether a signal
/// interrupted it, until that gives false. The address is 0 past the thread's first frame; the
/// walk ends without that at code that has no unwind tables.
fn walk<Visit: FnMut(usize, bool) -> bool>(mut visit: Visit) {
    type OnFrame = unsafe extern "C" fn(*mut c_void, *mut c_void) -> i32;
    unsafe extern "C" {
        fn _Unwind_Backtrace(step: OnFrame, state: *mut c_void) -> i32;
        fn _Unwind_GetIPInfo(frame: *mut c_void, interrupted: *mut i32) -> usize;
    }
    unsafe extern "C" fn step<Visit: FnMut(usize, bool) -> bool>(
        frame: *mut c_void,
        visit: *mut c_void,
    ) -> i32 {
        let mut interrupted = 0;
        // SAFETY: the unwinder passes its own frame, and our closure back.
        let (address, visit) =
            unsafe { (_Unwind_GetIPInfo(frame, &mut interrupted), &mut *visit.cast::<Visit>()) };
        // Anything but 0 stops the walk.
        (!visit(address, interrupted != 0)).into()
    }
    // SAFETY: `step` takes the closure for what it is.
    unsafe { _Unwind_Backtrace(step::<Visit>, (&raw mut visit).cast()) };
}

/// Whether the code that called the shim was itself called from the shim, however indirectly;
/// `None` if the stack cannot be followed to its end.
pub fn is_called_from_shim() -> Option<bool> {
    let (mut in_caller, mut answer) = (false, None);
    walk(|address, _| {
        match address {
            0 => answer = Some(false),
            _ if !is_ours(address) => in_caller = true,
            _ => answer = in_caller.then_some(true),
        }
        answer.is_none()
    });
    answer
}

/// Whether a signal has interrupted this thread, which may then hold any lock, the allocator's too.
pub fn is_in_signal_handler() -> bool {
    let mut found = false;
    walk(|_, interrupted| {
        found = interrupted;
        !found
    });
    found
}

/// False if just one of two addresses is on the thread's own stack.
pub fn are_on_one_stack(one: usize, other: usize) -> bool {
    let own = own_stack();
    own.contains(&one) == own.contains(&other)
}

/// Empty if the system will not say.
pub(super) fn own_stack() -> std::ops::Range<usize> {
    let (mut start, mut size) = (std::ptr::null_mut(), 0);
    // SAFETY: the attributes are read and destroyed only once they have been filled in.
    unsafe {
        let mut attributes = std::mem::zeroed();
        if libc::pthread_getattr_np(libc::pthread_self(), &mut attributes) == 0 {
            libc::pthread_attr_getstack(&attributes, &mut start, &mut size);
            libc::pthread_attr_destroy(&mut attributes);
        }
    }
    start as usize..start as usize + size
}
