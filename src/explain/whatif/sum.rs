//! Adds up the replays of a long trace's batches.

use super::{Prediction, Removed, SteadyPrediction, Unrecorded};
use crate::Analysis;
use crate::explain::Report;
use crate::model::Ns;
use std::sync::Arc;

#[derive(Default)]
pub struct PredictionSum {
    /// What the changes save of the span, on shared devices and on ones with room for all.
    saved: [Ns; 2],
    /// The batches' own steady work, and the same two savings in it.
    work: Ns,
    saved_of_work: [Ns; 2],
    removed: Vec<Removed>,
    /// The batch in which the waits that were taken out are needed most.
    neediest: Option<(Arc<Analysis>, Prediction)>,
}

impl PredictionSum {
    pub fn add(&mut self, analysis: &Arc<Analysis>, batch: Prediction) {
        let whole = (batch.span, [batch.predicted, batch.unshared]);
        let steady = batch.steady.map_or(whole, |it| (it.work, [it.predicted, it.unshared]));
        for index in 0..2 {
            self.saved[index] += whole.0 - whole.1[index];
            self.saved_of_work[index] += steady.0 - steady.1[index];
        }
        self.work += steady.0;
        for line in &batch.removed {
            let is_it = |it: &&mut Removed| (it.site, it.function) == (line.site, line.function);
            match self.removed.iter_mut().find(is_it) {
                Some(earlier) => earlier.count += line.count,
                None => self.removed.push(*line),
            }
        }
        let need = |it: &Prediction| (it.needs.purpose(), it.needs.races.len(), it.removed.len());
        if self.neediest.as_ref().is_none_or(|it| need(&batch) > need(&it.1)) {
            self.neediest = Some((analysis.clone(), batch));
        }
    }

    /// The prediction for the run, and the batch whose ids its needs have. `None` if there was none.
    pub fn finish(self, report: &Report) -> Option<(Arc<Analysis>, Prediction)> {
        let ((analysis, batch), span) = (self.neediest?, report.span.length());
        let (recorded, added) = (report.steady.work, report.steady.added);
        let added = if Unrecorded::matters(added, recorded) { added } else { 0 };
        let work = recorded - added;
        let [predicted, unshared] = self.saved_of_work.map(|saved| {
            (work as f64 * (1.0 - saved as f64 / self.work.max(1) as f64)).round() as Ns
        });
        let steady = (work < span).then_some(SteadyPrediction { work, added, predicted, unshared });
        let [predicted, unshared] = self.saved.map(|saved| span - saved);
        let (basis, removed) = (report.basis, self.removed);
        Some((analysis, Prediction { span, predicted, unshared, steady, basis, removed, ..batch }))
    }
}
