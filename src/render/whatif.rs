//! A prediction as text.

use super::terminal::{Printout, percent, place};
use super::waits;
use super::words::{counted, duration};
use crate::check::Purpose;
use crate::explain::{Basis, Prediction, Removed};
use crate::model::{Model, Ns};

/// The prediction, styled: print it through `anstream`.
pub fn text(model: &Model, prediction: &Prediction) -> String {
    let Prediction { span, predicted, unshared, .. } = *prediction;
    let (mut out, whole) = (Printout::default(), outcome(span, predicted, ""));
    let (predicted, unshared) = match prediction.steady {
        Some(steady) => {
            out.paragraph(
                "Predicted: ",
                &outcome(steady.work, steady.predicted, " of steady work"),
            );
            if steady.added > 0 {
                let added = duration(steady.added);
                out.paragraph(
                    "",
                    &format!("Both leave out the {added} that recording added to it."),
                );
            }
            let recorded = if steady.added > 0 { ", recording included" } else { "" };
            out.paragraph(&format!("The whole span{recorded}: "), &whole);
            (steady.predicted, steady.unshared)
        }
        None => {
            out.paragraph("Predicted: ", &whole);
            (predicted, unshared)
        }
    };
    if unshared < predicted - predicted / 50 {
        let part = if prediction.steady.is_some() { " for the steady work" } else { "" };
        let time = duration(unshared);
        out.paragraph(
            "",
            &format!("A device with room for all that is ready would take {time}{part}."),
        );
    }
    if prediction.basis == Basis::Estimated {
        out.paragraph("", "This rests on estimates: some commands' times are inferred.");
    }
    let removed = |line: &Removed| {
        let (site, count) = (place(&model.sites[line.site]), counted(line.count, "wait"));
        format!("{} at {site} ({count})", line.function.name())
    };
    if !prediction.removed.is_empty() {
        let lines = Vec::from_iter(prediction.removed.iter().map(removed)).join(", ");
        let judged = match prediction.purpose() {
            Purpose::Needless => waits::NEEDLESS,
            _ => "The program may need that waiting; see the warnings.",
        };
        let sites = Vec::from_iter(prediction.removed.iter().map(|line| line.site));
        let only = waits::other_callers(model, &sites).map(|it| it + " ").unwrap_or_default();
        out.paragraph(
            "Taken out: ",
            &format!("{lines}. {only}{judged}{}", waits::flush(&prediction.needs)),
        );
    }
    out.gap();
    out.paragraph("It assumes:", "");
    Prediction::ASSUMPTIONS
        .iter()
        .for_each(|assumption| out.item("", &format!("   - {assumption}")));
    out.finish()
}

fn outcome(was: Ns, predicted: Ns, of: &str) -> String {
    let change = match predicted - was {
        0 => "no change".into(),
        less @ ..0 if -less < was / 100 => format!("{} less", percent(-less, was)),
        ..0 => {
            let ratio = was as f64 / predicted.max(1) as f64;
            format!("{} less, {ratio:.2} times as fast", percent(was - predicted, was))
        }
        more => format!("{} more", percent(more, was)),
    };
    format!("{}{of} instead of {} ({change}).", duration(predicted), duration(was))
}

/// Why the change might break the program, a line each.
pub fn warnings(model: &Model, prediction: &Prediction) -> Vec<String> {
    let reasons = prediction.all_needs(model).flat_map(|(model, it)| waits::reasons(model, it));
    reasons
        .chain(waits::unchecked_rest(&prediction.needs, prediction.elsewhere.is_empty()))
        .collect()
}
