//! Raw facts turned into objects with identity. The model knows no edges.
//!
//! Text in it comes from the traced program as it was, control characters included: each
//! output must escape it.

mod added;
mod build;
mod commands;
pub(crate) mod decode;
mod facts;
mod failures;
mod folded;
mod host;
mod ids;
pub(crate) mod log;
mod misuse;
mod names;
mod namesakes;
mod nearby;
mod objects;
mod part;
mod pauses;
mod places;
mod polling;
mod private;
mod rows;
mod unseen;

pub(crate) use added::Added;
pub(crate) use build::{COMMAND_WEIGHT, Cut, Hindsight, MAX_CALLS, Replay, Until, each_range};
pub(crate) use commands::*;
pub(crate) use facts::*;
pub(crate) use failures::*;
pub(crate) use folded::{Fold, RecordedCall};
pub(crate) use host::*;
pub(crate) use ids::*;
pub(crate) use misuse::*;
pub(crate) use names::{Matches, Name, Spellings, cut};
pub(crate) use objects::*;
pub(crate) use part::{ALL_TIME, Part, Stretch};
pub(crate) use pauses::Pause;
pub(crate) use polling::{LoopEnd, PollLoop, wait_name};
pub(crate) use rows::{Ids, Row, Rows, holds_ids};
pub(crate) use unseen::{Unrecorded, Unseen};

pub use crate::wire::{Function, Kind};
pub use commands::Command;
pub use host::Call;
pub use ids::{
    CallId, CallbackId, CommandId, QueueId, ThreadId, UnknownEventId, UserEventId, WaitId,
};
pub use objects::{Queue, Thread};

use crate::diagnostic::{Diagnostics, Effect};
pub use crate::place::Site;
pub(crate) use crate::trace::{Anchor, Ending, Exit, Frame};
use crate::trace::{Progress, Trace};
use index_vec::IndexVec;
use std::path::Path;

/// Nanoseconds from the start of the trace, on the host's clock.
pub type Ns = i64;

/// Everything that a trace says happened. Every id in it is a valid index.
#[derive(Debug, Clone, Default)]
pub struct Model {
    /// What it stands for: the whole trace, unless that is read in batches or through a window.
    pub(crate) part: Part,
    /// The processes that called OpenCL.
    pub(crate) processes: IndexVec<ProcessId, Process>,
    /// Their threads.
    pub threads: IndexVec<ThreadId, Thread>,
    /// The devices of their contexts.
    pub(crate) devices: IndexVec<DeviceId, Device>,
    /// Contexts.
    pub(crate) contexts: IndexVec<ContextId, Context>,
    /// Queues.
    pub queues: IndexVec<QueueId, Queue>,
    /// Buffers, images and shared allocations.
    pub(crate) memories: IndexVec<MemoryId, Memory>,
    /// Kernel objects.
    pub(crate) kernels: IndexVec<KernelId, Kernel>,
    /// User events.
    pub(crate) user_events: IndexVec<UserEventId, UserEvent>,
    /// For each event of unseen origin, the call that first named it.
    pub(crate) unknown_events: IndexVec<UnknownEventId, CallId>,
    /// Every call, but for the repeats in a loop that polls. Those are folded into the row of the
    /// loop's first poll, which lasts as long as the loop.
    pub calls: IndexVec<CallId, Call>,
    /// Every command.
    pub commands: IndexVec<CommandId, Command>,
    /// Every blocking call, and every loop that polls.
    pub(crate) waits: IndexVec<WaitId, Wait>,
    /// Every run of a callback.
    pub(crate) callbacks: IndexVec<CallbackId, Callback>,
    /// Event callbacks that never ran, each with the call that registered it, in call order.
    pub(crate) pending_callbacks: Vec<(CallId, Event)>,
    /// Single status queries that found an event done, in the order in which they returned.
    /// [`done_polls`](Self::done_polls) has the loops' too.
    pub(crate) polls: Vec<Poll>,
    /// Those of them from a place where the program also went on although the event was not done.
    pub(crate) glances: Vec<CallId>,
    /// The loops that wait by polling, in call order.
    pub(crate) poll_loops: Vec<PollLoop>,
    /// The program's own queries of commands' times, in call order.
    pub(crate) time_queries: Vec<TimeQuery>,
    /// Transfers from or to the program's own memory, in command order.
    pub(crate) host_transfers: Vec<HostTransfer>,
    /// Maps with their unmaps, in command order.
    pub(crate) mappings: IndexVec<MappingId, Mapping>,
    /// The first and the last address of each map that was open as a recorded window began.
    pub(crate) earlier_maps: std::collections::BTreeMap<u64, u64>,
    /// Signals and waits of the semaphores that only OpenCL uses, in command order.
    pub(crate) semaphore_uses: Vec<SemaphoreUse>,
    /// Calls that failed, in call order.
    pub(crate) failures: Vec<Failure>,
    /// Launches that do not block and never returned, in call order.
    pub(crate) open_launches: Vec<OpenLaunch>,
    /// Objects still held at the end, in order of creation.
    pub(crate) unreleased: Vec<Unreleased>,
    /// Changes to the host memory under non-blocking writes, in the order in which they were seen.
    pub(crate) host_data_changes: Vec<HostDataChange>,
    /// Objects and kernel arguments that the program handled wrongly.
    pub(crate) misuses: Misuses,
    /// What advice needs beyond calls and times.
    pub(crate) facts: Facts,
    /// Annotated ranges, in the order in which they began.
    pub(crate) ranges: IndexVec<RangeId, Range>,
    /// Where the program may order or do work that the trace does not show.
    pub(crate) unseen: Unseen,
    /// Spans whose records are missing.
    pub(crate) losses: Vec<Loss>,
    /// Call stacks.
    pub(crate) sites: IndexVec<SiteId, Site>,
    /// Command names.
    pub(crate) names: IndexVec<NameId, Name>,
    /// What commands touch; commands that touch the same bytes share an entry.
    pub(crate) access_sets: IndexVec<AccessSetId, Vec<Access>>,
    /// Kernel work sizes.
    pub(crate) work_sizes: IndexVec<WorkSizeId, WorkSize>,
    /// The CPU metrics that were asked for, by name.
    pub(crate) metrics: Vec<String>,
    /// The counters behind those metrics, in the order of each [`Sample`]'s values.
    pub(crate) counters: Vec<String>,
    /// What the system's monotonic clock read at time 0, in ns.
    pub(crate) origin: u64,
    /// Ties that clock to the wall and boot clocks, if the trace does.
    pub(crate) anchor: Option<Anchor>,
    /// The name of the machine that ran the program.
    pub(crate) host: String,
    /// Whether its processes differ in their hosts' names.
    pub(crate) has_several_hosts: bool,
    /// The MPI rank of the launcher, if it had one.
    pub(crate) rank: Option<u32>,
    /// How the program that `record` started ended, be it a script; `None` if that was not seen.
    pub(crate) program_exit: Option<Exit>,
    /// What the launcher left out, if any process called OpenCL.
    pub(crate) partial: Option<crate::trace::Partial>,
    /// The processes that crashed before any OpenCL call.
    pub(crate) crashes_without_calls: Vec<Exit>,
    /// What is missing or doubtful in the trace, the warnings first.
    pub(crate) diagnostics: Diagnostics,
    /// What was found of each module and its sources, by the paths that frames give.
    pub(crate) modules: std::collections::BTreeMap<String, crate::trace::ModuleEntry>,
    /// Read it with [`added`](Self::added). It may be shorter than `calls`.
    added: Vec<[u32; 2]>,
    folded: folded::Folded,
    listed_events: Vec<Event>,
    /// The host ends of transfers that have gaps between their rows.
    host_rectangles: rustc_hash::FxHashMap<CommandId, Region>,
    spellings: Spellings,
    alike: crate::place::Alike<SiteId>,
    numbers: part::Numbers,
    namesakes: rustc_hash::FxHashMap<(NameId, SiteId), usize>,
}

impl Model {
    /// Reads a trace file, or a folder of logs.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, crate::trace::Error> {
        Self::build(&Trace::open(path)?, &|_, _| {})
    }

    /// Works out the objects of a trace that is already open.
    pub(crate) fn build(trace: &Trace, progress: Progress) -> Result<Self, crate::trace::Error> {
        let mut replay = Replay::new(trace, Default::default(), ALL_TIME);
        replay.run(Until::END, progress, &mut ())?;
        Ok(replay.finish())
    }

    /// Whether calls are missing, or may be. The `diagnostics` say why.
    pub(crate) fn lost_calls(&self) -> bool {
        self.diagnostics.has(Effect::CallsLost) || self.processes.iter().any(|it| it.incomplete)
    }

    /// The events of a wait list.
    pub(crate) fn events(&self, list: EventList) -> &[Event] {
        &self.listed_events[list.first as usize..][..list.count as usize]
    }

    /// The call that enqueued a command.
    pub(crate) fn call_of(&self, command: CommandId) -> &Call {
        &self.calls[self.commands[command].call]
    }

    /// The command that a call enqueued, if any.
    pub(crate) fn command_of(&self, call: CallId) -> Option<CommandId> {
        self.commands.binary_search_by_key(&call, |command| command.call).ok()
    }

    /// How a call failed, if it did.
    pub(crate) fn failure_of(&self, call: CallId) -> Option<&Failure> {
        self.failures.get(self.failures.binary_search_by_key(&call, |it| it.call).ok()?)
    }

    /// The first call that flushed a command: a `clFlush`, `clFinish` or release of its queue, or
    /// a wait for any command of that queue. OpenCL promises no more than that.
    pub(crate) fn flush_of(&self, command: CommandId) -> Option<CallId> {
        self.commands[command].flush
    }

    /// Whether a command's accesses are all that it touches. They are not for a command buffer,
    /// sharing with a graphics API, a migration, a native kernel, or a kernel with a pipe or with
    /// pointers that lead out of the known allocations.
    pub(crate) fn memory_is_known(&self, command: CommandId) -> bool {
        !self.commands[command].unknown_memory
    }

    /// The ends of a transfer that lie in the program's own memory.
    pub(crate) fn host_ends(&self, command: CommandId) -> &[HostTransfer] {
        let from = &self.host_transfers[self.commands[command].host_transfers_before as usize..];
        &from[..from.iter().take_while(|transfer| transfer.command == command).count()]
    }

    /// The bytes of the program's own memory that one end of a transfer covers, by address.
    pub(crate) fn host_region(&self, end: &HostTransfer) -> Region {
        let rectangle = self.host_rectangles.get(&end.command).copied();
        rectangle.unwrap_or(Region::linear(end.address, end.end - end.address))
    }

    /// Whether a wait is a blocking write, from which a driver may return before it is done.
    pub(crate) fn is_blocking_write(&self, wait: WaitId) -> bool {
        let target = self.waits[wait].target;
        matches!(target, WaitTarget::Command(id) if self.commands[id].kind == Kind::Write)
    }

    /// The process that made a call.
    pub(crate) fn process_of(&self, call: CallId) -> &Process {
        &self.processes[self.threads[self.calls[call].thread].process]
    }

    /// The annotated ranges that were open on a call's thread when it began, outermost first.
    pub(crate) fn ranges_around(&self, call: CallId) -> impl Iterator<Item = &Range> {
        let Call { thread, start, .. } = self.calls[call];
        self.threads[thread].ranges_by_depth.iter().map_while(move |peers| {
            let begun = peers.partition_point(|&index| self.ranges[index].start <= start);
            let last = &self.ranges[*peers[..begun].last()?];
            last.end.is_none_or(|end| end > start).then_some(last)
        })
    }

    /// A command's public id, such as `q2#41`.
    pub fn label(&self, command: CommandId) -> CommandLabel {
        let Command { queue, index, .. } = self.commands[command];
        CommandLabel { queue, index }
    }

    /// The command with a public id such as `q2#41`.
    pub fn find_command(&self, label: &str) -> Option<CommandId> {
        let (queue, index) = label.trim().strip_prefix(['q', 'Q'])?.split_once('#')?;
        let queue = self.queues.raw.get(queue.parse::<usize>().ok()?)?;
        let found = queue
            .commands
            .binary_search_by_key(&index.parse().ok()?, |&id| self.commands[id].index);
        Some(queue.commands[found.ok()?])
    }
}

/// A command's public id; it prints and serialises as `q2#41`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct CommandLabel {
    queue: QueueId,
    index: u32,
}

impl std::fmt::Display for CommandLabel {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}#{}", self.queue, self.index)
    }
}

impl serde::Serialize for CommandLabel {
    fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_str(self)
    }
}
