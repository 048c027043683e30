//! `use-events`: the waits keep commands from racing, and the host needs nothing of them.

use super::{Scope, Stall};
use crate::check::{Reliance, Search};

pub fn cures(_: &Scope, Stall { needs, .. }: &Stall) -> bool {
    // One wait after the last round serves for the end.
    let only_order = needs.reliances.iter().all(|it| it.0 == Reliance::LastWait);
    !needs.races.is_empty() && only_order && needs.search == Search::Whole
}
