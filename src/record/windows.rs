//! Starting a program with the shim injected, on Windows.

#[path = "../../shim/src/os/windows/debugger.rs"]
mod debugger;
#[path = "../../shim/src/os/windows/inject.rs"]
mod inject;
#[path = "../../shim/src/os/windows/machine.rs"]
mod machine;

pub use machine::{host_ids, host_name, monotonic};

use super::options::extend;
use crate::diagnostic::TraceNote;
use debugger::Debugger;
use inject::Injection;
use object::Object;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::os::windows::ffi::OsStringExt;
use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle};
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use windows_sys::Win32::Foundation::{HANDLE, WAIT_TIMEOUT};
use windows_sys::Win32::System::Console::{CTRL_BREAK_EVENT, CTRL_C_EVENT, SetConsoleCtrlHandler};
use windows_sys::Win32::System::Threading::{
    CREATE_SUSPENDED, DEBUG_PROCESS, OpenProcess, PROCESS_SYNCHRONIZE, QueryFullProcessImageNameW,
    WaitForSingleObject,
};

/// `include/clweave.h` finds the shim by this name.
pub const SHIM_NAME: &str = "clweave_shim.dll";
pub const SHIM_CURE: &str = "set LOCALAPPDATA to a folder of your own";

#[link(name = "ntdll")]
unsafe extern "system" {
    /// `Child` does not give out the thread's handle, which `ResumeThread` needs.
    fn NtResumeProcess(process: HANDLE) -> i32;
}

pub struct Program {
    child: Child,
    /// That of a 32-bit program, and what it has noticed.
    debugger: Option<Debugger>,
    notes: Arc<Mutex<Vec<TraceNote>>>,
}

impl Program {
    pub fn start(mut command: Command, shim: &Path, outlive_interrupts: bool) -> io::Result<Self> {
        // For a loader that is linked statically, and so has nothing to hook.
        extend(&mut command, "OPENCL_LAYERS", shim.as_os_str(), false);
        let child = command.creation_flags(CREATE_SUSPENDED).spawn()?;
        let mut program = Self { child, debugger: None, notes: Arc::default() };
        if let Err(error) = program.follow(&mut command, shim) {
            let _ = program.kill();
            return Err(error);
        }
        if outlive_interrupts {
            // SAFETY: the handler has the right type.
            unsafe { SetConsoleCtrlHandler(Some(outlive), true.into()) };
        }
        // SAFETY: the handle is open.
        unsafe { NtResumeProcess(program.child.as_raw_handle()) };
        Ok(program)
    }

    /// Puts the shim into the suspended program, or else into the 64-bit ones that it starts.
    fn follow(&mut self, command: &mut Command, shim: &Path) -> io::Result<()> {
        let settings = command.get_envs().filter_map(|(name, value)| Some((name, value?)));
        let injection = Injection::new(shim, settings);
        if !inject::is_32_bit(self.child.as_raw_handle()) {
            // SAFETY: the child has not run.
            return unsafe { injection.put_into(self.child.as_raw_handle()) };
        }
        if imports_opencl(&self.child) {
            return Err(inject::only_64_bits());
        }
        let notes = self.notes.clone();
        let debugger = self.debugger.insert(Debugger::new(injection, move |pid, error| {
            let note = TraceNote::ChildUnrecorded { pid, error: error.to_string() };
            notes.lock().expect("nothing panics with it").push(note);
        })?);
        // Only a debugger that starts a process hears of its children.
        self.child.kill()?;
        command.creation_flags(CREATE_SUSPENDED | DEBUG_PROCESS);
        self.child = debugger.adopt(|| command.spawn())?;
        Ok(())
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn wait(&mut self, block: bool) -> io::Result<Option<ExitStatus>> {
        if block { self.child.wait().map(Some) } else { self.child.try_wait() }
    }

    pub fn kill(&mut self) -> io::Result<()> {
        self.child.kill()
    }

    /// Which processes were seen to run without the shim.
    pub fn notes(&self) -> Vec<TraceNote> {
        self.notes.lock().expect("nothing panics with it").clone()
    }
}

/// The console sends each event to the program too, so there is nothing to pass on.
extern "system" fn outlive(event: u32) -> i32 {
    INTERRUPTED.store(true, Relaxed);
    if matches!(event, CTRL_C_EVENT | CTRL_BREAK_EVENT) {
        return true.into();
    }
    // The console is closing, and Windows ends this process as soon as its handler returns.
    loop {
        std::thread::park();
    }
}

/// Whether it is plain before a program runs that it calls OpenCL itself.
fn imports_opencl(program: &Child) -> bool {
    let mut path = vec![0; inject::LONGEST_PATH];
    let mut length = path.len() as u32;
    // SAFETY: `path` has room for `length` units.
    unsafe {
        QueryFullProcessImageNameW(program.as_raw_handle(), 0, path.as_mut_ptr(), &mut length)
    };
    let bytes = std::fs::read(OsString::from_wide(&path[..length as usize])).unwrap_or_default();
    let Ok(file) = object::File::parse(&*bytes) else { return false };
    let mut imports = file.imports().into_iter().flatten().map_while(Result::ok);
    imports.any(|import| crate::wire::is_loader(&String::from_utf8_lossy(import.library())))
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
