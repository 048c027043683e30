//! Starting a program with the shim injected, on Windows.

#[path = "../../shim/src/os/windows/inject.rs"]
mod inject;
#[path = "../../shim/src/os/windows/machine.rs"]
mod machine;

pub use machine::{host_name, monotonic};

use super::options::extend;
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io;
use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle};
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use windows_sys::Win32::Foundation::{HANDLE, WAIT_TIMEOUT};
use windows_sys::Win32::Storage::FileSystem::GetBinaryTypeW;
use windows_sys::Win32::System::Console::SetConsoleCtrlHandler;
use windows_sys::Win32::System::Threading::{
    CREATE_SUSPENDED, OpenProcess, PROCESS_SYNCHRONIZE, WaitForSingleObject,
};

/// `include/clweave.h` finds the shim by this name.
pub const SHIM_NAME: &str = "clweave_shim.dll";
pub const SHIM_CURE: &str = "set LOCALAPPDATA to a folder of your own";

#[link(name = "ntdll")]
unsafe extern "system" {
    /// `Child` does not give out the thread's handle, which `ResumeThread` needs.
    fn NtResumeProcess(process: HANDLE) -> i32;
}

pub struct Program(Child);

impl Program {
    pub fn start(mut command: Command, shim: &Path, outlive_interrupts: bool) -> io::Result<Self> {
        // For a loader that is linked statically, and so has nothing to hook.
        extend(&mut command, "OPENCL_LAYERS", shim.as_os_str(), false);
        let mut child = command.creation_flags(CREATE_SUSPENDED).spawn().map_err(|error| {
            if is_32_bit(command.get_program()) {
                io::Error::other(inject::ONLY_64_BITS)
            } else {
                error
            }
        })?;
        // SAFETY: the child has not run.
        if let Err(error) = unsafe { inject::inject(child.as_raw_handle(), shim) } {
            let _ = child.kill();
            return Err(error);
        }
        let program = Self(child);
        if outlive_interrupts {
            program.outlive_interrupts();
        }
        // SAFETY: the handle is open.
        unsafe { NtResumeProcess(program.0.as_raw_handle()) };
        Ok(program)
    }

    pub fn pid(&self) -> u32 {
        self.0.id()
    }

    pub fn wait(&mut self, block: bool) -> io::Result<Option<ExitStatus>> {
        if block { self.0.wait().map(Some) } else { self.0.try_wait() }
    }

    pub fn kill(&mut self) -> io::Result<()> {
        self.0.kill()
    }

    /// The console sends Ctrl-C and Ctrl-Break to the program too, so there is nothing to pass on.
    fn outlive_interrupts(&self) {
        extern "system" fn handled(_: u32) -> i32 {
            INTERRUPTED.store(true, Relaxed);
            true.into()
        }
        // SAFETY: the handler has the right type.
        unsafe { SetConsoleCtrlHandler(Some(handled), true.into()) };
    }
}

/// A system without 32-bit support does not start such a program at all.
fn is_32_bit(program: &OsStr) -> bool {
    const SCS_32BIT_BINARY: u32 = 0;
    [program.into(), Path::new(program).with_added_extension("exe")].iter().any(|path: &PathBuf| {
        let mut kind = u32::MAX;
        // SAFETY: the path ends in NUL, and `kind` is a place for the answer.
        unsafe { GetBinaryTypeW(inject::nul_terminated(path).as_ptr(), &mut kind) };
        kind == SCS_32BIT_BINARY
    })
}

pub fn signal(status: ExitStatus) -> Option<u32> {
    status.code().map(|code| code as u32).filter(|&code| crate::wire::is_windows_fault(code))
}

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

pub fn was_interrupted() -> bool {
    INTERRUPTED.load(Relaxed)
}

pub fn die_by_interrupt() -> ! {
    const STATUS_CONTROL_C_EXIT: u32 = 0xC000_013A;
    std::process::exit(STATUS_CONTROL_C_EXIT as i32)
}

/// The exit code says it all.
pub fn die_if_interrupted(_: ExitStatus) {}

/// Only those that have called OpenCL are known, by their logs.
pub fn survivors(_: &Path) -> BTreeMap<u32, super::missing::Survivor> {
    BTreeMap::new()
}

pub fn is_running(pid: u32) -> bool {
    // SAFETY: the answer is NULL, or a handle that is ours to close.
    let process =
        unsafe { HandleOrNull::from_raw_handle(OpenProcess(PROCESS_SYNCHRONIZE, 0, pid)) };
    // SAFETY: the handle is open.
    let running = |process: OwnedHandle| unsafe { WaitForSingleObject(process.as_raw_handle(), 0) } == WAIT_TIMEOUT;
    process.try_into().is_ok_and(running)
}

/// A folder takes its parent's access rights.
pub fn private<'a, 'b, 'c>(
    folder: &'c mut tempfile::Builder<'a, 'b>,
) -> &'c mut tempfile::Builder<'a, 'b> {
    folder
}

/// The user's cache, if there is one, and a place among the user's temporary files.
pub fn shim_folders() -> Vec<PathBuf> {
    let cache =
        std::env::var_os("LOCALAPPDATA").map(PathBuf::from).filter(|cache| cache.is_absolute());
    cache.into_iter().chain([std::env::temp_dir()]).map(|folder| folder.join("clweave")).collect()
}

pub fn loadable(shim: PathBuf) -> io::Result<PathBuf> {
    Ok(shim)
}

pub fn create_shim_folder(folder: &Path) -> io::Result<()> {
    std::fs::create_dir_all(folder)
}
