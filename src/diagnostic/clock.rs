//! What fitting the clocks notices.

/// Something that is missing, repaired or doubtful in the times.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "a field is what its name says")]
pub enum ClockNote {
    /// Something about one device's clock. `times_lost` says whether, all its notes taken
    /// together, the times of its kernels and transfers are in doubt.
    Device { id: usize, name: String, note: DeviceNote, times_lost: bool },
    /// Waits returned before their commands were done. The function and place are the first's.
    EarlyWaits { count: usize, function: &'static str, place: String },
    /// `--timing auto` left commands out to keep within its budget.
    TimingOverBudget { timed: usize, commands: usize },
    /// A process was recorded with `--timing sampled`.
    TimingSampled,
    /// A process was recorded with `--timing off`.
    TimingOff,
}

/// Something about one device's clock. `faults` has each fault's name, and how many commands had it.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "a field is what its name says")]
pub enum DeviceNote {
    /// None of its times could be used.
    Unusable { faults: Vec<(&'static str, usize)> },
    /// Some of its times were set aside. The `unplaced` commands keep their lengths.
    FalseTimes { faults: Vec<(&'static str, usize)>, only_markers: bool, unplaced: usize },
    /// Its times come from clocks with different origins.
    SeveralClocks { clocks: usize },
    /// Measured lengths were cut to fit the order, by so many nanoseconds in all.
    Shortened { commands: usize, by: i64 },
    /// Its counter wrapped.
    Wrapped { bits: u32 },
    /// Kernels were given whole turns of the counter that only a wait showed.
    TurnsAdded { kernels: usize },
    /// It was set during the run.
    Set { steps: usize },
    /// Its rate is far from the host's.
    OddRate { drift_ppm: i64 },
    /// The driver was never asked for some kernels' and transfers' times.
    Uncollected { commands: usize },
}
