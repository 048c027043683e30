//! Where the host blocked, and what each thread did.

use super::{CpuUse, Explain, Span};
use crate::model::{Function, Model, Ns, SiteId, ThreadId, WaitId};
use index_vec::{IndexVec, index_vec};
use std::collections::BTreeMap;

/// The blocking calls of one line.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct WaitLine {
    /// The line.
    pub site: SiteId,
    /// The function.
    pub function: Function,
    /// The waits, in order.
    pub waits: Vec<WaitId>,
    /// Their time within the span.
    pub blocked: Ns,
    /// How many of them never returned.
    pub never_returned: usize,
    /// Whether they spun.
    pub cpu: CpuUse,
}

impl WaitLine {
    /// The thread of its first wait.
    pub(crate) fn thread(&self, model: &Model) -> ThreadId {
        model.calls[model.waits[self.waits[0]].call].thread
    }
}

/// What one thread did within a span.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ThreadTime {
    /// How many OpenCL calls it began.
    pub calls: usize,
    /// Its time in blocking calls.
    pub blocked: Ns,
    /// How many of those never returned.
    pub never_returned: usize,
}

impl Explain<'_> {
    pub(super) fn waits_in(&self, span: Span) -> impl Iterator<Item = (WaitId, Span)> {
        self.model.waits.iter_enumerated().filter_map(move |(id, wait)| {
            let call = &self.model.calls[wait.call];
            let end = call.end().unwrap_or(Ns::MAX);
            // A wait that hangs may begin after all that ends the trace's span.
            let hangs = self.model.never_returned(wait.call) && span.end == self.span.end;
            ((call.start <= span.end || hangs) && end >= span.start)
                .then(|| (id, span.clip(call.start, end)))
        })
    }

    /// The waits that reach into a span by line: those that never returned first, and then the
    /// longest in total.
    pub(crate) fn wait_lines(&self, span: Span) -> Vec<WaitLine> {
        self.lines_of(self.waits_in(span).map(|(id, _)| id), span)
    }

    /// The same for what is [judged](Self::judged) of a span.
    pub(super) fn judged_wait_lines(&self, span: Span) -> Vec<WaitLine> {
        let parts = self.judged(span);
        let is_judged = |blocked: &Span| {
            let later = &parts[parts.partition_point(|part| part.end < blocked.start)..];
            later.first().is_some_and(|part| part.start <= blocked.end)
        };
        let waits = self.waits_in(span).filter(|it| is_judged(&it.1)).map(|it| it.0);
        self.lines_by(waits, span, |blocked| self.work_in(blocked))
    }

    /// The same for some waits, wherever they lie.
    pub(super) fn lines_of(
        &self,
        waits: impl Iterator<Item = WaitId>,
        span: Span,
    ) -> Vec<WaitLine> {
        self.lines_by(waits, span, Span::length)
    }

    fn lines_by(
        &self,
        waits: impl Iterator<Item = WaitId>,
        span: Span,
        length: impl Fn(Span) -> Ns,
    ) -> Vec<WaitLine> {
        let mut lines = BTreeMap::new();
        for id in waits {
            let call = self.model.waits[id].call;
            let (start, end) = (self.model.calls[call].start, self.model.calls[call].end());
            let blocked = span.clip(start, end.unwrap_or(Ns::MAX));
            let (site, function) = (self.model.line_of(call), self.model.calls[call].function);
            let empty = || WaitLine {
                site,
                function,
                waits: Vec::new(),
                blocked: 0,
                never_returned: 0,
                cpu: CpuUse::default(),
            };
            let line = lines.entry((site, function)).or_insert_with(empty);
            line.waits.push(id);
            line.never_returned += usize::from(self.model.never_returned(call));
            line.blocked = line.blocked.saturating_add(length(blocked));
            line.cpu.add(self, self.model.calls[call].thread, blocked);
        }
        let mut lines: Vec<_> = lines.into_values().collect();
        lines.sort_by_key(|line| std::cmp::Reverse((line.never_returned > 0, line.blocked)));
        lines
    }

    /// The lines as they would block without recording, which `added` this much to the span. The
    /// rest of clweave's time on their threads was hidden, and the waits were shorter for it.
    pub(super) fn unrecorded_waits(
        &self,
        lines: &[WaitLine],
        span: Span,
        added: Ns,
    ) -> Vec<WaitLine> {
        let own = lines.first().map_or(0, |line| self.own_time(line.thread(self.model), span));
        let blocked = lines.iter().map(|line| line.blocked as f64).sum::<f64>();
        let factor = 1.0 + (own - added).max(0) as f64 / blocked.max(1.0);
        let longer = |line: &WaitLine| WaitLine {
            blocked: (line.blocked as f64 * factor) as Ns,
            ..line.clone()
        };
        lines.iter().map(longer).collect()
    }

    /// Each thread's calls and waits. For the whole span, calls before and after it count too.
    pub(crate) fn thread_times(&self, span: Span) -> IndexVec<ThreadId, ThreadTime> {
        let mut threads: IndexVec<ThreadId, _> =
            index_vec![ThreadTime::default(); self.model.threads.len()];
        let whole = span == self.span;
        let calls = self.model.recorded_calls().map(|it| it.call);
        for call in calls.filter(|call| whole || span.contains(call.start)) {
            threads[call.thread].calls += 1;
        }
        for (id, blocked) in self.waits_in(span) {
            let call = self.model.waits[id].call;
            let thread = &mut threads[self.model.calls[call].thread];
            thread.never_returned += usize::from(self.model.never_returned(call));
            thread.blocked = thread.blocked.saturating_add(blocked.length());
        }
        threads
    }
}
