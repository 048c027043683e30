//! Adds up the replays of a long trace's batches.

use super::{Prediction, Refusal, Removed, SteadyPrediction};
use crate::Analysis;
use crate::check::{Extent, Needs, Search};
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
    /// Whether any batch was replayed.
    has_any: bool,
    /// What holds of the waits in any batch, and names no row.
    needs: Needs,
    /// Each sort of need, in the first batch that has it.
    elsewhere: Vec<(Arc<Analysis>, Needs)>,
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
        self.has_any = true;
        self.add_needs(analysis, batch.needs);
    }

    fn add_needs(&mut self, analysis: &Arc<Analysis>, mut needs: Needs) {
        self.needs.flushes |= needs.flushes;
        if needs.search != Search::Whole {
            self.needs.search = needs.search;
        }
        for (_, known) in &self.elsewhere {
            needs.reliances.retain(|it| known.reliances.iter().all(|other| other.0 != it.0));
            needs.races.retain(|_| known.races.is_empty());
        }
        let Needs { reliances, races, .. } = needs;
        if !reliances.is_empty() || !races.is_empty() {
            self.elsewhere.push((analysis.clone(), Needs { reliances, races, ..Needs::default() }));
        }
    }

    /// The prediction for the run.
    pub fn finish(self, report: &Report) -> Result<Prediction, Refusal> {
        if !self.has_any {
            return Err(Refusal::NeedsTimes);
        }
        if let Some(count) = report.cut_off {
            return Err(Refusal::CutOff(count));
        }
        let (span, work, added) = (report.span.length(), report.steady.work, report.steady.added);
        let [predicted, unshared] = self.saved_of_work.map(|saved| {
            (work as f64 * (1.0 - saved as f64 / self.work.max(1) as f64)).round() as Ns
        });
        let steady = (work < span).then_some(SteadyPrediction { work, added, predicted, unshared });
        let [predicted, unshared] = self.saved.map(|saved| span - saved);
        let extent = match report.steady.is_window {
            _ if self.removed.is_empty() => Extent::Run,
            true => Extent::Only((report.span.start, report.span.end)),
            false => Extent::Batches,
        };
        Ok(Prediction {
            span,
            predicted,
            unshared,
            steady,
            basis: report.basis,
            removed: self.removed,
            needs: Needs { extent, ..self.needs },
            elsewhere: self.elsewhere,
        })
    }
}
