//! `upload-once`: one line sends the same bytes again, to memory that no command can have changed.

use super::lines::{longest, total};
use super::{Advice, Cure, Evidence, Scope, reuse_objects};
use crate::explain::{Category, grouped};
use crate::model::{CallId, CommandId, Kind, MemoryId, Mode, Model, SiteId};
use rustc_hash::{FxHashMap, FxHashSet};

const LEAST_UPLOADS: usize = 3;

/// The uploads of one line that repeat.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct SameUploads {
    /// The line.
    pub site: SiteId,
    /// Whether each goes to a new buffer.
    pub creates: bool,
    /// How many there are, in the whole trace.
    pub count: usize,
    /// How many uploads the line makes in all.
    pub out_of: usize,
    /// How many different contents they hold.
    pub contents: usize,
    /// The mean bytes of one.
    pub bytes: u64,
    /// How many were compared with another in every byte, and not only by a sample.
    pub compared: usize,
}

/// Uploads of one content.
struct Series {
    calls: Vec<CallId>,
    bytes: u64,
    writes: Vec<CommandId>,
    /// Empty if they all go to one.
    buffers: Vec<MemoryId>,
}

/// The commands that use each uploaded object, by its root.
struct Uses(FxHashMap<MemoryId, Vec<(CommandId, Mode)>>);

impl Uses {
    fn new(model: &Model, roots: impl Iterator<Item = MemoryId>) -> Self {
        let mut uses = FxHashMap::from_iter(roots.map(|root| (root, Vec::new())));
        for (id, command) in model.commands.iter_enumerated() {
            for access in &model.access_sets[command.accesses] {
                let uses = uses.get_mut(&model.memories[access.memory].root);
                uses.into_iter().for_each(|uses| uses.push((id, access.mode)));
            }
        }
        Self(uses)
    }
}

fn are_alike(model: &Model, calls: &[CallId]) -> bool {
    let prints: Option<Vec<_>> = calls.iter().map(|call| model.facts.uploads.get(call)).collect();
    prints.is_some_and(|prints| {
        let whole = prints.iter().find_map(|it| it.whole);
        let fits = |other: Option<u64>| other.is_none() || other == whole;
        prints.len() >= LEAST_UPLOADS
            && prints.iter().all(|it| it.sample == prints[0].sample && fits(it.whole))
    })
}

/// The series in which one line writes to one place.
fn written(scope: &Scope) -> Vec<Series> {
    let (model, clock) = (scope.model, &scope.explain.analysis().clock);
    let writes = model.commands.iter_enumerated().filter(|(_, command)| {
        command.kind == Kind::Write
            && command.call >= model.part.first_dense
            && model.facts.uploads.contains_key(&command.call)
    });
    let place =
        |id: CommandId| (model.line_of(model.commands[id].call), model.commands[id].accesses);
    let all = grouped(writes.map(|(id, _)| (place(id), id))).into_values().map(|writes| Series {
        calls: writes.iter().map(|&id| model.commands[id].call).collect(),
        bytes: model.commands[writes[0]].bytes,
        writes,
        buffers: Vec::new(),
    });
    let all = all.filter(|series| are_alike(model, &series.calls));
    let all = Vec::from_iter(all.filter_map(|series| {
        let target = model.access_sets[model.commands[series.writes[0]].accesses].last()?;
        Some((*target, model.memories[target.memory].root, series))
    }));
    if all.is_empty() {
        return Vec::new();
    }
    let uses = Uses::new(model, all.iter().map(|&(_, root, _)| root));
    let unknown = Vec::from_iter(model.commands.indices().filter(|&id| !model.memory_is_known(id)));
    let reads = Vec::from_iter(model.host_transfers.iter().filter(|it| it.to_host));
    let safe = all.into_iter().filter(|(target, root, Series { writes, .. })| {
        let (first, last) = (writes[0], writes[writes.len() - 1]);
        let is_between = |id: CommandId| {
            (id > first || clock.placed(id).end > clock.placed(first).start)
                && (id < last || clock.placed(id).start < clock.placed(last).end)
        };
        let is_beside = |id: CommandId| {
            let (ours, accesses) = (target.region, &model.access_sets[model.commands[id].accesses]);
            let theirs = accesses.iter().map(|it| it.region);
            theirs.into_iter().all(|it| it.end() <= ours.offset || ours.end() <= it.offset)
        };
        let others = uses.0[root].iter().filter(|(id, _)| writes.binary_search(id).is_err());
        let mut modes = others.filter(|it| is_between(it.0) && !is_beside(it.0)).peekable();
        let sources = writes.iter().flat_map(|&id| model.host_ends(id));
        let (from, to) =
            sources.fold((u64::MAX, 0), |(a, b), it| (it.address.min(a), it.end.max(b)));
        // Uploads that nothing reads are there to be timed.
        modes.peek().is_some()
            && modes.all(|&(_, mode)| mode == Mode::Read)
            && model.memories[*root].address.is_none()
            && model.memories[*root].created.is_some()
            && !unknown.iter().any(|&id| is_between(id))
            && !reads.iter().any(|it| it.address < to && from < it.end && is_between(it.command))
    });
    safe.map(|(.., series)| series).collect()
}

/// The series in which one line fills new buffers with one content: as it makes each, or by one
/// write of all of it.
fn created(scope: &Scope) -> Vec<Series> {
    let model = scope.model;
    let made = model.memories.iter_enumerated().filter_map(|(id, it)| Some((id, it.created?)));
    let written = model.commands.iter().filter_map(|command| {
        let target = model.access_sets[command.accesses].last()?;
        let memory = &model.memories[target.memory];
        let is_whole = memory.root == target.memory && memory.size == command.bytes;
        (command.kind == Kind::Write && is_whole && memory.address.is_none())
            .then_some((target.memory, command.call))
    });
    let buffers = made.chain(written).filter_map(|(id, call)| {
        let (memory, sample) = (&model.memories[id], model.facts.uploads.get(&call)?.sample);
        let key = (model.line_of(call), memory.created? == call, memory.size);
        (call >= model.part.first_dense).then_some((key, (sample, (call, id))))
    });
    let mut all = Vec::new();
    for ((.., bytes), made) in grouped(buffers) {
        // A content that comes late or goes early is one state of data that changes.
        let quarter = made.len() / 4;
        let (early, late) = (made[quarter].1, made[made.len() - 1 - quarter].1);
        let contents = grouped(made);
        if contents.values().all(|it| it[0] <= early && it[it.len() - 1] >= late) {
            all.extend(contents.into_values().map(|uploads| {
                let (calls, buffers): (Vec<_>, _) = uploads.into_iter().unzip();
                let writes = calls.iter().filter_map(|&call| model.command_of(call)).collect();
                Series { calls, bytes, writes, buffers }
            }));
        }
    }
    all.retain(|series| FxHashSet::from_iter(&series.buffers).len() == series.buffers.len());
    all.retain(|series| are_alike(model, &series.calls));
    if all.is_empty() || model.commands.indices().any(|id| !model.memory_is_known(id)) {
        return Vec::new();
    }
    let uses = Uses::new(model, all.iter().flat_map(|series| &series.buffers).copied());
    all.retain(|series| {
        let is_other = |(id, _): &&(CommandId, _)| series.writes.binary_search(id).is_err();
        let all = || series.buffers.iter().flat_map(|buffer| &uses.0[buffer]).filter(is_other);
        let context = |&(id, _): &(CommandId, _)| model.queues[model.commands[id].queue].context;
        let first = all().next().map(context);
        first.is_some() && all().all(|it| it.1 == Mode::Read && Some(context(it)) == first)
    });
    all
}

pub fn find(scope: &Scope) -> Vec<Advice> {
    let model = scope.model;
    // A call that is not in the trace may change a buffer between two uploads.
    let is_whole = !model.lost_calls() && model.unseen.working().next().is_none();
    if model.facts.uploads.len() < LEAST_UPLOADS || !is_whole {
        return Vec::new();
    }
    let spans_pause = |series: &Series| {
        let last = model.calls[series.calls[series.calls.len() - 1]].start;
        model.is_paused_until(series.calls[0], last)
    };
    let all = written(scope).into_iter().chain(created(scope)).filter(|it| !spans_pause(it));
    let key = |series: &Series| (model.line_of(series.calls[0]), !series.buffers.is_empty());
    let time = |series: &Series| {
        let calls = total(series.calls.iter().map(|&call| scope.call_length(call)));
        calls.max(scope.running(&series.writes))
    };
    let lines = grouped(all.map(|series| (key(&series), series)));
    let lines = longest(lines, |(_, all)| total(all.iter().map(time)));
    lines.into_iter().map(|((site, creates), all)| advice(scope, site, creates, &all)).collect()
}

fn advice(scope: &Scope, site: SiteId, creates: bool, all: &[Series]) -> Advice {
    let model = scope.model;
    let calls = Vec::from_iter(all.iter().flat_map(|series| &series.calls).copied());
    let again = all.iter().flat_map(|series| series.buffers.iter().skip(1));
    let again = again.filter_map(|&id| model.memories[id].created).collect();
    let mut changes = reuse_objects::without_objects(scope, &again);
    changes.dropped.extend(all.iter().flat_map(|series| series.writes.iter().skip(1)));
    // A dropped command takes its call with it.
    let dropped = FxHashSet::from_iter(changes.dropped.iter().map(|&id| model.commands[id].call));
    changes.shorter_calls.retain(|(call, _)| !dropped.contains(call));
    let expected = scope.saving(&changes);
    let compared = |series: &Series| {
        let wholes = series.calls.iter().filter(|call| model.facts.uploads[call].whole.is_some());
        Some(wholes.count()).filter(|&count| count > 1).unwrap_or(0)
    };
    let function = model.calls[calls[0]].function;
    let at_line = (model.calls.iter_enumerated())
        .skip(model.part.first_dense.index())
        .filter(|&(id, call)| call.function == function && model.line_of(id) == site);
    let bytes = all.iter().map(|series| series.bytes as f64 * series.calls.len() as f64);
    let uploads = SameUploads {
        site,
        creates,
        count: calls.len(),
        out_of: at_line.count(),
        contents: all.len(),
        bytes: (bytes.sum::<f64>() / calls.len() as f64) as u64,
        compared: all.iter().map(compared).sum(),
    };
    let most = reuse_objects::with_side_costs(scope, expected);
    Advice {
        cure: Cure::UploadOnce,
        evidence: Evidence::SameUploads(uploads),
        part: Some(if all[0].writes.is_empty() { Category::Host } else { Category::Transfer }),
        sites: vec![site],
        changes: Some(changes),
        gain: match all.iter().all(|series| compared(series) > 0) {
            true => scope.gain(most, Some(expected)),
            false => scope.doubtful_gain(most, expected),
        },
    }
}
