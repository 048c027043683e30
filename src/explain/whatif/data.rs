//! The order that the commands' memory asks for, whatever gave it to them in the run.

use super::plan::{Link, Plan};
use crate::graph::EdgeKind;
use crate::model::{MemoryId, Mode, Ns, ProcessId};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// How many uses of one object are told apart. A command follows an older one in any case.
const MOST_USES: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Owner {
    Object(MemoryId),
    Host(ProcessId),
    /// Commands with unknown memory write this, and all others read it.
    Unknown,
}

struct Use {
    task: u32,
    end: Ns,
    bytes: Range<u64>,
    writes: bool,
}

/// A link to each command from the last earlier ones with which it would race.
pub(super) fn links(plan: &Plan) -> Vec<Link> {
    let (model, clock) = (plan.explain.model, plan.explain.clock);
    let any_unknown = plan.commands().any(|(_, id)| !model.memory_is_known(id));
    let (mut uses, mut links) = (FxHashMap::<Owner, Vec<Use>>::default(), Vec::new());
    for (task, id) in plan.commands() {
        let (command, times) = (&model.commands[id], clock.placed(id));
        let objects = model.access_sets[command.accesses].iter().map(|it| {
            let owner = Owner::Object(model.memories[it.memory].root);
            (owner, it.region.offset..it.region.end(), it.mode != Mode::Read)
        });
        let host = Owner::Host(model.threads[model.call_of(id).thread].process);
        let arrays = model.host_ends(id).iter().map(|it| (host, it.address..it.end, it.to_host));
        let unknown = any_unknown.then(|| (Owner::Unknown, 0..1, !model.memory_is_known(id)));
        for (owner, bytes, writes) in objects.chain(arrays).chain(unknown) {
            let earlier = uses.entry(owner).or_default();
            let mut excess = earlier.len() >= MOST_USES;
            earlier.retain(|it| {
                let oldest = std::mem::take(&mut excess);
                let overlaps = it.bytes.start < bytes.end && bytes.start < it.bytes.end;
                // What overlapped in the run was not ordered there either.
                let follows =
                    (oldest || overlaps && (writes || it.writes)) && it.end <= times.start;
                if follows && it.task != task {
                    let delay = plan.usual.follow.min(times.start - it.end);
                    links.push(Link { from: it.task, to: task, delay, kind: EdgeKind::WaitList });
                }
                let hidden = writes && bytes.start <= it.bytes.start && it.bytes.end <= bytes.end;
                !(oldest || follows && hidden)
            });
            earlier.push(Use { task, end: times.end, bytes, writes });
        }
    }
    links
}
