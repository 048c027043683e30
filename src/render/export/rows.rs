//! The tables that JSON, CSV and Parquet share, each with its columns. The doc comments are the descriptions
//! in `docs/schemas/export.json`.

use super::cells::{Field, Origin};
use super::folder::Folder;
use super::stacks::Site;
use crate::clock::{Health, Quality};
use crate::graph::{NodeLabel, State};
use crate::metrics::Value;
use crate::model::{CommandLabel, ContextId, DeviceId, Ns, ProcessId, QueueId, ThreadId};
use crate::render::json::{MetricTotals, Stream};
use serde::Serialize;
use std::io;

/// Declares a struct for each table's rows, and `Tables`, which holds them all. serde cannot name
/// the columns of an empty table, so this also gives their names to a [`Folder`].
macro_rules! tables {
    ($(
        $(#[$about:meta])*
        $table:ident: $row:ident $(<$lifetime:lifetime>)? {
            $($(#[$doc:meta])* $column:ident: $type:ty,)*
        }
    )*) => {
        $(
            #[derive(Serialize)]
            #[cfg_attr(test, derive(schemars::JsonSchema))]
            pub struct $row $(<$lifetime>)? {
                $($(#[$doc])* pub $column: $type,)*
            }
        )*

        #[derive(Serialize)]
        #[cfg_attr(test, derive(schemars::JsonSchema))]
        pub struct Tables<'a> {
            $($(#[$about])* pub $table: Stream<'a, $row $(<$lifetime>)?>,)*
        }

        impl<'a> Tables<'a> {
            pub fn write(self, folder: &mut dyn Folder) -> io::Result<()> {
                let mut cells = Vec::new();
                $(
                    let columns = [$(<$type>::columns(stringify!($column))),*].concat();
                    let table = folder.table(stringify!($table), &columns)?;
                    for row in self.$table.into_entries() {
                        cells.clear();
                        $(row.$column.add_to(&mut cells);)*
                        table.add(&cells)?;
                    }
                )*
                Ok(())
            }
        }
    };
}

tables! {
    /// The processes that called OpenCL. `exec` ends one and begins another.
    processes: Process<'a> {
        /// Its index in the list.
        id: ProcessId,
        /// The system's id.
        pid: u32,
        /// Its command line.
        argv: &'a [String],
        /// `exited`, `signal` or `unknown`.
        ending: &'static str,
        /// The signal that ended it, if one did.
        signal: Option<u32>,
        /// Whether some of its records are missing.
        incomplete: bool,
        /// The name of the host that it ran on.
        host: &'a str,
        #[serde(flatten)]
        origin: Option<Origin<'a>>,
    }

    /// The threads that called OpenCL or ran a callback.
    threads: Thread<'a> {
        /// Its index in the list.
        id: ThreadId,
        /// The id of its process.
        process: ProcessId,
        /// The system's id, as `top -H` shows it.
        tid: u64,
        /// What `pthread_self()` gives.
        pthread: u64,
        /// The last name that it was seen with.
        name: &'a str,
        /// Whether it is the driver's, and only ran the program's callbacks.
        driver: bool,
        /// Its total of each recorded CPU metric; null for one that was not read.
        metrics: MetricTotals,
    }

    /// The threads' totals of CPU metrics again, one to an entry.
    metrics: Metric {
        /// The thread's id.
        thread: ThreadId,
        /// The metric's name.
        metric: &'static str,
        /// The total; null if it was not read.
        total: Option<Value>,
    }

    /// The devices, once for each process that used them.
    devices: Device<'a> {
        /// Its index in the list.
        id: DeviceId,
        /// The id of the process.
        process: ProcessId,
        /// `CL_DEVICE_NAME`.
        name: &'a str,
        /// `CL_DEVICE_VERSION`.
        version: &'a str,
        /// `CL_DRIVER_VERSION`.
        driver: &'a str,
        /// `CL_PLATFORM_NAME`.
        platform: &'a str,
        /// The state of its clock.
        clock: Health,
        /// How far its times may be off against the host's; null if the clocks could not be aligned.
        uncertainty_ns: Option<Ns>,
    }

    /// The contexts.
    contexts: Context<'a> {
        /// Its index in the list.
        id: ContextId,
        /// The id of its process.
        process: ProcessId,
        /// The ids of its devices.
        devices: &'a [DeviceId],
        /// Whether its creation is missing from the trace.
        unknown: bool,
    }

    /// The command queues.
    queues: Queue<'a> {
        /// Its index in the list: the 2 of `q2`.
        id: QueueId,
        /// The id of its context.
        context: ContextId,
        /// The id of its device.
        device: DeviceId,
        /// Whether it was created out of order.
        out_of_order: bool,
        /// The name that the program gave it by annotation.
        label: Option<&'a str>,
        /// Whether its creation is missing from the trace.
        unknown: bool,
    }

    /// Buffers, images, pipes and shared allocations.
    memories: Memory<'a> {
        /// Its index in the list.
        id: u64,
        /// `buffer`, `sub-buffer`, `image`, `pipe` or `shared allocation`.
        kind: &'static str,
        /// The id of the object that owns its bytes: itself, or the buffer that it was made from.
        root: u64,
        /// Where it begins in `root`, in bytes.
        offset: u64,
        /// Its size in bytes; 0 if that is not known.
        size: u64,
        /// The name that the program gave it by annotation.
        label: Option<&'a str>,
        /// The id of the call that created it.
        created: Option<u64>,
        /// Whether its creation is missing from the trace.
        unknown: bool,
    }

    /// The user events.
    user_events: UserEvent {
        /// Its index in the list.
        id: u64,
        /// The id of the call that created it.
        created: u64,
        /// The id of the call that set it; null if none did.
        set: Option<u64>,
        /// The status that it was set to.
        status: Option<i32>,
    }

    /// Every OpenCL call of the program.
    calls: Call<'a> {
        /// Its index in the list, which joins it to its command in every format.
        id: u64,
        /// The function, such as `clFinish`.
        function: &'static str,
        /// The id of the calling thread.
        thread: ThreadId,
        /// When it began.
        start: Ns,
        /// When it returned; null if it never did.
        end: Option<Ns>,
        /// Its error code, 0 for success; null if it never returned.
        result: Option<i32>,
        /// How many calls and callbacks were open on its thread: above 0 in a callback.
        depth: u8,
        /// The frame that made the call, those that it was inlined into, and the user's own line.
        /// For a failed call, a new user event, or with `record --stacks full`: every frame.
        site: Site<'a>,
        /// The id of its whole stack.
        stack: u32,
    }

    /// The call stacks, each once.
    stacks: Stack {
        /// Its index in the list.
        id: u32,
        /// The ids of its frames, innermost first, loaders and bindings included.
        frames: Vec<u32>,
    }

    /// The frames of those stacks, each once. What is not known is null.
    frames: StackFrame<'a> {
        /// Its index in the list.
        id: u32,
        /// The function's demangled name.
        function: Option<&'a str>,
        /// The source file.
        file: Option<&'a str>,
        /// The line in `file`.
        line: Option<u32>,
        /// The executable or library.
        module: Option<&'a str>,
        /// The return address within `module`.
        offset: u64,
    }

    /// Every run of one of the program's callbacks.
    callbacks: Callback<'a> {
        /// Its index in the list.
        id: u64,
        /// What it was registered for, such as `event callback`.
        kind: &'static str,
        /// The id of the thread that ran it.
        thread: ThreadId,
        /// When it began.
        start: Ns,
        /// When it returned; null if it never did.
        end: Option<Ns>,
        /// The id of the call that registered it; null if that was lost.
        registered: Option<u64>,
        /// For an event callback, the event: a node, as in `edges`.
        event: Option<NodeLabel<'a>>,
        /// For an event callback, the status that it was given.
        status: Option<i32>,
        /// For a context's error callback, what the driver said.
        message: Option<&'a str>,
    }

    /// The ranges that the program marked by annotation.
    ranges: Range<'a> {
        /// The program's name for it.
        name: &'a str,
        /// The id of the thread that marked it.
        thread: ThreadId,
        /// How many other ranges were open on that thread.
        depth: u32,
        /// When it began.
        start: Ns,
        /// When it ended; null if it never did.
        end: Option<Ns>,
    }

    /// The stretches of time whose records are missing.
    losses: Loss {
        /// The id of the process.
        process: ProcessId,
        /// The id of the thread; null unless only one lost records.
        thread: Option<ThreadId>,
        /// The last moment recorded before it.
        start: Ns,
        /// The first moment recorded after it; null if there is none.
        end: Option<Ns>,
    }

    /// Every command, in the order in which their calls began.
    commands: Command<'a> {
        /// Its queue and its index in that queue, such as `q2#41`.
        id: CommandLabel,
        /// The id of its queue.
        queue: QueueId,
        /// The id of the call that enqueued it.
        call: u64,
        /// `kernel`, `read`, `write`, `copy`, `fill`, `map`, `unmap`, `migrate`, `marker`, `barrier`,
        /// `wait` or `other`.
        kind: &'static str,
        /// A kernel's name, or else the same as `kind`.
        name: &'a str,
        /// How far it got.
        state: State,
        /// When the driver took it.
        queued: Option<Ns>,
        /// When the driver handed it to the device.
        submitted: Option<Ns>,
        /// When it began to run.
        start: Option<Ns>,
        /// When it was done.
        end: Option<Ns>,
        /// Where those four times come from. With `none` they are null.
        timing: Quality,
        /// Whether its call blocks until it is done.
        blocking: bool,
        /// The bytes that a transfer, fill or map covers; 0 for other commands.
        bytes: u64,
        /// A kernel's global work size, one number for each dimension.
        global_size: Option<&'a [u64]>,
        /// A kernel's work-group size; null if the driver chose it.
        local_size: Option<&'a [u64]>,
        /// The ids of the memory objects that it touches.
        memories: Vec<u64>,
        /// The whole C++ name of a kernel whose `name` is mangled; otherwise null.
        demangled: Option<&'a str>,
    }

    /// The dependency graph: `from` ends before `to` starts.
    edges: Edge<'a> {
        /// `q2#41` for a command. Other nodes have no `#`: `enqueue:9`, `return:12`, `user_event:0`.
        from: NodeLabel<'a>,
        /// The later node.
        to: NodeLabel<'a>,
        /// Why, such as `wait_list` or `queue_order`. OpenCL guarantees all but `observed`.
        kind: &'static str,
    }
}
