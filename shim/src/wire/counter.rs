//! The CPU counters that a thread's samples can hold.

/// The least time between two readings of one thread, but for its last.
pub const SAMPLE_PERIOD_NS: u64 = 50_000;

macro_rules! counters {
    ($($(#[$doc:meta])* $variant:ident $name:literal $source:expr;)*) => {
        /// A running total that the system keeps for each thread.
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum Counter {
            $($(#[$doc])* $variant,)*
        }

        impl Counter {
            /// Every counter.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its name in a trace.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            /// Where it is read from.
            pub fn source(self) -> CounterSource {
                self.source_on(std::env::consts::ARCH)
            }

            fn generic_source(self) -> CounterSource {
                use CounterSource::*;
                use perf_event_open_sys::bindings::*;
                match self {
                    $(Self::$variant => $source,)*
                }
            }
        }
    };
}

counters! {
    /// Nanoseconds on a processor.
    CpuTime "cpu-time" Clock;
    /// Voluntary and forced switches.
    ContextSwitches "context-switches" Usage;
    /// Minor and major faults.
    PageFaults "page-faults" Usage;
    /// Processor cycles in user code.
    Cycles "cycles" Hardware(PERF_COUNT_HW_CPU_CYCLES);
    /// Instructions retired in user code.
    Instructions "instructions" Hardware(PERF_COUNT_HW_INSTRUCTIONS);
    /// Accesses to the last-level cache; on AMD, to the second level.
    CacheReferences "cache-references" Hardware(PERF_COUNT_HW_CACHE_REFERENCES);
    /// Misses in that cache.
    CacheMisses "cache-misses" Hardware(PERF_COUNT_HW_CACHE_MISSES);
    /// Branches retired.
    Branches "branches" Hardware(PERF_COUNT_HW_BRANCH_INSTRUCTIONS);
    /// Branches mispredicted.
    BranchMisses "branch-misses" Hardware(PERF_COUNT_HW_BRANCH_MISSES);
    /// Nanoseconds on a processor, as perf counts them.
    TaskClock "task-clock" Software(PERF_COUNT_SW_TASK_CLOCK);
    /// Faults in user code that needed no disk.
    MinorFaults "minor-faults" Software(PERF_COUNT_SW_PAGE_FAULTS_MIN);
}

impl Counter {
    /// Where it is read from on an architecture. On Arm the kernel's generic cache events count the
    /// first level, and all that it has of the last is reads.
    pub fn source_on(self, architecture: &str) -> CounterSource {
        use perf_event_open_sys::bindings::*;
        let result = match (architecture, self) {
            ("aarch64", Self::CacheReferences) => PERF_COUNT_HW_CACHE_RESULT_ACCESS,
            ("aarch64", Self::CacheMisses) => PERF_COUNT_HW_CACHE_RESULT_MISS,
            _ => return self.generic_source(),
        };
        CounterSource::Cache(
            PERF_COUNT_HW_CACHE_LL | PERF_COUNT_HW_CACHE_OP_READ << 8 | result << 16,
        )
    }

    /// The counters in a list such as `cycles,instructions`, unless one is unknown or there are
    /// too many.
    pub fn list(names: &str) -> Option<Vec<Self>> {
        let named = |name| Self::ALL.iter().copied().find(|counter| counter.name() == name);
        let counters: Vec<_> = names.split_terminator(',').map(named).collect::<Option<_>>()?;
        (counters.len() <= Self::ALL.len()).then_some(counters)
    }
}

/// Where a counter is read from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CounterSource {
    /// The thread's CPU clock.
    Clock,
    /// `getrusage`.
    Usage,
    /// The `PERF_TYPE_HARDWARE` event with this number.
    Hardware(u32),
    /// The `PERF_TYPE_HW_CACHE` event with this number.
    Cache(u32),
    /// The `PERF_TYPE_SOFTWARE` event with this number.
    Software(u32),
}
