//! `double-buffer`: the waits protect a host array that a write sends, and the next round refills.

use super::{Scope, Stall, wait_later};
use crate::check::Reliance;
use crate::model::SiteId;

pub fn cures(scope: &Scope, stall: &Stall) -> bool {
    let calls =
        |kind| stall.needs.reliances.iter().filter(move |it| it.0 == kind).flat_map(|it| &it.1);
    let is_reused = |&call| reuses_its_array(scope, scope.model.line_of(call));
    // A second array is not enough to go on without a result.
    calls(Reliance::WriteSource).any(is_reused) && wait_later::collects_results(scope, &stall.needs)
}

/// Whether most writes of a line send the same host memory as the one before, and may send other bytes.
fn reuses_its_array(scope: &Scope, line: SiteId) -> bool {
    let model = scope.model;
    let writes = scope.commands().filter(|(_, command)| model.line_of(command.call) == line);
    let arrays = Vec::from_iter(writes.filter_map(|(id, command)| {
        Some((
            model.host_ends(id).first()?,
            model.facts.uploads.get(&command.call).map(|it| it.sample),
        ))
    }));
    let reused = arrays.windows(2).filter(|pair| {
        let [(one, sample), (next, next_sample)] = [pair[0], pair[1]];
        one.address < next.end
            && next.address < one.end
            && (sample.is_none() || sample != next_sample)
    });
    reused.count() * 2 >= arrays.len().max(1)
}
