//! `wait-later`: the host may need what the waits give, but perhaps not yet. It is the cure of
//! every stall that no other fits, since it takes no wait away.

use super::fewer_launches::OVERHEAD;
use super::{Scope, Stall};
use crate::explain::Cause;
use crate::model::Ns;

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
