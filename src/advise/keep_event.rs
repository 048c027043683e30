//! `keep-event`: the program wrote no wait, but a binding waits when a transfer's event is destroyed.

use super::{Maker, Scope, Stall};

pub fn cures(_: &Scope, stall: &Stall) -> bool {
    stall.lines.iter().all(|line| matches!(line.maker, Maker::Destructor(_)))
}
