//! Which one of many calls stands for them all, when a sentence or a row is to be shown.

use super::{Cause, Cost, Doing, Explain, Span};
use crate::clock::Quality;
use crate::graph::State;
use crate::model::{CallId, CommandId, NameId, Ns, SiteId};
use rustc_hash::FxHashMap;
use std::cmp::Reverse;

/// A [line](crate::model::Model::line_of), and which of its calls are meant, unless all are.
pub type Wanted = (SiteId, Option<Doing>);

/// Every call, by its line and what it does.
pub struct Instances<'a> {
    explain: &'a Explain<'a>,
    calls: FxHashMap<(SiteId, Doing), Vec<CallId>>,
    /// The typical iteration, or else the steady work.
    typical: Span,
}

impl Cost {
    /// The calls that show it.
    pub fn wanted(&self) -> Vec<Wanted> {
        let doing = match self.cause {
            Cause::Commands(name, _) | Cause::DeviceBusy(name, _) => Some(Doing::Commands(name)),
            Cause::FirstLaunch(name) | Cause::RebuiltLaunch(name) => Some(Doing::Commands(name)),
            Cause::Calls(function, _) | Cause::Untimed(function, _) => Some(Doing::Waits(function)),
            _ => None,
        };
        self.sites().map(|site| (site, doing)).collect()
    }
}

impl Explain<'_> {
    /// The greatest is the slowest: one that never finished, or else the longest that was measured.
    pub(crate) fn slowness(&self, id: CommandId) -> (bool, bool, Option<Ns>, Reverse<CommandId>) {
        let measured = self.clock.quality(id) == Quality::Measured;
        let length = self.clock.times(id).filter(|_| measured).map(|it| it.end - it.start);
        (self.graph.state(id) == State::Unfinished, measured, length, Reverse(id))
    }
}

impl<'a> Instances<'a> {
    pub fn new(explain: &'a Explain<'a>, typical: Option<Span>) -> Self {
        let (model, mut calls) = (explain.model, FxHashMap::<_, Vec<_>>::default());
        let mut commands = model.commands.iter().peekable();
        for (id, call) in model.calls.iter_enumerated() {
            let name = commands.next_if(|command| command.call == id).map(|it| it.name);
            let doing = name.map_or(Doing::Waits(call.function), Doing::Commands);
            calls.entry((model.line_of(id), doing)).or_default().push(id);
        }
        Self { explain, calls, typical: typical.unwrap_or_else(|| explain.steady_span()) }
    }

    /// A call at each line: one from the typical iteration, and then those that follow it.
    pub fn together(&self, lines: &[Wanted]) -> Vec<CallId> {
        let mut chosen = Vec::<CallId>::new();
        for &line in lines {
            let calls = self.at(line);
            let next = chosen.last().and_then(|last| {
                calls.get(calls.partition_point(|call| call <= last)).or(calls.last()).copied()
            });
            let steady = self.explain.steady_span();
            chosen.extend(next.or_else(|| self.median(&calls, &[self.typical, steady])));
        }
        chosen
    }

    /// The call of median length in a row of the table by line.
    pub fn of_line(&self, site: SiteId, doing: Doing) -> Option<CallId> {
        self.median(self.calls.get(&(site, doing))?, &[self.explain.steady_span()])
    }

    /// For each name, the call of the command of median length, and the slowest command.
    pub fn by_name(&self) -> FxHashMap<NameId, (CallId, CommandId)> {
        let (explain, mut named) = (self.explain, FxHashMap::<_, Vec<_>>::default());
        for (id, command) in explain.model.commands.iter_enumerated() {
            named.entry(command.name).or_default().push(id);
        }
        let chosen = named.into_iter().filter_map(|(name, mut ids)| {
            let slowest = ids.iter().copied().max_by_key(|&id| explain.slowness(id))?;
            if explain.clock.quality(slowest) == Quality::Measured {
                ids.retain(|&id| explain.clock.quality(id) == Quality::Measured);
            }
            let calls = Vec::from_iter(ids.iter().map(|&id| explain.model.commands[id].call));
            Some((name, (self.median(&calls, &[])?, slowest)))
        });
        chosen.collect()
    }

    /// In order.
    fn at(&self, (site, wanted): Wanted) -> Vec<CallId> {
        let model = self.explain.model;
        let is_wanted = |doing: Doing, first: CallId| match wanted {
            Some(Doing::Waits(function)) => model.calls[first].function == function,
            _ => wanted.is_none_or(|wanted| wanted == doing),
        };
        let lists =
            self.calls.iter().filter(|(key, all)| key.0 == site && is_wanted(key.1, all[0]));
        let mut lists = Vec::from_iter(lists);
        // A line that launches also sets arguments and releases events.
        if lists.iter().any(|(key, _)| matches!(key.1, Doing::Commands(_))) {
            lists.retain(|(key, _)| matches!(key.1, Doing::Commands(_)));
        }
        let mut calls = Vec::from_iter(lists.into_iter().flat_map(|it| it.1).copied());
        calls.sort_unstable();
        calls
    }

    /// When a call's command ran, or else the call itself.
    pub fn span_of(&self, id: CallId) -> Span {
        let (model, call) = (self.explain.model, &self.explain.model.calls[id]);
        match model.command_of(id).map(|command| self.explain.clock.placed(command)) {
            Some(times) => Span { start: times.start, end: times.end },
            None => Span { start: call.start, end: call.end().unwrap_or(call.start) },
        }
    }

    /// Among those in the first of these spans that has any. Of equals, the nearest to the typical.
    fn median(&self, calls: &[CallId], preferred: &[Span]) -> Option<CallId> {
        let mut all = Vec::from_iter(calls.iter().map(|&id| (self.span_of(id), id)));
        let middle = |span: Span| span.start.midpoint(span.end);
        let holds = |part: &&Span| all.iter().any(|it| part.contains(middle(it.0)));
        if let Some(part) = preferred.iter().find(holds) {
            all.retain(|it| part.contains(middle(it.0)));
        }
        let length = super::statistics::median(all.iter().map(|it| it.0.length()))?;
        let equals = all.into_iter().filter(|it| it.0.length() == length);
        equals.min_by_key(|it| middle(it.0).abs_diff(middle(self.typical))).map(|it| it.1)
    }
}
