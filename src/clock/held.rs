//! Commands that a user event held back. NVIDIA stamps such a command's `QUEUED` when it is let
//! go, not during its call, so that time must not pin the clock.

use super::Times;
use super::readings::ABSENT;
use crate::graph::{Graph, Node};
use crate::model::{CommandId, Model, Ns};
use index_vec::IndexVec;

/// For each command, when the last user event that it waits for, however indirectly, was set.
pub(super) struct Releases(Vec<Ns>);

impl Releases {
    pub fn new(model: &Model, graph: &Graph) -> Self {
        if model.user_events.is_empty() {
            return Self(Vec::new());
        }
        let mut released = vec![0; graph.node_count()];
        for &id in graph.topological() {
            released[id.index()] = match graph.node(id) {
                Node::UserEvent(event) => {
                    model.user_events[event].set.map_or(0, |(call, _)| model.calls[call].start)
                }
                Node::Command(_) | Node::Hub(_) => {
                    let edges = graph.incoming(id).filter(|edge| edge.kind.is_guaranteed());
                    edges.map(|edge| released[edge.from.index()]).max().unwrap_or(0)
                }
                _ => 0,
            };
        }
        Self(model.commands.indices().map(|id| released[graph.command(id).index()]).collect())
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
