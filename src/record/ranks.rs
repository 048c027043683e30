//! MPI: this process's rank, and the ranks under it.

use crate::diagnostic::TraceNote;
use crate::wire::{RANK_VARIABLES, Rank, rank_variable};
use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

/// The rank that the nearest MPI launcher gave this process. Where the variables disagree, some are
/// left from an outer launcher, and this process's ancestors had those already.
pub fn rank() -> Option<u32> {
    let given = RANK_VARIABLES.iter().filter_map(|&(name, _)| Some((name, rank_variable(name)?)));
    let given = Vec::from_iter(given);
    let &(_, first) = given.first()?;
    if given.iter().all(|&(_, rank)| rank == first) {
        return Some(first);
    }
    let newest = ancestors_environments().find_map(|environment| {
        given.iter().find(|(name, rank)| {
            let entry = format!("{name}={rank}");
            !environment.split(|&byte| byte == 0).any(|it| it == entry.as_bytes())
        })
    });
    Some(newest.map_or(first, |&(_, rank)| rank))
}

/// From the parent on, as far as the system shows them.
fn ancestors_environments() -> impl Iterator<Item = Vec<u8>> {
    let parent = |pid: &String| {
        let status = std::fs::read(format!("/proc/{pid}/status")).ok()?;
        let status = String::from_utf8_lossy(&status);
        status.lines().find_map(|line| Some(line.strip_prefix("PPid:")?.trim().to_owned()))
    };
    let pids = std::iter::successors(parent(&"self".into()), parent);
    pids.map_while(|pid| std::fs::read(format!("/proc/{pid}/environ")).ok())
}

/// Whether a command names a launcher that may start programs on other hosts.
pub fn may_reach_other_hosts(command: &Command) -> bool {
    const LAUNCHERS: [&str; 7] =
        ["mpiexec", "mpirun", "srun", "aprun", "jsrun", "ibrun", "prterun"];
    std::iter::once(command.get_program()).chain(command.get_args()).any(|argument| {
        let text = argument.to_string_lossy();
        text.split(|it: char| !it.is_alphanumeric()).any(|word| LAUNCHERS.contains(&word))
    })
}

/// A warning for each job of which only some ranks have left their files among the logs. A job in
/// which this process is itself a rank has its other ranks elsewhere.
pub fn unreached(files: impl Iterator<Item = String>) -> Vec<TraceNote> {
    let mut jobs = BTreeMap::<u32, BTreeSet<u32>>::new();
    for Rank { rank, size } in files.filter_map(|name| Rank::of_file(&name)) {
        jobs.entry(size).or_default().extend((rank < size).then_some(rank));
    }
    let notes = jobs.into_iter().filter_map(|(size, reached)| {
        let is_outer = reached.iter().all(|&rank| Rank::own().any(|it| it == Rank { rank, size }));
        let ranks = (0..size).filter(|rank| !reached.contains(rank)).take(16).collect();
        let count = size - reached.len() as u32;
        (count > 0 && !is_outer).then_some(TraceNote::RanksUnreached { ranks, count, size })
    });
    notes.collect()
}
