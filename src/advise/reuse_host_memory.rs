//! `reuse-host-memory`: reads land in memory that the program has just allocated and will free
//! again, and take a fault for every page.

use super::lines::{COPY_RATE, LATENCY, longest, next_of_thread, time_for};
use super::{Advice, Cure, Evidence, Scope};
use crate::explain::{Category, Changes};
use crate::model::{Command, CommandId, Kind, Model, Ns, SiteId};
use std::collections::BTreeMap;

/// The bytes that the host gives back to the system in a nanosecond; 15 to 24 were seen.
const FREEING_RATE: f64 = 20.0;

/// The reads of one line into fresh memory.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct FreshReads {
    /// The line.
    pub site: SiteId,
    /// How many there are.
    pub count: usize,
    /// The bytes that they moved in a nanosecond.
    pub rate: f64,
    /// Whether the device has memory of its own.
    pub discrete: bool,
}

/// Whether most of a read's destination was not in memory.
pub fn is_fresh(model: &Model, command: &Command) -> bool {
    command.kind == Kind::Read
        && model.facts.absent_pages.get(&command.call).is_some_and(|&share| share >= 0.5)
}

/// Whether reads go to addresses that earlier ones had filled: then the program gave those back.
/// One that keeps every result has nothing to reuse.
fn are_recycled(model: &Model, reads: &[CommandId]) -> bool {
    let mut filled = BTreeMap::new();
    let again = reads.iter().flat_map(|&id| model.host_ends(id)).filter(|host| {
        let before = filled.range(..host.end).next_back();
        let overlaps = before.is_some_and(|(_, &end)| end > host.address);
        filled.insert(host.address, host.end);
        overlaps
    });
    again.count() >= (reads.len() / 2).max(2)
}

pub fn find(scope: &Scope) -> Vec<Advice> {
    let model = scope.model;
    let mut lines = scope.by_line(|_, command| is_fresh(model, command));
    lines.retain(|_, reads| scope.running(reads) >= scope.least && are_recycled(model, reads));
    let lines = longest(lines, |(_, reads)| scope.running(reads));
    Vec::from_iter(lines.into_iter().map(|(site, reads)| {
        let warm = |id: CommandId| {
            let (command, length) = (&model.commands[id], scope.length(id));
            let faults = (length - time_for(command.bytes, COPY_RATE)).max(0);
            (id, length - (faults as f64 * model.facts.absent_pages[&command.call]) as Ns)
        };
        let freeing = |&id: &CommandId| {
            let next = next_of_thread(model, id)?;
            Some((next, time_for(model.commands[id].bytes, FREEING_RATE)))
        };
        let with = |length: &dyn Fn(CommandId) -> (CommandId, Ns), latency: Ns| Changes {
            lengths: reads.iter().map(|&id| length(id)).collect(),
            latencies: reads.iter().map(|&id| (id, latency)).collect(),
            sooner: reads.iter().filter_map(freeing).collect(),
            ..Changes::default()
        };
        // A driver that copies through a buffer of its own ends that after the command.
        let changes = with(&warm, 10 * LATENCY);
        let (most, expected) = (scope.saving(&with(&|id| (id, 0), 0)), scope.saving(&changes));
        let discrete = model.facts.discrete.contains_key(&scope.device(reads[0]));
        let (count, rate) = (reads.len(), scope.rate(&reads));
        Advice {
            cure: Cure::ReuseHostMemory,
            evidence: Evidence::FreshReads(FreshReads { site, count, rate, discrete }),
            part: Some(Category::Transfer),
            sites: vec![site],
            gain: scope.gain(most, Some(expected)),
            changes: Some(changes),
        }
    }))
}
