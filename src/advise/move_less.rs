//! `move-less`: transfers are on the critical path.

use super::{Advice, Cure, Evidence, Scope, costs};
use crate::model::Kind;

pub fn find(scope: &Scope) -> Vec<Advice> {
    costs::shorter_commands(scope, Cure::MoveLess, Kind::is_transfer, Evidence::Cost)
}
