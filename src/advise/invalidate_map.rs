//! `invalidate-map`: a map for writing copies out contents that the host then overwrites.

use super::lines::longest;
use super::{Advice, Cure, Evidence, Scope};
use crate::explain::{Category, grouped};
use crate::model::{CommandId, Mapping, Model, Ns, SiteId};
use crate::wire::MAP_WORDS;
use opencl_sys::CL_MAP_WRITE;

/// A map that copies nothing takes far less.
const LEAST_LENGTH: Ns = 20_000;

/// The `CL_MAP_WRITE` maps of one line.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct WriteMaps {
    /// The line.
    pub site: SiteId,
    /// The mean bytes of one.
    pub bytes: u64,
    /// The mean time of one on the device.
    pub length: Ns,
    /// Whether samples show the host writing all over them.
    pub sampled: bool,
}

/// Whether the host changed most sampled words of each map, and each word in some. `None` if there
/// are no samples.
fn is_overwritten(model: &Model, mappings: &[&Mapping]) -> Option<bool> {
    let unmaps = mappings.iter().filter_map(|it| Some(model.commands[it.unmap?].call));
    let samples = Vec::from_iter(unmaps.filter_map(|call| model.facts.written_words.get(&call)));
    let ever = samples.iter().map(|&&words| words).reduce(|all, words| all | words)?;
    // Before a buffer's first use its contents may be anything.
    let mostly = samples[1..].iter().all(|words| words.count_ones() as usize > MAP_WORDS / 2);
    Some(mostly && ever.count_ones() as usize == MAP_WORDS)
}

pub fn find(scope: &Scope) -> Vec<Advice> {
    let model = scope.model;
    let has_flag = |map: CommandId| {
        let device = scope.device(map);
        let is_old =
            ["OpenCL 1.0", "OpenCL 1.1"].map(|it| model.devices[device].version.starts_with(it));
        model.facts.discrete.contains_key(&device) && !is_old.contains(&true)
    };
    let for_writing = (model.mappings.iter())
        .filter(|it| it.flags == CL_MAP_WRITE && it.unmap.is_some() && has_flag(it.map));
    let lines = grouped(for_writing.map(|it| (model.line_of(model.commands[it.map].call), it)));
    let lines = lines.into_iter().filter_map(|(site, mappings)| {
        let clock = &scope.explain.analysis().clock;
        let maps = mappings.iter().map(|it| it.map);
        let maps = Vec::from_iter(maps.filter(|&id| scope.span.contains(clock.placed(id).end)));
        let overwritten = is_overwritten(model, &mappings);
        let copies = scope.running(&maps) >= scope.least.max(LEAST_LENGTH * maps.len() as Ns);
        (maps.len() > 1 && copies && overwritten != Some(false)).then_some((
            site,
            maps,
            overwritten.is_some(),
        ))
    });
    let lines = longest(lines, |(_, maps, _)| scope.running(maps));
    Vec::from_iter(lines.into_iter().map(|(site, maps, sampled)| {
        let (bytes, length) =
            (scope.bytes(&maps) / maps.len() as u64, scope.running(&maps) / maps.len() as Ns);
        let saving = scope.saving_if_free(&maps);
        Advice {
            cure: Cure::InvalidateMap,
            evidence: Evidence::WriteMaps(WriteMaps { site, bytes, length, sampled }),
            part: Some(Category::Transfer),
            sites: vec![site],
            changes: Some(super::lines::free(&maps)),
            gain: match sampled {
                true => scope.gain(saving, Some(saving)),
                false => scope.doubtful_gain(saving, saving),
            },
        }
    }))
}
