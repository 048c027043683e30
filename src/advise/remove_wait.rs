//! `remove-wait`: nothing relies on the waits.

use super::{Scope, Stall};
use crate::check::Purpose;

pub fn cures(_: &Scope, stall: &Stall) -> bool {
    stall.needs.seen_purpose() == Purpose::Needless && stall.pile.is_none()
}
