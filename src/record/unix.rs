//! Starting a program with the shim preloaded, on Linux.

use super::options::extend;
use std::ffi::{CStr, OsStr};
use std::fs::{DirBuilder, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};

pub const SHIM_NAME: &str = "libclweave_shim.so";
pub const SHIM_CURE: &str =
    "set XDG_CACHE_HOME to a folder of your own, with no space or colon in its path";

pub struct Program(Child);

/// The program to pass signals on to; 0 once its id may be another's.
static FORWARD_TO: AtomicI32 = AtomicI32::new(0);

impl Program {
    pub fn start(mut command: Command, shim: &Path) -> io::Result<Self> {
        // First among the preloads and last among the layers is nearest to the program.
        extend(&mut command, "LD_PRELOAD", shim.as_os_str(), true);
        extend(&mut command, "OPENCL_LAYERS", shim.as_os_str(), false);
        // AddressSanitizer otherwise refuses to start behind any preloaded library.
        extend(&mut command, "ASAN_OPTIONS", OsStr::new("verify_asan_link_order=0"), true);
        command.spawn().map(Self)
    }

    pub fn pid(&self) -> u32 {
        self.0.id()
    }

    pub fn wait(&mut self, block: bool) -> io::Result<Option<ExitStatus>> {
        let status = if block { Some(self.0.wait()?) } else { self.0.try_wait()? };
        if status.is_some() {
            let _ = FORWARD_TO.compare_exchange(self.pid() as i32, 0, Relaxed, Relaxed);
        }
        Ok(status)
    }

    pub fn kill(&mut self) -> io::Result<()> {
        self.0.kill()
    }

    pub fn outlive_interrupts(&self) {
        extern "C" fn pass_on(signal: i32, info: &libc::siginfo_t, _: usize) {
            let program = FORWARD_TO.load(Relaxed);
            // SAFETY: a signal that a process sent has a sender, and `kill` is safe in a handler.
            unsafe {
                // What the terminal sends has reached the program already.
                if program != 0 && info.si_code <= libc::SI_USER && info.si_pid() != program {
                    libc::kill(program, signal);
                }
            }
        }
        FORWARD_TO.store(self.pid() as i32, Relaxed);
        // SAFETY: an all-zero action is valid, and the handler has the type that its flag says.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            action.sa_sigaction = pass_on as *const () as usize;
            action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
            for signal in [
                libc::SIGINT,
                libc::SIGQUIT,
                libc::SIGTERM,
                libc::SIGHUP,
                libc::SIGUSR1,
                libc::SIGUSR2,
            ] {
                libc::sigaction(signal, &action, std::ptr::null_mut());
            }
            // Past `ulimit -f`, writing the trace should be an error that keeps the logs.
            libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
        }
    }
}

pub fn signal(status: ExitStatus) -> Option<u32> {
    status.signal().map(|signal| signal as u32)
}

pub fn is_running(pid: u32) -> bool {
    // A process that has died has no executable, even before its parent collects it.
    std::fs::read_link(format!("/proc/{pid}/exe")).is_ok()
}

/// Nanoseconds on the clock that the shim reads.
pub fn monotonic() -> u64 {
    let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `now` is a place for the answer.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut now) };
    std::time::Duration::new(now.tv_sec as u64, now.tv_nsec as u32).as_nanos() as u64
}

pub fn host_name() -> String {
    let mut name = [0_u8; 256];
    // SAFETY: the length leaves the last byte 0.
    unsafe { libc::gethostname(name.as_mut_ptr().cast(), name.len() - 1) };
    CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into()
}

fn user() -> u32 {
    // SAFETY: it has no precondition.
    unsafe { libc::geteuid() }
}

pub fn private<'a, 'b, 'c>(
    folder: &'c mut tempfile::Builder<'a, 'b>,
) -> &'c mut tempfile::Builder<'a, 'b> {
    folder.permissions(Permissions::from_mode(0o700))
}

/// The user's cache, if there is one, and a place among the temporary files.
pub fn shim_folders() -> (Option<PathBuf>, PathBuf) {
    let cache =
        std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|cache| cache.is_absolute());
    let cache = cache.or_else(|| Some(std::env::home_dir()?.join(".cache")));
    (
        cache.map(|cache| cache.join("clweave")),
        std::env::temp_dir().join(format!("clweave-{}", user())),
    )
}

/// Whoever can write to this folder can run code in the user's programs.
pub fn create_shim_folder(folder: &Path) -> io::Result<()> {
    if folder.is_relative() || folder.to_string_lossy().contains([' ', ':']) {
        return Err(io::Error::other("LD_PRELOAD cannot name that path"));
    }
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let found = folder.symlink_metadata()?;
    if !found.is_dir() || found.uid() != user() || found.mode() & 0o022 != 0 {
        return Err(io::Error::other("others can write to it"));
    }
    Ok(())
}
