//! What the shim found out for the sake of advice. Older traces have none of it.
//!
//! Hashes have a key of their own in each process, and no output may hold them.

use super::Object;
use super::ids::*;
use rustc_hash::FxHashMap;

/// The facts of a whole trace.
#[derive(Debug, Clone, Default)]
pub struct Facts {
    /// The devices with memory of their own, each with the bytes a second that its PCIe link
    /// signals, if that is known.
    pub discrete: FxHashMap<DeviceId, Option<u64>>,
    /// For each kernel, on each device that it was built for.
    pub limits: FxHashMap<(KernelId, DeviceId), KernelLimits>,
    /// By the call of a write, or the creation of a buffer from host memory.
    pub uploads: FxHashMap<CallId, Fingerprint>,
    /// By the call of a read: the share of its destination's pages that were not in memory.
    pub absent_pages: FxHashMap<CallId, f64>,
    /// By the call of an unmap: a bit for each sampled word that had changed since the map.
    pub written_words: FxHashMap<CallId, u32>,
    /// Builds of known code, in call order.
    pub builds: Vec<Build>,
    /// The objects other than events that the program made and then gave up.
    pub lifetimes: Vec<Lifetime>,
}

/// What the driver says of a kernel on one device.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct KernelLimits {
    /// The work-items that run in step: a warp, a wavefront or a vector.
    pub multiple: u64,
    /// The largest group.
    pub largest_group: u64,
    /// The local memory that it declares, in bytes.
    pub local_bytes: u64,
    /// The private memory of each work-item, in bytes.
    pub private_bytes: u64,
    /// Whether it has a `reqd_work_group_size`.
    pub has_required_size: bool,
}

/// Tells whether two uploads of one process may have held the same bytes.
#[derive(Debug, Clone, Copy)]
pub struct Fingerprint {
    /// A hash of its length and of 1 KiB of it.
    pub sample: u64,
    /// A hash of all of it, for a few uploads.
    pub whole: Option<u64>,
}

/// A `clBuildProgram`, or a `clLinkProgram` with its compilations.
#[derive(Debug, Clone, Copy)]
pub struct Build {
    /// The call.
    pub call: CallId,
    /// The call that made its program.
    pub program: CallId,
    /// Its context.
    pub context: ContextId,
    /// Equal for builds of one process with the same code, options and devices.
    pub key: u64,
    /// Whether the source includes files, whose contents the key does not cover.
    pub includes: bool,
}

/// An object from its creation to the program's last release.
#[derive(Debug, Clone, Copy)]
pub struct Lifetime {
    /// Its type.
    pub object: Object,
    /// The creating call.
    pub created: CallId,
    /// The last release.
    pub released: CallId,
}
