//! What a program may need some host waits for.
//!
//! The trace does not show what the host does with its own memory, so the burden of proof is on
//! removal: a wait is needless only if all that it covers is known to need no wait.

mod cover;
mod host;

pub(super) use cover::Covered;

use super::facts::Facts;
use super::{Finding, race};
use crate::graph::Graph;
use crate::model::{CallId, Model, Stretch, WaitId};

/// What a host wait is there for. Of several purposes, the last in this list names it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    /// All that it covers is known to need no wait.
    Needless,
    /// Nothing that the trace shows, but something that it covers could not be checked.
    Unchecked,
    /// It keeps commands from racing, which an event could do.
    Orders,
    /// It protects host memory, or a later step of the host.
    Protects,
    /// It hands the host a result.
    Delivers,
}

/// A way in which a program may rely on a wait, other than to order commands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Reliance {
    /// A read or map brings the host data.
    Result,
    /// A command touches a `CL_MEM_USE_HOST_PTR` object.
    HostPointer,
    /// A command touches SVM or USM.
    SharedMemory,
    /// A command touches an object that is mapped.
    MappedMemory,
    /// A write sends host memory, which must stay as it is until then.
    WriteSource,
    /// The program goes on to ask for a command's times.
    Times,
    /// The program goes on to ask for a command's status.
    Status,
    /// A command has a callback.
    Callback,
    /// Another thread or a callback sets a user event.
    UserEvent,
    /// The wait reported a failure, or never returned.
    Failure,
    /// The wait is a blocking free.
    Free,
    /// No later wait covers a command.
    LastWait,
    /// A command's memory is not known.
    UnknownMemory,
    /// Kernels on other queues may use the same program-scope variables.
    ProgramVariables,
    /// An event comes from outside the trace.
    UnknownEvent,
    /// The program has a function that may enqueue and is not recorded.
    UnrecordedCall,
    /// Records are missing.
    LostRecords,
}

impl Reliance {
    fn purpose(self) -> Purpose {
        use Reliance::*;
        match self {
            Result | HostPointer | SharedMemory | MappedMemory => Purpose::Delivers,
            WriteSource | Times | Status | Callback | UserEvent | Failure | Free | LastWait => {
                Purpose::Protects
            }
            UnknownMemory | ProgramVariables | UnknownEvent | UnrecordedCall | LostRecords => {
                Purpose::Unchecked
            }
        }
    }
}

/// How far the commands that some waits cover were checked for races.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Search {
    /// All of them were.
    #[default]
    Whole,
    /// The search ran out of its budget.
    CutShort,
}

/// How much of the run some waits were judged in.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Extent {
    #[default]
    Run,
    /// Only this stretch.
    Only(Stretch),
    /// Each batch by itself.
    Batches,
}

/// How to treat races when waits are judged.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Races {
    /// Look for them.
    Search,
    /// Events will keep the commands' order, so there are none.
    KeptApart,
}

/// All that speaks against taking some waits out.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Needs {
    /// Each reliance, with one call from each line that gives rise to it.
    pub reliances: Vec<(Reliance, Vec<CallId>)>,
    /// The races, certain or possible, that the waits prevent.
    pub races: Vec<Finding>,
    /// How far races were looked for.
    pub search: Search,
    /// Where all this was looked for.
    pub extent: Extent,
    /// Whether they are also what flushes their commands.
    pub flushes: bool,
    /// Later `clWaitForEvents` that cover again all the transfers that they do, one from each line,
    /// if those are all that the host may rely on.
    pub covered_again: Vec<CallId>,
}

impl Needs {
    /// Judges some waits together.
    pub fn of(model: &Model, graph: &Graph, waits: &[WaitId], races: Races) -> Self {
        if waits.is_empty() {
            return Self::default();
        }
        let facts = Facts::new(model, graph);
        let (covered, whole) = cover::covered(model, graph, waits);
        let (races, search) = match races {
            _ if !whole => (Vec::new(), Search::CutShort),
            _ if !race::is_possible(model) => (Vec::new(), Search::Whole),
            Races::KeptApart => (Vec::new(), Search::Whole),
            Races::Search => race::prevented_by(&facts, waits, &covered),
        };
        let is_flushed_by_its_wait = |it: &Covered| {
            let wait = model.waits[it.wait].call;
            // A loop that polls may have a flush in it.
            let is_part = |flush: CallId| {
                let [call, whole] = [flush, wait].map(|it| &model.calls[it]);
                flush == wait
                    || flush > wait
                        && call.thread == whole.thread
                        && call.depth == whole.depth
                        && Some(call.start) < whole.end()
            };
            it.node.command().and_then(|id| model.flush_of(id)).is_some_and(is_part)
        };
        let (mut reliances, covered_again) = host::reliances(&facts, waits, &covered);
        // The end of a batch is not that of the run.
        reliances.retain(|it| model.part.is_last || it.0 != Reliance::LastWait);
        Self {
            reliances,
            races,
            search,
            extent: model.dense_stretch().map_or(Extent::Run, Extent::Only),
            flushes: covered.iter().any(is_flushed_by_its_wait),
            covered_again,
        }
    }

    /// What the waits are there for.
    pub fn purpose(&self) -> Purpose {
        let least = if self.extent == Extent::Run { Purpose::Needless } else { Purpose::Unchecked };
        self.seen_purpose().max(least)
    }

    /// The same within their [`extent`](Self::extent).
    pub fn seen_purpose(&self) -> Purpose {
        let others = [
            (!self.races.is_empty(), Purpose::Orders),
            (self.search != Search::Whole, Purpose::Unchecked),
        ];
        let others = others.into_iter().filter_map(|(applies, purpose)| applies.then_some(purpose));
        let purposes = self.reliances.iter().map(|(reliance, _)| reliance.purpose()).chain(others);
        purposes.max().unwrap_or(Purpose::Needless)
    }

    /// Whether the host has nothing else to tell it that a result or a user event has come.
    pub fn is_only_signal(&self) -> bool {
        let signals = |(reliance, _): &(Reliance, _)| {
            reliance.purpose() == Purpose::Delivers || *reliance == Reliance::UserEvent
        };
        self.covered_again.is_empty() && self.reliances.iter().any(signals)
    }
}
