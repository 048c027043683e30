//! Calls that failed, and what the trace holds about why.

use super::Object;
use super::ids::*;

/// A call that returned an error, or a build that failed after its call had returned. Failed queries
/// are left out, since they are probes, but for a search for platforms or devices that the program
/// could not do without.
#[derive(Debug, Clone)]
pub struct Failure {
    /// The call.
    pub call: CallId,
    /// Its error, or the one that the build would have returned without a callback.
    pub error: i32,
    /// The recorded arguments, by name, with objects shown by identity. Late repeats have none.
    pub arguments: Vec<(&'static str, String)>,
    /// Those that can be held against a limit or a rule.
    pub request: Request,
    /// The cause, where the state of the program's objects shows one.
    pub cause: Option<FailureCause>,
    /// The first of the failures that led to this one.
    pub follows: Option<CallId>,
    /// What the driver said when it was asked. It is not asked about every repeat.
    pub answers: Vec<Answer>,
    /// How many failures it stands for: itself, and repeats in earlier batches.
    pub count: usize,
}

/// What a failed call asked for. What its function lacks is 0 or `None`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Request {
    /// The kernel that it launches, or whose argument it sets.
    pub kernel: Option<KernelId>,
    /// That argument.
    pub index: u32,
    /// Its flags, or a queue's properties.
    pub flags: u64,
    /// The size of an allocation, a transfer, a sub-buffer or an argument.
    pub bytes: Option<u64>,
    /// Where a sub-buffer or a fill begins.
    pub offset: u64,
    /// The size of a fill's pattern.
    pub pattern_bytes: Option<u64>,
    /// Whether its host pointer, or its argument's value, is not NULL.
    pub has_pointer: Option<bool>,
    /// Whether it asked for an event.
    pub wants_event: bool,
    /// A launch's dimensions, as given.
    pub dimensions: u32,
    /// Its global size; `None` for NULL.
    pub global: Option<[u64; 3]>,
    /// Its group size; `None` for NULL.
    pub local: Option<[u64; 3]>,
    /// The name of the kernel that it creates.
    pub kernel_name: Option<Box<str>>,
}

/// One thing that the driver said after a failure.
#[derive(Debug, Clone)]
pub struct Answer {
    /// The device that it is about.
    pub device: Option<DeviceId>,
    /// A query such as `CL_DEVICE_LOCAL_MEM_SIZE`, or one of [`answer`](crate::wire::answer).
    pub name: u32,
    /// Its text.
    pub text: String,
    /// Its numbers.
    pub numbers: Vec<u64>,
}

impl Answer {
    /// Its first number; 0 if it has none.
    pub fn number(&self) -> u64 {
        self.numbers.first().copied().unwrap_or(0)
    }
}

impl Failure {
    /// The answers to one question, such as one for each device.
    pub fn answers_to(&self, name: u32) -> impl Iterator<Item = &Answer> + Clone {
        self.answers.iter().filter(move |answer| answer.name == name)
    }

    /// The first of them.
    pub fn answer(&self, name: u32) -> Option<&Answer> {
        self.answers_to(name).next()
    }
}

/// Why a call failed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum FailureCause {
    /// An argument had been released for the last time.
    Released {
        /// Its type.
        object: Object,
        /// The last release.
        by: CallId,
    },
    /// An argument was NULL.
    Null {
        /// Its name.
        argument: &'static str,
        /// Its type.
        object: Object,
    },
    /// The driver refused an argument as no object of its type, and no call had returned it as one.
    NoSuchObject {
        /// Its name.
        argument: &'static str,
        /// The type that it should have.
        object: Object,
        /// The type that it has, if it is an object at all.
        is: Option<Object>,
    },
    /// An argument belongs to another context than the queue or the first event.
    OtherContext {
        /// Its type.
        object: Object,
        /// Its context.
        has: ContextId,
        /// The context that the call needs.
        needs: ContextId,
    },
    /// A list of events is NULL although its count is not 0, or its count is 0 and it is needed or
    /// given.
    ListLength {
        /// The list's name.
        argument: &'static str,
        /// The count.
        count: u64,
    },
    /// Kernel arguments were never set.
    UnsetArguments {
        /// The kernel.
        kernel: KernelId,
        /// The arguments.
        indices: Vec<u32>,
    },
    /// No call had built the program.
    Unbuilt,
    /// A region has a size of 0.
    EmptyRegion {
        /// 0 for x, 1 for y and 2 for z.
        axis: usize,
    },
    /// A range reaches past the end of its object.
    PastEnd {
        /// The object.
        memory: MemoryId,
        /// One past the last byte asked for, counted within the object; `u64::MAX` if that overflows.
        end: u64,
    },
    /// A region reaches past the edge of its image.
    PastEdge {
        /// The image.
        memory: MemoryId,
        /// 0 for x, 1 for y and 2 for z.
        axis: usize,
        /// Origin plus region on that axis.
        end: u64,
        /// The image's size on it.
        size: u64,
    },
    /// An object's flags forbid what the host asked of it, or of a sub-buffer.
    Forbidden {
        /// The object.
        memory: MemoryId,
        /// The one flag.
        flag: u64,
    },
    /// A buffer was given where an image is needed, or the reverse.
    WrongKind {
        /// The argument's name.
        argument: &'static str,
        /// What it was given.
        memory: MemoryId,
    },
    /// A rectangle's row pitch is less than its width.
    ShortPitch {
        /// The pitch's name.
        argument: &'static str,
        /// The pitch.
        pitch: u64,
        /// The width in bytes.
        width: u64,
    },
    /// A queue's flag stands in a property list where a property's name belongs.
    FlagAsProperty(u64),
    /// A sub-buffer was to be made of another.
    NestedSubBuffer(MemoryId),
    /// The pointer to unmap is not one at which this object is mapped.
    NotMapped(MemoryId),
    /// A user event had been given its status by this call.
    AlreadySet(CallId),
}

/// A launch that does not block, and yet never returned. It is no command.
#[derive(Debug, Clone, Copy)]
pub struct OpenLaunch {
    /// The enqueue.
    pub call: CallId,
    /// Its kernel.
    pub kernel: KernelId,
    /// Its queue.
    pub queue: QueueId,
}
