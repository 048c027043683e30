//! A prediction as text.

use super::layout::{Page, percent, place};
use super::waits;
use super::words::{counted, duration};
use crate::check::Purpose;
use crate::explain::{Basis, Prediction, WaitLine};
use crate::model::Model;

/// The prediction, styled: print it through `anstream`.
pub fn text(model: &Model, prediction: &Prediction) -> String {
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
    let removed = |line: &WaitLine| {
        let (site, count) = (place(&model.sites[line.site]), counted(line.waits.len(), "wait"));
        format!("{} at {site} ({count})", line.function.name())
    };
    if !prediction.removed.is_empty() {
        let lines = Vec::from_iter(prediction.removed.iter().map(removed)).join(", ");
        let judged = match prediction.needs.purpose() {
            Purpose::Needless => waits::NEEDLESS,
            _ => "The program may need that waiting; see the warnings.",
        };
        page.paragraph(
            "Taken out: ",
            &format!("{lines}. {judged}{}", waits::flush(&prediction.needs)),
        );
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
    waits::reasons(model, &prediction.needs)
}
