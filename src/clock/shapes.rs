//! The shapes that false times take, as far as they show before any clock is fitted.
//!
//! Each rule is given one device's commands that are still in the running, in order.

use super::{Fault, device_of, raw, seen, surely_runs};
use crate::model::{CommandId, Kind, Model};
use crate::wire::Family;
use rustc_hash::FxHashMap;

type Rule = fn(&Model, &[CommandId]) -> Vec<CommandId>;

pub(super) const ALL: [(Rule, Fault); 7] = [
    (standing_still, Fault::Constant),
    (frozen, Fault::Constant),
    (unqueued_copies, Fault::Stale),
    (repeats, Fault::Stale),
    (borrowing_markers, Fault::Stale),
    (batches, Fault::Shared),
    (ended_by_a_query, Fault::Late),
];

fn span(model: &Model, id: CommandId) -> (u64, u64) {
    let [.., start, end] = raw(model, id);
    (start, end)
}

fn is_instant(model: &Model, id: CommandId) -> bool {
    let (start, end) = span(model, id);
    start == end
}

/// All of them, if they have the same times, or a lone one the same time throughout; or if several
/// kernels each take no time.
fn standing_still(model: &Model, commands: &[CommandId]) -> Vec<CommandId> {
    let kernels = || commands.iter().filter(|&&id| model.commands[id].kind == Kind::Kernel);
    let stands_still = match *commands {
        [] => false,
        [lone] => raw(model, lone)[0] == raw(model, lone)[3],
        [first, ..] => {
            commands.iter().all(|&id| span(model, id) == span(model, first))
                || kernels().all(|&id| is_instant(model, id)) && kernels().count() > 1
        }
    };
    if stands_still { commands.to_vec() } else { Vec::new() }
}

/// Those with the times that most work has, if one was over before another was enqueued.
fn frozen(model: &Model, commands: &[CommandId]) -> Vec<CommandId> {
    let work = || commands.iter().copied().filter(|&id| surely_runs(model, id));
    // Boyer and Moore's vote.
    let (leader, _) = work().fold(((0, 0), 0_usize), |(leader, lead), id| match span(model, id) {
        own if lead == 0 || own == leader => (own, lead + 1),
        _ => (leader, lead - 1),
    });
    let alike = Vec::from_iter(work().filter(|&id| span(model, id) == leader));
    let is_frozen = match alike[..] {
        [first, .., last] => {
            alike.len() * 2 > work().count() && seen(model, first) < model.call_of(last).start
        }
        _ => false,
    };
    let has_those_times = |&id: &CommandId| span(model, id) == leader;
    if is_frozen { commands.iter().copied().filter(has_those_times).collect() } else { Vec::new() }
}

/// NVIDIA gives some commands no `QUEUED`, and another's start and end. Those belong to a command
/// that has a `QUEUED`, or else to the first to show them.
fn unqueued_copies(model: &Model, commands: &[CommandId]) -> Vec<CommandId> {
    let is_queued = |id: CommandId| raw(model, id)[0] != 0;
    let mut unqueued = Vec::from_iter(commands.iter().copied().filter(|&id| !is_queued(id)));
    let mut owners = FxHashMap::from_iter(unqueued.iter().rev().map(|&id| (span(model, id), id)));
    if !owners.is_empty() {
        for &id in commands.iter().filter(|&&id| is_queued(id)) {
            owners.entry(span(model, id)).and_modify(|owner| *owner = id);
        }
    }
    unqueued.retain(|&id| owners[&span(model, id)] != id);
    unqueued
}

/// Those with all four times of the one before.
fn repeats(model: &Model, commands: &[CommandId]) -> Vec<CommandId> {
    let pairs = commands.windows(2).filter(|pair| raw(model, pair[0]) == raw(model, pair[1]));
    pairs.map(|pair| pair[1]).filter(|&id| !is_instant(model, id)).collect()
}

/// Each command with the one before it in the same queue, where that is in order.
fn neighbours<'a>(
    model: &'a Model,
    commands: impl Iterator<Item = CommandId> + 'a,
) -> impl Iterator<Item = [CommandId; 2]> + 'a {
    let mut last = FxHashMap::default();
    let in_order = commands.filter(|&id| !model.commands[id].out_of_order);
    in_order.filter_map(move |id| Some([last.insert(model.commands[id].queue, id)?, id]))
}

/// AMD does not time markers and barriers. One that heads a batch gets the end of the work after it,
/// which we need not have timed; so one such case discredits them all.
fn borrowing_markers(model: &Model, commands: &[CommandId]) -> Vec<CommandId> {
    let only_orders = |&id: &CommandId| !model.commands[id].kind.is_work();
    let borrows = |[marker, next]: [CommandId; 2]| {
        let (start, end) = span(model, next);
        only_orders(&marker) && start < end && span(model, marker) == (end, end)
    };
    let mut markers = Vec::from_iter(commands.iter().copied().filter(only_orders));
    if !markers.is_empty() && !neighbours(model, commands.iter().copied()).any(borrows) {
        markers.clear();
    }
    markers
}

/// Work that runs in turn cannot have one start and one end, as clvk gives it without timers.
fn batches(model: &Model, commands: &[CommandId]) -> Vec<CommandId> {
    let work = commands.iter().copied().filter(|&id| surely_runs(model, id));
    let share =
        |&[a, b]: &[CommandId; 2]| span(model, a) == span(model, b) && !is_instant(model, a);
    neighbours(model, work).filter(share).flatten().collect()
}

/// Intel's GPU driver starts a command that needs no kernel as it submits it, and ends it whenever
/// it is first asked.
fn ended_by_a_query(model: &Model, commands: &[CommandId]) -> Vec<CommandId> {
    /// No GPU starts a command this soon after it is submitted.
    const AT_ONCE: u64 = 2_000;
    let device = commands.first().map(|&id| &model.devices[device_of(model, id)]);
    if !device.is_some_and(|it| Family::of(&it.platform, it.cpu).stamps_end_at_query()) {
        return Vec::new();
    }
    let is_late = |&id: &CommandId| {
        let ([queued, submitted, start, end], call) = (raw(model, id), model.call_of(id));
        let took = call.end().map_or(u64::MAX, |end| end.abs_diff(call.start));
        !surely_runs(model, id)
            && start.abs_diff(submitted) < AT_ONCE
            && end.saturating_sub(queued) > took
    };
    commands.iter().copied().filter(is_late).collect()
}
