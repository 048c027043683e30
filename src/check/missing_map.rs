//! `missing-map`: results are left in a `CL_MEM_USE_HOST_PTR` object, and nothing brings them back.
//! A device may work on a copy, so the host's array need not change until a map or a read.

use super::facts::{Facts, Tally};
use super::memory::{may_touch_anything, object, rooted};
use super::{Finding, FindingKind};
use crate::graph::State;
use crate::model::*;
use crate::wire::Action;
use opencl_sys::{CL_MEM_HOST_NO_ACCESS, CL_MEM_HOST_WRITE_ONLY};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

#[derive(Default)]
struct Uses {
    /// The last launch that may write it, unless a later launch only reads it.
    writer: Option<CommandId>,
    /// Whether it was mapped, read or copied after a launch.
    is_fetched: bool,
}

pub fn find(facts: &Facts) -> Vec<Finding> {
    let model = facts.model;
    let for_host = model.memories.iter_enumerated().filter(|&(id, memory)| {
        memory.uses_host_pointer
            && memory.root == id
            && memory.flags & (CL_MEM_HOST_NO_ACCESS | CL_MEM_HOST_WRITE_ONLY) == 0
            && !memory.has_lost_uses
            && facts.shows_whole_life(id)
    });
    let mut uses: BTreeMap<_, _> = for_host.map(|(id, _)| (id, Uses::default())).collect();
    if uses.is_empty() {
        return Vec::new();
    }
    // The host reaches shared memory by its own rules.
    super::freed_in_use::owners(facts).keys().for_each(|id| _ = uses.remove(id));
    // In each process, the last call that may have fetched anything, or was meant to.
    let mut last_wild = FxHashMap::default();
    let failed = model.failures.iter().map(|failure| failure.call);
    for call in failed.filter(|&it| matches!(model.calls[it].function.action(), Action::Enqueue(_)))
    {
        last_wild.insert(facts.process(call), call);
    }
    for (id, command) in model.commands.iter_enumerated() {
        if may_touch_anything(model, id) {
            let last = last_wild.entry(facts.process(command.call)).or_insert(command.call);
            *last = command.call.max(*last);
        }
        for (access, root) in rooted(model, command) {
            let Some(uses) = uses.get_mut(&root) else { continue };
            match (command.kind, access.mode) {
                (Kind::Kernel, Mode::Read) => uses.writer = uses.writer.filter(|&it| it == id),
                (Kind::Kernel, _) => uses.writer = Some(id),
                (Kind::Map, _) | (Kind::Read | Kind::Copy, Mode::Read) => {
                    uses.is_fetched |= uses.writer.is_some()
                }
                _ => {}
            }
        }
    }
    let is_left = |root, launch| {
        uses.get(&root).is_some_and(|it| !it.is_fetched && it.writer == Some(launch))
    };
    let (mut launches, mut tally) =
        (Vec::from_iter(uses.values().filter_map(|it| it.writer)), Tally::new());
    launches.sort_unstable();
    launches.dedup();
    for launch in launches {
        let command = &model.commands[launch];
        let outputs = rooted(model, command).filter(|it| it.0.mode != Mode::Read);
        // An argument without `const` may be an input, unless the results can be nowhere else.
        let has_no_other = outputs.clone().all(|(_, root)| is_left(root, launch));
        let mut left = Vec::from_iter(outputs.filter(|&(access, root)| {
            is_left(root, launch) && (access.mode == Mode::Write || has_no_other)
        }));
        left.sort_by_key(|&(access, root)| (access.mode != Mode::Write, root));
        left.dedup_by_key(|it| it.1);
        // One that is surely written needs no word on the others.
        let end = |it: &(&Access, MemoryId)| facts.start(model.memories[it.1].released);
        let written = left.iter().filter(|it| it.0.mode == Mode::Write).map(end).min();
        let decided = written.or(left.iter().map(end).max());
        if decided.is_some_and(|time| facts.is_due(command.call, time))
            && last_wild.get(&facts.process(command.call)).is_none_or(|&it| it < command.call)
            && facts.graph.state(launch) != State::Failed
            && model.unseen.working().next().is_none()
        {
            tally.add(model.stack_of(command.call), 1, || describe(facts, launch, &left));
        }
    }
    tally.findings
}

fn describe(facts: &Facts, launch: CommandId, left: &[(&Access, MemoryId)]) -> Finding {
    let (model, (access, root)) = (facts.model, left[0]);
    let message = format!(
        "{} {} {}, which is CL_MEM_USE_HOST_PTR, but nothing maps, reads or copies it afterwards",
        facts.describe(launch),
        if access.mode == Mode::Write { "writes" } else { "possibly writes" },
        object(model, root)
    );
    let mut help = String::from(
        "if the host uses the results, map the object for reading with a blocking call after the \
         launch, use them, and unmap it",
    );
    if access.mode != Mode::Write {
        help += ". If kernels only read it, create it with CL_MEM_READ_ONLY";
    }
    let others = left[1..].iter().map(|it| format!("the same holds for {}", object(model, it.1)));
    let why = "a device may work on a copy, so even after clFinish the host's array need not hold \
               the results";
    Finding::new(FindingKind::MissingMap, message, help)
        .at(facts.call(launch), "the last launch that uses it")
        .at_creation(model, root, ", over the host's memory")
        .about([launch])
        .noting([why.into()])
        .noting(others)
}
