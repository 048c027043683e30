//! Where the host blocked, and what each thread did.

use super::counted::Counted;
use super::{CpuUse, Explain, Span};
use crate::model::{CallId, Function, Model, Ns, SiteId, ThreadId, WaitId};
use index_vec::IndexVec;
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
}

/// What a report says of them.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct WaitTotal {
    /// The line.
    pub site: SiteId,
    /// The function.
    pub function: Function,
    /// How many there are.
    pub count: usize,
    /// When the first began.
    pub first: Ns,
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

/// The waits by line, and the calls and waits by thread.
#[derive(Default)]
pub(super) struct HostSums {
    lines: BTreeMap<(SiteId, Function), WaitTotal>,
    pub threads: IndexVec<ThreadId, ThreadTime>,
}

impl HostSums {
    pub fn add_calls(&mut self, counted: Counted) {
        let model = counted.explain.model;
        self.threads.resize(model.threads.len(), ThreadTime::default());
        for call in model.recorded_calls().map(|it| it.call) {
            let counts = counted.is_inside(call.start) && counted.has(call.start);
            self.threads[call.thread].calls += usize::from(counts);
        }
    }

    pub fn add_wait(&mut self, explain: &Explain, id: CallId, blocked: Span) {
        let (call, site) = (&explain.model.calls[id], explain.model.line_of(id));
        let line = self.lines.entry((site, call.function)).or_insert(WaitTotal {
            site,
            function: call.function,
            count: 0,
            first: call.start,
            blocked: 0,
            never_returned: 0,
            cpu: CpuUse::default(),
        });
        let (thread, hangs) = (&mut self.threads[call.thread], usize::from(explain.hangs(id)));
        (line.count, line.never_returned) = (line.count + 1, line.never_returned + hangs);
        line.blocked = line.blocked.saturating_add(blocked.length());
        line.cpu.add(explain, call.thread, blocked);
        thread.never_returned += hangs;
        thread.blocked = thread.blocked.saturating_add(blocked.length());
    }

    /// Those that never returned first, and then the longest in total.
    pub fn waits(&self) -> Vec<WaitTotal> {
        let mut lines = Vec::from_iter(self.lines.values().cloned());
        lines.sort_by_key(|line| std::cmp::Reverse((line.never_returned > 0, line.blocked)));
        lines
    }
}

impl Explain<'_> {
    /// Whether a wait never returned. At the end of a batch it only has not yet.
    pub(super) fn hangs(&self, call: CallId) -> bool {
        self.model.part.is_last && self.model.never_returned(call)
    }

    /// The waits that reach into what is [judged](Self::judged) of a span, by line: those that
    /// never returned first, and then the longest in total.
    pub(super) fn judged_wait_lines(&self, span: Span) -> Vec<WaitLine> {
        let parts = self.judged(span);
        let is_judged = |blocked: &Span| {
            let later = &parts[parts.partition_point(|part| part.end < blocked.start)..];
            later.first().is_some_and(|part| part.start <= blocked.end)
        };
        let waits = self.counted(span).waits().filter(|it| is_judged(&it.2)).map(|it| it.0);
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
            let empty =
                || WaitLine { site, function, waits: Vec::new(), blocked: 0, never_returned: 0 };
            let line = lines.entry((site, function)).or_insert_with(empty);
            line.waits.push(id);
            line.never_returned += usize::from(self.hangs(call));
            line.blocked = line.blocked.saturating_add(length(blocked));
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
}
