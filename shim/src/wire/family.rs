//! The drivers whose habits change what the shim may ask, or how an answer is read.

/// The driver behind a device.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Family {
    /// Any driver for the host's own processor.
    Cpu,
    /// NVIDIA's.
    Nvidia,
    /// AMD's ROCm and Windows drivers.
    Amd,
    /// Intel's compute runtime for GPUs.
    IntelGpu,
    /// One of which nothing is known.
    Other,
}

impl Family {
    /// By `CL_PLATFORM_NAME`, and whether the device's type includes `CL_DEVICE_TYPE_CPU`.
    pub fn of(platform: &str, is_cpu: bool) -> Self {
        match () {
            _ if is_cpu => Self::Cpu,
            _ if platform.contains("NVIDIA CUDA") => Self::Nvidia,
            _ if platform.contains("AMD Accelerated Parallel Processing") => Self::Amd,
            _ if platform.contains("Intel(R) OpenCL") => Self::IntelGpu,
            _ => Self::Other,
        }
    }

    /// Whether any query about an event may run that event's callbacks on the asking thread.
    pub fn query_may_run_callbacks(self) -> bool {
        matches!(self, Self::IntelGpu | Self::Other)
    }

    /// Whether a query about a finished command may wait for all the work submitted since.
    pub fn query_may_wait(self) -> bool {
        self == Self::IntelGpu
    }

    /// Whether asking for an unfinished command's status enqueues a marker.
    pub fn status_query_enqueues(self) -> bool {
        self == Self::Amd
    }

    /// Whether a marker or barrier with a profiled event stalls the device.
    pub fn timed_marker_stalls(self) -> bool {
        self == Self::IntelGpu
    }

    /// Whether one more marker holds up the work around it. On AMD it ends a batch.
    pub fn marker_disturbs(self) -> bool {
        self == Self::Amd || self.timed_marker_stalls()
    }

    /// Whether a command that needs no kernel ends, by its times, when it is first asked about.
    pub fn stamps_end_at_query(self) -> bool {
        self == Self::IntelGpu
    }
}
