//! The totals that a report and a comparison both give.

use crate::explain;
use crate::model::Ns;
use serde::Serialize;

/// How much a trace holds. With `--from` or `--to`, calls, commands and edges are counted within them.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Counts {
    /// Processes that called OpenCL.
    processes: usize,
    /// Threads that called OpenCL or ran a callback.
    threads: usize,
    /// Contexts.
    contexts: usize,
    /// Command queues.
    queues: usize,
    /// OpenCL calls.
    calls: usize,
    /// Enqueued commands.
    commands: usize,
    /// Wait-list entries that name a command of another queue.
    cross_queue_edges: usize,
}

impl From<explain::Counts> for Counts {
    fn from(counts: explain::Counts) -> Self {
        Self {
            processes: counts.processes,
            threads: counts.threads,
            contexts: counts.contexts,
            queues: counts.queues,
            calls: counts.calls,
            commands: counts.commands,
            cross_queue_edges: counts.cross_queue_edges,
        }
    }
}

/// How far transfers overlapped kernels on the same device.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Overlap {
    /// Time in which any kernel ran.
    compute_ns: Ns,
    /// Time in which any transfer ran.
    transfer_ns: Ns,
    /// Time in which both did.
    overlapped_ns: Ns,
    /// More that could have overlapped: both were ready, but the driver ran them in turn.
    missed_ns: Ns,
    /// More that could have overlapped, but for dependencies, queue order or the host.
    forbidden_ns: Ns,
}

impl From<explain::Overlap> for Overlap {
    fn from(overlap: explain::Overlap) -> Self {
        Self {
            compute_ns: overlap.compute,
            transfer_ns: overlap.transfer,
            overlapped_ns: overlap.overlapped,
            missed_ns: overlap.missed,
            forbidden_ns: overlap.forbidden,
        }
    }
}
