//! The end of the replay: what is left over, and what the user should know is missing.

use super::{Builder, MAX_TIME};
use crate::model::*;
use crate::trace::Trace;

impl Builder<'_> {
    /// Adds a sentence to the notes, once.
    pub fn note(&mut self, sentence: &str) {
        if !self.model.notes.iter().any(|other| other == sentence) {
            self.model.notes.push(sentence.into());
        }
    }

    pub fn finish(mut self, trace: &Trace) -> Model {
        let mut undescribed: Vec<_> = self.undescribed.drain().collect();
        undescribed.sort_unstable();
        for (queue, process) in undescribed {
            self.complete_queue(process, queue, [0; 3]);
        }
        (0..self.states.len()).for_each(|process| self.finish_process(process));
        self.mark_driver_threads();
        self.apply_read_only_flags();
        let model = &mut self.model;
        for queue in &model.queues {
            let devices = &mut model.contexts[queue.context].devices;
            if !devices.contains(&queue.device) {
                devices.push(queue.device);
            }
        }
        model.mappings.sort_by_key(|mapping| mapping.map);
        model.pending_callbacks.sort_by_key(|&(call, _)| call);
        model.unreleased.sort_by_key(|object| (object.created, object.references));

        let manifest = &trace.manifest;
        (model.host, model.rank, model.metrics) =
            (manifest.host.clone(), manifest.rank, manifest.metrics.clone());
        model.program_exit = manifest.program_exit;
        model.crashes_without_calls.extend(&manifest.other_crashes);
        model.lost_calls = manifest.lost_calls() || model.processes.iter().any(|it| it.incomplete);
        model.modules.clone_from(&manifest.modules);
        model.warnings.clone_from(&manifest.warnings);
        let gaps = model
            .losses
            .iter()
            .filter(|loss| loss.thread.is_some() || loss.end.is_some() || loss.start == 0)
            .count();
        if gaps > 0 {
            model.warnings.push(format!(
                "Records are missing in {gaps} of the threads' spans; counts are too low, and objects made there appear as unknown or as an earlier one at the same address."
            ));
        }
        model.notes.splice(0..0, model.warnings.iter().chain(&manifest.notes).cloned());
        self.note_unknowns();
        self.note_short_metrics();
        self.model
    }

    fn finish_process(&mut self, process: usize) {
        let state = &mut self.states[process];
        let Some(id) = state.id else {
            if let Ending::Signal(signal) = state.entry.ending
                && crate::trace::crash_name(signal).is_some()
            {
                let exit = Exit { pid: state.entry.pid, signal: Some(signal), code: None };
                self.model.crashes_without_calls.push(exit);
            }
            return;
        };
        let alive =
            state.entry.last_seen.saturating_sub(state.entry.clock[0].1).min(MAX_TIME as u64) as Ns;
        self.model.processes[id].last_seen =
            (state.clock.1 + alive).clamp(state.last_record, MAX_TIME);
        self.model.unreleased.extend(state.handles.unreleased());
        let pending = state.registrations.values().filter_map(|it| it.on_event());
        self.model.pending_callbacks.extend(pending);
        for recorded in state.threads.values_mut() {
            if let Some(thread) = recorded.id {
                self.model.threads[thread].samples = std::mem::take(&mut recorded.samples);
            }
        }
        if let Some(tick) = state.entry.stop_tick {
            self.model.losses.push(Loss {
                process: id,
                thread: None,
                start: state.time(tick).max(1),
                end: None,
            });
        }
        let Process { pid, ending, timing, translated_legacy, .. } = self.model.processes[id];
        match ending {
            Ending::Signal(signal) => self.note(&format!("Process {pid} was ended by {}; the trace holds what it had done until then.", crate::trace::signal_name(signal))),
            Ending::Unknown => self.note(&format!("Process {pid} ran no exit handlers: it was killed, called _exit or exec, or was still running.")),
            Ending::Exited => {}
        }
        match timing {
            Timing::Sampled => {
                self.note("Only about one command in 16 has measured times (--timing sampled).")
            }
            Timing::Off => self.note("No command has measured times (--timing off)."),
            Timing::All => {}
        }
        if translated_legacy {
            self.note("Legacy marker calls ran as their OpenCL 1.2 forms (--translate-legacy); the trace shows the calls that the program made.");
        }
    }

    /// A thread is the driver's if it entered the program only through callbacks.
    fn mark_driver_threads(&mut self) {
        let Model { threads, callbacks, calls, processes, .. } = &mut self.model;
        for callback in callbacks.iter() {
            let thread = &mut threads[callback.thread];
            thread.driver = thread.tid != u64::from(processes[thread.process].pid);
        }
        if !callbacks.is_empty() {
            calls
                .iter()
                .filter(|call| call.depth == 0)
                .for_each(|call| threads[call.thread].driver = false);
        }
    }

    /// The shim says why a counter could not be read; this is for what it could not know.
    fn note_short_metrics(&mut self) {
        let model = &self.model;
        let unread = model.threads.iter().filter(|thread| thread.samples.is_empty()).count();
        let cut = model.processes.iter().any(|it| it.ending != Ending::Exited || it.incomplete);
        if model.metrics.is_empty() {
            return;
        }
        if cut {
            self.note("Where a process did not exit normally or its records stop, the CPU metrics of its running threads stop at their last OpenCL call in the trace.");
        }
        if unread > 0 {
            self.note(&format!("The CPU metrics of {unread} of the threads are missing: their records were lost, or their process was started without CLWEAVE_COUNTERS."));
        }
    }

    fn note_unknowns(&mut self) {
        let model = &self.model;
        let counts = [
            (model.contexts.iter().filter(|context| context.created.is_none()).count(), "context"),
            (model.queues.iter().filter(|queue| queue.created.is_none()).count(), "queue"),
            (
                model.memories.iter().filter(|memory| memory.created.is_none()).count(),
                "memory object",
            ),
            (model.kernels.iter().filter(|kernel| kernel.created.is_none()).count(), "kernel"),
            (model.unknown_events.len(), "event"),
        ];
        let counted = |&(count, noun): &(usize, &str)| {
            format!("{count} unknown {noun}{}", if count == 1 { "" } else { "s" })
        };
        let unknown: Vec<_> = counts.iter().filter(|(count, _)| *count > 0).map(counted).collect();
        if !unknown.is_empty() {
            self.note(&format!(
                "The program used {}: made outside OpenCL or by a call that is not in the trace, or used after their last release.",
                unknown.join(", ")
            ));
        }
        if !self.unknown_extensions.is_empty() {
            let names: Vec<_> = std::mem::take(&mut self.unknown_extensions).into_iter().collect();
            self.note(&format!(
                "The program asked for extension functions that clweave does not record: {}.",
                names.join(", ")
            ));
        }
    }
}
