//! Writes down each thread's CPU counters: as it enters and leaves OpenCL, but not too often,
//! and once more when it or the process ends.

use crate::counters::{Fault, Reader};
use crate::log::{Chunk, Fields};
use crate::process::Process;
use crate::thread::{self, Local, Thread};
use crate::wire::{Counter, CounterSource, Notice, SAMPLE_PERIOD_NS, Tag};
use crate::{clock, os};
use std::sync::Arc;

pub type Totals = [u64; Counter::ALL.len()];

/// A thread's counters, shared with whichever thread ends the process.
pub struct OpenCounters {
    reader: Reader,
    /// What perf events had counted before the thread called OpenCL again while it died.
    carried: Totals,
}

/// What a thread has when counters were asked for.
#[derive(Default)]
pub struct CounterState {
    /// Opened at the first reading, so that the sweep thread never has one.
    open: Option<Arc<OpenCounters>>,
    due: u64,
}

impl OpenCounters {
    fn write(&self, process: &Process, number: u32, chunk: &mut Chunk) -> Totals {
        let counters = &process.settings.counters;
        let (mut totals, mut read, mut index) = (self.carried, [false; Counter::ALL.len()], 0);
        self.reader.read(|value| {
            match value {
                Ok(value) => (totals[index], read[index]) = (totals[index] + value, true),
                Err(fault) => notice_fault(process, counters[index], fault),
            }
            index += 1;
        });
        chunk.write(Tag::Sample, Fields::bound(2 + counters.len(), 0), |fields| {
            fields.time(clock::tick());
            fields.number(number.into());
            (0..counters.len())
                .for_each(|at| fields.number(if read[at] { totals[at] + 1 } else { 0 }));
        });
        totals
    }
}

impl Thread {
    #[inline(always)]
    pub fn sample(&mut self) {
        if self.counter_state.is_some() {
            self.sample_if_due();
        }
    }

    #[cold]
    #[inline(never)]
    fn sample_if_due(&mut self) {
        let Some(state) = self.counter_state.as_mut().filter(|state| os::monotonic() >= state.due)
        else {
            return;
        };
        let _errno = os::Errno::keep();
        let (process, number) = (self.process, self.chunk.thread);
        let open = state.open.get_or_insert_with(|| {
            let reader = Reader::open(&process.settings.counters);
            let open = Arc::new(OpenCounters { reader, carried: thread::local().counted.get() });
            process.threads.share_counters(number, open.clone());
            open
        });
        open.write(process, number, &mut self.chunk);
        state.due = os::monotonic() + SAMPLE_PERIOD_NS;
    }

    /// At the thread's exit, which closes its perf events.
    pub fn sample_last(&mut self, local: &Local) {
        let Some(open) = self.counter_state.take().and_then(|state| state.open) else { return };
        let mut totals = open.write(self.process, self.chunk.thread, &mut self.chunk);
        for (total, counter) in totals.iter_mut().zip(&self.process.settings.counters) {
            if matches!(counter.source(), CounterSource::Clock | CounterSource::Usage) {
                *total = 0;
            }
        }
        local.counted.set(totals);
    }
}

/// At the process's exit, for every thread that is still running.
pub fn sample_all(process: &Process, local: &Local) {
    for (number, open) in process.threads.open_counters() {
        local.with(|thread| open.write(process, number, &mut thread.chunk));
    }
}

fn notice_fault(process: &Process, counter: Counter, fault: Fault) {
    let notice = match fault {
        Fault::Refused(code) => {
            let error = std::io::Error::from_raw_os_error(code);
            return process.notice(Notice::CounterRefused, &[&counter.name(), &error]);
        }
        Fault::Displaced => Notice::CounterDisplaced,
        Fault::Closed => Notice::CounterClosed,
        Fault::FewDescriptors => Notice::CounterWithoutDescriptor,
        Fault::Gone => Notice::CounterOfEndedThread,
        #[cfg(not(target_os = "linux"))]
        Fault::Unsupported => Notice::CounterUnsupported,
    };
    process.notice(notice, &[&counter.name()]);
}
