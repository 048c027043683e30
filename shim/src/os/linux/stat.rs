//! The `stat` functions that Rust's standard library imports, which glibc exports only since 2.33.
//! These are the shim's alone: the program does not see them.

use libc::{AT_FDCWD, AT_SYMLINK_NOFOLLOW, c_char, c_int, stat64};

/// On 64-bit systems the kernel's `struct stat` is glibc's.
unsafe extern "C" fn at(
    folder: c_int,
    path: *const c_char,
    to: *mut stat64,
    flags: c_int,
) -> c_int {
    // SAFETY: the kernel checks both addresses, and the caller has room for the answer.
    unsafe { libc::syscall(libc::SYS_newfstatat, folder, path, to, flags) as c_int }
}

unsafe extern "C" fn of_path(path: *const c_char, to: *mut stat64) -> c_int {
    // SAFETY: as above.
    unsafe { at(AT_FDCWD, path, to, 0) }
}

unsafe extern "C" fn of_link(path: *const c_char, to: *mut stat64) -> c_int {
    // SAFETY: as above.
    unsafe { at(AT_FDCWD, path, to, AT_SYMLINK_NOFOLLOW) }
}

unsafe extern "C" fn of_descriptor(descriptor: c_int, to: *mut stat64) -> c_int {
    // SAFETY: as above.
    unsafe { libc::syscall(libc::SYS_fstat, descriptor, to) as c_int }
}

/// In assembly, since Rust exports every function that has a C name.
macro_rules! define {
    ($($name:literal as $function:ident),*) => {$(
        std::arch::global_asm!(
            concat!(".pushsection .text.", $name, ", \"ax\""),
            ".balign 4",
            concat!(".globl ", $name),
            concat!(".hidden ", $name),
            concat!($name, ":"),
            #[cfg(target_arch = "x86_64")]
            "jmp {}",
            #[cfg(target_arch = "aarch64")]
            "b {}",
            ".popsection",
            sym $function,
        );
    )*};
}

define!("fstatat64" as at, "stat64" as of_path, "lstat64" as of_link, "fstat64" as of_descriptor);
