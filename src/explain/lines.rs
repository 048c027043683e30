//! What each of the user's lines cost.

use super::{Explain, Span};
use crate::clock::Quality;
use crate::model::{CallId, Function, NameId, Ns, SiteId};
use rustc_hash::FxHashMap;

/// What a line's calls do.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Doing {
    /// They enqueue commands of this name, and may block for them.
    Commands(NameId),
    /// They only wait.
    Waits(Function),
}

/// The calls of one line that do one thing. A line that drives a whole library has many such.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LineCost {
    /// The [line](crate::model::Model::line_of).
    pub site: SiteId,
    /// What they do.
    pub doing: Doing,
    /// How many commands they enqueued.
    pub commands: usize,
    /// Whether some of those have no measured times.
    pub estimated: bool,
    /// The time of their kernels and transfers within the span.
    pub device: Ns,
    /// The bytes that those cover.
    pub bytes: u64,
    /// How many of the calls blocked.
    pub waits: usize,
    /// For how long, within the span.
    pub blocked: Ns,
    /// Whether any of the calls lies between the start-up and the tear-down.
    pub steady: bool,
}

impl Explain<'_> {
    /// Each command and each wait of a span in one row, the longest first.
    pub(crate) fn line_costs(&self, span: Span) -> Vec<LineCost> {
        let model = self.model;
        let mut rows = FxHashMap::default();
        for (id, command) in self.commands_in(span) {
            let row = self.line_cost(&mut rows, command.call, Doing::Commands(command.name));
            row.commands += 1;
            row.bytes = row.bytes.saturating_add(command.bytes);
            if command.kind.is_work() {
                let times = self.clock.placed(id);
                row.device = row.device.saturating_add(span.share(times.start, times.end));
                row.estimated |= self.clock.quality(id) != Quality::Measured;
            }
        }
        for (id, blocked) in self.waits_in(span) {
            let call = model.waits[id].call;
            let own = model.command_of(call).map(|it| Doing::Commands(model.commands[it].name));
            let doing = own.unwrap_or(Doing::Waits(model.calls[call].function));
            let row = self.line_cost(&mut rows, call, doing);
            row.waits += 1;
            row.blocked = row.blocked.saturating_add(blocked.length());
        }
        let mut rows = Vec::from_iter(rows.into_values());
        rows.sort_by_key(|it| {
            (std::cmp::Reverse((it.device.max(it.blocked), it.commands)), it.site, it.doing)
        });
        rows
    }

    fn line_cost<'a>(
        &self,
        rows: &'a mut FxHashMap<(SiteId, Doing), LineCost>,
        call: CallId,
        doing: Doing,
    ) -> &'a mut LineCost {
        let site = self.model.line_of(call);
        let row = rows.entry((site, doing)).or_insert(LineCost {
            site,
            doing,
            commands: 0,
            estimated: false,
            device: 0,
            bytes: 0,
            waits: 0,
            blocked: 0,
            steady: false,
        });
        row.steady = row.steady || self.steady_span().contains(self.model.calls[call].start);
        row
    }
}
