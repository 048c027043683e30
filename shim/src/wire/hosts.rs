//! What tells one host from another, and one rank of an MPI job from the next.

/// Whether the boot clock's gaining this much on the monotonic one shows a suspend. On Windows both
/// run on through one, and only drift apart.
pub fn shows_sleep(gain_ns: i64) -> bool {
    cfg!(not(windows)) && gain_ns >= 100_000_000
}

/// Checksums that tell what two processes share. Each is 0 where the system does not say.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct HostIds {
    /// Of the running kernel. Its containers share it, whatever names they have.
    pub kernel: u32,
    /// Of what a time namespace adds to that kernel's clocks.
    pub clock: u32,
    /// Of the namespace in which pids count.
    pub pids: u32,
}

impl HostIds {
    /// In the order in which they are written.
    pub fn words(self) -> [u32; 3] {
        [self.kernel, self.clock, self.pids]
    }

    /// The reverse.
    pub fn from_words([kernel, clock, pids]: [u32; 3]) -> Self {
        Self { kernel, clock, pids }
    }
}

/// The variables in which MPI launchers give a rank, and the number of ranks. One that another
/// launcher may leave behind, or that an outer one sets, comes later.
pub const RANK_VARIABLES: [(&str, Option<&str>); 7] = [
    ("OMPI_COMM_WORLD_RANK", Some("OMPI_COMM_WORLD_SIZE")),
    ("PMI_RANK", Some("PMI_SIZE")),
    // MPICH's `-pmi-port`.
    ("PMI_ID", None),
    ("PMIX_RANK", None),
    ("MV2_COMM_WORLD_RANK", Some("MV2_COMM_WORLD_SIZE")),
    ("PALS_RANKID", None),
    ("SLURM_PROCID", Some("SLURM_STEP_NUM_TASKS")),
];

/// The number in such a variable of this process.
pub fn rank_variable(name: &str) -> Option<u32> {
    std::env::var(name).ok()?.trim().parse().ok()
}

/// A rank of a job. Each that loads the shim leaves an empty file in the folder of logs, so that
/// the launcher can tell which it never reached.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Rank {
    /// From 0.
    pub rank: u32,
    /// How many the job has.
    pub size: u32,
}

impl Rank {
    /// All that this process's environment claims.
    pub fn own() -> impl Iterator<Item = Self> {
        RANK_VARIABLES.into_iter().filter_map(|(rank, size)| {
            Some(Self { rank: rank_variable(rank)?, size: rank_variable(size?)? })
        })
    }

    /// The name of its file.
    pub fn file_name(self) -> String {
        format!("rank-{}-of-{}", self.rank, self.size)
    }

    /// The rank whose file has this name.
    pub fn of_file(name: &str) -> Option<Self> {
        let (rank, size) = name.strip_prefix("rank-")?.split_once("-of-")?;
        Some(Self { rank: rank.parse().ok()?, size: size.parse().ok()? })
    }
}
