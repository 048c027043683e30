//! `batch-transfers`: one line makes many small transfers in a row, and pays for each.

use super::lines::{COPY_RATE, LATENCY, longest, time_for, total};
use super::{Advice, Cure, Evidence, Scope};
use crate::explain::{Category, Changes, OVERHEAD, grouped};
use crate::model::{Access, CommandId, Kind, Mode, Model, Ns, SiteId};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;

/// A larger transfer's bytes cost more than its command.
const MOST_BYTES: u64 = 64 << 10;
const SHORTEST_RUN: usize = 4;
/// What each row of a rectangle costs a device with memory of its own; 370 ns on an H200.
const ROW: Ns = 400;

/// The runs of small transfers of one line.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct SmallTransfers {
    /// The line.
    pub site: SiteId,
    /// Reads, writes or copies.
    pub kind: Kind,
    /// The mean number in a run.
    pub in_a_row: usize,
    /// The mean bytes of one.
    pub bytes: u64,
    /// Where those of a run lie on the device.
    pub layout: Layout,
    /// Whether they could be one transfer but for where their bytes lie on the host.
    pub needs_array: bool,
    /// Whether they are reads that block, so that one's result may choose the next.
    pub may_depend: bool,
}

/// Where some transfers lie on the device, the easiest to merge first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Layout {
    /// Each begins where the last one ended.
    Adjacent,
    /// They are of one size, and evenly spaced.
    Strided,
    /// Anywhere in one object.
    Scattered,
    /// In several objects.
    Apart,
}

/// The bytes that a transfer writes on the device, or else reads there.
fn target(model: &Model, id: CommandId) -> Option<&Access> {
    model.access_sets[model.commands[id].accesses].last()
}

/// The runs: transfers from one line to different places, between which their thread enqueued no
/// other work.
fn runs(scope: &Scope) -> Vec<Vec<CommandId>> {
    let model = scope.model;
    let key = |id: CommandId| {
        let command = &model.commands[id];
        (model.line_of(command.call), command.kind, command.queue)
    };
    let (mut runs, mut open) = (Vec::new(), FxHashMap::<_, (Vec<_>, FxHashSet<_>)>::default());
    for (id, command) in scope.commands().filter(|(_, command)| command.kind.is_work()) {
        let is_small = matches!(command.kind, Kind::Read | Kind::Write | Kind::Copy)
            && command.bytes <= MOST_BYTES;
        let place = target(model, id).filter(|_| is_small).map(|it| (it.memory, it.region.offset));
        let (run, places) = open.entry(model.calls[command.call].thread).or_default();
        if let Some(&last) = run.last()
            && place.is_none_or(|place| key(last) != key(id) || places.contains(&place))
        {
            runs.extend((run.len() >= SHORTEST_RUN).then(|| run.clone()));
            run.clear();
            *places = FxHashSet::default();
        }
        run.extend(place.map(|_| id));
        places.extend(place);
    }
    runs.extend(open.into_values().map(|(run, _)| run).filter(|run| run.len() >= SHORTEST_RUN));
    runs
}

/// Whether a transfer of a run touches bytes that another writes, as when an array is shifted.
/// Their order matters then, and OpenCL refuses one copy whose ends overlap.
fn depends_on_order(model: &Model, run: &[CommandId]) -> bool {
    let accesses = run.iter().flat_map(|&id| &model.access_sets[model.commands[id].accesses]);
    let roots = grouped(accesses.map(|it| (model.memories[it.memory].root, it)));
    roots.into_values().any(|mut all| {
        all.sort_by_key(|it| it.region.offset);
        let (mut touched, mut written) = (0, 0);
        all.into_iter().any(|&Access { region, mode, .. }| {
            let overlaps = region.offset < if mode == Mode::Read { written } else { touched };
            touched = region.end().max(touched);
            written = if mode == Mode::Read { written } else { region.end().max(written) };
            overlaps
        })
    })
}

/// A copy has two ends on the device, and both must allow the merge.
fn layout(model: &Model, run: &[CommandId]) -> Layout {
    let accesses = || run.iter().map(|&id| &model.access_sets[model.commands[id].accesses]);
    let sources = layout_of(&Vec::from_iter(accesses().filter_map(|it| it.first())));
    sources.max(layout_of(&Vec::from_iter(accesses().filter_map(|it| it.last()))))
}

fn layout_of(targets: &[&Access]) -> Layout {
    let step = |pair: &[&Access]| pair[1].region.offset.checked_sub(pair[0].region.offset);
    let layouts = targets.windows(2).map(|pair| {
        let (one, next) = (pair[0].region, pair[1].region);
        let is_row = one.rows == 1 && one.slices == 1;
        let is_even = step(pair) == step(targets) && one.width == next.width;
        match step(pair).filter(|_| is_row) {
            _ if pair[0].memory != pair[1].memory => Layout::Apart,
            Some(step) if step == one.width => Layout::Adjacent,
            Some(step) if step > one.width && is_even => Layout::Strided,
            _ => Layout::Scattered,
        }
    });
    let layouts = BTreeSet::from_iter(layouts);
    let widest = layouts.last().copied().unwrap_or(Layout::Adjacent);
    if layouts.len() > 1 { widest.max(Layout::Scattered) } else { widest }
}

/// Whether a run's bytes lie on the host as one transfer would need them.
fn fits_on_host(model: &Model, run: &[CommandId], layout: Layout) -> bool {
    let ends = Vec::from_iter(run.iter().flat_map(|&id| model.host_ends(id)));
    let gaps = Vec::from_iter(ends.windows(2).map(|it| it[1].address.checked_sub(it[0].end)));
    let wanted = if layout == Layout::Adjacent { Some(0) } else { gaps.first().copied().flatten() };
    gaps.iter().all(|&gap| gap.is_some() && gap == wanted)
}

pub fn find(scope: &Scope) -> Vec<Advice> {
    let model = scope.model;
    let key = |id: CommandId| (model.line_of(model.commands[id].call), model.commands[id].kind);
    let time = |runs: &[Vec<CommandId>]| {
        let clock = &scope.explain.analysis().clock;
        let length =
            |run: &Vec<_>| clock.placed(run[run.len() - 1]).end - model.call_of(run[0]).start;
        total(runs.iter().map(length))
    };
    let lines = grouped(runs(scope).into_iter().map(|run| (key(run[0]), run)));
    let lines = lines.into_iter().filter(|(_, runs)| {
        time(runs) >= scope.least && !runs.iter().any(|run| depends_on_order(model, run))
    });
    let lines = longest(lines, |(_, runs)| time(runs));
    lines.into_iter().map(|((site, kind), runs)| advice(scope, site, kind, &runs)).collect()
}

fn advice(scope: &Scope, site: SiteId, kind: Kind, runs: &[Vec<CommandId>]) -> Advice {
    let (model, all) = (scope.model, runs.concat());
    // Of the host's time between two, some goes to making the call. The rest may be its work.
    let merged = |most_gap: Ns, rate: f64, row: Ns| {
        let mut changes = Changes::default();
        for run in runs {
            let (&last, others) = run.split_last().expect("a run is not empty");
            changes.dropped.extend(others);
            let more = time_for(scope.bytes(others), rate).max(row * others.len() as Ns);
            changes.lengths.push((last, scope.length(last) + more));
            changes.sooner.extend(run[1..].iter().map(|&id| (id, most_gap)));
        }
        changes
    };
    let layout = runs.iter().map(|run| layout(model, run)).max().unwrap_or(Layout::Apart);
    let has_rows =
        layout == Layout::Strided && model.facts.discrete.contains_key(&scope.device(all[0]));
    let most = scope.saving(&merged(OVERHEAD, f64::INFINITY, 0));
    let likely = |calling| merged(calling, COPY_RATE, if has_rows { ROW } else { 0 });
    let changes = likely(LATENCY);
    let expected = scope.saving(&changes);
    // Through a library, nothing shows whether that time is the library's code or the user's.
    let hoped =
        if model.sites[site].via().is_some() { scope.saving(&likely(OVERHEAD)) } else { expected };
    // Scattered bytes need a kernel or a copy of the gaps as well.
    let is_known = layout <= Layout::Strided && hoped - expected <= scope.steady / 10;
    let guess = expected.midpoint(hoped);
    let transfers = SmallTransfers {
        site,
        kind,
        in_a_row: all.len() / runs.len(),
        bytes: scope.bytes(&all) / all.len() as u64,
        layout,
        needs_array: layout <= Layout::Strided
            && runs.iter().any(|run| !fits_on_host(model, run, layout)),
        may_depend: kind == Kind::Read
            && model.commands[all[0]].blocking
            && layout >= Layout::Scattered,
    };
    Advice {
        cure: Cure::BatchTransfers,
        evidence: Evidence::SmallTransfers(transfers),
        part: Some(Category::Driver),
        sites: vec![site],
        changes: Some(changes),
        gain: if is_known {
            scope.gain(most, Some(guess))
        } else {
            scope.doubtful_gain(most, guess)
        },
    }
}
