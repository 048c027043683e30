//! The file in which every process that has the shim notes the ends that it sees: those of the
//! children that it reaps, and its own.

use super::HostIds;
use zerocopy::little_endian::{I32, U32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes};

/// Its name in the folder of logs. It is a row of [`SeenEnd`]s, each appended by one write. Each
/// host has its own, since pids repeat between hosts and NFS does not append atomically.
pub fn ends_file(HostIds { kernel, clock, pids }: HostIds) -> String {
    format!("ends-{kernel:x}-{clock:x}-{pids:x}")
}

/// The host whose file has this name.
pub fn host_of_ends_file(name: &str) -> Option<HostIds> {
    let words = name.strip_prefix("ends-")?.split('-').map(|it| u32::from_str_radix(it, 16).ok());
    Some(HostIds::from_words(words.collect::<Option<Vec<_>>>()?.try_into().ok()?))
}

/// The end of one process.
#[derive(Debug, Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct SeenEnd {
    /// The process.
    pub pid: U32,
    /// Its exit code, or minus the signal that ended it.
    pub status: I32,
    /// When this was seen, on the monotonic clock.
    pub monotonic: U64,
    /// The same on the wall clock.
    pub wall: U64,
    /// The number of a [`Witness`].
    pub witness: U32,
}

/// Who saw a process end.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Witness {
    /// The process itself.
    Itself = 0,
    /// Its parent.
    Parent = 1,
    /// Its parent, which has no child left, and so was waiting for no other.
    ParentOfNoOther = 2,
}
