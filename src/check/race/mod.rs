//! `race` and `possible-race`: two commands touch the same bytes, one writes, and nothing orders
//! them, whether or not they overlapped in this run.

mod contents;
mod detect;
mod host;
mod host_memory;
mod live;
mod mapped;
mod overlap;
mod reach;
mod unawaited;
mod verdict;

use super::facts::{Facts, Tally};
use super::waits::{Covered, Search};
use super::{Finding, Key};
use crate::diagnostic::{CheckNote, Diagnostic, Diagnostics};
use crate::graph::{Graph, Node};
use crate::model::{Access, CommandId, MemoryId, MemoryKind, Mode, Model, Ns, QueueId, WaitId};
use contents::Contents;
use detect::{Detector, Pair};
use host::HostOrder;
use index_vec::{IndexVec, index_vec};
use mapped::PartlyMapped;
use overlap::Overlap;
pub(super) use reach::Reach;
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::LazyCell;
use std::cmp::Reverse;
use verdict::{Doubt, Race};

/// Until when commands can still race with later ones.
pub struct Settled {
    /// For each command, the first moment at which the host is sure that it is done.
    pub sure: Vec<Ns>,
    /// The commands behind a user event that is not set, or a semaphore that is not signalled.
    pub held: FxHashSet<CommandId>,
}

impl Settled {
    pub fn new(model: &Model, graph: &Graph) -> Self {
        let facts = Facts::new(model, graph);
        let sure = HostOrder::new(&facts).sure[..model.commands.len()].to_vec();
        Self { sure, held: super::hang::never_unblocked(&facts) }
    }
}

pub fn find(facts: &Facts) -> (Vec<Finding>, Searched) {
    let unawaited = unawaited::find(facts);
    let describe = |race: &Race| {
        let mut finding = race.describe(facts);
        let [first, second] = race.pair.commands;
        // An order on the device would hide this race, and leave the host its stale data.
        if let Some(read) = unawaited.get(&first).filter(|it| it.wait < facts.call(second)) {
            finding.help = read.cure(facts, first);
        }
        finding
    };
    let mut found = Found::default();
    if is_possible(facts.model) {
        let host = HostOrder::new(facts);
        found = search(
            facts,
            &host,
            facts.all_known_done(),
            |pair, _, _| facts.is_pair_due(pair),
            describe,
        );
        // Apart, since these are many where they occur and would crowd out the others.
        if host.sure != facts.all_known_done() {
            // The first search has all that meets a map without an unmap.
            let open = facts.model.mappings.iter().filter(|it| it.unmap.is_none());
            let open = FxHashSet::from_iter(open.map(|it| it.map));
            let by_write = |pair, first, host_ready| {
                !open.contains(&first)
                    && facts.known_done(first) <= host_ready
                    && facts.is_pair_due(pair)
            };
            let more = search(facts, &host, &host.sure, by_write, describe);
            found.findings.extend(more.findings.into_iter().map(|it| match it.key {
                Key::Repeats(hash) => Finding { key: Key::Repeats(!hash), ..it },
                _ => it,
            }));
            found.searched.unchecked = found.searched.unchecked.max(more.searched.unchecked);
        }
    }
    found.findings.extend(host_memory::find(facts, |read| unawaited.contains_key(&read)));
    found.findings.extend(unawaited::findings(facts, &unawaited));
    (found.findings, found.searched)
}

/// The races that some waits prevent, given what they cover.
pub fn prevented_by(
    facts: &Facts,
    waits: &[WaitId],
    covered: &[Covered],
) -> (Vec<Finding>, Search) {
    let mut returns = FxHashMap::<CommandId, Ns>::default();
    for it in covered {
        let returned = Node::WaitReturn(it.wait).host_time(facts.model).unwrap_or(Ns::MAX);
        if let Some(command) = it.node.command() {
            let first = returns.entry(command).or_insert(returned);
            *first = returned.min(*first);
        }
    }
    let prevented =
        |_, first, host_ready| returns.get(&first).is_some_and(|&time| time <= host_ready);
    let host = HostOrder::without(facts, waits, covered);
    let found = search(facts, &host, &host.sure, prevented, |race| race.describe(facts));
    // Whatever else races, one prevented race settles that the waits order commands.
    let whole =
        found.searched.unchecked == 0 && (!found.searched.abridged || !found.findings.is_empty());
    (found.findings, if whole { Search::Whole } else { Search::CutShort })
}

#[derive(Default)]
struct Found {
    findings: Vec<Finding>,
    searched: Searched,
}

/// How far the search fell short.
#[derive(Default)]
pub struct Searched {
    /// Whether some commands that race were not compared with all others.
    abridged: bool,
    /// How many accesses the budget cut short.
    unchecked: usize,
}

/// `sure` says from when the host knows each command to be done. A pair counts if `wanted` accepts
/// its commands, the one that ends its earlier access, and the host's last moment before its later one.
fn search(
    facts: &Facts,
    host: &HostOrder,
    sure: &[Ns],
    wanted: impl Fn([CommandId; 2], CommandId, Ns) -> bool,
    describe: impl Fn(&Race) -> Finding,
) -> Found {
    let (model, graph) = (facts.model, facts.graph);
    let mut remaining = contested_accesses(model);
    let maps: FxHashMap<_, _> =
        model.mappings.iter().filter_map(|it| Some((it.unmap?, it.map))).collect();
    let mut detector = Detector::new(facts, sure);
    let mut partly_mapped = PartlyMapped::new(facts, sure);
    // Whoever would have released these might have ordered them too.
    let held = super::hang::never_unblocked(facts);
    let contents = LazyCell::new(|| Contents::new(model));
    let mut tally = Tally::new();
    let mut waiting = CommandId::new(0);
    for command in graph.topological().iter().filter_map(|&node| graph.node(node).command()) {
        while graph.rank(graph.command(waiting)) < graph.rank(graph.command(command)) {
            waiting += 1;
        }
        detector.horizon = model.call_of(waiting).start.min(Ns::MAX - 1);
        for (slot, access, root) in accesses(model, command) {
            if remaining[root] == 0 || held.contains(&command) {
                continue;
            }
            match maps.get(&command) {
                Some(&map) => unmap(&mut detector, map, command, access),
                None => {
                    detector.touch(root, command, slot);
                    if let Some(mapped) = &mut partly_mapped {
                        mapped.touch(
                            command,
                            access,
                            detector.end_of(command),
                            &mut detector.pairs,
                        );
                    }
                }
            }
            remaining[root] -= 1;
            if remaining[root] == 0 {
                detector.forget(root);
            }
        }
        if !detector.pairs.is_empty() {
            let mut pairs = std::mem::take(&mut detector.pairs);
            pairs.retain(|pair| {
                !super::argument_race::explains(model, pair.commands, pair.accesses)
            });
            pairs.retain(|&Pair { commands: [first, second], .. }| {
                let last = detector.end_of(first).filter(|&last| last != second);
                // Nothing leads from a past command to what was held back until it was done.
                !model.commands[second].is_past
                    && wanted(
                        [first, second],
                        last.unwrap_or(first),
                        detector.reach.host_ready(second),
                    )
            });
            let judged = pairs.into_iter().map(|it| {
                let mut race = Race::judge(facts, host, &mut detector, it);
                if race.doubt == Some(Doubt::Writes) {
                    race.is_provisional = !contents::shows_all_uses(model, &race.pair);
                    race.hint =
                        (!race.is_provisional).then(|| contents.hint(facts, &race.pair)).flatten();
                }
                race
            });
            for race in distinct(facts, judged.collect()) {
                tally.add_likeliest(race.key(facts), race.likelihood(), || describe(&race));
            }
        }
    }
    let searched = Searched { abridged: detector.abridged, unchecked: detector.unchecked };
    Found { findings: tally.findings, searched }
}

/// Whether any object could race, if enough waits were taken out.
pub fn is_possible(model: &Model) -> bool {
    contested_accesses(model).iter().any(|&count| count > 0)
}

/// The accesses of a command that can race, each with its slot and the owner of its bytes.
/// Kernels share a pipe by design.
fn accesses(model: &Model, command: CommandId) -> impl Iterator<Item = (usize, &Access, MemoryId)> {
    let set = model.access_sets[model.commands[command].accesses].iter().enumerate();
    set.filter_map(|(slot, access)| {
        let memory = &model.memories[access.memory];
        let counts = memory.kind != MemoryKind::Pipe && access.region.bytes() > 0;
        counts.then_some((slot, access, memory.root))
    })
}

/// How often each object is touched, or 0 if it cannot race: it is never written, or it is never
/// mapped and stays on one in-order queue.
fn contested_accesses(model: &Model) -> IndexVec<MemoryId, usize> {
    #[derive(Clone, Default)]
    struct Uses {
        count: usize,
        queue: Option<QueueId>,
        contested: bool,
        written: bool,
    }
    let mut uses = index_vec![Uses::default(); model.memories.len()];
    for (id, command) in model.commands.iter_enumerated() {
        for (_, access, root) in accesses(model, id) {
            let uses: &mut Uses = &mut uses[root];
            uses.count += 1;
            uses.written |= access.mode != Mode::Read;
            uses.contested |= command.out_of_order
                || command.kind == crate::model::Kind::Map
                || *uses.queue.get_or_insert(command.queue) != command.queue;
        }
    }
    uses.iter().map(|uses| if uses.contested && uses.written { uses.count } else { 0 }).collect()
}

/// A map's access lasts until its unmap, so all that is left to check is their own order.
fn unmap<'a>(detector: &mut Detector<'a>, map: CommandId, unmap: CommandId, access: &'a Access) {
    if access.mode != Mode::Read && detector.reach.is_before(map, unmap) == Some(false) {
        let overlap = Overlap::At(access.region.offset);
        detector.pairs.push(Pair { commands: [map, unmap], accesses: [access; 2], overlap });
    }
}

/// The present command's races: the worst with each command, and the latest from each site.
fn distinct<'a>(facts: &Facts, mut races: Vec<Race<'a>>) -> Vec<Race<'a>> {
    races.sort_by_key(|race| {
        (Reverse(race.pair.commands), race.doubt.is_some(), race.likelihood(), race.doubt)
    });
    races.dedup_by_key(|race| race.pair.commands);
    races.sort_by_key(|race| (race.key(facts), race.likelihood()));
    races.dedup_by_key(|race| race.key(facts));
    races
}

impl Searched {
    pub fn add(&mut self, more: Self) {
        self.abridged |= more.abridged;
        self.unchecked += more.unchecked;
    }

    pub fn diagnostics(&self) -> Diagnostics {
        let abridged = self.abridged.then_some(CheckNote::RacesAbridged);
        let accesses = self.unchecked;
        let over_budget = (accesses > 0).then_some(CheckNote::RacesOverBudget { accesses });
        abridged.into_iter().chain(over_budget).map(Diagnostic::Check).collect()
    }
}
