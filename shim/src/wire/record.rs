//! Records. Each is a tag, a length and its fields, so a reader can skip what it does not know.
//! The length is one byte, or four if the tag has [`LONG`] set.
//!
//! - A `number` is a LEB128 varint, and a `signed` one is zigzagged first.
//! - A `time` is the ticks since the chunk's last time: two bytes, or `0xffff` and a number.
//! - A `handle` is the signed distance from the chunk's last handle of the same [`HandleType`].
//! - A `function` is its row in the process's function table: one byte, or `0xff` and two more.
//! - A `text` or `list` begins with its length plus one; 0 stands for a NULL pointer.

use super::{Function, Object, Role};
use std::fmt::{self, Write};

/// Set in the tag of a record whose length takes four bytes.
pub const LONG: u8 = 0x80;

/// A text argument is cut to this many bytes.
pub const LONGEST_TEXT: usize = 4096;

/// How many words of a map for writing are sampled.
pub const MAP_WORDS: usize = 32;

/// The most bytes that a number, handle or time takes.
pub const MAX_FIELD: usize = 12;

/// An enum whose numbers are in traces, and so never change.
macro_rules! numbered {
    ($(#[$about:meta])* $kinds:ident: $($(#[$doc:meta])* $name:ident = $value:literal,)*) => {
        $(#[$about])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum $kinds { $($(#[$doc])* $name = $value,)* }

        impl $kinds {
            /// The one with this number.
            #[inline]
            pub fn numbered(value: u8) -> Option<Self> {
                match value {
                    $($value => Some(Self::$name),)*
                    _ => None,
                }
            }
        }
    };
}

numbered! {
    /// The kinds of record.
    Tag:
    /// Opens a chunk: the counter, the thread's enqueues so far, its open calls and callbacks.
    Begin = 1,
    /// time, function, site, then the arguments as their [`Coding`]s say.
    Enter = 2,
    /// time, signed result, then outputs: each a [`HandleType`] (one byte) and a handle. If it
    /// has no fields at all, the call succeeded and its length was not measured.
    Exit = 3,
    /// time, kind, registration, signed status, text.
    CallbackEnter = 4,
    /// time.
    CallbackExit = 5,
    /// time, thread, enqueue (a handle), signed status, then four signed steps between device times.
    Outcome = 6,
    /// time, thread, enqueue (a handle), whether the driver said that it was still pending, the
    /// source's address and length, whether that memory was gone, and whether the open call had yet
    /// to reach the driver.
    HostDataChanged = 7,
    /// time, thread, then each counter plus one, or 0 if it could not be read.
    Sample = 8,
    /// time, [`HandleType`], address, text.
    Label = 9,
    /// time, text.
    RangeBegin = 10,
    /// time.
    RangeEnd = 11,
    /// time: the innermost open call or callback was left by a `longjmp` or an exception.
    Abandoned = 12,
    /// time, thread: that thread was seen to have left its open call, and has made no other yet.
    AbandonedBy = 13,
    /// time, an [`Edge`] (one byte), a period's number, and as a text the table of live objects:
    /// records of the four kinds from [`Tag::LiveObject`] on.
    Edge = 14,
    /// time, then the names of the thread's open ranges. It begins the thread's part of a period.
    OpenRanges = 15,
    /// site: the whole stack of the call that just returned.
    Stack = 16,
    /// address, type, then texts: name, version, driver, platform, platform version; compute units.
    Device = 17,
    /// address, then its devices' addresses.
    Context = 18,
    /// address, context, device, properties: a queue whose creation was not seen.
    Queue = 19,
    /// address, type, size, element size, width, height, depth, row pitch, slice pitch, buffer.
    Image = 20,
    /// address, name, number of arguments, then each one's [`ArgumentUse`].
    Kernel = 21,
    /// address, size: a buffer whose size its creating call does not give.
    Buffer = 22,
    /// What the driver said after a failure: the registration of a build's callback, or 0 for the
    /// call that just returned; a device or 0; the [question](super::answer); a text; numbers.
    Answer = 28,
    /// The ticks that the shim took in the call that just returned: before the time of its `Enter`,
    /// from then until the driver had it, and after the driver had returned.
    OwnTime = 56,
    /// The ticks that the shim has just taken over some work, which no `OwnTime` includes.
    Spent = 57,
    /// The ticks that timing added to the enqueue that just returned, plus one; 0 if that is not
    /// known yet.
    TimingCost = 58,
    /// No fields: the process has left a command untimed.
    Sampling = 59,
    /// The thread's CPU time in ns, at the start of the open status query. A thread's first has it,
    /// and then each that comes [`POLL_PERIOD_NS`] after the last such record.
    PollCpuTime = 72,
    /// pid, timing, whether legacy calls are translated, host name, then the command line.
    Process = 32,
    /// thread, system id, pthread id, name. A later one replaces the name.
    Thread = 33,
    /// module, path, build id, then its [`file_stamp`](super::file_stamp) if that could be had.
    Module = 34,
    /// site, node, the number of the first new node, then the new nodes: each a module or Python
    /// code plus one (or 0), and an offset there. Nodes count from 1 and form a tree of stacks. Each
    /// new one was called by the one before it, and the last node named is the site's stack.
    Site = 35,
    /// When the process was forked or ran `exec`, on the monotonic clock; the pid that leads its
    /// background job, or 0; then the pids of its ancestors.
    Origin = 38,
    /// The process's [`function_table`], as a text.
    Functions = 39,
    /// At one moment, in ns: the monotonic clock, the wall clock since 1970, and the boot clock.
    /// Then the [`HostIds`](super::HostIds). It comes again after a suspend.
    Clocks = 40,
    /// A [`Notice`] (one byte), then its texts.
    Notice = 41,
    /// Its number among the modules, the 12 of Python 3.12, signed first line, then texts: file,
    /// name, line table.
    PythonCode = 42,
    /// No fields. The process was not asked for `--stacks full`.
    DefaultStacks = 43,
    /// A keyed hash of the code of the program just made; whether that has an `#include`.
    ProgramCode = 48,
    /// A keyed hash of a sample of the bytes just uploaded. For a few uploads there follows one of
    /// all the bytes.
    Upload = 49,
    /// Of some pages of the open read's destination: how many are not in memory, out of how many.
    AbsentPages = 50,
    /// address, whether it has memory of its own, its PCIe link's bytes a second or 0.
    DeviceMemory = 51,
    /// kernel, device, preferred multiple, largest group, local and private bytes, required size.
    KernelLimits = 52,
    /// A bit for each of the [`MAP_WORDS`] that changed between the open unmap and its map.
    MapWritten = 53,
    /// The period in which it was made, its [`HandleType`], its address, the program's references or
    /// 0 if those are not counted; then as a text the records of its creation, without their times.
    /// A command that a user event holds back is listed by its event, or with the address 0.
    LiveObject = 80,
    /// A period, and as a text the records of a label, or of a call such as a build.
    EarlierCall = 81,
    /// As a text, an `Enter` for each argument of each kernel that is set.
    Settings = 82,
    /// The memory object or 0, the pointer that a map gave, and its bytes if it is a buffer's.
    OpenMap = 83,
    /// A note with no fields. Its block's clock says when a part, or the first window, began.
    Start = 84,
}

numbered! {
    /// How a period begins, in a process that records only a part of its run.
    Edge:
    /// Its calls are not recorded.
    Pause = 0,
    /// It is recorded, and the one before it was not.
    Resume = 1,
    /// It is recorded, as was the one before it if there is one.
    Continue = 2,
    /// None begins. A call of that earlier period has only now changed the object that is listed.
    Restate = 3,
}

numbered! {
    /// What the shim could not do, and the texts that follow. An error is in the system's words.
    Notice:
    /// The driver refused profiling on a queue.
    ProfilingRefused = 1,
    /// The host memory under a write could not be read.
    HostDataUnreadable = 2,
    /// The sweep thread did not start: error.
    NoSweepThread = 3,
    /// The program was recorded at the driver, below a loader of its own.
    OwnLoader = 4,
    /// No thunk was left: function, how many there are.
    TooManyEntryPoints = 5,
    /// A child could not be followed: pid, error.
    ChildUnrecorded = 6,
    /// One of the system's functions could not be hooked: error.
    HookFailed = 7,
    /// An OpenCL function could not be hooked: function, module, error.
    FunctionUnhooked = 8,
    /// The system would not read a CPU counter: counter, error.
    CounterRefused = 9,
    /// The processor did not count all the time: counter.
    CounterDisplaced = 10,
    /// The program closed a counter's file descriptor: counter.
    CounterClosed = 11,
    /// Too few file descriptors were left: counter.
    CounterWithoutDescriptor = 12,
    /// The thread had ended: counter.
    CounterOfEndedThread = 13,
    /// This system has none: counter.
    CounterUnsupported = 14,
    /// The size limit dropped records that `--last` would have kept.
    LastShortened = 15,
    /// The frames of this Python cannot be read: version.
    PythonUnread = 42,
}

/// The least time between two [`Tag::PollCpuTime`] records of a thread.
pub const POLL_PERIOD_NS: u64 = 250_000;

/// What the driver says of a kernel's argument.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ArgumentUse {
    /// It would not say.
    Unknown = 0,
    /// A value or local memory.
    Value = 1,
    /// `constant`, `const` or `read_only`.
    ReadOnly = 2,
    /// A `write_only` image.
    WriteOnly = 3,
    /// Memory that the kernel may write.
    ReadWrite = 4,
}

/// What a handle stands for. The numbers are pinned: a new type takes an unused one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct HandleType(pub u8);

impl HandleType {
    /// An address that is no object.
    pub const POINTER: Self = Self(11);
    /// An execution status that a query returned.
    pub const STATUS: Self = Self(12);
    /// A count of enqueues that names a command.
    pub const ENQUEUE: Self = Self(13);
    /// How many types there can be.
    pub const COUNT: usize = 32;

    /// The type of an object's handles.
    #[inline(always)]
    pub const fn of(object: Object) -> Self {
        Self(match object {
            Object::Device => 0,
            Object::Context => 1,
            Object::Queue => 2,
            Object::Memory => 3,
            Object::Shared => 4,
            Object::Sampler => 5,
            Object::Program => 6,
            Object::Kernel => 7,
            Object::Event => 8,
            Object::Semaphore => 9,
            Object::CommandBuffer => 10,
            Object::Accelerator => 14,
        })
    }

    /// The object that has handles of this type, if there is one.
    #[inline]
    pub fn object(self) -> Option<Object> {
        Object::ALL.into_iter().find(|&object| Self::of(object) == self)
    }

    /// Its index in a table of [`COUNT`](Self::COUNT) entries.
    #[inline(always)]
    pub const fn index(self) -> usize {
        self.0 as usize % Self::COUNT
    }
}

/// How an argument is written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Coding {
    /// Not at all.
    Nothing,
    /// Its low 32 bits, as a number.
    Narrow,
    /// A number.
    Wide,
    /// 1 if it is not NULL.
    Presence,
    /// A handle of this type.
    Handle(HandleType),
    /// A list of handles of this type.
    Handles(HandleType),
    /// A list of numbers.
    Numbers,
    /// A text.
    Text,
}

impl Role {
    /// How an argument with this role is written.
    #[inline(always)]
    pub const fn coding(self) -> Coding {
        use Role::*;
        match self {
            Skip | UserData | ImageDescription | AnswerSize => Coding::Nothing,
            Answer | SizeOut | FlagsOut | ListOut | CountOut | ErrorOut => Coding::Nothing,
            U32 | Count | Index | Param | Status | Blocking => Coding::Narrow,
            // A callback is written as the number of its registration.
            U64 | Flags | Bytes | At(_) | RowPitch(_) | SlicePitch(_) | Notify(_) => Coding::Wide,
            EventOut => Coding::Presence,
            Of(object) => Coding::Handle(HandleType::of(object)),
            Mem(_) => Coding::Handle(HandleType::of(Object::Memory)),
            Pointer | Ptr(_) => Coding::Handle(HandleType::POINTER),
            List(object) => Coding::Handles(HandleType::of(object)),
            Words | ArgValue => Coding::Handles(HandleType::of(Object::Memory)),
            Origin(_) | Extent | WorkOffset | GlobalSize | LocalSize | SubRange | Properties => {
                Coding::Numbers
            }
            Text => Coding::Text,
        }
    }
}

/// Its word in a [`function_table`].
impl fmt::Display for Coding {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Nothing => out.write_str("-"),
            Self::Narrow => out.write_str("u32"),
            Self::Wide => out.write_str("u64"),
            Self::Presence => out.write_str("bool"),
            Self::Handle(HandleType(number)) => write!(out, "h{number}"),
            Self::Handles(HandleType(number)) => write!(out, "[h{number}]"),
            Self::Numbers => out.write_str("[u64]"),
            Self::Text => out.write_str("text"),
        }
    }
}

/// The API table as a trace holds it. Line `n` is function `n`: its name, its action, and each
/// argument's role and coding, as in `clFinish Wait Of(Queue):h2`.
pub fn function_table() -> String {
    let mut table = String::new();
    for function in Function::ALL {
        let _ = write!(table, "{} {:?}", function.name(), function.action());
        for role in function.signature().roles {
            let _ = write!(table, " {role:?}:{}", role.coding());
        }
        table.push('\n');
    }
    table
}

/// What tells a module without a build id from the next build at its path: the file's length, and
/// when it was written. A file that was already gone has zeros.
pub fn file_stamp(file: &std::fs::Metadata) -> [u64; 2] {
    let written = file.modified().ok().and_then(|it| it.duration_since(std::time::UNIX_EPOCH).ok());
    [file.len(), written.unwrap_or_default().as_nanos() as u64]
}
