//! Commands that a user event held back. NVIDIA stamps such a command's `QUEUED` when it is let
//! go, not during its call, so that time must not pin the clock.

use super::Times;
use super::readings::ABSENT;
use crate::graph::Graph;
use crate::model::{CommandId, Model, Ns};
use index_vec::IndexVec;

/// For each command, when the last user event that it waits for, however indirectly, was set.
pub(super) struct Holds(Vec<Ns>);

impl Holds {
    pub fn new(model: &Model, graph: &Graph) -> Self {
        if model.user_events.is_empty() {
            return Self(Vec::new());
        }
        Self(graph.held_until(model, |_| 0))
    }

    /// The earliest that a command can have started, by the host's clock.
    pub fn earliest_start(&self, model: &Model, id: CommandId) -> Ns {
        self.0.get(id.index()).copied().unwrap_or(0).max(model.call_of(id).start)
    }

    /// Forgets each `QUEUED` that is too near its `START` to lie within the call.
    pub fn drop_late_stamps(
        &self,
        model: &Model,
        commands: &[CommandId],
        times: &mut IndexVec<CommandId, Times>,
    ) {
        for &id in if self.0.is_empty() { &[] } else { commands } {
            let held = self.earliest_start(model, id) - model.call_of(id).end().unwrap_or(Ns::MAX);
            let times = &mut times[id];
            // Half, to allow for a device that counts coarsely or drifts.
            if times.queued != ABSENT && held > 0 && times.start - times.queued < held / 2 {
                (times.queued, times.submitted) = (ABSENT, ABSENT);
            }
        }
    }
}
