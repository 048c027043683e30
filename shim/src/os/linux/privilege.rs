//! The calls after which the program can no longer reach the folder of logs.

use super::Errno;
use super::dlsym::look_up;
use crate::{process, thread};
use libc::{c_int, uid_t};
use std::ffi::{CStr, c_char};

/// Calls the next definition of a function that takes up to three words.
unsafe fn forward(name: &CStr, loses_access: bool, [a, b, c]: [usize; 3]) -> c_int {
    let errno = Errno::keep();
    if loses_access {
        thread::on_our_behalf(|_| process::prepare_to_lose_access());
    }
    let real = look_up(libc::RTLD_NEXT, name);
    drop(errno);
    // SAFETY: glibc has each of them, and a callee ignores words past its own arguments.
    unsafe {
        std::mem::transmute::<usize, extern "C" fn(usize, usize, usize) -> c_int>(real)(a, b, c)
    }
}

fn is_another(user: uid_t) -> bool {
    // SAFETY: no precondition.
    user != uid_t::MAX && user != unsafe { libc::geteuid() }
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
