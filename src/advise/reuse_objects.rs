//! `reuse-objects`: the loop makes and releases buffers, kernels, queues or contexts.

use super::lines::{COPY_RATE, time_for, total};
use super::{Advice, Cure, Evidence, Scope};
use crate::explain::{Category, Cause, Changes, grouped};
use crate::model::{CallId, CommandId, Kind, Lifetime, MemoryId, Ns, Object, SiteId};
use crate::place::MadeBy;
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::LazyCell;

const LEAST_OBJECTS: usize = 3;
const PAGE: u64 = 4096;
/// A release that takes this long for each page gives the pages back to the system.
const UNMAPPING: Ns = 25;
/// The most that a page fault takes, in a virtual machine.
const SLOWEST_FAULT: Ns = 10_000;

/// The objects that one line makes again and again.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Remade {
    /// The line.
    pub site: SiteId,
    /// Their type.
    pub object: Object,
    /// How many it makes and releases.
    pub count: usize,
    /// The most that live at once.
    pub at_once: usize,
    /// For memory: whether the sizes differ.
    pub sizes_differ: bool,
    /// For memory: whether it is made from the host's data.
    pub is_filled: bool,
    /// Whether several threads make them.
    pub on_threads: bool,
    /// Whether a library makes them for itself. A call that only makes an array is the user's to move.
    pub is_librarys: bool,
}

/// The first command to use each of the objects that some calls made, with its memory if it is that.
fn first_uses(scope: &Scope, made: &FxHashSet<CallId>) -> Vec<(CommandId, Option<MemoryId>)> {
    let model = scope.model;
    let (mut unused, mut uses) = (made.clone(), Vec::new());
    for (id, command) in scope.commands() {
        let memories = model.access_sets[command.accesses].iter();
        let memories = memories.map(|it| (model.memories[it.memory].created, Some(it.memory)));
        let kernel = command.kernel.and_then(|kernel| model.kernels[kernel].created);
        let used = memories.chain([(kernel, None), (model.queues[command.queue].created, None)]);
        let first = used.filter(|(created, _)| created.is_some_and(|call| unused.remove(&call)));
        uses.extend(first.map(|(_, memory)| (id, memory)));
    }
    uses
}

/// The run without some creating calls, their objects' last releases, and the work that a driver
/// puts off until an object's first use.
pub fn without_objects(scope: &Scope, made: &FxHashSet<CallId>) -> Changes {
    let lifetimes = scope.model.facts.lifetimes.iter().filter(|it| made.contains(&it.created));
    let calls = made.iter().copied().chain(lifetimes.map(|it| it.released));
    let mut shorter_calls = Vec::from_iter(calls.map(|call| (call, scope.call_length(call))));
    let first = FxHashSet::from_iter(first_uses(scope, made).into_iter().map(|(id, _)| id));
    let others = scope.commands().filter(|(id, _)| !first.contains(id));
    let mut usual = Vec::from_iter(others.map(|(id, _)| scope.enqueuing(id)));
    usual.sort_unstable();
    // Enqueues differ by kind, so only what is beyond most of the others counts.
    let usual = usual.get(usual.len() * 3 / 4).map_or(super::lines::LATENCY, |&usual| usual);
    let call = |id: CommandId| scope.model.commands[id].call;
    shorter_calls
        .extend(first.into_iter().map(|id| (call(id), (scope.enqueuing(id) - usual).max(0))));
    Changes { shorter_calls, ..Changes::default() }
}

/// A limit for a saving whose work may also have slowed the driver's other calls and its latency.
pub fn with_side_costs(scope: &Scope, saving: Ns) -> Ns {
    let costs =
        scope.path.costs.iter().filter(|it| matches!(it.cause, Cause::Latency | Cause::Calls(..)));
    saving.saturating_add(total(costs.map(|it| it.time)).min(saving / 4))
}

/// The line that makes most of the memory which the span makes and releases, if that is much.
pub fn passing_memory(scope: &Scope) -> Option<SiteId> {
    const MUCH: u64 = 16 << 20;
    let model = scope.model;
    let released = FxHashSet::from_iter(model.facts.lifetimes.iter().map(|it| it.created));
    let made = model.memories.iter().filter_map(|it| Some((it.created?, it.size)));
    let made =
        made.filter(|it| released.contains(&it.0) && scope.span.contains(model.calls[it.0].start));
    let lines = grouped(made.map(|(call, size)| (model.line_of(call), size))).into_iter();
    let lines = lines.filter(|it| it.1.len() >= LEAST_OBJECTS);
    let bytes = lines.map(|(site, sizes)| (sizes.into_iter().fold(0, u64::saturating_add), site));
    bytes.max().filter(|it| it.0 >= MUCH).map(|it| it.1)
}

fn most_at_once(lifetimes: &[&Lifetime]) -> usize {
    let steps = lifetimes.iter().flat_map(|it| [(it.created, 1), (it.released, -1)]);
    let mut steps = Vec::from_iter(steps);
    steps.sort_unstable();
    let alive = steps.into_iter().scan(0_isize, |alive, (_, step)| {
        *alive += step;
        Some(*alive)
    });
    alive.max().unwrap_or(0) as usize
}

pub fn find(scope: &Scope) -> Vec<Advice> {
    let model = scope.model;
    let in_span = |call: CallId| scope.span.contains(model.calls[call].start);
    let memories = model.memories.iter().filter_map(|memory| Some((memory.created?, memory)));
    let memories = FxHashMap::from_iter(memories);
    // What is tied to a new program, to one array of the host's or to one part of a buffer, cannot
    // stand in for the next.
    let kernels = model.kernels.iter().filter(|kernel| kernel.program.is_some_and(in_span));
    let mut tied = FxHashSet::from_iter(kernels.filter_map(|kernel| kernel.created));
    tied.extend(memories.iter().filter(|(_, it)| it.uses_host_pointer).map(|(&call, _)| call));
    let parts = model.memories.iter_enumerated().filter(|(id, it)| it.root != *id);
    tied.extend(parts.filter_map(|(_, it)| it.created));
    tied.extend(model.facts.builds.iter().filter_map(|it| model.contexts[it.context].created));
    let lifetimes = (model.facts.lifetimes.iter())
        .filter(|it| it.object != Object::Program && !tied.contains(&it.created));
    let lines = grouped(lifetimes.map(|it| ((model.line_of(it.created), it.object as u8), it)));
    let computing = LazyCell::new(|| {
        let launches = model.commands.iter().filter(|it| it.kind == Kind::Kernel);
        FxHashSet::from_iter(launches.map(|it| model.line_of(it.call)))
    });
    let mut lines = Vec::from_iter(lines.into_iter().filter_map(|((site, _), mut lifetimes)| {
        let (count, at_once) = (lifetimes.len(), most_at_once(&lifetimes).max(1));
        // The first are the ones to keep.
        lifetimes.sort_unstable_by_key(|it| it.created);
        lifetimes.drain(..at_once);
        lifetimes.retain(|it| in_span(it.created));
        (count >= LEAST_OBJECTS * at_once && lifetimes.len() > 1).then_some(())?;
        let size = |it: &Lifetime| memories.get(&it.created).map(|memory| memory.size);
        let thread = |it: &Lifetime| model.calls[it.created].thread;
        let object = lifetimes[0].object;
        let remade = Remade {
            on_threads: lifetimes.iter().any(|it| thread(it) != thread(lifetimes[0])),
            is_librarys: model.sites[site].made_by() == MadeBy::Library
                && (object != Object::Memory || computing.contains(&site)),
            site,
            object,
            count,
            at_once,
            sizes_differ: lifetimes.iter().any(|it| size(it) != size(lifetimes[0])),
            is_filled: memories.get(&lifetimes[0].created).is_some_and(|it| it.copies_host_data),
        };
        Some((remade, lifetimes))
    }));
    if lines.is_empty() {
        return Vec::new();
    }
    let time = |lifetimes: &[&Lifetime]| {
        total(
            lifetimes
                .iter()
                .flat_map(|it| [it.created, it.released])
                .map(|it| scope.call_length(it)),
        )
    };
    lines.sort_by_cached_key(|(_, lifetimes)| -time(lifetimes));
    let greatest = time(&lines[0].1);
    lines.retain(|(_, lifetimes)| time(lifetimes) >= greatest / 10);
    let owners = grouped(lines.into_iter().map(|line| (line.0.is_librarys, line)));
    owners.into_values().map(|lines| advice(scope, lines)).collect()
}

fn advice(scope: &Scope, lines: Vec<(Remade, Vec<&Lifetime>)>) -> Advice {
    let lifetimes = lines.iter().flat_map(|(_, lifetimes)| lifetimes);
    let released = FxHashMap::from_iter(lifetimes.map(|it| (it.created, it.released)));
    let (most, likely, is_known) = savings(scope, &released);
    let expected = scope.saving(&likely);
    let lines = Vec::from_iter(lines.into_iter().map(|(remade, _)| remade));
    Advice {
        cure: Cure::ReuseObjects,
        part: Some(Category::Host),
        sites: lines.iter().map(|line| line.site).collect(),
        gain: match is_known {
            true => scope.gain(most, Some(expected)),
            false => scope.doubtful_gain(most, most.saturating_add(expected).min(most * 2)),
        },
        evidence: Evidence::Remade(lines),
        changes: Some(likely),
    }
}

/// The most that keeping the objects saves, what it should change, and whether the trace tells that.
/// `released` gives each one's last release by its creation.
fn savings(scope: &Scope, released: &FxHashMap<CallId, CallId>) -> (Ns, Changes, bool) {
    let (model, made) = (scope.model, released.keys().copied().collect());
    let mut best = without_objects(scope, &made);
    let (mut likely, mut is_known) = (best.clone(), true);
    // One call may have been held up by chance, so it counts for no more than the next.
    likely.shorter_calls.sort_unstable_by_key(|it| it.1);
    if let [.., next, most] = &mut likely.shorter_calls[..] {
        most.1 = next.1;
    }
    // A kept buffer must still be written.
    let filled = model.memories.iter().filter(|memory| memory.copies_host_data);
    let writes = FxHashMap::from_iter(filled.filter_map(|it| Some((it.created?, it.size))));
    for (call, time) in &mut likely.shorter_calls {
        *time -= writes.get(call).map_or(0, |&bytes| time_for(bytes, COPY_RATE)).min(*time);
    }
    // On the host's own memory, a new buffer's first command may take a fault for each page.
    for (id, memory) in first_uses(scope, &made) {
        let Some(memory) = memory.map(|memory| &model.memories[memory]) else { continue };
        if model.facts.discrete.contains_key(&scope.device(id)) || memory.copies_host_data {
            continue;
        }
        let (command, length) = (&model.commands[id], scope.length(id));
        let pages = (memory.size / PAGE).min(1 << 32) as Ns;
        best.lengths.push((id, length - length.min(pages * SLOWEST_FAULT)));
        let release = memory.created.map_or(0, |created| scope.call_length(released[&created]));
        if release >= (pages * UNMAPPING).max(5 * super::lines::LATENCY) && pages >= 32 {
            is_known &= command.kind.is_transfer();
            let warm = command.kind.is_transfer().then(|| time_for(command.bytes, COPY_RATE));
            likely.lengths.extend(warm.map(|warm| (id, warm.min(length))));
        }
    }
    (with_side_costs(scope, scope.saving(&best)), likely, is_known)
}
