//! The environment variables by which the launcher, or a user without it, sets up the shim.

/// The folder that takes the logs.
pub const OUTPUT: &str = "CLWEAVE_OUTPUT";
/// `auto`, `all`, `sampled` or `off`.
pub const TIMING: &str = "CLWEAVE_TIMING";
/// What `auto` lets timing add to the run, in percent.
pub const BUDGET: &str = "CLWEAVE_BUDGET";
/// `caller` or `full`.
pub const STACKS: &str = "CLWEAVE_STACKS";
/// `1` to compare every byte of the host memory under pending writes, and not a sample.
pub const WATCH_HOST_DATA: &str = "CLWEAVE_WATCH_HOST_DATA";
/// `1` to add `-cl-kernel-arg-info` to builds.
pub const KERNEL_ARG_INFO: &str = "CLWEAVE_KERNEL_ARG_INFO";
/// `1` to run the legacy marker calls as their 1.2 forms.
pub const TRANSLATE_LEGACY: &str = "CLWEAVE_TRANSLATE_LEGACY";
/// The most bytes of logs that the folder may hold.
pub const MAX_SIZE: &str = "CLWEAVE_MAX_SIZE";
/// The most events that a process holds for their times.
pub const MAX_HELD_EVENTS: &str = "CLWEAVE_MAX_HELD_EVENTS";
/// `paused` or `recording`: the state in which a process begins whose recording can be switched. If
/// it is empty or not set, the whole run is recorded.
pub const START: &str = "CLWEAVE_START";
/// How many milliseconds at the end of the run are kept. If it is 0 or not set, all are.
pub const LAST: &str = "CLWEAVE_LAST";
/// The CPU counters to read, by name, with commas between. Only the launcher sets it, since the
/// names of a sample's values reach the trace through the launcher.
pub const COUNTERS: &str = "CLWEAVE_COUNTERS";

/// About a billion calls.
pub const DEFAULT_MAX_SIZE: u64 = 16 << 30;
/// A driver's event takes up to 1 KiB.
pub const DEFAULT_MAX_HELD_EVENTS: u64 = 1 << 16;

/// In percent.
pub const DEFAULT_BUDGET: f64 = 5.0;
/// How many of a process's first commands `auto` times, whatever that costs.
pub const ALWAYS_TIMED: u64 = 2000;

/// A budget as people type it: `5`, `2.5` or `10%`.
pub fn parse_budget(text: &str) -> Option<f64> {
    let number = text.trim().strip_suffix('%').unwrap_or(text).trim().parse().ok();
    number.filter(|percent: &f64| percent.is_finite() && *percent >= 0.0)
}

/// Sorts a command by its bytes or work-items. Sizes in one class are sampled alike.
#[inline(always)]
pub fn size_class(size: u64) -> u32 {
    (size | 1).ilog2() / 2
}

/// Which commands get device times.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Timing {
    /// Every command.
    All,
    /// About one in 16, and the first few of each name.
    Sampled,
    /// None.
    Off,
    /// As many as fit the budget: all where timing is cheap, and else the first, the long and the
    /// rare ones, and a random sample of the rest.
    #[default]
    Auto,
}

impl Timing {
    /// Every mode, in the order in which they are offered.
    pub(crate) const MODES: [Self; 4] = [Self::Auto, Self::All, Self::Sampled, Self::Off];

    /// The word that options and outputs use.
    pub(crate) const fn name(self) -> &'static str {
        ["all", "sampled", "off", "auto"][self as usize]
    }

    /// The mode with that word.
    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::MODES.into_iter().find(|timing| timing.name().eq_ignore_ascii_case(name))
    }
}
