//! Checks each batch, while another thread adds it to a sum.

use super::{Batch, Batches, Reading};
use crate::Analysis;
use crate::analysis::both;
use crate::check::{Checked, Checker};
use crate::model::Hindsight;
use crate::trace::{Error, Progress, Trace};
use std::sync::Arc;
use std::sync::mpsc::sync_channel;

#[allow(clippy::large_enum_variant, reason = "a command makes one")]
pub(crate) enum Read<T> {
    /// The window fits in one model. Nothing was summed or checked.
    One(Analysis),
    /// The ids in `checked` are those of the last batch.
    Many { sum: T, last: Arc<Analysis>, checked: Checked },
}

/// It starts again if a batch believed what a later one disproves.
pub(crate) fn fold<T: Send>(
    trace: &Trace,
    reading: &Reading,
    progress: Progress,
    start: impl Fn() -> T,
    add: impl Fn(&mut T, &Arc<Analysis>) + Sync,
) -> Result<Read<T>, Error> {
    let mut known = Hindsight::default();
    loop {
        let mut batches = Batches::new(trace, reading).with_progress(progress);
        batches.replay.iter_mut().for_each(|replay| replay.hindsight().clone_from(&known));
        let first = batches.next().expect("there is a first batch")?;
        let part = first.model.part;
        let is_only = part.is_only() && (part.is_last || !reading.to_end);
        if is_only && batches.hindsight == known {
            return Ok(Read::One(first.analysed()));
        }
        let ((sender, receiver), mut sum, add) = (sync_channel::<Batch>(0), start(), &add);
        let summing = move || {
            let mut earlier = Default::default();
            let batches = receiver.into_iter().map(|it| Arc::new(it.analysed_after(&mut earlier)));
            (batches.inspect(|batch| add(&mut sum, batch)).last(), sum)
        };
        let checking = || {
            let (sender, mut checker, mut next) = (sender, Checker::default(), Some(first));
            while let Some(batch) = next {
                checker.add(&batch.model, &batch.graph);
                // The other thread ends early only by a panic, which `both` passes on.
                let _ = sender.send(batch);
                next = batches.next_holding(&mut checker).transpose()?;
            }
            Ok(checker)
        };
        let ((last, sum), checker) = both(summing, checking);
        let (checker, last) = (checker?, last.expect("there was a first batch"));
        if batches.hindsight == known {
            return Ok(Read::Many { sum, checked: checker.finish(&last.model), last });
        }
        known = batches.hindsight;
    }
}
