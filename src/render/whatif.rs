//! A prediction as text and as JSON.

use super::findings;
use super::layout::{Page, percent};
use super::words::duration;
use crate::explain::{Basis, Prediction};
use crate::model::Model;
use serde_json::{Value, json};

/// The prediction, styled: print it through `anstream`.
pub fn text(prediction: &Prediction) -> String {
    let Prediction { span, predicted, unshared, .. } = *prediction;
    let change = match predicted - span {
        0 => "no change".into(),
        ..0 => format!(
            "{} less, {:.2} times as fast",
            percent(span - predicted, span),
            span as f64 / predicted.max(1) as f64
        ),
        more => format!("{} more", percent(more, span)),
    };
    let mut page = Page::default();
    page.paragraph(
        "Predicted: ",
        &format!("{} instead of {} ({change}).", duration(predicted), duration(span)),
    );
    if unshared < predicted - predicted / 50 {
        page.paragraph(
            "",
            &format!("A device with room for all that is ready would take {}.", duration(unshared)),
        );
    }
    if prediction.basis == Basis::Estimated {
        page.paragraph("", "This rests on estimates: some commands' times are inferred.");
    }
    page.gap();
    page.paragraph("It assumes:", "");
    Prediction::ASSUMPTIONS
        .iter()
        .for_each(|assumption| page.item("", &format!("   - {assumption}")));
    page.finish()
}

/// Why the change might break the program, a line each.
pub fn warnings(model: &Model, prediction: &Prediction) -> Vec<String> {
    let race = |finding| {
        format!(
            "the removed wait prevented a race; order these with an event instead: {}",
            findings::headline(model, finding)
        )
    };
    let delivers = prediction.delivers.then(|| "the removed wait tells the host that a read or map is done; wait for that before using its data".into());
    let unchecked = prediction.races.notes.iter().cloned();
    prediction.races.findings.iter().map(race).chain(unchecked).chain(delivers).collect()
}

/// The document that `clweave whatif --json` prints.
pub fn json(model: &Model, prediction: &Prediction) -> Value {
    json!({
        "span_ns": prediction.span,
        "predicted_ns": prediction.predicted,
        "unshared_ns": prediction.unshared,
        "basis": prediction.basis,
        "assumptions": Prediction::ASSUMPTIONS,
        "races": findings::json(model, &prediction.races)["findings"],
        "warnings": warnings(model, prediction),
    })
}
