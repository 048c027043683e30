//! `whatif --json`.

use super::{check, site_json};
use crate::check::{Checked, Needs};
use crate::explain::Prediction;
use crate::model::Model;
use crate::render::whatif::warnings;
use serde_json::{Value, json};

/// The document that `clweave whatif --json` prints.
pub fn whatif(model: &Model, prediction: &Prediction) -> Value {
    let needs = &prediction.needs;
    let races = Checked { findings: needs.races.clone(), ..Checked::default() };
    let removed = prediction.removed.iter().map(|line| {
        let site = site_json(&model.sites[line.site]);
        json!({ "function": line.function.name(), "site": site, "count": line.waits.len() })
    });
    json!({
        "span_ns": prediction.span,
        "predicted_ns": prediction.predicted,
        "unshared_ns": prediction.unshared,
        "basis": prediction.basis,
        "assumptions": Prediction::ASSUMPTIONS,
        "removed_waits": Value::from_iter(removed),
        "purpose": (!prediction.removed.is_empty()).then(|| needs.purpose()),
        "protects": protects(model, needs),
        "races": check(model, &races)["findings"],
        "warnings": warnings(model, prediction),
    })
}

/// The reliances, as the `protects` of a report's advice and of a prediction.
pub fn protects(model: &Model, needs: &Needs) -> Value {
    Value::from_iter(needs.reliances.iter().map(|(reliance, calls)| {
        let sites = calls.iter().map(|&call| site_json(model.site_of(call)));
        json!({ "kind": reliance, "sites": Value::from_iter(sites) })
    }))
}
