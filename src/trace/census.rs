//! A quick count of what a trace holds, for the lines that `record` ends with.

use super::{Arguments, Item, StackId, Stacks, Stream, Trace};
use crate::wire::{Action, Function, Object, Role, Tag};
use std::collections::BTreeSet;
use std::sync::Arc;

/// What a trace holds, counted without working out identities.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Census {
    /// Processes that called OpenCL.
    pub processes: usize,
    /// Contexts created.
    pub contexts: usize,
    /// Queues created.
    pub queues: usize,
    /// Calls.
    pub calls: usize,
    /// Commands.
    pub commands: usize,
    /// The first legacy marker call that never returned, or that the driver does not support.
    pub(crate) legacy_trouble: Option<LegacyTrouble>,
}

/// A call that `--translate-legacy` would have mended.
#[derive(Debug, Clone)]
pub struct LegacyTrouble {
    /// The function.
    pub function: Function,
    /// Where it was called, among `stacks`.
    pub stack: StackId,
    /// The trace's stacks.
    pub stacks: Arc<Stacks>,
    /// The error; `None` if it never returned.
    pub result: Option<i32>,
}

impl Trace {
    /// Counts what the trace holds.
    pub fn census(&self) -> Census {
        let mut census = Census::default();
        let mut callers = BTreeSet::new();
        for mut stream in self.streams() {
            let before = census.calls;
            self.count(&mut stream, &mut census);
            if census.calls > before {
                callers.insert(stream.process);
            }
        }
        Census { processes: callers.len(), ..census }
    }

    fn count(&self, stream: &mut Stream, census: &mut Census) {
        use Function::{clEnqueueBarrier, clEnqueueMarker, clEnqueueWaitForEvents};
        let process = &self.manifest.processes[stream.process as usize];
        let (functions, mut arguments) = (stream.functions, Arguments::default());
        while stream.next_tick().is_some() {
            let Some(Item::Record(Tag::Enter, mut fields)) = stream.take() else { continue };
            census.calls += 1;
            let Some(row) = functions.row(fields.function()) else { continue };
            let action = row.function.map(Function::action);
            if !matches!(action, Some(Action::Create(_) | Action::Enqueue(_)))
                || !arguments.read(row, &mut fields)
            {
                continue;
            }
            let (function, result) = (arguments.function, stream.coming_result());
            match (function.action(), result) {
                (Action::Create(Object::Context), Some(0)) => census.contexts += 1,
                (Action::Create(Object::Queue), Some(0)) => census.queues += 1,
                (Action::Enqueue(_), Some(0)) => census.commands += 1,
                (Action::Enqueue(_), None) if arguments.get(Role::Blocking) != 0 => {
                    census.commands += 1
                }
                (_, None | Some(opencl_sys::CL_INVALID_OPERATION))
                    if matches!(
                        function,
                        clEnqueueMarker | clEnqueueBarrier | clEnqueueWaitForEvents
                    ) && !process.translated_legacy
                        && (result.is_some() || process.stop_tick.is_none()) =>
                {
                    let stack = process.sites.get(&arguments.site).copied().unwrap_or_default();
                    census.legacy_trouble.get_or_insert_with(|| LegacyTrouble {
                        function,
                        stack,
                        stacks: self.manifest.stacks.clone(),
                        result,
                    });
                }
                _ => {}
            }
        }
    }
}
