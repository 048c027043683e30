//! Follows 32-bit processes, such as Python's `py` launcher, to the 64-bit programs that they start.
//! They cannot load the shim, but their debugger hears of each child before it runs. The launcher
//! compiles this file too.

use super::inject::{Injection, LONGEST_PATH, is_32_bit, only_64_bits};
use std::collections::BTreeSet;
use std::io;
use std::os::windows::io::{AsRawHandle, FromRawHandle, HandleOrNull, OwnedHandle};
use std::ptr::null_mut;
use std::sync::{Arc, Weak};
use windows_sys::Win32::Foundation::*;
use windows_sys::Win32::Storage::FileSystem::{GetFinalPathNameByHandleW, VOLUME_NAME_NONE};
use windows_sys::Win32::System::Diagnostics::Debug::*;

// Win32 ties a debugger to the thread that starts the process, which is not ours to keep.
#[link(name = "ntdll")]
unsafe extern "system" {
    fn NtCreateDebugObject(
        to: &mut HANDLE,
        rights: u32,
        attributes: &[usize; 6],
        flags: u32,
    ) -> i32;
    fn DbgUiGetThreadDebugObject() -> HANDLE;
    fn DbgUiSetThreadDebugObject(object: HANDLE);
}

/// The processes run on when this is dropped, or when this process ends.
pub struct Debugger(Arc<OwnedHandle>);

impl Debugger {
    /// `unrecorded` hears of each process whose OpenCL calls will be missing, and why.
    pub fn new(
        injection: Injection,
        unrecorded: impl Fn(u32, io::Error) + Send + 'static,
    ) -> io::Result<Self> {
        const ALL_RIGHTS: u32 = 0x1f_000f;
        // Their first word is their size.
        let no_attributes = [size_of::<[usize; 6]>(), 0, 0, 0, 0, 0];
        let mut object = null_mut();
        // SAFETY: `object` is a place for the answer. With no flag, closing it kills no process.
        if unsafe { NtCreateDebugObject(&mut object, ALL_RIGHTS, &no_attributes, 0) } < 0 {
            return Err(only_64_bits());
        }
        // SAFETY: it was just made.
        let object = Arc::new(unsafe { OwnedHandle::from_raw_handle(object) });
        let owner = Arc::downgrade(&object);
        let listener = Listener { injection, unrecorded, greetings: BTreeSet::new() };
        std::thread::Builder::new()
            .name("clweave-debugger".into())
            .spawn(|| listener.run(owner))?;
        Ok(Self(object))
    }

    /// Runs `start`, which is to start a process with the flag `DEBUG_PROCESS`.
    pub fn adopt<T>(&self, start: impl FnOnce() -> T) -> T {
        with_object(&self.0, start)
    }
}

/// Has Win32's debugging functions use `object` while `work` runs.
fn with_object<T>(object: &OwnedHandle, work: impl FnOnce() -> T) -> T {
    // SAFETY: these only read and write a word of this thread's.
    unsafe {
        let before = DbgUiGetThreadDebugObject();
        DbgUiSetThreadDebugObject(object.as_raw_handle());
        let result = work();
        DbgUiSetThreadDebugObject(before);
        result
    }
}

struct Listener<Unrecorded> {
    injection: Injection,
    unrecorded: Unrecorded,
    /// The breakpoints with which the system has greeted each process's debugger.
    greetings: BTreeSet<(u32, NTSTATUS)>,
}

impl<Unrecorded: Fn(u32, io::Error)> Listener<Unrecorded> {
    fn run(mut self, owner: Weak<OwnedHandle>) {
        const MILLISECONDS: u32 = 1000;
        while let Some(object) = owner.upgrade() {
            // SAFETY: an event is plain bits, and is read only once it has been filled in.
            with_object(&object, || unsafe {
                let mut event = std::mem::zeroed();
                if WaitForDebugEvent(&mut event, MILLISECONDS) != 0
                    && let Some(answer) = self.answer(&event)
                {
                    ContinueDebugEvent(event.dwProcessId, event.dwThreadId, answer);
                }
            });
        }
    }

    /// `None` if the process has been let go.
    ///
    /// # Safety
    /// The system has just given this event.
    unsafe fn answer(&mut self, event: &DEBUG_EVENT) -> Option<NTSTATUS> {
        let pid = event.dwProcessId;
        // SAFETY: the code says which member is filled in, and an event's file is ours to close.
        unsafe {
            match event.dwDebugEventCode {
                CREATE_PROCESS_DEBUG_EVENT => {
                    let child = event.u.CreateProcessInfo;
                    drop(HandleOrNull::from_raw_handle(child.hFile));
                    if !is_32_bit(child.hProcess) {
                        if let Err(error) = self.injection.put_into(child.hProcess) {
                            (self.unrecorded)(pid, error);
                        }
                        // From here on the shim follows its children.
                        return (DebugActiveProcessStop(pid) == 0).then_some(DBG_CONTINUE);
                    }
                }
                LOAD_DLL_DEBUG_EVENT => {
                    let file = HandleOrNull::from_raw_handle(event.u.LoadDll.hFile);
                    if file.try_into().is_ok_and(is_loader) {
                        (self.unrecorded)(pid, only_64_bits());
                    }
                }
                EXCEPTION_DEBUG_EVENT => {
                    let code = event.u.Exception.ExceptionRecord.ExceptionCode;
                    if !self.is_for_debugger(pid, code) {
                        return Some(DBG_EXCEPTION_NOT_HANDLED);
                    }
                }
                EXIT_PROCESS_DEBUG_EVENT => self.greetings.retain(|it| it.0 != pid),
                _ => {}
            }
        }
        Some(DBG_CONTINUE)
    }

    /// Whether an exception was raised only because the process has a debugger.
    fn is_for_debugger(&mut self, pid: u32, code: NTSTATUS) -> bool {
        match code {
            STATUS_BREAKPOINT | STATUS_WX86_BREAKPOINT => self.greetings.insert((pid, code)),
            _ => code == STATUS_INVALID_HANDLE,
        }
    }
}

fn is_loader(file: OwnedHandle) -> bool {
    let mut path = vec![0; LONGEST_PATH];
    let (file, room) = (file.as_raw_handle(), LONGEST_PATH as u32);
    // SAFETY: `path` has that much room.
    let length =
        unsafe { GetFinalPathNameByHandleW(file, path.as_mut_ptr(), room, VOLUME_NAME_NONE) };
    let path = path.get(..length as usize).unwrap_or_default();
    crate::wire::is_loader(&String::from_utf16_lossy(path))
}
