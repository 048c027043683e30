//! Where each version of CPython keeps a thread's frames, on a 64-bit system. All are offsets in
//! bytes. A test holds each against that version's own headers.

/// How a frame says which instruction it is at.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Instruction {
    /// An `int` that counts in units of this many bytes.
    Index(usize),
    /// An address in the bytecode, which ends the code object.
    Address,
    /// An address in the thread's own copy of the bytecode.
    InCopy {
        /// In a code object: the list of copies, which begins with its length.
        copies: usize,
        /// In a frame: the `int` that picks one.
        index: usize,
    },
}

/// One build of CPython.
#[derive(Debug, Clone, Copy)]
pub struct PythonLayout {
    /// The 12 of 3.12.
    pub minor: u8,
    /// Whether it has no GIL.
    pub free_threaded: bool,
    /// From a thread's state to its innermost frame, a pointer at a time.
    pub to_frame: &'static [usize],
    /// In a frame: its caller.
    pub previous: usize,
    /// In a frame.
    pub code: usize,
    /// In a frame.
    pub instruction: (usize, Instruction),
    /// In a frame: a byte that is at least [`Self::INTERPRETERS_OWN`] if it runs no Python code.
    pub owner: Option<usize>,
    /// In a code object.
    pub file: usize,
    /// In a code object: the qualified name, where there is one.
    pub name: usize,
    /// In a code object: an `int`.
    pub first_line: usize,
    /// In a code object.
    pub line_table: usize,
    /// A code object's size without its bytecode.
    pub code_size: usize,
    /// In a string: its characters if they are ASCII, and if they are not.
    pub characters: [usize; 2],
    /// In `_PyRuntime`: where the interpreter states the [`checked`](Self::checked) offsets.
    pub stated: &'static [usize],
}

impl PythonLayout {
    /// The least `owner` of a frame that the interpreter makes for itself.
    pub const INTERPRETERS_OWN: u8 = 3;

    /// The layout for what `Py_GetVersion` says, if it is known.
    pub fn of(version: &str) -> Option<&'static Self> {
        let (minor, patch) = version.split(' ').next()?.strip_prefix("3.")?.split_once('.')?;
        // Layouts change until the first release candidate.
        let minor = minor.parse::<u8>().ok().filter(|_| !patch.contains(['a', 'b']))?;
        let free_threaded = version.contains("free-threading");
        PYTHON_LAYOUTS.iter().find(|it| (it.minor, it.free_threaded) == (minor, free_threaded))
    }

    /// In any object: its type.
    pub const fn object_type(&self) -> usize {
        if self.free_threaded { 24 } else { 8 }
    }

    /// In a string or in bytes: the length.
    pub const fn length(&self) -> usize {
        self.object_type() + 8
    }

    /// In bytes: the contents. In a string: its flags. In a type: the size of its objects.
    pub const fn body(&self) -> usize {
        self.object_type() + 24
    }

    /// How many of a string's flags come before its width (three bits), whether its characters
    /// follow it, and whether they are ASCII.
    pub const fn flags_before_width(&self) -> u32 {
        if self.free_threaded { 8 } else { 2 }
    }

    /// In a code object, from 3.12 on: a 32-bit number that its interpreter gives no other, or 0.
    pub const fn serial(&self) -> Option<usize> {
        if self.minor >= 12 { Some(self.first_line + 24) } else { None }
    }

    /// The offsets that CPython states at run time, from 3.13 on.
    pub fn checked(&self) -> [usize; 9] {
        let Self { previous, code, file, name, line_table, first_line, .. } = *self;
        let (frame, instruction) = (self.to_frame[0], self.instruction.0);
        let owner = self.owner.unwrap_or(0);
        [frame, previous, code, instruction, owner, file, name, line_table, first_line]
    }
}

const V3_9: PythonLayout = PythonLayout {
    minor: 9,
    free_threaded: false,
    to_frame: &[24],
    previous: 24,
    code: 32,
    instruction: (104, Instruction::Index(1)),
    owner: None,
    file: 104,
    name: 112,
    first_line: 40,
    line_table: 120,
    code_size: 176,
    characters: [48, 72],
    stated: &[],
};

const V3_10: PythonLayout =
    PythonLayout { minor: 10, instruction: (96, Instruction::Index(2)), ..V3_9 };

const V3_11: PythonLayout = PythonLayout {
    minor: 11,
    to_frame: &[56, 8],
    previous: 48,
    instruction: (56, Instruction::Address),
    file: 112,
    name: 128,
    first_line: 72,
    line_table: 136,
    code_size: 184,
    ..V3_10
};

const V3_12: PythonLayout = PythonLayout {
    minor: 12,
    to_frame: &[56, 0],
    previous: 8,
    code: 0,
    owner: Some(70),
    first_line: 68,
    code_size: 192,
    characters: [40, 56],
    ..V3_11
};

const V3_13: PythonLayout = PythonLayout {
    minor: 13,
    to_frame: &[72],
    code_size: 200,
    stated: &[184, 232, 240, 248, 264, 280, 296, 304, 312],
    ..V3_12
};

const V3_14: PythonLayout = PythonLayout {
    minor: 14,
    owner: Some(74),
    code_size: 208,
    stated: &[208, 256, 264, 272, 288, 320, 336, 344, 352],
    ..V3_13
};

const V3_14_FREE_THREADED: PythonLayout = PythonLayout {
    free_threaded: true,
    instruction: (56, Instruction::InCopy { copies: 224, index: 72 }),
    owner: Some(78),
    file: 128,
    name: 144,
    first_line: 84,
    line_table: 152,
    code_size: 232,
    characters: [56, 72],
    ..V3_14
};

/// Every build whose frames can be read.
pub const PYTHON_LAYOUTS: [PythonLayout; 7] =
    [V3_9, V3_10, V3_11, V3_12, V3_13, V3_14, V3_14_FREE_THREADED];
