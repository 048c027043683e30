//! `wait-later`: the host may need what the waits give, but perhaps not yet. It is the cure of
//! every stall that no other fits, since it takes no wait away.

use super::{Scope, Stall};
use crate::check::{Needs, Reliance};
use crate::explain::{Cause, OVERHEAD};
use crate::model::Ns;
use rustc_hash::FxHashSet;

pub fn cures(_: &Scope, _: &Stall) -> bool {
    true
}

/// The host code that could run while a result is on its way. With none, the next command is
/// likely to be made from that result, and cannot be enqueued sooner.
pub fn other_work(scope: &Scope) -> Ns {
    let code = scope
        .path
        .costs
        .iter()
        .filter(|it| matches!(it.cause, Cause::Code { .. } | Cause::Unflushed(_)));
    code.filter(|it| it.time >= OVERHEAD * it.count as Ns).map(|it| it.time).sum()
}

/// Whether each result that the waits deliver goes to host memory of its own, as results do that
/// are collected for later.
pub fn collects_results(scope: &Scope, needs: &Needs) -> bool {
    let model = scope.model;
    let results = needs.reliances.iter().filter(|it| it.0 == Reliance::Result);
    let lines = Vec::from_iter(results.flat_map(|it| &it.1).map(|&call| model.line_of(call)));
    let mut filled = FxHashSet::default();
    let mut reads = scope.commands().filter(|(_, it)| lines.contains(&model.line_of(it.call)));
    reads.all(|(id, _)| model.host_ends(id).first().is_some_and(|it| filled.insert(it.address)))
}
