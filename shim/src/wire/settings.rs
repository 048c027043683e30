//! The environment variables by which the launcher, or a user without it, sets up the shim.

/// The folder that takes the logs.
pub const OUTPUT: &str = "CLWEAVE_OUTPUT";
/// `all`, `sampled` or `off`.
pub const TIMING: &str = "CLWEAVE_TIMING";
/// `caller` or `full`.
pub const STACKS: &str = "CLWEAVE_STACKS";
/// `1` to compare every byte of the host memory under pending writes, and not a sample.
pub const WATCH_HOST_DATA: &str = "CLWEAVE_WATCH_HOST_DATA";
/// `1` to run the legacy marker calls as their 1.2 forms.
pub const TRANSLATE_LEGACY: &str = "CLWEAVE_TRANSLATE_LEGACY";
/// The most bytes of logs that the folder may hold.
pub const MAX_SIZE: &str = "CLWEAVE_MAX_SIZE";
/// The most events that a process holds for their times.
pub const MAX_HELD_EVENTS: &str = "CLWEAVE_MAX_HELD_EVENTS";
/// The CPU counters to read, by name, with commas between. Only the launcher sets it, since the
/// names of a sample's values reach the trace through the launcher.
pub const COUNTERS: &str = "CLWEAVE_COUNTERS";

/// About a billion calls.
pub const DEFAULT_MAX_SIZE: u64 = 16 << 30;
/// A driver's event takes up to 1 KiB.
pub const DEFAULT_MAX_HELD_EVENTS: u64 = 1 << 16;

/// Which commands get device times.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Timing {
    /// Every command.
    #[default]
    All,
    /// About one in 16, and the first few of each name.
    Sampled,
    /// None.
    Off,
}

impl Timing {
    /// The word that options and outputs use.
    pub(crate) const fn name(self) -> &'static str {
        ["all", "sampled", "off"][self as usize]
    }

    /// The mode with that word.
    pub(crate) fn named(name: &str) -> Option<Self> {
        [Self::All, Self::Sampled, Self::Off].into_iter().find(|timing| timing.name() == name)
    }
}
