//! `speed-up-kernel`: a kernel is on the critical path.

use super::{Advice, Cure, Evidence, Scope, bound_backlog, costs};
use crate::model::Kind;

pub fn find(scope: &Scope) -> Vec<Advice> {
    let is_kernel = |kind: Kind| kind.is_work() && !kind.is_transfer();
    let backlog = bound_backlog::behind_a_transfer(scope);
    costs::shorter_commands(scope, Cure::SpeedUpKernel, is_kernel, |cost| {
        let backlog = backlog.filter(|backlog| backlog.commands == cost.site);
        Evidence::Kernel(cost, backlog)
    })
}
