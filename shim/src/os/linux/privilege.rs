//! The calls after which the program can no longer reach the folder of logs.

use super::dlsym::look_up;
use super::{Errno, unfollowed};
use crate::wire::{NEW_ROOT, NEW_USER};
use crate::{process, thread};
use libc::{c_int, uid_t};
use std::ffi::{CStr, c_char};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// Calls the next definition of a function that takes up to three words.
unsafe fn forward(name: &CStr, loses_access: bool, [a, b, c]: [usize; 3]) -> c_int {
    /// The user before the first change.
    static OWNER: AtomicU32 = AtomicU32::new(uid_t::MAX);
    let errno = Errno::keep();
    let _ = OWNER.compare_exchange(uid_t::MAX, user(), Relaxed, Relaxed);
    let mut status = None;
    if loses_access {
        thread::run_unrecorded(|_| status = process::prepare_to_lose_access());
    }
    let real = look_up(libc::RTLD_NEXT, name);
    drop(errno);
    // SAFETY: glibc has each of them, and a callee ignores words past its own arguments.
    let result = unsafe {
        std::mem::transmute::<usize, extern "C" fn(usize, usize, usize) -> c_int>(real)(a, b, c)
    };
    match status {
        Some(status) if name == c"chroot" && result == 0 => unfollowed::mark(status, NEW_ROOT),
        Some(status) if is_another(OWNER.load(Relaxed)) => unfollowed::mark(status, NEW_USER),
        Some(_) => unfollowed::unmark(NEW_USER),
        None => {}
    }
    result
}

fn user() -> uid_t {
    // SAFETY: no precondition.
    unsafe { libc::geteuid() }
}

fn is_another(other: uid_t) -> bool {
    other != uid_t::MAX && other != user()
}

macro_rules! changes_user {
    ($($name:ident $c_name:literal ($($argument:ident),*) to $user:ident;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($argument: uid_t),*) -> c_int {
            let [a, b, c, ..] = [$($argument as usize,)* 0, 0];
            // SAFETY: the program's own call.
            unsafe { forward($c_name, is_another($user), [a, b, c]) }
        }
    )*};
}

changes_user! {
    setuid c"setuid" (user) to user;
    seteuid c"seteuid" (user) to user;
    setfsuid c"setfsuid" (user) to user;
    setreuid c"setreuid" (real, effective) to effective;
    setresuid c"setresuid" (real, effective, saved) to effective;
}

#[unsafe(no_mangle)]
unsafe extern "C" fn chroot(path: *const c_char) -> c_int {
    // SAFETY: the program's own call.
    unsafe { forward(c"chroot", true, [path as usize, 0, 0]) }
}
