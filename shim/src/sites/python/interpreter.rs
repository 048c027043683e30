//! Reads the calling thread's frames out of CPython's memory.
//!
//! That needs no GIL. The thread is inside our call, so its frames cannot change, and they keep
//! their code objects alive. Those never change.

use crate::os::{self, Memory};
use crate::wire::{Instruction, PythonLayout};
use std::ffi::{CStr, c_char};
use std::ops::Range;

const LONGEST_NAME: usize = 4096;
const LONGEST_TABLE: usize = 1 << 24;

/// A CPython whose version is known, and whose types have the sizes that go with it.
pub struct Interpreter {
    pub layout: &'static PythonLayout,
    pub version: String,
    /// The machine code for which Python's frames stand.
    pub addresses: Range<usize>,
    thread_state: unsafe extern "C" fn() -> usize,
    is_initialized: unsafe extern "C" fn() -> i32,
    code_type: usize,
}

/// A string's characters, each of this many bytes.
pub type Characters<T> = (u8, T);

/// What a code object says of its source.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Source<T> {
    pub first_line: i32,
    pub file: Characters<T>,
    pub name: Characters<T>,
    pub line_table: T,
}

/// A frame that is running.
pub struct Frame<'a> {
    /// The address of its code object.
    pub code: usize,
    /// Of its instruction, in bytes.
    pub offset: u32,
    interpreter: &'a Interpreter,
}

/// Tells a code object from others that have had its address, without reading its texts.
pub type Stamp = [usize; 4];

impl Frame<'_> {
    /// `None` if the interpreter gives code no serial number. Another interpreter may give the same
    /// one, so the addresses of the texts count too.
    #[inline(always)]
    pub fn stamp(&self) -> Option<Stamp> {
        let (layout, code) = (self.interpreter.layout, self.code);
        // SAFETY: a frame is lent only while it runs, and keeps its code object alive.
        unsafe {
            let serial = Some(read::<u32>(code + layout.serial()?)).filter(|&it| it != 0)?;
            let [file, name, table] =
                [layout.file, layout.name, layout.line_table].map(|at| read(code + at));
            Some([serial as usize, file, name, table])
        }
    }

    #[inline(always)]
    pub fn source(&self) -> Source<&[u8]> {
        let (interpreter, layout, code) = (self.interpreter, self.interpreter.layout, self.code);
        // SAFETY: as for `stamp`.
        unsafe {
            let table = read::<usize>(code + layout.line_table);
            let length = read::<usize>(table + layout.length()).min(LONGEST_TABLE);
            Source {
                first_line: read(code + layout.first_line),
                file: interpreter.characters(read(code + layout.file)),
                name: interpreter.characters(read(code + layout.name)),
                line_table: std::slice::from_raw_parts((table + layout.body()) as _, length),
            }
        }
    }
}

/// # Safety
/// A `T` is there.
#[inline(always)]
unsafe fn read<T>(address: usize) -> T {
    // SAFETY: promised by the caller.
    unsafe { (address as *const T).read_volatile() }
}

impl Interpreter {
    /// The one whose symbols `find` gives, if there is one; its version if it cannot be read.
    pub fn find(find: impl Fn(&CStr) -> Option<usize>) -> Option<Result<Self, String>> {
        let [version, thread_state, is_initialized, code_type] = [
            find(c"Py_GetVersion")?,
            find(c"PyGILState_GetThisThreadState")?,
            find(c"Py_IsInitialized")?,
            find(c"PyCode_Type")?,
        ];
        os::keep_loaded([version].into_iter());
        use std::mem::transmute;
        // SAFETY: those are their types in every version, and none needs the GIL.
        let (said, thread_state, is_initialized) = unsafe {
            let version = transmute::<usize, unsafe extern "C" fn() -> *const c_char>(version);
            (
                CStr::from_ptr(version()).to_string_lossy().into_owned(),
                transmute::<usize, unsafe extern "C" fn() -> usize>(thread_state),
                transmute::<usize, unsafe extern "C" fn() -> i32>(is_initialized),
            )
        };
        let mut version = said.split(' ').next().unwrap_or_default().to_owned();
        version.extend(said.contains("free-threading").then_some('t'));
        let Some(layout) = PythonLayout::of(&said).filter(|it| fits(it, code_type, &find)) else {
            return Some(Err(version));
        };
        // A program that has the interpreter linked in has code of its own in the same module.
        let addresses = match os::module_of(thread_state as usize) {
            Some(module) if super::is_interpreter(&module) => Some(module.addresses),
            _ => find(c"_PyEval_EvalFrameDefault").and_then(os::function_at),
        };
        let addresses = addresses.unwrap_or_default();
        Some(Ok(Self { layout, version, addresses, thread_state, is_initialized, code_type }))
    }

    /// This thread's innermost frame, or 0; `None` if `word` fails.
    #[inline(always)]
    fn innermost(&self, word: impl Fn(usize) -> Option<usize>) -> Option<usize> {
        // SAFETY: both may be called at any time, from any thread.
        let (is_running, mut next) =
            unsafe { (|| (self.is_initialized)() != 0, (self.thread_state)()) };
        // An interpreter that ends frees its daemon threads' states, though not their frames. It
        // says so first, so a word is good if it was read before that.
        for &offset in self.layout.to_frame {
            if next == 0 || !is_running() {
                return Some(0);
            }
            next = word(next + offset)?;
        }
        std::sync::atomic::fence(std::sync::atomic::Ordering::Acquire);
        Some(if is_running() { next } else { 0 })
    }

    /// Hands `visit` each frame and its code object, until that gives false. `None` if `word`
    /// fails, or if something else stands where a code object should.
    #[inline(always)]
    fn follow(
        &self,
        word: impl Fn(usize) -> Option<usize>,
        mut visit: impl FnMut(usize, usize) -> bool,
    ) -> Option<()> {
        let (layout, mut frame) = (self.layout, self.innermost(&word)?);
        for _ in 0..2 * crate::sites::WHOLE_STACK {
            if frame == 0 {
                break;
            }
            let owner = match layout.owner {
                Some(at) => word(frame.wrapping_add(at - at % 8))?.to_ne_bytes()[at % 8],
                None => 0,
            };
            if owner < PythonLayout::INTERPRETERS_OWN {
                // From 3.14 its low bits say how it is counted.
                let code = word(frame.wrapping_add(layout.code))? & !7;
                (word(code.wrapping_add(layout.object_type()))? == self.code_type).then_some(())?;
                if !visit(frame, code) {
                    break;
                }
            }
            frame = word(frame.wrapping_add(layout.previous))?;
        }
        Some(())
    }

    /// Whether this thread's frames lie as the layout says, found out in a way that cannot fault.
    /// `None` if it has no frames.
    pub fn try_layout(&self, memory: Memory) -> Option<bool> {
        let word = |address: usize| {
            let mut bytes = [0; size_of::<usize>()];
            match memory.read([address as u64], &mut bytes) {
                Some(is_there) => is_there.then(|| usize::from_ne_bytes(bytes)),
                // SAFETY: where the kernel will not copy, the version and the sizes must do.
                None => Some(unsafe { read(address) }),
            }
        };
        let mut any = false;
        let followed = self.follow(word, |_, _| {
            any = true;
            true
        });
        (any || followed.is_none()).then_some(followed.is_some())
    }

    /// Hands `visit` this thread's frames from the innermost outwards, until that gives false.
    ///
    /// # Safety
    /// [`Self::try_layout`] has said yes.
    #[inline(always)]
    pub unsafe fn frames(&self, mut visit: impl FnMut(Frame) -> bool) {
        // SAFETY: the layout is right, and the module's comment says why all this stays.
        unsafe {
            self.follow(
                |address| Some(read(address)),
                |frame, code| self.frame(frame, code).is_none_or(&mut visit),
            );
        }
    }

    /// `None` for one that has not begun, or that the interpreter has put around an `__init__`.
    #[inline(always)]
    unsafe fn frame(&self, frame: usize, code: usize) -> Option<Frame<'_>> {
        let layout = self.layout;
        // SAFETY: as for `frames`.
        unsafe {
            let (at, form) = layout.instruction;
            let past = |bytecode| read::<usize>(frame + at).wrapping_sub(bytecode);
            let offset = match form {
                Instruction::Index(unit) => (read::<i32>(frame + at) as usize).wrapping_mul(unit),
                Instruction::Address => past(code + layout.code_size),
                Instruction::InCopy { copies, index } => match read::<u32>(frame + index) {
                    0 => past(code + layout.code_size),
                    index => past(read(read::<usize>(code + copies) + 8 + 8 * index as usize)),
                },
            };
            let offset = u32::try_from(offset).ok()?;
            (layout.minor < 13 || read::<i32>(code + layout.first_line) != 0).then_some(())?;
            Some(Frame { code, offset, interpreter: self })
        }
    }

    #[inline(always)]
    unsafe fn characters(&self, string: usize) -> Characters<&[u8]> {
        let layout = self.layout;
        // SAFETY: as for `frames`; a code object's names are strings.
        unsafe {
            let flags = read::<u32>(string + layout.body()) >> layout.flags_before_width();
            let (width, is_compact, is_ascii) = (flags & 7, flags & 8 != 0, flags & 16 != 0);
            let start = match (is_compact, is_ascii) {
                (true, true) => string + layout.characters[0],
                (true, false) => string + layout.characters[1],
                (false, _) => read(string + layout.characters[1]),
            };
            if start == 0 {
                return (1, &[]);
            }
            let length = read::<usize>(string + layout.length()).min(LONGEST_NAME);
            (width as u8, std::slice::from_raw_parts(start as _, length * width as usize))
        }
    }
}

/// Whether the interpreter's own account of its structures agrees with a layout.
fn fits(layout: &PythonLayout, code_type: usize, find: impl Fn(&CStr) -> Option<usize>) -> bool {
    // SAFETY: a type and `_PyRuntime` are larger than these offsets in any build.
    let word = |address| unsafe { read::<usize>(address) };
    let agrees = |runtime: usize| {
        let stated = layout.stated.iter().map(|&at| word(runtime + at));
        word(runtime).to_ne_bytes() == *b"xdebugpy" && stated.eq(layout.checked())
    };
    // Microsoft's compiler lays out the flags of that build's strings in another way.
    !(cfg!(windows) && layout.free_threaded)
        && word(code_type + layout.body()) == layout.code_size
        && (layout.stated.is_empty() || find(c"_PyRuntime").is_some_and(agrees))
}
