//! Makes one trace of several, in which each process knows the trace that it came from.

use super::stacks::{StackId, Stacks, StacksBuilder};
use super::{Lineup, Manifest, Trace};
use crate::diagnostic::{JoinNote, TraceNote};
use indexmap::IndexMap;
use std::collections::BTreeMap;

impl Trace {
    /// Joins traces, which come in the order in which the `lineup` was given them.
    pub(crate) fn join(traces: Vec<Self>, lineup: &Lineup) -> Self {
        let mut traces = Vec::from_iter(traces.into_iter().enumerate());
        traces.sort_by_key(|it| lineup.sources[it.0].index);
        let (mut all, mut tree) = (Manifest::default(), StacksBuilder::default());
        let (mut files, mut chunks) = (Vec::new(), BTreeMap::new());
        let (mut notes, mut measured, mut exits) =
            (IndexMap::<_, Vec<_>>::new(), Vec::new(), Vec::new());
        for (given, mut trace) in traces {
            let source = &lineup.sources[given];
            lineup.place(given, &mut trace);
            let Manifest {
                host,
                rank: _,
                metrics,
                counters,
                diagnostics,
                processes,
                function_tables,
                stacks,
                modules,
                program_exit,
                other_crashes,
                partial,
                origin,
            } = trace.manifest;

            for ((process, thread), mut blocks) in trace.chunks {
                blocks.iter_mut().for_each(|block| block.file += files.len());
                // A damaged file may have chunks of a process that it does not list.
                if (process as usize) < processes.len() {
                    chunks.insert((process + all.processes.len() as u32, thread), blocks);
                }
            }
            files.extend(trace.files);
            if !processes.is_empty() {
                measured.push((metrics, counters));
            }
            let moved = graft(&mut tree, &stacks);
            for mut process in processes {
                process.sites.values_mut().for_each(|stack| *stack = moved(*stack));
                let table = function_tables.get(process.function_table);
                process.function_table = all.add_function_table(table.cloned().unwrap_or_default());
                if process.host.name.is_empty() {
                    process.host.name.clone_from(&host);
                }
                // A pid of one trace never names a process of another.
                process.host.ids[2] = process.host.ids[2].wrapping_add(source.index as u32);
                process.source = Some(source.clone());
                all.processes.push(process);
            }
            for (path, module) in modules {
                all.modules.entry(path).or_default().absorb(module);
            }
            for note in diagnostics {
                notes.entry(note).or_default().push(source.label.clone());
            }
            exits.push(program_exit);
            all.other_crashes.extend(other_crashes);
            if let Some(partial) = partial {
                let joined = all.partial.get_or_insert_default();
                joined.lacks_start |= partial.lacks_start;
                joined.lacks_end |= partial.lacks_end;
            }
            all.origin = origin;
        }

        all.host = all.processes.first().map(|it| it.host.name.clone()).unwrap_or_default();
        all.stacks = tree.finish().into();
        // The job succeeded only if every rank is known to have.
        let worst =
            exits.into_iter().min_by_key(|it| it.map_or(1, |it| 2 * u8::from(it.code == Some(0))));
        all.program_exit = worst.flatten();
        measured.dedup();
        let differ = (measured.len() > 1).then_some(JoinNote::MetricsDiffer);
        (all.metrics, all.counters) =
            measured.pop().filter(|_| differ.is_none()).unwrap_or_default();
        let of_axis = lineup.notes.iter().cloned().chain([JoinNote::NoMessages]).chain(differ);
        let of_traces = notes.into_iter().map(|(note, traces)| match traces.len() {
            count if count == lineup.sources.len() => note,
            _ => TraceNote::Joined(JoinNote::Of { traces, note: note.into() }),
        });
        all.diagnostics = of_axis.map(TraceNote::Joined).chain(of_traces).collect();
        Self { chunks, ..Self::new(all, files, Vec::new()) }
    }
}

/// Adds one trace's stacks to the tree of all, and tells where each went.
fn graft(tree: &mut StacksBuilder, stacks: &Stacks) -> impl Fn(StackId) -> StackId + use<> {
    let find = |moved: &[StackId], stack: StackId| {
        stack.index().and_then(|index| moved.get(index)).copied().unwrap_or_default()
    };
    let mut moved = Vec::new();
    for (_, frame, caller) in stacks.nodes() {
        moved.push(tree.add(find(&moved, caller), [&stacks.distinct_frames()[frame]]));
    }
    move |stack| find(&moved, stack)
}
