//! `whatif --json`.

use super::check::Finding;
use super::site::Site;
use super::waits::Protected;
use crate::check::Purpose;
use crate::explain::{Basis, Prediction};
use crate::model::{Model, Ns};
use crate::render::whatif::warnings;
use serde::Serialize;

/// A prediction of the run with some commands scaled or some waits taken out.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct WhatIf {
    /// The span as it was recorded.
    span_ns: Ns,
    /// The span with the changes.
    predicted_ns: Ns,
    /// The same on a device with room for every command that is ready.
    unshared_ns: Ns,
    /// The steady work: the span without start-up, tear-down and compilation, and without what
    /// recording added if that is over 5%.
    steady_ns: Ns,
    /// The steady work with the changes.
    predicted_steady_ns: Ns,
    /// Whether the commands' times were measured.
    basis: Basis,
    /// What the prediction assumes.
    assumptions: &'static [&'static str],
    /// The waits that were taken out, by line.
    removed_waits: Vec<RemovedWait>,
    /// What those waits are there for; null if none was taken out.
    purpose: Option<Purpose>,
    /// All that the program may need them for, other than to order commands.
    protects: Vec<Protected>,
    /// The races that they prevent.
    races: Vec<Finding>,
    /// Why the change might break the program.
    warnings: Vec<String>,
}

/// The waits of one line that were taken out.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct RemovedWait {
    /// The blocking function, such as `clFinish`.
    function: &'static str,
    /// The line.
    site: Site,
    /// How many waits it made.
    count: usize,
}

impl WhatIf {
    pub fn new(model: &Model, prediction: &Prediction) -> Self {
        let needs = || prediction.all_needs(model);
        let removed = prediction.removed.iter().map(|line| RemovedWait {
            function: line.function.name(),
            site: Site::of(model, line.site),
            count: line.count,
        });
        Self {
            span_ns: prediction.span,
            predicted_ns: prediction.predicted,
            unshared_ns: prediction.unshared,
            steady_ns: prediction.steady.map_or(prediction.span, |it| it.work),
            predicted_steady_ns: prediction.steady.map_or(prediction.predicted, |it| it.predicted),
            basis: prediction.basis,
            assumptions: &Prediction::ASSUMPTIONS,
            removed_waits: removed.collect(),
            purpose: (!prediction.removed.is_empty()).then(|| prediction.purpose()),
            protects: needs().flat_map(|(model, it)| Protected::list(model, it)).collect(),
            races: needs().flat_map(|(model, it)| Finding::list(model, &it.races)).collect(),
            warnings: warnings(model, prediction),
        }
    }
}
