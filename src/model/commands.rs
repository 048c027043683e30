//! Commands, and the memory that they touch.

use super::Ns;
use super::ids::*;

pub use crate::wire::Kind;

/// One successful enqueue, or a blocking one that never returned.
#[derive(Debug, Clone)]
pub struct Command {
    /// Its queue.
    pub queue: QueueId,
    /// Its index in that queue: the 41 of `q2#41`.
    pub(crate) index: u32,
    /// The enqueuing call.
    pub call: CallId,
    /// Taken from the call, since drivers misreport the type.
    pub kind: Kind,
    /// A kernel's own name, else the kind's.
    pub(crate) name: NameId,
    /// Whether an earlier batch saw it done. It then has neither its wait list nor its times.
    pub(crate) is_past: bool,
    /// Whether the call blocks until the command is done.
    pub(crate) blocking: bool,
    /// Whether its queue was out of order when it was enqueued.
    pub(crate) out_of_order: bool,
    /// Read it with [`Model::events`](super::Model::events).
    pub(crate) wait_list: EventList,
    /// An index into [`Model::access_sets`](super::Model::access_sets).
    pub(crate) accesses: AccessSetId,
    /// Whether it may touch memory that `accesses` does not list.
    pub(super) unknown_memory: bool,
    /// Read it with [`Model::flush_of`](super::Model::flush_of).
    pub(super) flush: Option<CallId>,
    /// How many of the model's host transfers belong to earlier commands.
    pub(super) host_transfers_before: u32,
    /// Whether its program may have program-scope variables, and launches that can overlap.
    pub(crate) may_share_variables: bool,
    /// The kernel that it launches.
    pub(crate) kernel: Option<KernelId>,
    /// A kernel's work size.
    pub(crate) work_size: Option<WorkSizeId>,
    /// The bytes that a transfer, fill or map covers; 0 for other commands.
    pub bytes: u64,
    /// What the driver last said of it; `None` if it was never asked.
    pub(crate) outcome: Option<Outcome>,
}

/// What the driver said of a command, unjudged: its times may be zero, stale or wrapped.
#[derive(Debug, Clone, Copy)]
pub struct Outcome {
    /// 0 for complete, negative for failed, positive for queued, submitted or running.
    pub status: i32,
    /// A host time just after the status was read.
    pub seen: Ns,
    /// Queued, submitted, start and end on the device's clock; 0 where the driver gave none.
    pub times: [u64; 4],
}

/// What an event handle stood for when a call named it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Event {
    /// A command's event.
    Command(CommandId),
    /// A user event.
    User(UserEventId),
    /// An event from outside the trace: a GL sync, an unknown extension, lost records.
    Unknown(UnknownEventId),
}

/// A run of events held by the model, in the program's order and with its repeats.
#[derive(Debug, Clone, Copy, Default)]
pub struct EventList {
    pub(super) first: u32,
    pub(super) count: u32,
}

impl EventList {
    /// Whether the list has no entry.
    pub fn is_empty(self) -> bool {
        self.count == 0
    }
}

/// A kernel's work size; dimensions past `dimensions` are 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct WorkSize {
    /// 1 to 3.
    pub dimensions: u8,
    /// The global size.
    pub global: [u64; 3],
    /// The group size; zeros if the driver chose it.
    pub local: [u64; 3],
}

/// Bytes that a command touches.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Access {
    /// The object that the program named.
    pub memory: MemoryId,
    /// The bytes, counted within that object's root.
    pub region: Region,
    /// Whether it writes.
    pub mode: Mode,
    /// Whether every byte of `region` is touched. A kernel may touch any part of an argument.
    pub exact: bool,
    /// Whether only `CL_MEM_READ_ONLY` says that a kernel does not write.
    pub by_flag: bool,
}

/// How a command uses memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Mode {
    /// It only reads.
    Read,
    /// It writes: a transfer, or a kernel's write-only argument.
    Write,
    /// A kernel's argument that nothing declares read-only or write-only.
    MaybeWrite,
}

/// `slices` times `rows` runs of `width` bytes. An image with storage of its own is laid out
/// without padding. Values are the program's own, so arithmetic on them must saturate.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Region {
    /// The first byte.
    pub offset: u64,
    /// Bytes in each row.
    pub width: u64,
    /// Rows in each slice.
    pub rows: u64,
    /// Bytes from one row to the next.
    pub row_pitch: u64,
    /// The number of slices.
    pub slices: u64,
    /// Bytes from one slice to the next.
    pub slice_pitch: u64,
}

impl Region {
    /// One run of bytes.
    pub fn linear(offset: u64, width: u64) -> Self {
        Self { offset, width, rows: 1, row_pitch: width, slices: 1, slice_pitch: width }
    }

    /// The bytes covered, gaps left out.
    pub fn bytes(&self) -> u64 {
        self.width.saturating_mul(self.rows).saturating_mul(self.slices)
    }

    /// One past the last byte.
    pub fn end(&self) -> u64 {
        let rows = self.row_pitch.saturating_mul(self.rows.saturating_sub(1));
        let slices = self.slice_pitch.saturating_mul(self.slices.saturating_sub(1));
        self.offset.saturating_add(slices).saturating_add(rows).saturating_add(self.width)
    }
}

/// The end of a transfer that lies in the program's own memory.
#[derive(Debug, Clone, Copy)]
pub struct HostTransfer {
    /// The transfer.
    pub command: CommandId,
    /// Its first byte there.
    pub address: u64,
    /// One past its last.
    pub end: u64,
    /// Whether it writes that memory, as a read does.
    pub to_host: bool,
}

/// A map and its unmap. Both commands carry the mapped bytes as their one access.
#[derive(Debug, Clone, Copy)]
pub struct Mapping {
    /// The map command.
    pub map: CommandId,
    /// The unmap command, if there was one.
    pub unmap: Option<CommandId>,
    /// Its `CL_MAP_*` flags.
    pub flags: u64,
    /// Where the host sees the bytes.
    pub address: u64,
}

/// A command that signals a semaphore or waits for one.
#[derive(Debug, Clone, Copy)]
pub struct SemaphoreUse {
    /// The command.
    pub command: CommandId,
    /// The semaphore.
    pub semaphore: SemaphoreId,
    /// True for a signal, false for a wait.
    pub signal: bool,
}

/// The host memory under a non-blocking write differed from what it held at the enqueue. The
/// program may have known by then that the write was done, or a command may have made the change.
#[derive(Debug, Clone, Copy)]
pub struct HostDataChange {
    /// The write.
    pub command: CommandId,
    /// When the difference was seen; the change itself came earlier.
    pub seen: Ns,
    /// The call in which it was seen, if that had yet to reach the driver.
    pub seen_in: Option<CallId>,
    /// Whether the driver said, after that, that the write was still not complete. Only older
    /// recorders asked.
    pub pending: bool,
    /// The memory's first byte; 0 in older traces.
    pub address: u64,
    /// One past its last.
    pub end: u64,
    /// Whether it was no longer there.
    pub gone: bool,
}
