//! A prediction as text.

use super::terminal::{Printout, percent, place};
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
    let mut out = Printout::default();
    out.paragraph(
        "Predicted: ",
        &format!("{} instead of {} ({change}).", duration(predicted), duration(span)),
    );
    if unshared < predicted - predicted / 50 {
        out.paragraph(
            "",
            &format!("A device with room for all that is ready would take {}.", duration(unshared)),
        );
    }
    if prediction.basis == Basis::Estimated {
        out.paragraph("", "This rests on estimates: some commands' times are inferred.");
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
        out.paragraph(
            "Taken out: ",
            &format!("{lines}. {judged}{}", waits::flush(&prediction.needs)),
        );
    }
    out.gap();
    out.paragraph("It assumes:", "");
    Prediction::ASSUMPTIONS
        .iter()
        .for_each(|assumption| out.item("", &format!("   - {assumption}")));
    out.finish()
}

/// Why the change might break the program, a line each.
pub fn warnings(model: &Model, prediction: &Prediction) -> Vec<String> {
    waits::reasons(model, &prediction.needs)
}
