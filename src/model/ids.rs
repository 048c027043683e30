//! Typed indices. Each counts from 0 in order of creation, across the whole trace.
//!
//! A batch of a long trace numbers some anew, so outputs give their [number](super::Model::number).

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident $($shown:literal)?;)*) => {$(
        index_vec::define_index_type! {
            $(#[$doc])*
            pub struct $name = u32;
            $(DISPLAY_FORMAT = $shown;)?
        }
    )*};
}

ids! {
    /// A process that called OpenCL.
    ProcessId "{}";
    /// A host thread.
    ThreadId "{}";
    /// A device, as one process saw it.
    DeviceId "{}";
    /// A context.
    ContextId "{}";
    /// A command queue, shown as `q2`.
    QueueId "q{}";
    /// A buffer, image, pipe or shared allocation.
    MemoryId;
    /// A kernel object.
    KernelId;
    /// A user event.
    UserEventId "{}";
    /// An event whose creation is not in the trace.
    UnknownEventId "{}";
    /// A semaphore.
    SemaphoreId "{}";
    /// A row of the model's calls. Outputs give its [number](super::Model::call_number) instead.
    CallId "{}";
    /// A command. Commands are in the order in which their calls began.
    CommandId "{}";
    /// A call that blocks the host until commands are done.
    WaitId "{}";
    /// One run of one of the program's callbacks.
    CallbackId "{}";
    /// A distinct call stack.
    SiteId "{}";
    /// A distinct command name, with its kind.
    NameId "{}";
    /// A distinct set of memory accesses.
    AccessSetId "{}";
    /// A map with its unmap.
    MappingId;
    /// An annotated range.
    RangeId;
    /// A distinct work size.
    WorkSizeId "{}";
}
