//! The fixed-size parts of logs and traces, laid out as they are in memory.
//!
//! A process writes four kinds of file, named after it, into the log folder:
//!
//! - `NAME.log`: blocks, appended whole. A block is a [`BlockHeader`] and its payload.
//! - `NAME.N.part`: more chunks, where the log is cut into parts that can be dropped or packed alone.
//! - `NAME.N.live`: a [`LiveHeader`], room for a block header, and the records that one thread has
//!   not yet written out. It is mapped and shared, so it outlives `kill -9`.
//! - `NAME.status`: a [`Status`], also mapped, which can be written when the disk is full.
//!   While the process can open no file, the other kinds go on in this one, from
//!   [`SPARE_LIVES`] and [`SPARE_BLOCKS`].

use std::sync::atomic::{AtomicU32, AtomicU64};
use zerocopy::{FromBytes, FromZeros, Immutable, IntoBytes};

const _: () = assert!(cfg!(target_endian = "little"), "traces are little-endian");

/// The version of everything in this module and of the packed file.
pub const FORMAT_VERSION: u16 = 2;

/// The first bytes of a block.
pub const BLOCK_MAGIC: [u8; 4] = *b"\xc1WvB";
/// The most bytes in a block's payload, before or after compression.
pub const MAX_BLOCK: usize = 64 << 20;
/// The time range of a block that does not say when its records are from.
pub const ANY_TIME: [u64; 2] = [0, u64::MAX];

/// What a block holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BlockKind {
    /// One thread's records.
    Chunk = 1,
    /// One record about the process; only in logs.
    Note = 2,
    /// A part of the JSON description of the run; only in packed files, as are the next two.
    Manifest = 3,
    /// A part of the list of all chunks' headers.
    Index = 4,
    /// Where the chunks lie in the file.
    End = 5,
}

/// What precedes each payload.
#[derive(Debug, Clone, Copy, PartialEq, Eq, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct BlockHeader {
    /// [`BLOCK_MAGIC`].
    pub magic: [u8; 4],
    /// The writer's [`FORMAT_VERSION`].
    pub version: u16,
    /// A [`BlockKind`]; readers skip others.
    pub kind: u8,
    /// 1 if the payload is compressed with zstd.
    pub compressed: u8,
    /// The process's index in the manifest; 0 in logs.
    pub process: u32,
    /// The thread's number in its process.
    pub thread: u32,
    /// Counts the chunks of that thread, or the parts of the manifest or the index.
    pub sequence: u32,
    /// The payload's length.
    pub length: u32,
    /// None of its records is before the first of these ticks or after the second.
    pub ticks: [u64; 2],
    /// A tick and the monotonic clock in ns, read together when the shim wrote it; or zeros.
    pub clock: [u64; 2],
    /// The length of a compressed payload once it is decompressed.
    pub plain_length: u32,
    /// The part of the log that a chunk belongs to; 0 for the log itself.
    pub part: u32,
    /// The payload's CRC-32.
    pub checksum: u32,
    /// The CRC-32 of all the fields above.
    pub header_checksum: u32,
}

impl BlockHeader {
    /// Its length.
    pub const SIZE: usize = size_of::<Self>();

    /// A header that has yet to be [sealed](Self::sealed).
    pub fn new(kind: BlockKind) -> Self {
        let (magic, version, kind) = (BLOCK_MAGIC, FORMAT_VERSION, kind as u8);
        Self { magic, version, kind, ticks: ANY_TIME, ..Self::new_zeroed() }
    }

    /// The same for one of a thread's chunks.
    pub fn chunk(thread: u32, sequence: u32) -> Self {
        Self { thread, sequence, ..Self::new(BlockKind::Chunk) }
    }

    /// With a payload's length, and both checksums.
    pub fn sealed(mut self, payload: &[u8]) -> Self {
        (self.length, self.checksum) = (payload.len() as u32, crc32fast::hash(payload));
        Self { header_checksum: self.checksum_of_fields(), ..self }
    }

    fn checksum_of_fields(&self) -> u32 {
        crc32fast::hash(&self.as_bytes()[..std::mem::offset_of!(Self, header_checksum)])
    }

    /// The header at the start of `bytes`, if a sound one is there.
    pub fn read(bytes: &[u8]) -> Option<Self> {
        let (header, _) = Self::read_from_prefix(bytes).ok()?;
        (header.magic == BLOCK_MAGIC && header.header_checksum == header.checksum_of_fields())
            .then_some(header)
    }

    /// Whether the block is of this kind.
    pub fn is(&self, kind: BlockKind) -> bool {
        self.kind == kind as u8
    }
}

/// The size of a `.live` file: a whole number of pages, on boards with 64 KiB pages too.
pub const LIVE_SIZE: usize = 64 << 10;
/// Where its records begin.
pub const LIVE_RECORDS: usize = 128;

/// The start of a `.live` file. A reader copies it into plain words.
#[repr(C)]
#[derive(Debug, Default, FromBytes)]
pub struct LiveHeader<Word = AtomicU32> {
    /// The thread's number in its process.
    pub thread: Word,
    /// The number that this chunk will have in the log. If the log has it, this one is stale.
    pub sequence: Word,
    /// How many bytes of records are whole. It is written last.
    pub committed: Word,
    /// How many calls and callbacks are open on the thread.
    pub depth: Word,
    /// Counts the thread's status queries that found their event not done.
    pub polls: Word,
    /// Stays the same from one of those to the next, unless the thread got on in between.
    pub poll_loop: Word,
    /// The part of the log that this chunk belongs to.
    pub part: Word,
}

/// The start of a `.status` file. A reader copies it into plain words.
#[repr(C)]
#[derive(Debug, Default, FromBytes)]
pub struct Status<Word = AtomicU64> {
    /// The counter when recording stopped; 0 if it did not.
    pub stop_tick: Word,
    /// Why it stopped: [`STOPPED_AT_LIMIT`], [`STOPPED_AT_HUGE_CALL`] or the system's error number.
    pub stop_reason: Word,
    /// The latest counter reading at which the process was alive.
    pub alive_tick: Word,
    /// [`EXITED`] or [`EXITED_ABRUPTLY`] once its exit handlers have begun.
    pub exited: Word,
    /// Commands whose events were let go before they finished.
    pub untimed: Word,
    /// How many notes it has written.
    pub notes: Word,
    /// How many live chunks this file holds.
    pub spare_lives: Word,
    /// How many bytes of blocks it holds.
    pub spare_bytes: Word,
    /// 1 while the files only stand ready, in a process that has not called OpenCL.
    pub standby: Word,
    /// [`NEW_USER`] and [`NEW_ROOT`], if it may have started programs after such a change.
    pub unfollowed: Word,
}

/// The process runs as another user than the one who owns the logs.
pub const NEW_USER: u64 = 1;
/// It has called `chroot`.
pub const NEW_ROOT: u64 = 2;

/// A normal exit.
pub const EXITED: u64 = 1;
/// An exit inside a call or a signal handler, where the shim cannot take its last readings.
pub const EXITED_ABRUPTLY: u64 = 2;

/// Where the live chunks in a `.status` file begin.
pub const SPARE_LIVES: usize = LIVE_SIZE;
/// Where its blocks begin. The file is sparse.
pub const SPARE_BLOCKS: usize = SPARE_LIVES + 1024 * LIVE_SIZE;

/// What to do about an error that kept the shim from writing its logs.
pub fn cure_for(error: &std::io::Error) -> &'static str {
    use std::io::ErrorKind::*;
    // Linux's `ENFILE` and `EMFILE`.
    let lacks_descriptors = cfg!(unix) && matches!(error.raw_os_error(), Some(23 | 24));
    match error.kind() {
        _ if lacks_descriptors => "raise `ulimit -n`, or have the program close files",
        StorageFull | QuotaExceeded => "record to a disk with room",
        FileTooLarge => "raise `ulimit -f`",
        OutOfMemory => "raise `ulimit -v`, or free some memory",
        PermissionDenied => {
            "record as the user that the program runs as, to a folder of that user's"
        }
        NotFound => "keep the folder of logs in place, and in the program's sight, until it ends",
        _ => "record to a folder that the program can write to",
    }
}

/// The folder reached its size limit.
pub const STOPPED_AT_LIMIT: u64 = u64::MAX;
/// One call's lists would not fit a block.
pub const STOPPED_AT_HUGE_CALL: u64 = u64::MAX - 1;

/// The file whose first eight bytes count the log bytes of every process in the folder.
pub const SIZE_FILE: &str = "size";
/// An empty file that the launcher makes, and the first process that loads the shim removes.
pub const NOT_LOADED_FILE: &str = "not-loaded";
