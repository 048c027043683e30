//! `race` and `possible-race`: two commands touch the same bytes, one writes, and nothing orders
//! them, whether or not they overlapped in this run.

mod detect;
mod live;
mod mapped;
mod overlap;
mod reach;
mod verdict;

use super::Checked;
use super::facts::{Facts, Tally};
use crate::model::{Access, CommandId, MemoryId, MemoryKind, Mode, Model, Ns, QueueId};
use detect::{Detector, Pair};
use index_vec::{IndexVec, index_vec};
use mapped::PartlyMapped;
use overlap::Overlap;
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use verdict::Race;

pub fn find(facts: &Facts) -> Checked {
    let (model, graph) = (facts.model, facts.graph);
    let mut remaining = contested_accesses(model);
    if remaining.iter().all(|&count| count == 0) {
        return Checked::default();
    }
    let maps: FxHashMap<_, _> =
        model.mappings.iter().filter_map(|it| Some((it.unmap?, it.map))).collect();
    let mut detector = Detector::new(facts);
    let mut partly_mapped = PartlyMapped::new(facts);
    // Whoever would have released these might have ordered them too.
    let held = super::hang::never_released(facts);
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
            for race in distinct_races(facts, &mut detector) {
                tally.add(race.key(facts), 1, || race.describe(facts));
            }
        }
    }
    Checked { findings: tally.findings, notes: notes(&detector), ..Checked::default() }
}

/// Whether any object could race, if enough waits were taken out.
pub fn is_conceivable(model: &Model) -> bool {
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
fn distinct_races<'a>(facts: &Facts, detector: &mut Detector<'a>) -> Vec<Race<'a>> {
    let pairs = std::mem::take(&mut detector.pairs);
    let mut races: Vec<_> = pairs.into_iter().map(|it| Race::judge(facts, detector, it)).collect();
    races.sort_by_key(|race| (Reverse(race.pair.commands), race.doubt));
    races.dedup_by_key(|race| race.pair.commands);
    races.sort_by_key(|race| race.key(facts));
    races.dedup_by_key(|race| race.key(facts));
    races
}

fn notes(detector: &Detector) -> Vec<String> {
    let abridged = "so many commands race that some were compared only with their nearest rivals; \
                    mend these races and check again";
    let unchecked = format!(
        "the search for races ran out of its budget on {} memory accesses, so some may be missed; \
         check a shorter run",
        detector.unchecked
    );
    let notes = [(detector.abridged, abridged.into()), (detector.unchecked > 0, unchecked)];
    notes.into_iter().filter_map(|(applies, note)| applies.then_some(note)).collect()
}
