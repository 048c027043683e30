//! Which rows of a model count in a report's tables. Over the batches of a trace, each counts once.

use super::{Explain, Span};
use crate::model::{CallId, Command, CommandId, Ns, WaitId};
use index_vec::IndexVec;

/// The rows of one model that belong to a report.
#[derive(Clone, Copy)]
pub(super) struct Counted<'a> {
    pub explain: &'a Explain<'a>,
    /// The report's span, as far as it is known. Times are cut to it.
    pub span: Span,
    /// Whether that is the whole run, so that the calls before and after it count too.
    pub is_whole: bool,
    /// For a batch, whether each command's times count in it.
    pub timed: Option<&'a IndexVec<CommandId, bool>>,
}

/// A command that counts in a model, or whose times do.
pub(super) struct Row<'a> {
    pub id: CommandId,
    pub command: &'a Command,
    /// Whether it is counted here.
    pub is_new: bool,
    /// Whether its times are. One that outlasts its batch has them in a later one.
    pub is_timed: bool,
}

impl Explain<'_> {
    /// All of a span that one model holds.
    pub(super) fn counted(&self, span: Span) -> Counted<'_> {
        Counted { explain: self, span, is_whole: self.is_whole(span), timed: None }
    }
}

impl<'a> Counted<'a> {
    /// Whether what happened at some time is this model's to count.
    pub fn has(&self, time: Ns) -> bool {
        self.timed.is_none() || self.explain.model.part.counts(time)
    }

    /// Whether a call or a range ended here. Only that batch knows its length.
    pub fn has_end(&self, end: Option<Ns>) -> bool {
        self.has(end.unwrap_or(Ns::MAX))
    }

    /// Whether a call that began at some time belongs to the report.
    pub fn is_inside(&self, start: Ns) -> bool {
        self.is_whole || self.span.contains(start)
    }

    /// The commands that were enqueued in the span, or ran in it.
    pub fn commands(self) -> impl Iterator<Item = Row<'a>> {
        let (Explain { model, clock, .. }, span) = (self.explain, self.span);
        let until = model.commands.raw.partition_point(|it| model.calls[it.call].start <= span.end);
        model.commands.iter_enumerated().take(until).filter_map(move |(id, command)| {
            let (enqueued, times) = (model.calls[command.call].start, clock.placed(id));
            let is_inside = enqueued >= span.start
                || span.share(times.start, times.end) > 0
                || span.contains(times.start);
            let (is_new, is_timed) = (self.has(enqueued), self.timed.is_none_or(|it| it[id]));
            (is_inside && (is_new || is_timed)).then_some(Row { id, command, is_new, is_timed })
        })
    }

    /// The waits that reach into the span, each with its call and its time there.
    pub fn waits(self) -> impl Iterator<Item = (WaitId, CallId, Span)> {
        let (model, span) = (self.explain.model, self.span);
        model.waits.iter_enumerated().filter_map(move |(id, wait)| {
            let call = &model.calls[wait.call];
            let end = call.end().unwrap_or(Ns::MAX);
            // A wait that hangs may begin after all that ends the trace's span.
            let hangs = || self.explain.hangs(wait.call) && span.end == self.explain.reach.end;
            ((call.start <= span.end || hangs()) && end >= span.start && self.has(end))
                .then(|| (id, wait.call, span.clip(call.start, end)))
        })
    }
}
