//! The front door: one value that holds a trace's model, graph and clock.

use crate::clock::{Clock, Clocks};
use crate::diagnostic::Diagnostics;
use crate::graph::Graph;
use crate::model::Model;
use std::path::Path;

/// A trace, ready for questions.
///
/// ```no_run
/// let analysis = clweave::Analysis::open("trace.clweave")?;
/// for command in analysis.model.commands.indices() {
///     println!("{} {:?}", analysis.model.label(command), analysis.clock.times(command));
/// }
/// # Ok::<(), clweave::trace::Error>(())
/// ```
#[derive(Debug)]
#[non_exhaustive]
pub struct Analysis {
    /// What happened.
    pub model: Model,
    /// What waited for what.
    pub graph: Graph,
    /// When each command ran.
    pub clock: Clock,
}

impl Analysis {
    /// Reads a trace file, or a folder of logs.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, crate::trace::Error> {
        Model::open(path).map(Self::new)
    }

    /// Builds a model's graph and fits its clocks.
    pub(crate) fn new(model: Model) -> Self {
        let graph = Graph::new(&model);
        let clock = Clock::new(&model, &graph);
        Self { model, graph, clock }
    }

    /// Looks for races, hangs, missing flushes, errors and leaks.
    pub fn check(&self) -> crate::check::Checked {
        crate::check::check(&self.model, &self.graph)
    }

    /// Everything that is missing or doubtful in the trace.
    pub(crate) fn diagnostics(&self) -> Diagnostics {
        self.diagnostics_with(self.clock.found())
    }

    /// The same for the last of several batches, given what was found of all their clocks.
    pub(crate) fn diagnostics_with(&self, clocks: &Clocks) -> Diagnostics {
        self.model.diagnostics.and(&self.graph.diagnostics()).and(&clocks.diagnostics)
    }

    /// The same as sentences.
    pub(crate) fn notes(&self) -> Vec<String> {
        self.diagnostics().sentences()
    }

    /// Those of the notes that cast doubt on every result: damage, loss, a doubtful clock.
    pub fn warnings(&self) -> Vec<String> {
        self.diagnostics().warnings()
    }
}

/// Runs two independent parts of an analysis at once.
pub(crate) fn both<A: Send, B>(
    first: impl FnOnce() -> A + Send,
    second: impl FnOnce() -> B,
) -> (A, B) {
    std::thread::scope(|scope| {
        let (first, second) = (scope.spawn(first), second());
        (first.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), second)
    })
}
