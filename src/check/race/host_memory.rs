//! Races on the program's own memory: two unordered transfers share bytes of it, and one is a
//! read, which writes them.

use super::live::{EntryId, Ranges};
use super::overlap::{Overlap, covers, overlap};
use super::reach::Reach;
use super::verdict::unseen_order;
use crate::check::facts::{Facts, Tally};
use crate::check::memory::rooted;
use crate::check::{Finding, FindingKind};
use crate::graph::State;
use crate::model::{CommandId, HostTransfer, Mode, Model, ProcessId};
use rustc_hash::FxHashMap;

/// How many of the nearest transfers that may be pending each one is compared with.
const COMPARED: usize = 32;

/// `is_reported` picks the reads that already have a finding for their host memory.
pub fn find(facts: &Facts, is_reported: impl Fn(CommandId) -> bool) -> Vec<Finding> {
    let (model, graph) = (facts.model, facts.graph);
    if !is_possible(model) {
        return Vec::new();
    }
    let held = crate::check::hang::never_unblocked(facts);
    let runs = |id| !held.contains(&id) && graph.state(id) != State::Failed;
    let mut ends = Vec::from_iter(model.host_transfers.iter().filter(|it| it.address < it.end));
    ends.retain(|end| runs(end.command));
    ends.sort_by_key(|end| graph.rank(graph.command(end.command)));

    let (mut reach, mut tally) = (None, Tally::new());
    // For each process, the transfers out of its memory and those into it.
    let mut pending = FxHashMap::<ProcessId, [Ranges; 2]>::default();
    let mut retired = Vec::new();
    for (index, &end) in ends.iter().enumerate() {
        let (region, call) = (model.host_region(end), model.call_of(end.command));
        let pending = pending.entry(model.threads[call.thread].process).or_default();
        let (mut compared, mut rival) = (0, None);
        let conflicting = pending.iter().rev().take(if end.to_host { 2 } else { 1 });
        for entry in conflicting.flat_map(|ranges| ranges.near(&region)) {
            let other = ends[entry as usize];
            let other_region = model.host_region(other);
            if facts.known_done(other.command) <= call.start {
                retired.push((entry, other.to_host, other_region));
                continue;
            }
            compared += 1;
            if compared > COMPARED {
                break;
            }
            if other.command == end.command
                || !matches!(overlap(&other_region, &region, &mut 0), Overlap::At(_))
            {
                continue;
            }
            let reach = reach.get_or_insert_with(|| Reach::by_what_is_known(facts));
            match reach.ask(other.command, end.command) {
                // Whatever races with that one races with this one too.
                Some(true) if end.to_host && covers(&region, &other_region) => {
                    retired.push((entry, other.to_host, other_region))
                }
                Some(false)
                    if !is_reported(other.command) && !race_on_device(model, other, end) =>
                {
                    rival = Some(other);
                    break;
                }
                _ => {}
            }
        }
        for (entry, to_host, region) in retired.drain(..) {
            pending[usize::from(to_host)].remove(&region, entry);
        }
        pending[usize::from(end.to_host)].insert(&region, index as EntryId);
        if let Some(other) = rival.filter(|it| facts.is_pair_due([it.command, end.command]))
            && !model.commands[end.command].is_past
        {
            let pair = if other.command < end.command { [other, end] } else { [end, other] };
            let mut sites = pair.map(|it| model.stack_of(facts.call(it.command)));
            sites.sort_unstable();
            let doubt = doubt(facts, pair);
            tally.add((sites, doubt), 1, || describe(facts, pair, doubt));
        }
    }
    tally.findings
}

/// Not if there is no read, or all transfers are on one in-order queue.
fn is_possible(model: &Model) -> bool {
    let commands = model.host_transfers.iter().map(|end| &model.commands[end.command]);
    let first = commands.clone().next().map(|command| command.queue);
    model.host_transfers.iter().any(|end| end.to_host)
        && commands.into_iter().any(|it| it.out_of_order || Some(it.queue) != first)
}

/// Such a pair is reported for that, and one order cures both.
fn race_on_device(model: &Model, one: &HostTransfer, other: &HostTransfer) -> bool {
    let [one, other] = [one, other].map(|end| rooted(model, &model.commands[end.command]));
    one.into_iter().any(|(a, root)| {
        other.clone().any(|(b, other_root)| {
            root == other_root
                && (a.mode != Mode::Read || b.mode != Mode::Read)
                && overlap(&a.region, &b.region, &mut 0) != Overlap::Disjoint
        })
    })
}

fn doubt(facts: &Facts, [first, second]: [&HostTransfer; 2]) -> Option<&'static str> {
    let [one, other] = [first, second].map(|end| facts.model.commands[end.command].accesses);
    if first.to_host && second.to_host && first.address == second.address && one == other {
        Some("both read the same bytes of one object, so it is a race only if those change")
    } else {
        Some(unseen_order(facts, [first.command, second.command])?.note()?.0)
    }
}

fn describe(facts: &Facts, pair: [&HostTransfer; 2], doubt: Option<&str>) -> Finding {
    let (model, commands) = (facts.model, pair.map(|end| end.command));
    let [first, second] = commands.map(|command| facts.describe(command));
    let (kind, verb) = match doubt {
        Some(_) => (FindingKind::PossibleRace, "possibly race"),
        None => (FindingKind::Race, "race"),
    };
    let how = match pair.map(|end| end.to_host) {
        [true, true] => "both read into it",
        [false, _] => "the second reads into what the first may still be sending",
        [true, false] => "the second sends what the first may still be reading in",
    };
    let message =
        format!("{first} and {second} {verb} on host memory: {how}, and nothing orders them");

    let [first, second] = commands.map(|command| model.label(command));
    let [queue, other_queue] = commands.map(|command| model.commands[command].queue);
    let listed = format!("put the event of {first} in the wait list of {second}");
    let order = match model.queues[queue].context == model.queues[other_queue].context {
        true if queue == other_queue => listed,
        true => format!("{listed} and flush {queue}"),
        false => format!("enqueue {second} only after a wait for {first}"),
    };
    let help = match pair.map(|end| end.to_host) {
        [true, true] => format!(
            "give each read host memory of its own; or, if the data of {first} is not needed, {order}"
        ),
        [false, _] => format!("give {second} host memory of its own, or {order}"),
        [true, false] => order,
    };
    let finding = Finding::new(kind, message, facts.cure_at(facts.call(commands[1]), help));
    let finding = pair.into_iter().fold(finding, |finding, end| {
        let verb = if end.to_host { "writes" } else { "reads" };
        finding
            .at(facts.call(end.command), format!("{} {verb} that memory", model.label(end.command)))
    });
    finding.about(commands).noting(doubt.map(String::from))
}
