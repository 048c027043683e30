//! Compilation that a loop does again and again is its work, and is not set apart.

use super::search::Rounds;
use super::steps::Step;
use crate::explain::Explain;
use crate::model::CallId;
use rustc_hash::{FxHashMap, FxHashSet};

/// A few rounds that each build something new may be filling a cache; this many are not.
const ENDLESS: usize = 10;

#[derive(Default)]
struct Compiles {
    calls: Vec<CallId>,
    /// In how many iterations, and the last of them.
    rounds: (usize, Option<usize>),
    /// How many of the calls build known code, and how many build it again.
    known: usize,
    again: usize,
}

/// For each build of known code, whether the same code was built before.
pub(super) fn repeats(explain: &Explain) -> FxHashMap<CallId, bool> {
    let mut keys = FxHashSet::default();
    explain.model.facts.builds.iter().map(|it| (it.call, !keys.insert(it.key))).collect()
}

/// The builds and first launches that recur in a loop. The first of each is needed in any case.
pub(super) fn of(
    explain: &Explain,
    rounds: &Rounds,
    repeats: &FxHashMap<CallId, bool>,
) -> Vec<CallId> {
    let Explain { model, delays, .. } = explain;
    let is_build =
        |step: &Step| step.command.is_none() && delays.set_up.binary_search(&step.call).is_ok();
    if !rounds.steps.iter().any(is_build) {
        return Vec::new();
    }
    let mut tokens = FxHashMap::<_, Compiles>::default();
    for (round, steps) in rounds.iterations().enumerate() {
        let compiles =
            |step: &&Step| step.command.map_or(is_build(step), |id| delays.is_new_kernel(id));
        for step in steps.iter().filter(compiles) {
            let it = tokens.entry(step.token()).or_default();
            it.calls.push(step.call);
            it.rounds = (it.rounds.0 + usize::from(it.rounds.1 != Some(round)), Some(round));
            it.known += usize::from(repeats.contains_key(&step.call));
            it.again += usize::from(repeats.get(&step.call) == Some(&true));
        }
    }
    tokens.retain(|_, it| it.rounds.0 > 1);
    let count = rounds.cuts.len() - 1;
    let any_known = tokens.values().any(|it| it.known > 0);
    let recurs = |it: &Compiles| {
        let mostly = it.rounds.0 * 2 > count && (count >= ENDLESS || !any_known);
        model.command_of(it.calls[0]).is_none() && (mostly || it.again * 2 >= it.known.max(1))
    };
    match tokens.values().any(recurs) {
        true => tokens.into_values().flat_map(|it| it.calls.into_iter().skip(1)).collect(),
        false => Vec::new(),
    }
}
