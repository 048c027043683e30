//! The end of the replay: what is left over, and what the user should know is missing.

use super::{Builder, Cursor, MAX_TIME};
use crate::diagnostic::{Diagnostic, ModelNote, TraceNote};
use crate::model::places::Placing;
use crate::model::*;
use crate::trace::Trace;

impl Builder<'_> {
    /// A loop may give one note for each of its turns, so it is kept once.
    pub fn note(&mut self, note: ModelNote) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    /// At the end of the trace.
    pub fn end_threads(&mut self, cursors: &mut [Cursor]) {
        for cursor in cursors {
            self.abandon_last(cursor);
            self.stop_polling_from(cursor, 0, LoopEnd::Never);
        }
    }

    /// `damaged` is how many bytes of chunks failed their checksums during the replay.
    pub fn finish(mut self, trace: &Trace, damaged: usize, placing: &mut Placing) -> Model {
        self.drop_abandoned_waits();
        self.finish_added();
        let model = &mut self.model;
        model.spellings = Spellings::among(model.used_names().map(|name| &model.names[name]));
        let stacks = self.sites.iter().copied();
        model.place_calls(&trace.manifest, stacks, &self.releases_after_waits, placing);
        if model.part.overflow.events > 0 {
            let events = model.part.overflow.events;
            self.note(ModelNote::EventsMerged { events });
        }
        if !self.unknown_functions.is_empty() {
            let names = std::mem::take(&mut self.unknown_functions).into_iter().collect();
            self.note(ModelNote::UnknownFunctions(names));
        }
        if self.gaps > 0 {
            self.note(ModelNote::RecordsMissing { spans: self.gaps });
        }
        let mut undescribed: Vec<_> = self.undescribed.drain().collect();
        undescribed.sort_unstable();
        for (queue, process) in undescribed {
            self.complete_queue(process, queue, [0; 3]);
        }
        (0..self.states.len()).for_each(|process| self.finish_process(process));
        self.finish_polling();
        self.link_failures(self.model.calls.next_idx());
        self.drop_probes();
        self.mark_driver_threads();
        self.drop_unproven_late_uses();
        self.drop_intended_overwrites();
        self.apply_read_only_flags();
        self.mark_shared_variables();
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
        model.anchor = manifest.processes.iter().find_map(|process| process.anchor);
        (model.host, model.rank, model.metrics) =
            (manifest.host.clone(), manifest.rank, manifest.metrics.clone());
        for process in model.processes.iter_mut().filter(|it| it.host.is_empty()) {
            process.host.clone_from(&manifest.host);
        }
        model.has_several_hosts = model.processes.raw.windows(2).any(|it| it[0].host != it[1].host);
        model.program_exit = manifest.program_exit;
        model.partial = manifest.partial.filter(|_| !manifest.processes.is_empty());
        model.crashes_without_calls.extend(&manifest.other_crashes);
        model.modules.clone_from(&manifest.modules);
        self.model.windows().into_iter().for_each(|it| self.note(ModelNote::Windows(it)));
        self.note_unknowns();
        self.note_short_metrics();
        let damage = (damaged > 0).then_some(TraceNote::FileDamaged { bytes: damaged });
        let stored = manifest.diagnostics.iter().cloned().chain(damage).map(Diagnostic::Trace);
        let mut all = Vec::from_iter(stored.chain(self.notes.into_iter().map(Diagnostic::Model)));
        all.sort_by_key(|it| !it.is_warning());
        self.model.diagnostics = all.into_iter().collect();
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
            (state.start + alive).clamp(state.last_record, MAX_TIME);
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
                start: state.time(tick),
                end: None,
            });
        }
        if self.states[process].entry.ran_on && self.model.part.is_last {
            self.pause(process);
        }
        let Process { pid, ending, translated_legacy, .. } = self.model.processes[id];
        match ending {
            Ending::Unknown if self.model.processes[id].ends_paused() => {}
            Ending::Signal(signal) => self.note(ModelNote::Killed { pid, signal }),
            Ending::Unknown => self.note(ModelNote::NoExitHandlers { pid }),
            Ending::Exited => {}
        }
        if translated_legacy {
            self.note(ModelNote::LegacyTranslated);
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
                .filter(|call| call.depth == 0 && !call.is_earlier)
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
            self.note(ModelNote::MetricsCutShort);
        }
        if unread > 0 {
            self.note(ModelNote::MetricsMissing { threads: unread });
        }
    }

    fn note_unknowns(&mut self) {
        let model = &self.model;
        let contexts = model.contexts.iter().filter(|it| it.created.is_none()).count();
        let queues = model.queues.iter().filter(|it| it.created.is_none()).count();
        let memories = model.memories.iter().filter(|it| it.created.is_none()).count();
        let kernels = model.kernels.iter().filter(|it| it.created.is_none()).count();
        // Those from before a recorded window are not listed at its start.
        let events = model.number(model.unknown_events.next_idx()) as usize;
        let events = if model.has_pauses() { 0 } else { events };
        if contexts + queues + memories + kernels + events > 0 {
            self.note(ModelNote::UnknownObjects { contexts, queues, memories, kernels, events });
        }
        if !self.unknown_extensions.is_empty() {
            let names = std::mem::take(&mut self.unknown_extensions).into_iter().collect();
            self.note(ModelNote::UnrecordedFunctions(names));
        }
    }
}
