//! The vocabulary of the API table, and the list of functions derived from it.

/// The types of object that a handle can stand for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Object {
    /// `cl_device_id`.
    Device,
    /// `cl_context`.
    Context,
    /// `cl_command_queue`.
    Queue,
    /// `cl_mem`.
    Memory,
    /// An SVM or USM allocation.
    Shared,
    /// `cl_sampler`.
    Sampler,
    /// `cl_program`.
    Program,
    /// `cl_kernel`.
    Kernel,
    /// `cl_event`.
    Event,
    /// `cl_semaphore_khr`.
    Semaphore,
    /// `cl_command_buffer_khr`.
    CommandBuffer,
    /// `cl_accelerator_intel`.
    Accelerator,
}

impl Object {
    /// Every type.
    pub const ALL: [Self; 12] = [
        Self::Device,
        Self::Context,
        Self::Queue,
        Self::Memory,
        Self::Shared,
        Self::Sampler,
        Self::Program,
        Self::Kernel,
        Self::Event,
        Self::Semaphore,
        Self::CommandBuffer,
        Self::Accelerator,
    ];
    /// How many types there are.
    pub const COUNT: usize = Self::ALL.len();

    /// The type in plain words.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Device => "device",
            Self::Context => "context",
            Self::Queue => "queue",
            Self::Memory => "memory object",
            Self::Shared => "shared allocation",
            Self::Sampler => "sampler",
            Self::Program => "program",
            Self::Kernel => "kernel",
            Self::Event => "event",
            Self::Semaphore => "semaphore",
            Self::CommandBuffer => "command buffer",
            Self::Accelerator => "accelerator",
        }
    }
}

/// The kinds of command.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Kind {
    /// A kernel, a task or a native kernel.
    Kernel,
    /// Device to host.
    Read,
    /// Host to device.
    Write,
    /// Between memory objects or shared allocations.
    Copy,
    /// A fill.
    Fill,
    /// A map.
    Map,
    /// An unmap.
    Unmap,
    /// A migration.
    Migrate,
    /// A marker of either form.
    Marker,
    /// A barrier of either form.
    Barrier,
    /// `clEnqueueWaitForEvents`.
    Wait,
    /// Semaphores, command buffers, graphics sharing and the rest.
    Other,
}

impl Kind {
    /// The name that outputs use.
    pub const fn name(self) -> &'static str {
        [
            "kernel", "read", "write", "copy", "fill", "map", "unmap", "migrate", "marker",
            "barrier", "wait", "other",
        ][self as usize]
    }

    /// Whether it keeps a device busy, as markers, barriers and waits do not.
    pub(crate) const fn is_work(self) -> bool {
        !matches!(self, Self::Marker | Self::Barrier | Self::Wait)
    }

    /// Whether it moves or fills memory.
    pub(crate) const fn is_transfer(self) -> bool {
        self.is_work() && !matches!(self, Self::Kernel | Self::Other)
    }
}

/// What a program's callback is registered for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CallbackKind {
    /// `clSetEventCallback`.
    EventStatus,
    /// A context's error callback.
    ContextError,
    /// The end of a build, compile or link.
    Build,
    /// The destruction of a memory object, program or context.
    Destructor,
    /// `clEnqueueSVMFree`'s function.
    SvmFree,
}

impl CallbackKind {
    /// Every kind, in the order of their numbers in a trace.
    pub const ALL: [Self; 5] =
        [Self::EventStatus, Self::ContextError, Self::Build, Self::Destructor, Self::SvmFree];

    /// The kind in plain words.
    pub const fn name(self) -> &'static str {
        [
            "event callback",
            "error callback",
            "build callback",
            "destructor callback",
            "free callback",
        ][self as usize]
    }
}

/// What a function does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Action {
    /// Asks a question; a failure is only a probe.
    Query,
    /// Returns the address of an extension function.
    Lookup,
    /// Returns a new object.
    Create(Object),
    /// Fills a list with new objects.
    CreateMany(Object),
    /// Adds a reference to its first argument.
    Retain,
    /// Drops a reference to its first argument.
    Release,
    /// Frees a shared allocation.
    Free,
    /// Makes a command.
    Enqueue(Kind),
    /// Blocks until commands are done.
    Wait,
    /// Anything else.
    Other,
}

/// What sets a function apart from others with its action.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mark {
    /// Nothing.
    None,
    /// A driver may compile or load a program's code in it.
    Build,
    /// It returns nothing.
    Void,
    /// It never compiles, blocks, polls or frees. It is recorded as taking no time, which saves a
    /// reading of the counter.
    Quick,
    /// A free that first waits for the commands that use the memory.
    Blocks,
    /// Its command may wait for another API or device.
    Awaits,
    /// Another API or device may wait for its command.
    Signals,
}

/// Whether a property's value is a list that ends in 0, and not one word.
pub const fn is_list_property(name: u64) -> bool {
    use opencl_sys::*;
    name == CL_MEM_DEVICE_HANDLE_LIST_KHR
        || name == CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR as u64
        || name == CL_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR
}

/// The end of a transfer that an argument describes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Side {
    /// What is read, or mapped.
    Src,
    /// What is written.
    Dst,
}

/// What an argument means, and so how it is recorded.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum Role {
    /// Not recorded.
    Skip,
    /// A 32-bit number.
    U32,
    /// A 64-bit number.
    U64,
    /// The length of the lists or work sizes that follow.
    Count,
    /// A kernel argument's index.
    Index,
    /// The name of a query.
    Param,
    /// An execution status.
    Status,
    /// Whether the call blocks.
    Blocking,
    /// A bit field.
    Flags,
    /// A size in bytes.
    Bytes,
    /// An address that is not followed.
    Pointer,
    /// A handle.
    Of(Object),
    /// As many handles as the `Count` just before it says.
    List(Object),
    /// The memory object at one end of a transfer.
    Mem(Side),
    /// The host or shared address at one end of a transfer.
    Ptr(Side),
    /// A byte offset.
    At(Side),
    /// Three coordinates.
    Origin(Side),
    /// Bytes between rows.
    RowPitch(Side),
    /// Bytes between slices.
    SlicePitch(Side),
    /// A rectangle's three sizes.
    Extent,
    /// A kernel's global offset.
    WorkOffset,
    /// A kernel's global size.
    GlobalSize,
    /// A kernel's group size.
    LocalSize,
    /// A sub-buffer's offset and size.
    SubRange,
    /// Names, each with its value or [list](is_list_property), and then 0.
    Properties,
    /// As many 8-byte words as fit the last `Bytes`.
    Words,
    /// A kernel argument, recorded only when it has the size of a handle.
    ArgValue,
    /// A C string.
    Text,
    /// A callback; its `UserData` comes next.
    Notify(CallbackKind),
    /// What a callback is handed.
    UserData,
    /// An image's `cl_image_desc`.
    ImageDescription,
    /// How many bytes the `Answer` has room for.
    AnswerSize,
    /// Where a query's answer goes; recorded if it is a status or a handle.
    Answer,
    /// Where the answer's size goes.
    SizeOut,
    /// Where the earlier value of a bit field goes.
    FlagsOut,
    /// Where a command's event goes.
    EventOut,
    /// Where new objects go, with room for as many as the `Count` just before it says.
    ListOut,
    /// Where their number goes.
    CountOut,
    /// Where the error code goes.
    ErrorOut,
}

/// One row of the API table.
#[derive(Debug)]
pub struct Signature {
    /// The C name, with a NUL after it.
    name: &'static str,
    /// What it does.
    pub action: Action,
    /// What sets it apart from others with that action.
    pub mark: Mark,
    /// Whether it takes a driver only nanoseconds, so that its length is not worth measuring.
    pub is_quick: bool,
    /// Whether the loader's dispatch table has it.
    pub in_dispatch_table: bool,
    /// Whether it returns `void`.
    pub returns_void: bool,
    /// Each argument's role.
    pub roles: &'static [Role],
    /// Each argument's name.
    pub argument_names: &'static [&'static str],
}

/// The most arguments that any function has.
pub const MAX_ARGUMENTS: usize = {
    let (mut most, mut function) = (0, 0);
    while function < SIGNATURES.len() {
        let count = SIGNATURES[function].roles.len();
        most = if count > most { count } else { most };
        function += 1;
    }
    most
};

/// Whether each argument whose length another gives has that other. The shim reads so much memory.
const fn lengths_are_given(roles: &[Role]) -> bool {
    let (mut index, mut has_count, mut has_bytes) = (0, false, false);
    while index < roles.len() {
        match roles[index] {
            Role::Count => has_count = true,
            Role::Bytes => has_bytes = true,
            Role::List(_) | Role::ListOut
                if index == 0 || !matches!(roles[index - 1], Role::Count) =>
            {
                return false;
            }
            Role::WorkOffset | Role::GlobalSize | Role::LocalSize if !has_count => return false,
            Role::Words | Role::ArgValue if !has_bytes => return false,
            _ => {}
        }
        index += 1;
    }
    true
}

macro_rules! role {
    (Notify($kind:ident)) => {
        Role::Notify(CallbackKind::$kind)
    };
    (Of($object:ident)) => {
        Role::Of(Object::$object)
    };
    (List($object:ident)) => {
        Role::List(Object::$object)
    };
    ($role:ident($side:ident)) => {
        Role::$role(Side::$side)
    };
    ($role:ident) => {
        Role::$role
    };
}

macro_rules! action {
    (Enqueue($kind:ident)) => {
        Action::Enqueue(Kind::$kind)
    };
    ($action:ident($object:ident)) => {
        Action::$action(Object::$object)
    };
    ($action:ident) => {
        Action::$action
    };
}

macro_rules! mark {
    () => {
        Mark::None
    };
    ($mark:ident) => {
        Mark::$mark
    };
}

macro_rules! functions {
    ($($linkage:ident $name:ident: $action:ident $([$what:ident])? $(+ $mark:ident)?
        ($($argument:ident: $role:ident $(($detail:ident))?),*);)*) => {
        /// Every function that clweave records, under its C name.
        #[allow(non_camel_case_types, missing_docs)]
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[repr(u16)]
        #[non_exhaustive]
        pub enum Function { $($name),* }

        impl Function {
            /// Every function, in the order of the API table.
            pub(crate) const ALL: &[Self] = &[$(Self::$name),*];
        }

        const SIGNATURES: &[Signature] = &[$(Signature {
            name: concat!(stringify!($name), "\0"),
            action: action!($action $(($what))?),
            mark: mark!($($mark)?),
            is_quick: matches!(mark!($($mark)?), Mark::Quick),
            in_dispatch_table: stringify!($linkage).len() != "extension".len(),
            returns_void: matches!(mark!($($mark)?), Mark::Void),
            roles: &[$(role!($role $(($detail))?)),*],
            argument_names: &[$(stringify!($argument)),*],
        }),*];

        $(const _: () = assert!(
            lengths_are_given(Function::$name.signature().roles),
            concat!(stringify!($name), " has a list without its `Count`, or words without `Bytes`"),
        );)*
    };
}

super::api!(functions);

impl Function {
    /// How many functions there are.
    pub(crate) const COUNT: usize = Self::ALL.len();

    /// Its row of the API table.
    #[inline(always)]
    pub(crate) const fn signature(self) -> &'static Signature {
        &SIGNATURES[self as usize]
    }

    /// What it does.
    #[inline(always)]
    pub(crate) const fn action(self) -> Action {
        self.signature().action
    }

    /// Whether its time counts as a program build.
    pub(crate) const fn is_build(self) -> bool {
        matches!(self.signature().mark, Mark::Build)
    }

    /// Whether it sets a kernel's argument, or says what else the kernel uses.
    #[inline(always)]
    pub(crate) const fn is_setter(self) -> bool {
        matches!(self.action(), Action::Other)
            && (self.position(Role::Index).is_some() || self.position(Role::Words).is_some())
    }

    /// Whether its calls get their whole stacks even if they succeed. Queries, setters and counts
    /// of references are too cheap and too many for that.
    #[inline(always)]
    pub(crate) fn has_whole_stack(self) -> bool {
        use Function::*;
        match self.action() {
            // Some drivers compile when they are asked for a program's binaries.
            Action::Query => self == clGetProgramInfo,
            Action::Lookup | Action::Retain | Action::Release => false,
            Action::Other => {
                let counts_device = matches!(
                    self,
                    clRetainDevice | clReleaseDevice | clRetainDeviceEXT | clReleaseDeviceEXT
                );
                !counts_device && !self.is_setter()
            }
            _ => true,
        }
    }

    /// Whether it is a query whose failure only tells the program what a driver supports. A search
    /// for platforms or devices is none: the program may go on without what it needs.
    #[inline(always)]
    pub(crate) fn is_probe(self) -> bool {
        self.action() == Action::Query
            && !matches!(self, Self::clGetPlatformIDs | Self::clGetDeviceIDs)
    }

    /// Whether this error may come from a command that has failed, and not from the call's own
    /// arguments. After a kernel's fault NVIDIA calls the queue invalid, or gives a code of its own.
    pub(crate) fn may_report_failed_command(self, error: i32) -> bool {
        use opencl_sys::*;
        const LAST_OF_KHRONOS: i32 = -2000;
        match error {
            CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST | ..LAST_OF_KHRONOS => true,
            CL_OUT_OF_HOST_MEMORY..=CL_DEVICE_NOT_AVAILABLE | CL_INVALID_COMMAND_QUEUE => {
                self == Self::clFlush || matches!(self.action(), Action::Enqueue(_) | Action::Wait)
            }
            _ => false,
        }
    }

    /// Its C name.
    pub fn name(self) -> &'static str {
        self.signature().name.trim_end_matches('\0')
    }

    /// Its C name as a C string.
    pub(crate) fn c_name(self) -> &'static std::ffi::CStr {
        std::ffi::CStr::from_bytes_until_nul(self.signature().name.as_bytes()).unwrap_or_default()
    }

    /// The function with this C name.
    pub(crate) fn named(name: &[u8]) -> Option<Self> {
        Self::ALL.iter().copied().find(|function| function.name().as_bytes() == name)
    }

    /// The index of the first argument with this role.
    #[inline(always)]
    pub(crate) const fn position(self, role: Role) -> Option<usize> {
        match POSITIONS[self as usize][role.number()] {
            0 => None,
            index => Some(index as usize - 1),
        }
    }

    /// The index and kind of its callback.
    #[inline(always)]
    pub(crate) const fn callback(self) -> Option<(usize, CallbackKind)> {
        match self.position(Role::UserData) {
            Some(index) => match self.signature().roles[index - 1] {
                Role::Notify(kind) => Some((index - 1, kind)),
                _ => None,
            },
            None => None,
        }
    }
}

impl Role {
    /// A distinct small number for each role.
    #[inline(always)]
    const fn number(self) -> usize {
        const VARIANTS: usize = Role::ErrorOut.variant() + 1;
        match self {
            Self::Of(object) => 2 * VARIANTS + object as usize,
            Self::List(object) => 2 * VARIANTS + Object::COUNT + object as usize,
            Self::Mem(side)
            | Self::Ptr(side)
            | Self::At(side)
            | Self::Origin(side)
            | Self::RowPitch(side)
            | Self::SlicePitch(side) => side as usize * VARIANTS + self.variant(),
            _ => self.variant(),
        }
    }

    #[inline(always)]
    const fn variant(self) -> usize {
        // SAFETY: an enum with `repr(u8)` begins with its discriminant.
        unsafe { *(&raw const self).cast::<u8>() as usize }
    }

    /// How many numbers there are.
    const COUNT: usize = Self::List(Object::ALL[Object::COUNT - 1]).number() + 1;
}

/// For each function and role, one more than the index of the first such argument.
static POSITIONS: [[u8; Role::COUNT]; Function::COUNT] = {
    let mut table = [[0; Role::COUNT]; Function::COUNT];
    let mut function = 0;
    while function < Function::COUNT {
        let mut index = SIGNATURES[function].roles.len();
        while index > 0 {
            table[function][SIGNATURES[function].roles[index - 1].number()] = index as u8;
            index -= 1;
        }
        function += 1;
    }
    table
};
