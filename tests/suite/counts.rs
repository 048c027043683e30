//! Figures that many tests hold a model to.

use clweave::graph::Graph;
use clweave::model::Model;

/// Contexts, queues, commands and cross-queue edges.
pub fn counts(model: &Model) -> [usize; 4] {
    let edges = Graph::new(model).cross_queue_edges();
    [model.contexts.len(), model.queues.len(), model.commands.len(), edges]
}

/// How many commands the driver gave an end time for.
pub fn timed(model: &Model) -> usize {
    let outcomes = model.commands.iter().filter_map(|command| command.outcome);
    outcomes.filter(|outcome| outcome.status == 0 && outcome.times[3] != 0).count()
}
