//! What a wait protects, for a report's advice and for a prediction.

use super::site::Site;
use crate::check::{Needs, Reliance};
use crate::model::Model;
use serde::Serialize;

/// One thing that the program may need a wait for.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Protected {
    /// What it is.
    kind: Reliance,
    /// The calls that give rise to it, one from each line.
    sites: Vec<Site>,
}

impl Protected {
    pub fn list(model: &Model, needs: &Needs) -> Vec<Self> {
        Vec::from_iter(needs.reliances.iter().map(|(kind, calls)| Self {
            kind: *kind,
            sites: calls.iter().map(|&call| Site::of_call(model, call)).collect(),
        }))
    }
}
