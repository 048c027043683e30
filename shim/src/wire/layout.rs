//! The fixed-size parts of logs and traces. Numbers are little-endian.
//!
//! A process image writes three kinds of file, named after it, into the log folder:
//!
//! - `NAME.log`: frames, appended whole. A frame is a [`FrameHeader`] and its records.
//! - `NAME.N.live`: a [`LiveHeader`], room for a frame header, and the records that one thread has
//!   not yet written out. It is mapped and shared, so it outlives `kill -9`.
//! - `NAME.status`: a [`Status`], also mapped, which can be written when the disk is full.
//!   While the process can open no file, the other two kinds go on in this one, from
//!   [`SPARE_LIVES`] and [`SPARE_FRAMES`].

use std::sync::atomic::{AtomicU32, AtomicU64};

/// The version of everything in this module and of the packed file.
pub const FORMAT_VERSION: u16 = 1;

/// The first bytes of a frame.
pub const FRAME_MAGIC: [u8; 4] = *b"\xc1WvF";
/// The most bytes in a frame's payload, before or after compression.
pub const MAX_FRAME: usize = 64 << 20;

/// What a frame holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FrameKind {
    /// One thread's records.
    Chunk = 1,
    /// Records about the process; only in logs.
    Notes = 2,
    /// A part of the JSON description of all processes; only in packed files.
    Manifest = 3,
}

/// What precedes each payload.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct FrameHeader {
    /// The writer's [`FORMAT_VERSION`].
    pub version: u16,
    /// A [`FrameKind`]; readers skip others.
    pub kind: u8,
    /// Whether the payload is compressed with zstd.
    pub compressed: bool,
    /// The process's place in the manifest; 0 in logs.
    pub process: u32,
    /// The thread's number in its process.
    pub thread: u32,
    /// Counts the frames of that thread, or the parts of the manifest.
    pub sequence: u32,
    /// The payload's length.
    pub length: u32,
    /// Its length when decompressed.
    pub plain_length: u32,
    /// A reading of the counter that records use.
    pub tick: u64,
    /// The monotonic clock at that reading, in nanoseconds.
    pub monotonic: u64,
    /// The payload's CRC-32.
    pub checksum: u32,
}

impl FrameHeader {
    /// Its length: the magic, the fields in order, and their CRC-32.
    pub const SIZE: usize = 52;

    /// The header of an uncompressed payload.
    pub fn new(kind: FrameKind, thread: u32, sequence: u32, payload: &[u8]) -> Self {
        let length = payload.len() as u32;
        Self {
            version: FORMAT_VERSION,
            kind: kind as u8,
            thread,
            sequence,
            length,
            plain_length: length,
            checksum: crc32fast::hash(payload),
            ..Self::default()
        }
    }

    /// Its bytes.
    pub fn encode(&self) -> [u8; Self::SIZE] {
        let mut bytes = [0; Self::SIZE];
        bytes[..4].copy_from_slice(&FRAME_MAGIC);
        bytes[4..6].copy_from_slice(&self.version.to_le_bytes());
        bytes[6..8].copy_from_slice(&[self.kind, self.compressed.into()]);
        let words = [self.process, self.thread, self.sequence, self.length, self.plain_length];
        bytes[8..28].copy_from_slice(words.map(u32::to_le_bytes).as_flattened());
        bytes[28..44]
            .copy_from_slice([self.tick, self.monotonic].map(u64::to_le_bytes).as_flattened());
        bytes[44..48].copy_from_slice(&self.checksum.to_le_bytes());
        let own = crc32fast::hash(&bytes[..48]);
        bytes[48..].copy_from_slice(&own.to_le_bytes());
        bytes
    }

    /// The header at the start of `bytes`, if a sound one is there.
    pub fn decode(bytes: &[u8]) -> Option<Self> {
        let bytes = bytes.first_chunk::<{ Self::SIZE }>()?;
        let word = |at| u32_at(bytes, at);
        (bytes[..4] == FRAME_MAGIC && word(48) == crc32fast::hash(&bytes[..48])).then(|| Self {
            version: u16::from_le_bytes([bytes[4], bytes[5]]),
            kind: bytes[6],
            compressed: bytes[7] != 0,
            process: word(8),
            thread: word(12),
            sequence: word(16),
            length: word(20),
            plain_length: word(24),
            tick: u64_at(bytes, 28),
            monotonic: u64_at(bytes, 36),
            checksum: word(44),
        })
    }
}

/// The number at an offset; 0 past the end.
pub fn u32_at(bytes: &[u8], at: usize) -> u32 {
    bytes.get(at..).and_then(<[u8]>::first_chunk).map_or(0, |word| u32::from_le_bytes(*word))
}

/// The number at an offset; 0 past the end.
pub fn u64_at(bytes: &[u8], at: usize) -> u64 {
    u64::from(u32_at(bytes, at)) | u64::from(u32_at(bytes, at + 4)) << 32
}

/// The size of a `.live` file: a whole number of pages, on boards with 64 KiB pages too.
pub const LIVE_SIZE: usize = 64 << 10;
/// Where its records begin.
pub const LIVE_RECORDS: usize = 128;

/// The start of a `.live` file.
#[repr(C)]
#[derive(Debug)]
pub struct LiveHeader {
    /// The thread's number in its process.
    pub thread: AtomicU32,
    /// The number that this chunk will have in the log. If the log has it, this one is stale.
    pub sequence: AtomicU32,
    /// How many bytes of records are whole. It is written last.
    pub committed: AtomicU32,
    /// How many calls and callbacks are open on the thread.
    pub depth: AtomicU32,
}

/// A `.status` file.
#[repr(C)]
#[derive(Debug)]
pub struct Status {
    /// The counter when recording stopped; 0 if it did not.
    pub stop_tick: AtomicU64,
    /// Why it stopped: [`STOPPED_AT_LIMIT`], [`STOPPED_AT_HUGE_CALL`] or the system's error number.
    pub stop_reason: AtomicU64,
    /// The latest counter reading at which the process was alive.
    pub alive_tick: AtomicU64,
    /// [`EXITED`] or [`EXITED_ABRUPTLY`] once its exit handlers have begun.
    pub exited: AtomicU64,
    /// Commands whose events were let go before they finished.
    pub untimed: AtomicU64,
    /// How many frames of notes it has written.
    pub notes: AtomicU64,
    /// How many live chunks this file holds. Older files end before this word.
    pub spare_lives: AtomicU64,
    /// How many bytes of frames it holds.
    pub spare_bytes: AtomicU64,
    /// 1 while the files only stand ready, in a process that has not called OpenCL.
    pub standby: AtomicU64,
    /// [`NEW_USER`] and [`NEW_ROOT`], if it may have started programs after such a change.
    pub unfollowed: AtomicU64,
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
/// Where its frames begin. The file is sparse.
pub const SPARE_FRAMES: usize = SPARE_LIVES + 1024 * LIVE_SIZE;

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
/// One call's lists would not fit a frame.
pub const STOPPED_AT_HUGE_CALL: u64 = u64::MAX - 1;

/// The file whose first eight bytes count the log bytes of every process in the folder.
pub const SIZE_FILE: &str = "size";
