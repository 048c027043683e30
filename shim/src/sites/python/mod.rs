//! Python's frames, as code objects and offsets in them. Their lines are worked out when packing.

mod code;
mod interpreter;

pub use code::{Codes, note_start_folder};

use crate::os::{self, Module};
use crate::process::Process;
use crate::wire::Notice;
use crate::word_map::WordMap;
use code::Code;
use interpreter::{Interpreter, Stamp};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

/// A thread forgets its code objects past this many, since `eval` can make any number.
const MOST_CACHED: usize = 1 << 14;

/// The process's interpreter.
#[derive(Default)]
pub struct Python {
    /// Holds `None` for one that cannot be read.
    found: OnceLock<Option<Interpreter>>,
    /// Whether the first frames that were seen lay as expected.
    layout_holds: OnceLock<bool>,
}

fn is_interpreter(module: &Module) -> bool {
    let name = module.path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let version = name.strip_prefix("lib").unwrap_or(&name).strip_prefix("python");
    version.is_some_and(|rest| rest.is_empty() || rest.starts_with(['2', '3']))
}

impl Python {
    pub fn is_found(&self) -> bool {
        self.found.get().is_some()
    }

    /// Looks for an interpreter in the whole process at its first call, and later in any module
    /// that is named like one.
    pub fn look_for(&self, module: &Module, is_first: bool, process: &Process) {
        let within = is_interpreter(module).then_some(module);
        if self.is_found() || !(is_first || within.is_some()) {
            return;
        }
        if let Some(found) = Interpreter::find(|name| os::symbol(within, name)) {
            let note = |version| process.notice(Notice::PythonUnread, &[&version]);
            let _ = self.found.set(found.map_err(note).ok());
        }
    }

    /// The interpreter, once its layout has been seen to hold.
    #[inline(always)]
    fn readable(&self, memory: os::Memory, process: &Process) -> Option<&Interpreter> {
        let interpreter = self.found.get()?.as_ref()?;
        if self.layout_holds.get().is_none() {
            let holds = interpreter.try_layout(memory)?;
            if self.layout_holds.set(holds).is_ok() && !holds {
                process.notice(Notice::PythonUnread, &[&interpreter.version]);
            }
        }
        self.layout_holds.get()?.then_some(interpreter)
    }
}

/// A frame in one word: its code's number, and its offset.
pub fn unpack(word: usize) -> (u64, u64) {
    (word as u64 >> 32, word as u32 as u64)
}

/// What a thread last saw at each address. CPython reuses one at once, so stamps are compared, or
/// else contents.
#[derive(Default)]
pub struct RecentCodes(WordMap<Option<Seen>>);

struct Seen {
    stamp: Option<Stamp>,
    /// The code's own, a cache miss nearer.
    number: u32,
    code: Arc<Code>,
}

impl RecentCodes {
    /// Adds this thread's frames to `stack`, innermost first. If there are any, it gives the
    /// addresses of the machine code for which they stand.
    #[inline(always)]
    pub fn read_frames(
        &mut self,
        process: &Process,
        memory: os::Memory,
        stack: &mut Vec<usize>,
    ) -> Option<Range<usize>> {
        let interpreter = process.sites.python.readable(memory, process)?;
        let before = stack.len();
        let add = |frame: interpreter::Frame| {
            let is_same = |seen: &Seen| match frame.stamp() {
                None => seen.code.is(&frame.source()),
                stamp => seen.stamp == stamp,
            };
            let number = match self.0.get(frame.code) {
                Some(Some(seen)) if is_same(seen) => seen.number,
                _ => self.learn(&frame, interpreter.layout.minor, process),
            };
            stack.push((number as usize) << 32 | frame.offset as usize);
            stack.len() - before < super::WHOLE_STACK
        };
        // SAFETY: `readable` gives only an interpreter whose layout has been tried.
        unsafe { interpreter.frames(add) };
        (stack.len() > before).then(|| interpreter.addresses.clone())
    }

    #[cold]
    #[inline(never)]
    fn learn(&mut self, frame: &interpreter::Frame, minor: u8, process: &Process) -> u32 {
        if self.0.len() >= MOST_CACHED {
            *self = Self::default();
        }
        let code = process.sites.codes.log(&frame.source(), minor, process);
        let number = code.number;
        self.0.insert(frame.code, Some(Seen { stamp: frame.stamp(), number, code }));
        number
    }
}
