//! `bound-backlog`: the host enqueues for a set time, as if each command ran at once, and then a
//! wait blocks behind them all. A set number of commands before a wait is healthy.

use super::{Advice, Cure, Evidence, Pile, Scope};
use crate::explain::WaitLine;
use crate::model::{CommandId, Function, Model, Ns, SiteId, WaitId, WaitTarget};
use std::collections::BTreeSet;

/// The fewest commands that count as a backlog.
const LEAST_DEPTH: usize = 16;

/// A line that waits behind many commands.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Backlog {
    /// The waiting function, and its line.
    pub wait: (Function, SiteId),
    /// How long it blocks each time.
    pub blocked: Ns,
    /// For a transfer, its own length.
    pub own: Option<Ns>,
    /// How many commands are not yet done when it begins.
    pub depth: usize,
    /// The line of the last of them.
    pub commands: SiteId,
    /// The time for which the host enqueues them, if that is set and their number is not.
    pub period: Option<Ns>,
}

/// What was enqueued before a wait, since the last one of its line.
struct Burst {
    wait: WaitId,
    commands: std::ops::Range<usize>,
    /// From the first enqueue to the wait.
    time: Ns,
}

pub fn find(scope: &Scope) -> Vec<Advice> {
    let advice = scope.waits.iter().take(3).filter_map(|line| {
        let backlog = backlog(scope, line).filter(|it| it.period.is_some())?;
        // The last command and the transfer itself are still waited for.
        let each = backlog.own.unwrap_or(0) + backlog.blocked / backlog.depth as Ns;
        Some(Advice {
            cure: Cure::BoundBacklog,
            evidence: Evidence::Backlog(backlog),
            part: None,
            sites: vec![backlog.commands, line.site],
            gain: scope.gain(line.blocked, Some(line.blocked - each * line.waits.len() as Ns)),
            changes: None,
        })
    });
    advice.collect()
}

/// The transfer that blocks longest, if it only seems slow, and the backlog before it is healthy.
pub fn behind_a_transfer(scope: &Scope) -> Option<Backlog> {
    backlog(scope, scope.waits.first()?)
        .filter(|it| it.period.is_none() && it.own.is_some_and(|own| own < it.blocked / 10))
}

/// Whether the waits of a line are what limits how much the host enqueues in a set time.
pub fn paces(scope: &Scope, line: &WaitLine) -> bool {
    rarer(scope, line).any(|it| period(scope.model, &bursts(scope, it)).is_some())
}

/// A wait that comes at even times, each after many of a line's. With commands of one length, a
/// host that enqueues by the clock looks just like one that counts.
pub fn frame_around(scope: &Scope, line: &WaitLine) -> Option<Pile> {
    let frame = rarer(scope, line).find(|it| {
        let bursts = bursts(scope, it);
        let usual = usual(&bursts);
        usual.len() >= 2
            && usual.iter().all(|it| it.1 >= LEAST_DEPTH)
            && spread(usual[0].0, usual[usual.len() - 1].0) < 0.1
    });
    frame.map(|it| Pile::Before(it.function, it.site))
}

fn rarer<'a>(scope: &Scope<'a>, line: &WaitLine) -> impl Iterator<Item = &'a WaitLine> {
    scope.waits.iter().take(8).filter(|it| it.waits.len() * 2 < line.waits.len())
}

fn backlog(scope: &Scope, line: &WaitLine) -> Option<Backlog> {
    let (model, clock) = (scope.model, &scope.explain.analysis().clock);
    let bursts = bursts(scope, line);
    let burst @ &Burst { wait, .. } = bursts.get(bursts.len() / 2)?;
    let entry = model.calls[model.waits[wait].call].start;
    let commands = burst.commands.clone().map(CommandId::new);
    let mut pending = commands.filter(|&id| clock.placed(id).end > entry);
    let (last, depth) = (pending.next_back()?, pending.count() + 1);
    let own = match model.waits[wait].target {
        WaitTarget::Command(id) => Some(clock.placed(id).end - clock.placed(id).start),
        _ => None,
    };
    (depth >= LEAST_DEPTH && scope.replayer.is_some()).then(|| Backlog {
        wait: (line.function, line.site),
        blocked: line.blocked / line.waits.len() as Ns,
        own,
        depth,
        commands: model.line_of(model.commands[last].call),
        period: period(model, &bursts),
    })
}

fn bursts(scope: &Scope, line: &WaitLine) -> Vec<Burst> {
    let model = scope.model;
    let burst = |before: Option<WaitId>, wait: WaitId| {
        let (before, after) = (before.map(|it| model.waits[it].call), model.waits[wait].call);
        let first = model.commands.raw.partition_point(|it| Some(it.call) <= before);
        let end = model.commands.raw.partition_point(|it| it.call < after);
        let start = model.calls[after].start;
        let began = (first < end).then(|| model.call_of(CommandId::new(first)).start);
        Burst { wait, commands: first..end, time: start - began.unwrap_or(start) }
    };
    // The first is the most telling, since a cold host enqueues fewer in the same time.
    let first = burst(line.waits[0].index().checked_sub(1).map(WaitId::new), line.waits[0]);
    let first = Some(first).filter(|it| it.commands.len() >= LEAST_DEPTH && line.waits.len() > 1);
    first.into_iter().chain(line.waits.windows(2).map(|it| burst(Some(it[0]), it[1]))).collect()
}

/// The lengths and counts of most bursts, the shortest first. A burst may be late, since a thread
/// can lose its processor, but never early.
fn usual(bursts: &[Burst]) -> Vec<(Ns, usize)> {
    let mut sorted = Vec::from_iter(bursts.iter().map(|it| (it.time, it.commands.len())));
    sorted.sort_unstable();
    sorted.truncate((sorted.len() * 3).div_ceil(4));
    sorted
}

fn spread(low: Ns, high: Ns) -> f64 {
    (high - low) as f64 / high as f64
}

/// The length of most bursts, if their lengths agree far better than their counts do.
fn period(model: &Model, bursts: &[Burst]) -> Option<Ns> {
    let usual = usual(bursts);
    let (&(shortest, _), &(longest, _)) = (usual.first()?, usual.last()?);
    let counts = || usual.iter().map(|it| it.1);
    let (fewest, most) = (counts().min()?, counts().max()?);
    let times = spread(shortest, longest);
    let is_set = times < 0.02 && spread(fewest as Ns, most as Ns) > 3.0 * times;
    let varies = usual.len() >= 3 && fewest >= LEAST_DEPTH && most - fewest >= 2;
    (varies && is_set && is_even(model, &bursts[bursts.len() / 2])).then_some(shortest)
}

/// Whether the host enqueued throughout a burst. A frame that sleeps for the rest of its time does not.
fn is_even(model: &Model, burst: &Burst) -> bool {
    let starts = burst.commands.clone().map(|id| model.call_of(CommandId::new(id)).start);
    let first = starts.clone().next().unwrap_or(0);
    let quarters = BTreeSet::from_iter(starts.map(|at| (at - first) * 4 / burst.time.max(1)));
    quarters.len() >= 4
}
