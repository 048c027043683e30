//! The names of the cures.

/// What to do. The manual's page on advice has a before and after for each.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Cure {
    /// A wait does nothing.
    RemoveWait,
    /// A wait only orders commands.
    UseEvents,
    /// What a wait gives is needed later, or may be.
    WaitLater,
    /// A wait protects host memory which the next round reuses.
    DoubleBuffer,
    /// A binding's destructor waits for a dropped event.
    KeepEvent,
    /// Queues take turns with nothing between them, or transfers and kernels share one.
    RunTogether,
    /// A wait blocks behind all that the host could enqueue in a set time.
    BoundBacklog,
    /// The driver held work for want of a flush.
    Flush,
    /// A device with memory of its own copies from pageable memory.
    PinMemory,
    /// Reads pay for page faults in fresh host memory.
    ReuseHostMemory,
    /// A map for writing first copies out contents that the host overwrites.
    InvalidateMap,
    /// One line makes many small transfers in a row.
    BatchTransfers,
    /// The same bytes are sent again to memory that nothing changed.
    UploadOnce,
    /// The same source and options are built again.
    BuildOnce,
    /// Buffers, kernels, queues or contexts are made and released in the loop.
    ReuseObjects,
    /// Work-groups leave lanes empty.
    WorkGroupSize,
    /// Launches are too small for the device.
    MoreWorkItems,
    /// Starting commands takes the time.
    FewerLaunches,
    /// A kernel takes the time.
    SpeedUpKernel,
    /// The host takes the time.
    SpeedUpHost,
    /// Transfers take the time.
    MoveLess,
}

impl Cure {
    /// Whether it says what to change, and not only what is slow.
    pub fn is_exact(self) -> bool {
        use Cure::*;
        !matches!(self, FewerLaunches | SpeedUpKernel | SpeedUpHost | MoveLess)
    }
}
