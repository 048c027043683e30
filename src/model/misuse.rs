//! What only the replay can see of how a program handles its objects and kernel arguments.

use super::Object;
use super::ids::*;

/// All of that in a trace, each list in call order.
#[derive(Debug, Clone, Default)]
pub struct Misuses {
    /// Uses of objects that the program had given up.
    pub late_uses: Vec<LateUse>,
    /// Launches with an argument that another thread replaced.
    pub overwrites: Vec<Overwrite>,
    /// Launches with an argument whose qualifier the object's flags forbid.
    pub mismatches: Vec<Mismatch>,
}

/// A call that names an object after the program's last release of it.
#[derive(Debug, Clone, Copy)]
pub struct LateUse {
    /// The call.
    pub call: CallId,
    /// The object's type.
    pub object: Object,
    /// The creating call.
    pub created: CallId,
    /// The release that gave up the last reference.
    pub released: CallId,
    /// For a launch, the index of the kernel's argument that holds it, and the call that set that.
    pub argument: Option<(u32, CallId)>,
    /// Whether the driver answered that the object is invalid.
    pub refused: bool,
}

/// One thread set an argument, another that also launches the kernel set it again before any
/// launch, and then the first launched.
#[derive(Debug, Clone, Copy)]
pub struct Overwrite {
    /// The first thread's launch.
    pub launch: CommandId,
    /// The argument's index.
    pub index: u32,
    /// The first thread's setting.
    pub set: CallId,
    /// The setting that the launch got.
    pub replaced: CallId,
    /// Whether the values are known to differ. Most numbers are not recorded.
    pub differs: bool,
    /// The memory in the first thread's setting.
    pub meant: Option<MemoryId>,
    /// The memory that the launch got.
    pub got: Option<MemoryId>,
}

/// An argument that can only be read is `CL_MEM_WRITE_ONLY`, or the other way round.
#[derive(Debug, Clone, Copy)]
pub struct Mismatch {
    /// The launch.
    pub launch: CommandId,
    /// The argument's index.
    pub index: u32,
    /// The call that set it.
    pub set: CallId,
    /// Its object.
    pub memory: MemoryId,
    /// Whether the argument can only be read; otherwise it can only be written.
    pub reads: bool,
}
