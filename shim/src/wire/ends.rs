//! The file in which every process that has the shim notes the ends that it sees: those of the
//! children that it reaps, and its own.

use zerocopy::little_endian::{I32, U32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes};

/// Its name in the folder of logs. It is a row of [`SeenEnd`]s, each appended by one write.
pub const ENDS_FILE: &str = "ends";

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
