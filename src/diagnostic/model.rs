//! What the model notices.

/// Something that the records show to be missing or out of the ordinary.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "a field is what its name says")]
pub enum ModelNote {
    /// Threads' records break off, in this many spans.
    RecordsMissing { spans: usize },
    /// The program called these functions, which the trace describes but this build does not know.
    UnknownFunctions(Vec<String>),
    /// A signal ended a process.
    Killed { pid: u32, signal: u32 },
    /// A process ran no exit handlers, and no signal is known to have ended it.
    NoExitHandlers { pid: u32 },
    /// Legacy marker calls ran as their OpenCL 1.2 forms.
    LegacyTranslated,
    /// The program left this many calls by a `longjmp` or an exception.
    AbandonedCalls(usize),
    /// An annotation named an object that is not in the trace.
    NamedUnknownObject,
    /// An annotation ended a range where none was open.
    UnopenedRange,
    /// The program used objects whose creation is not in the trace.
    UnknownObjects {
        contexts: usize,
        queues: usize,
        memories: usize,
        kernels: usize,
        events: usize,
    },
    /// The program asked for these functions, which are not recorded.
    UnrecordedFunctions(Vec<String>),
    /// The program held more events than batches can tell apart.
    EventsMerged { events: usize },
    /// Only parts of the run were recorded or kept.
    Windows(Windows),
    /// Some threads' CPU metrics stop at their last call.
    MetricsCutShort,
    /// Some threads have no CPU metrics.
    MetricsMissing { threads: usize },
}

/// The parts of a run that a trace holds, if it is not all.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Windows {
    /// The most that one process has; `None` if the trace was not read to its end.
    pub count: Option<usize>,
    pub lacks_start: bool,
    pub lacks_end: bool,
}
