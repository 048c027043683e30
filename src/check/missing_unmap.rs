//! `missing-unmap`: a map that is never unmapped.

use super::facts::{Facts, Tally};
use super::memory::{object, rooted};
use super::{Finding, FindingKind};
use crate::graph::State;
use crate::model::*;
use crate::wire::Action;
use opencl_sys::{CL_MEM_ALLOC_HOST_PTR, CL_MEM_SVM_FINE_GRAIN_BUFFER};
use rustc_hash::FxHashMap;

pub fn find(facts: &Facts) -> Vec<Finding> {
    let model = facts.model;
    let open = model.mappings.iter().filter(|mapping| mapping.unmap.is_none());
    let open = open.filter_map(|it| Some((it.map, rooted(model, &model.commands[it.map]).next()?)));
    let open = Vec::from_iter(open);
    if open.is_empty() {
        return Vec::new();
    }
    let mut commands: FxHashMap<_, usize> = open.iter().map(|&(_, (_, root))| (root, 0)).collect();
    for (_, root) in model.commands.iter().flat_map(|command| rooted(model, command)) {
        commands.entry(root).and_modify(|count| *count += 1);
    }
    // An unmap that the driver refused has its own finding.
    let refused = model.failures.iter().map(|failure| failure.call);
    let refused =
        refused.filter(|&it| model.calls[it].function.action() == Action::Enqueue(Kind::Unmap));
    let last_refused: FxHashMap<_, _> = refused.map(|call| (facts.process(call), call)).collect();

    let mut tally = Tally::new();
    for (map, (access, root)) in open {
        let (call, memory) = (facts.call(map), &model.memories[access.memory]);
        // Pinned memory that only serves as the host's end of transfers may stay mapped.
        let is_staging =
            commands[&root] == 1 && model.memories[root].flags & CL_MEM_ALLOC_HOST_PTR != 0;
        // Libraries and Python need not tidy up at exit.
        let is_kept = memory.released.is_none()
            && (facts.library(call).is_some() || model.site_of(call).is_in_pyopencl());
        if facts.shows_life_from(access.memory, call)
            && facts.is_due(call, Ns::MAX)
            && !model.memories[root].has_lost_uses
            && model.unseen.working().next().is_none()
            && !is_staging
            && !is_kept
            && memory.flags & CL_MEM_SVM_FINE_GRAIN_BUFFER == 0
            && facts.graph.state(map) != State::Failed
            && last_refused.get(&facts.process(call)).is_none_or(|&refused| refused < call)
        {
            tally.add(model.stack_of(call), 1, || describe(facts, map, access));
        }
    }
    tally.findings
}

fn describe(facts: &Facts, map: CommandId, access: &Access) -> Finding {
    let (model, call) = (facts.model, facts.call(map));
    let memory = &model.memories[access.memory];
    let message =
        format!("{} of {} is never unmapped", facts.describe(map), object(model, access.memory));
    let (unmap, gone) = match memory.kind {
        MemoryKind::Shared => ("clEnqueueSVMUnmap, and wait for it before the free,", "freed"),
        _ => ("clEnqueueUnmapMemObject", "released"),
    };
    let help =
        format!("call {unmap} once the host is done with the pointer; each map needs its own");
    let harm = match access.mode {
        Mode::Read => "a driver may keep a copy of the bytes for each such map",
        _ => "what the host writes need not reach the device before the unmap",
    };
    let finding = Finding::new(FindingKind::MissingUnmap, message, facts.cure_at(call, help))
        .at(call, "mapped here")
        .about([map])
        .noting([harm.into()]);
    match memory.released {
        Some(released) => finding.at(released, format!("{gone} here, still mapped")),
        None => finding,
    }
}
