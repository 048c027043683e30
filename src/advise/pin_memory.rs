//! `pin-memory`: a device with memory of its own copies from pageable memory, which the driver must
//! first copy to a pinned buffer of its own.

use super::lines::{LATENCY, time_for};
use super::{Advice, Cure, Evidence, Scope, reuse_host_memory};
use crate::explain::{Category, Changes, grouped};
use crate::model::{CommandId, DeviceId, Kind, MemoryKind, Model, SiteId};
use std::collections::BTreeMap;

/// A smaller transfer's time is mostly latency.
const LEAST_BYTES: u64 = 128 << 10;
/// Pinning memory costs more than a copy of it, so it must be used this many times.
const LEAST_USES: u64 = 4;
/// The share of a PCIe link's signalling that is left for data.
const PAYLOAD: f64 = 0.78;
/// The bytes a nanosecond of pinned memory on PCIe 3, the slowest link in common use.
const SLOWEST_PINNED: f64 = 12.0;
/// A transfer with more of the pinned rate than this is pinned by some means, or as good.
const SLOW: f64 = 0.6;

/// Transfers from or to pageable memory.
#[derive(Debug, Clone, PartialEq)]
pub struct Pageable {
    /// Their lines, the longest first.
    pub lines: Vec<(Kind, SiteId)>,
    /// The bytes that they moved in a nanosecond.
    pub rate: f64,
    /// The same for pinned memory, if the trace tells.
    pub pinned: Option<f64>,
}

/// The host memory that maps have handed out, by its first byte.
struct Mapped(BTreeMap<u64, u64>);

impl Mapped {
    fn new(model: &Model) -> Self {
        let mut ends = model.earlier_maps.clone();
        for mapping in &model.mappings {
            let end = ends.entry(mapping.address).or_default();
            *end = mapping.address.saturating_add(model.commands[mapping.map].bytes).max(*end);
        }
        Self(ends)
    }

    fn holds(&self, address: u64) -> bool {
        self.0.range(..=address).next_back().is_some_and(|(_, &end)| address < end)
    }
}

pub fn find(scope: &Scope) -> Vec<Advice> {
    let model = scope.model;
    let mapped = Mapped::new(model);
    let mut by_device = BTreeMap::<DeviceId, [Vec<CommandId>; 2]>::new();
    for (id, command) in scope.commands().filter(|(_, command)| command.bytes >= LEAST_BYTES) {
        let device = scope.device(id);
        if let [host] = model.host_ends(id)
            && model.facts.discrete.contains_key(&device)
            && !reuse_host_memory::is_fresh(model, command)
        {
            by_device.entry(device).or_default()[usize::from(mapped.holds(host.address))].push(id);
        }
    }
    let advice = by_device.into_iter().filter_map(|(device, [pageable, pinned])| {
        let seen = (!pinned.is_empty()).then(|| scope.rate(&pinned));
        let link = model.facts.discrete[&device].map(|link| link as f64 / 1e9 * PAYLOAD);
        advice(scope, &pageable, seen.or(link))
    });
    advice.collect()
}

/// How much host memory some transfers cover between them.
fn host_bytes(model: &Model, transfers: &[CommandId]) -> u64 {
    let ends = transfers.iter().flat_map(|&id| model.host_ends(id));
    let mut ranges = Vec::from_iter(ends.map(|it| (it.address, it.end)));
    ranges.sort_unstable();
    let add = |(sum, reached): (u64, u64), (start, end): (u64, u64)| {
        (sum + end.saturating_sub(start.max(reached)), end.max(reached))
    };
    ranges.into_iter().fold((0, 0), add).0
}

fn advice(scope: &Scope, pageable: &[CommandId], pinned: Option<f64>) -> Option<Advice> {
    let (model, rate) = (scope.model, pinned.unwrap_or(SLOWEST_PINNED));
    let pinned_length = |id: CommandId| LATENCY + time_for(model.commands[id].bytes, rate);
    let key = |id: CommandId| (model.commands[id].kind, model.line_of(model.commands[id].call));
    let mut lines = Vec::from_iter(grouped(pageable.iter().map(|&id| (key(id), id))));
    lines.retain(|(_, commands)| {
        let could: f64 = commands.iter().map(|&id| pinned_length(id) as f64).sum();
        let took = scope.running(commands);
        took >= scope.least && could < SLOW * took as f64
    });
    lines.sort_by_key(|(_, commands)| -scope.running(commands));
    let slow = Vec::from_iter(lines.iter().flat_map(|(_, commands)| commands).copied());
    let covered = host_bytes(model, &slow);
    (covered > 0 && scope.bytes(&slow) / covered >= LEAST_USES).then_some(())?;
    // Rows and images are slower than the link by an amount that depends on the device.
    let is_plain = |&id: &CommandId| {
        let mut accesses = model.access_sets[model.commands[id].accesses].iter();
        accesses.all(|it| {
            it.region.bytes() == it.region.width
                && model.memories[it.memory].kind != MemoryKind::Image
        })
    };
    let pinned = pinned.filter(|_| slow.iter().all(is_plain));
    // The driver's own copy also lies before a write's start, and after a read's end.
    let changes = Changes {
        lengths: slow.iter().map(|&id| (id, pinned_length(id).min(scope.length(id)))).collect(),
        latencies: slow.iter().map(|&id| (id, LATENCY)).collect(),
        ..Changes::default()
    };
    let saving = scope.saving(&changes);
    let mut gain = scope.gain(scope.saving_if_free(&slow), pinned.map(|_| saving));
    gain.rank = saving;
    let lines = Vec::from_iter(lines.into_iter().map(|(line, _)| line));
    Some(Advice {
        cure: Cure::PinMemory,
        part: Some(Category::Transfer),
        sites: lines.iter().map(|&(_, site)| site).collect(),
        gain,
        changes: Some(changes),
        evidence: Evidence::Pageable(Pageable { lines, rate: scope.rate(&slow), pinned }),
    })
}
