//! `shared-host-pointer`: two `CL_MEM_USE_HOST_PTR` objects over the same bytes are in use at once,
//! and one is written. OpenCL leaves that undefined in any order, since each may have its own copy.

use super::facts::{Facts, Tally};
use super::memory::{object, rooted};
use super::{Finding, FindingKind};
use crate::model::*;
use rangemap::RangeMap;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// How many of the objects under a new one it is compared with.
const COMPARED: usize = 16;

#[derive(Clone, Copy)]
struct Uses {
    last: CallId,
    /// The last command that may write it, and whether that certainly does.
    writer: Option<(CommandId, bool)>,
}

pub fn find(facts: &Facts) -> Vec<Finding> {
    let model = facts.model;
    if model.memories.iter().filter(|memory| memory.uses_host_pointer).count() < 2 {
        return Vec::new();
    }
    let mut uses = BTreeMap::<MemoryId, Uses>::new();
    for (id, command) in model.commands.iter_enumerated() {
        for (access, root) in
            rooted(model, command).filter(|it| model.memories[it.1].uses_host_pointer)
        {
            let uses = uses.entry(root).or_insert(Uses { last: command.call, writer: None });
            // An unmap only ends what began earlier.
            if command.kind != Kind::Unmap {
                uses.last = command.call;
                let writes =
                    (access.mode != Mode::Read).then_some((id, access.mode == Mode::Write));
                uses.writer = writes.or(uses.writer);
            }
        }
    }
    let mut owners = FxHashMap::<ProcessId, RangeMap<u64, MemoryId>>::default();
    let mut tally = Tally::new();
    for (&new, own) in &uses {
        let memory = &model.memories[new];
        let (Some(start), Some(created)) = (memory.address, memory.created) else { continue };
        // Images may lie side by side in the rows of one array.
        let end =
            start.saturating_add(if memory.kind == MemoryKind::Image { 1 } else { memory.size });
        if start == end || model.process_of(created).incomplete {
            continue;
        }
        let owners = owners.entry(facts.process(created)).or_default();
        let under = owners.overlapping(start..end).take(COMPARED);
        // An object that is not used again may outlive its array, whose address is then reused.
        let under = under.filter(|it| uses[it.1].last > created);
        let under = Vec::from_iter(under.map(|(range, &old)| (range.clone(), old)));
        let conflict = under.iter().find_map(|&(_, old)| {
            let writers = uses[&old].writer.into_iter().chain(own.writer);
            let writer = writers.filter(|it| facts.call(it.0) > created).max_by_key(|it| it.1)?;
            Some((old, writer))
        });
        let end_of = |id: MemoryId| facts.start(model.memories[id].released);
        if let Some((old, writer)) = conflict
            && facts.is_due(facts.call(writer.0), end_of(old).min(end_of(new)))
        {
            let key =
                [model.memories[old].created, Some(created)].map(|it| Some(model.stack_of(it?)));
            tally.add(key, 1, || describe(facts, [old, new], writer));
        }
        owners.insert(start..end, new);
        owners.extend(under.into_iter().filter(|it| uses[&it.1].last > own.last));
    }
    tally.findings
}

fn describe(
    facts: &Facts,
    [old, new]: [MemoryId; 2],
    (writer, writes): (CommandId, bool),
) -> Finding {
    let model = facts.model;
    let verb = if writes { "writes" } else { "possibly writes" };
    let message = format!(
        "{} and {} are in use over the same host memory, and {} {verb} one of them",
        object(model, old),
        object(model, new),
        facts.describe(writer)
    );
    let help = "make one object over that memory and use it for both, or sub-buffers of it for \
                parts; or give each its own memory";
    let why = "OpenCL leaves that undefined in any order: a device may keep a copy for each";
    let help = facts.cure_at(model.memories[new].created.unwrap_or(facts.call(writer)), help);
    Finding::new(FindingKind::SharedHostPointer, message, help)
        .at_creation(model, new, ", with CL_MEM_USE_HOST_PTR")
        .at_creation(model, old, ", over the same bytes")
        .at(facts.call(writer), format!("{} {verb} one", model.label(writer)))
        .about([writer])
        .noting([why.into()])
}
