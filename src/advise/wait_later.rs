//! `wait-later`: the host may need what the waits give, but perhaps not yet. It is the cure of
//! every stall that no other fits, since it takes no wait away.

use super::{Scope, Stall};

pub fn cures(_: &Scope, _: &Stall) -> bool {
    true
}
