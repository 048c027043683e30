//! Notes how processes end. Only its parent learns that a process crashed, and a signal handler of
//! ours would change the program, so the shim looks at what the `wait` functions hand to the parent,
//! which may be a shell or a test runner.
//!
//! These functions run in signal handlers and after `vfork`: they neither allocate nor lock.

use super::dlsym::look_up;
use super::{Errno, may_grow, monotonic, uninterrupted};
use crate::wire::{self, SeenEnd, Witness};
use libc::{c_int, c_void, pid_t, rusage, siginfo_t};
use std::ffi::CStr;
use std::fs::File;
use std::io::Write;
use std::os::fd::FromRawFd;
use std::os::unix::ffi::OsStrExt;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use zerocopy::IntoBytes;

/// The file's path, as a C string.
static PATH: OnceLock<[u8; libc::PATH_MAX as usize]> = OnceLock::new();

/// The next definition of a function that the shim exports too.
struct Next(&'static CStr, AtomicUsize);

static WAITPID: Next = Next(c"waitpid", AtomicUsize::new(0));
static WAIT4: Next = Next(c"wait4", AtomicUsize::new(0));
static WAITID: Next = Next(c"waitid", AtomicUsize::new(0));
static EXIT: Next = Next(c"_exit", AtomicUsize::new(0));

impl Next {
    /// Another library's constructor may call before ours has run.
    fn address(&self) -> usize {
        if self.1.load(Relaxed) == 0 {
            self.1.store(look_up(libc::RTLD_NEXT, self.0), Relaxed);
        }
        self.1.load(Relaxed)
    }
}

/// Does at load what a signal handler could not.
pub(super) fn prepare() {
    for next in [&WAITPID, &WAIT4, &WAITID, &EXIT] {
        next.address();
    }
    if let Some(folder) = crate::process::log_folder() {
        let mut path = [0; _];
        let named = folder.join(wire::ends_file(super::host_ids()));
        if (&mut path[..]).write_all(named.as_os_str().as_bytes()).is_ok() {
            PATH.get_or_init(|| path);
        }
    }
}

/// By the system call itself: the C library's `waitid` is one of ours, and may cancel the thread.
pub(super) fn has_child() -> bool {
    let only_look = libc::WEXITED | libc::WNOHANG | libc::WNOWAIT;
    // SAFETY: it takes NULL for both of its answers, and leaves every child as it is.
    unsafe { libc::syscall(libc::SYS_waitid, libc::P_ALL, 0, 0usize, only_look, 0usize) == 0 }
}

fn witness(pid: pid_t) -> Witness {
    match pid as u32 == std::process::id() {
        true => Witness::Itself,
        false if has_child() => Witness::Parent,
        false => Witness::ParentOfNoOther,
    }
}

/// An end that cannot be written down counts as one that nobody saw.
fn note(pid: pid_t, status: c_int) {
    let Some(Ok(path)) = PATH.get().map(|path| CStr::from_bytes_until_nul(path)) else { return };
    let _errno = Errno::keep();
    let end = SeenEnd {
        pid: (pid as u32).into(),
        status: status.into(),
        monotonic: monotonic().into(),
        wall: super::machine::read_clock(libc::CLOCK_REALTIME).into(),
        witness: (witness(pid) as u32).into(),
    };
    uninterrupted(|| {
        let flags = libc::O_WRONLY | libc::O_APPEND | libc::O_CREAT | libc::O_CLOEXEC;
        // SAFETY: the path is a C string.
        let descriptor = unsafe { libc::open(path.as_ptr(), flags, 0o600) };
        if descriptor >= 0 {
            // SAFETY: it was just opened, and nothing else owns it.
            let mut file = unsafe { File::from_raw_fd(descriptor) };
            let _ =
                may_grow(&file, size_of_val(&end)).and_then(|()| file.write_all(end.as_bytes()));
        }
    });
}

/// Runs a wait with a place for the status, even if the program gave none.
unsafe fn reap(status: *mut c_int, wait: impl FnOnce(*mut c_int) -> pid_t) -> pid_t {
    let mut own = 0;
    let status = if status.is_null() { &raw mut own } else { status };
    let pid = wait(status);
    // SAFETY: a wait that names a child has written its status there.
    match (pid > 0).then(|| unsafe { *status }) {
        Some(status) if libc::WIFEXITED(status) => note(pid, libc::WEXITSTATUS(status)),
        Some(status) if libc::WIFSIGNALED(status) => note(pid, -libc::WTERMSIG(status)),
        _ => {}
    }
    pid
}

#[unsafe(no_mangle)]
unsafe extern "C" fn waitpid(pid: pid_t, status: *mut c_int, options: c_int) -> pid_t {
    type Real = unsafe extern "C" fn(pid_t, *mut c_int, c_int) -> pid_t;
    // SAFETY: that is its type, and this is the program's own call.
    unsafe {
        let real = std::mem::transmute::<usize, Real>(WAITPID.address());
        reap(status, |status| real(pid, status, options))
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn wait4(
    pid: pid_t,
    status: *mut c_int,
    options: c_int,
    usage: *mut rusage,
) -> pid_t {
    type Real = unsafe extern "C" fn(pid_t, *mut c_int, c_int, *mut rusage) -> pid_t;
    // SAFETY: that is its type, and this is the program's own call.
    unsafe {
        let real = std::mem::transmute::<usize, Real>(WAIT4.address());
        reap(status, |status| real(pid, status, options, usage))
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn wait(status: *mut c_int) -> pid_t {
    // SAFETY: the program's own call, in its general form.
    unsafe { waitpid(-1, status, 0) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn wait3(status: *mut c_int, options: c_int, usage: *mut rusage) -> pid_t {
    // SAFETY: the program's own call, in its general form.
    unsafe { wait4(-1, status, options, usage) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn waitid(
    kind: libc::idtype_t,
    id: libc::id_t,
    info: *mut siginfo_t,
    options: c_int,
) -> c_int {
    type Real = unsafe extern "C" fn(libc::idtype_t, libc::id_t, *mut siginfo_t, c_int) -> c_int;
    // SAFETY: that is its type, and this is the program's own call. If it succeeds it has filled
    // in `info`, with a code of 0 if no child was ready.
    unsafe {
        let result = std::mem::transmute::<usize, Real>(WAITID.address())(kind, id, info, options);
        // A child that is only looked at is reaped, and noted, later.
        if result == 0
            && options & libc::WNOWAIT == 0
            && let Some(info) = info.as_ref()
        {
            match info.si_code {
                libc::CLD_EXITED => note(info.si_pid(), info.si_status()),
                libc::CLD_KILLED | libc::CLD_DUMPED => note(info.si_pid(), -info.si_status()),
                _ => {}
            }
        }
        result
    }
}

/// Asks to note this process's exit status, since `system` reaps its children unseen.
pub(super) fn watch_exit() {
    unsafe extern "C" {
        fn on_exit(handler: extern "C" fn(c_int, *mut c_void), data: *mut c_void) -> c_int;
    }
    extern "C" fn exiting(code: c_int, _: *mut c_void) {
        if crate::process::existing().is_some() {
            note(std::process::id() as pid_t, code & 0xff);
        }
    }
    // SAFETY: the handler stays loaded.
    unsafe { on_exit(exiting, std::ptr::null_mut()) };
}

/// Skips the exit handlers, so without a note it would look like a crash that nobody saw.
#[unsafe(no_mangle)]
extern "C" fn _exit(code: c_int) -> ! {
    super::unfollowed::at_exit();
    if let Some(process) = crate::process::existing() {
        crate::thread::local().close_call_at_exit();
        process.sweeper.linger(process);
        note(std::process::id() as pid_t, code & 0xff);
    }
    // SAFETY: that is its type.
    unsafe { std::mem::transmute::<usize, extern "C" fn(c_int) -> !>(EXIT.address())(code) }
}

#[unsafe(no_mangle)]
extern "C" fn _Exit(code: c_int) -> ! {
    _exit(code)
}
