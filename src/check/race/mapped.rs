//! A map claims its whole object, so a command on the object's other bytes is undefined on paper.

use super::detect::Pair;
use super::overlap::{Overlap, covers, overlap};
use super::reach::Reach;
use crate::check::facts::Facts;
use crate::model::{Access, CommandId, Kind, MemoryId, MemoryKind, Mode, Model, Ns, Region};
use rustc_hash::FxHashMap;

/// How many maps, and how many other accesses, are remembered for each object.
const RECENT: usize = 16;
const FIRST_STEPS: u64 = 1_000_000;
const STEPS_PER_ACCESS: u64 = 100;

#[derive(Clone, Copy)]
struct Use<'a> {
    command: CommandId,
    access: &'a Access,
    /// The command with which it ends; `None` for a map that is never unmapped.
    last: Option<CommandId>,
}

#[derive(Default)]
struct Recent<'a> {
    maps: Vec<Use<'a>>,
    others: Vec<Use<'a>>,
}

/// The objects that some map covers only in part.
pub struct PartlyMapped<'a> {
    model: &'a Model,
    reach: Reach<'a>,
    roots: FxHashMap<MemoryId, Recent<'a>>,
}

impl<'a> PartlyMapped<'a> {
    /// `None` if there are none. An SVM map claims only its own bytes.
    pub fn new(facts: &'a Facts<'a>, sure: &'a [Ns]) -> Option<Self> {
        let model = facts.model;
        let mapped = model.mappings.iter().flat_map(|it| super::accesses(model, it.map));
        let partly = mapped.filter(|&(_, access, root)| {
            let root = &model.memories[root];
            root.kind != MemoryKind::Shared
                && (root.size == 0 || !covers(&access.region, &Region::linear(0, root.size)))
        });
        let roots: FxHashMap<_, _> = partly.map(|(.., root)| (root, Recent::default())).collect();
        (!roots.is_empty()).then(|| Self {
            model,
            reach: Reach::new(facts, sure, FIRST_STEPS),
            roots,
        })
    }

    /// Takes any access but an unmap's, in topological order, and adds its pairs.
    pub fn touch(
        &mut self,
        command: CommandId,
        access: &'a Access,
        last: Option<CommandId>,
        pairs: &mut Vec<Pair<'a>>,
    ) {
        let Self { model, reach, roots } = self;
        let Some(recent) = roots.get_mut(&model.memories[access.memory].root) else { return };
        let (own, opposite) = match model.commands[command].kind {
            Kind::Map => (&mut recent.maps, &recent.others),
            _ => (&mut recent.others, &recent.maps),
        };
        reach.budget = reach.budget.max(reach.steps) + STEPS_PER_ACCESS;
        for other in opposite {
            if (other.access.mode != Mode::Read || access.mode != Mode::Read)
                && are_related(model, other.access.memory, access.memory)
                && other.last.is_none_or(|last| reach.is_before(last, command) == Some(false))
                && overlap(&other.access.region, &access.region, &mut 0) == Overlap::Disjoint
            {
                let (commands, accesses) = ([other.command, command], [other.access, access]);
                pairs.push(Pair { commands, accesses, overlap: Overlap::Disjoint });
            }
        }
        if own.len() == RECENT {
            let is_over = |it: &Use| it.last.is_some_and(|last| last < command);
            own.remove(own.iter().position(is_over).unwrap_or(0));
        }
        own.push(Use { command, access, last });
    }
}

/// Whether two objects of one root share storage. Sub-buffers that lie apart do not.
fn are_related(model: &Model, one: MemoryId, other: MemoryId) -> bool {
    let [a, b] = [one, other].map(|id| &model.memories[id]);
    one == other
        || [one, other].contains(&a.root)
        || a.offset.max(b.offset)
            < a.offset.saturating_add(a.size).min(b.offset.saturating_add(b.size))
}
