//! A quick count of what a trace holds, for the lines that `record` ends with.

use super::overhead::Delay;
use super::{Arguments, Item, StackId, Stacks, Stream, Trace};
use crate::wire::{Action, Function, Object, Role, Tag};
use std::collections::BTreeMap;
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
    /// Roughly how many ns recording added to the thread that it slowed most, and how many lie
    /// between its process's first enqueue and its last record.
    pub(crate) added: [i64; 2],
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
        // For each process: its first and last ticks, and the longest delay of a thread.
        let mut callers = BTreeMap::<u32, (u64, u64, f64)>::new();
        for mut stream in self.streams() {
            if let Some((began, delay)) = self.count(&mut stream, &mut census) {
                let delay = if began == u64::MAX { 0.0 } else { delay };
                let (first, last, most) = callers.entry(stream.process).or_insert((began, 0, 0.0));
                (*first, *last, *most) =
                    (began.min(*first), stream.tick.max(*last), delay.max(*most));
            }
        }
        let enqueuers = callers.iter().filter(|(_, (first, last, _))| first <= last);
        let added = enqueuers.map(|(&process, &(first, last, delay))| {
            let rate = self.manifest.processes[process as usize].rate();
            [delay, last.saturating_sub(first) as f64].map(|ticks| (ticks * rate) as i64)
        });
        Census { processes: callers.len(), added: added.max().unwrap_or_default(), ..census }
    }

    /// Gives the tick of the thread's first enqueue, or the last there is, and the ticks added since.
    /// `None` if it made no call.
    fn count(&self, stream: &mut Stream, census: &mut Census) -> Option<(u64, f64)> {
        use Function::{clEnqueueBarrier, clEnqueueMarker, clEnqueueWaitForEvents};
        let process = &self.manifest.processes[stream.process as usize];
        let (functions, mut arguments) = (stream.functions, Arguments::default());
        let (mut began, mut delay) = (None, Delay::default());
        while let Some(tick) = stream.next_tick() {
            let Some(Item::Record(tag, mut fields)) = stream.take() else { continue };
            if tag != Tag::Enter {
                delay.take(tag, tick, &mut fields);
                continue;
            }
            census.calls += 1;
            let began = began.get_or_insert(u64::MAX);
            let Some(row) = functions.row(fields.function()) else { continue };
            let Some(function) = row.function else { continue };
            if matches!(function.action(), Action::Enqueue(_)) && *began == u64::MAX {
                *began = tick;
                delay.restart();
            }
            let counts = matches!(function.action(), Action::Create(_) | Action::Enqueue(_))
                && arguments.read(row, &mut fields);
            delay.enter(function, tick, counts && arguments.get(Role::Blocking) != 0);
            if !counts {
                continue;
            }
            let result = stream.coming_result();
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
        Some((began?, delay.ticks()))
    }
}
