//! Records. Each is a tag, a length and its fields, so a reader can skip what it does not know.
//! The length is one byte, or four if the tag has [`LONG`] set.
//!
//! - A `number` is a LEB128 varint, and a `signed` one is zigzagged first.
//! - A `time` is the ticks since the chunk's last time: two bytes, or `0xffff` and a number.
//! - A `handle` is the signed distance from the chunk's last handle in the same lane.
//! - A `text` or `list` begins with its length plus one; 0 stands for a NULL pointer.

use super::{Object, Role};

/// Set in the tag of a record whose length takes four bytes.
pub const LONG: u8 = 0x80;

/// The most bytes that a number, handle or time takes.
pub const MAX_FIELD: usize = 12;

macro_rules! tags {
    ($($(#[$doc:meta])* $name:ident = $value:literal,)*) => {
        /// The kinds of record.
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum Tag { $($(#[$doc])* $name = $value,)* }

        impl Tag {
            /// The tag with this number.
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

tags! {
    /// Opens a chunk: the counter, the thread's enqueues so far, its open calls and callbacks.
    Begin = 1,
    /// time, function (one byte), site, then the arguments as their [`Coding`]s say.
    Enter = 2,
    /// time, signed result, then outputs: each a lane (one byte) and a handle.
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
    /// time, object type, address, text.
    Label = 9,
    /// time, text.
    RangeBegin = 10,
    /// time.
    RangeEnd = 11,
    /// time: the innermost open call or callback was left by a `longjmp` or an exception.
    Abandoned = 12,
    /// time, thread: that thread was seen to have left its open call, and has made no other yet.
    AbandonedBy = 13,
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
    /// pid, timing, whether legacy calls are translated, host name, then the command line.
    Process = 32,
    /// thread, system id, pthread id, name. A later one replaces the name.
    Thread = 33,
    /// module, path, build id, then its [`file_stamp`](super::file_stamp) if that could be had.
    Module = 34,
    /// site, then for each frame its module plus one (or 0) and its return address there.
    Site = 35,
    /// A sentence for the user.
    Remark = 36,
    /// A sentence about calls that are missing.
    Warning = 37,
    /// When the process image began, on the monotonic clock, then the pids of its ancestors.
    Origin = 38,
}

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

/// The lane of addresses that are no handles. Each type of object has its own lane.
pub const POINTER_LANE: usize = Object::COUNT;
/// The lane of an execution status that a query returned.
pub const STATUS_LANE: usize = Object::COUNT + 1;
/// The lane of the enqueue counts that name commands.
pub const ENQUEUE_LANE: usize = Object::COUNT + 2;
/// How many lanes there are.
pub const LANES: usize = 16;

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
    /// A handle in this lane.
    Handle(usize),
    /// A list of handles in this lane.
    Handles(usize),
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
            Of(object) => Coding::Handle(object as usize),
            Mem(_) => Coding::Handle(Object::Memory as usize),
            Pointer | Ptr(_) => Coding::Handle(POINTER_LANE),
            List(object) => Coding::Handles(object as usize),
            Words | ArgValue => Coding::Handles(Object::Memory as usize),
            Origin(_) | Extent | WorkOffset | GlobalSize | LocalSize | SubRange | Properties => {
                Coding::Numbers
            }
            Text => Coding::Text,
        }
    }
}

/// What tells a module without a build id from the next build at its path: the file's length, and
/// when it was written. A file that was already gone has zeros.
pub fn file_stamp(file: &std::fs::Metadata) -> [u64; 2] {
    let written = file.modified().ok().and_then(|it| it.duration_since(std::time::UNIX_EPOCH).ok());
    [file.len(), written.unwrap_or_default().as_nanos() as u64]
}
