//! Which batch of a trace counts a command's times. It is the one that has its call, unless the
//! command outlasts all that this batch has seen.

use super::timing_of;
use crate::Analysis;
use crate::graph::State;
use crate::model::{CommandId, QueueId, Timing};
use index_vec::IndexVec;
use rustc_hash::FxHashSet;

/// Whether only a later batch can tell when a command ran.
pub(crate) fn is_pending(Analysis { model, graph, .. }: &Analysis, id: CommandId) -> bool {
    !model.part.is_last
        && matches!(graph.state(id), State::Unfinished | State::Unknown)
        && timing_of(model, id) != Timing::Off
}

/// The commands that earlier batches have left to a later one, by queue and index.
#[derive(Debug, Default)]
pub(super) struct Settling(FxHashSet<(QueueId, u32)>);

impl Settling {
    /// For each command of the next batch, whether its times count there.
    pub fn next(&mut self, analysis: &Analysis) -> IndexVec<CommandId, bool> {
        let (model, left) = (&analysis.model, std::mem::take(&mut self.0));
        let counts = model.commands.iter_enumerated().map(|(id, command)| {
            let label = (command.queue, command.index);
            let is_own = model.part.counts(model.call_of(id).start) && !command.is_past;
            if !is_own && !left.contains(&label) {
                return false;
            }
            let must_wait = is_pending(analysis, id) && !model.part.ends_window();
            self.0.extend(must_wait.then_some(label));
            !must_wait
        });
        counts.collect()
    }
}
