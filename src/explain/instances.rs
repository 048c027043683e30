//! Which one of many calls stands for them all, when a sentence or a row is to be shown.

use super::{Cause, Cost, Doing, Explain, Span};
use crate::clock::Quality;
use crate::model::{CallId, CommandId, NameId, SiteId};
use rustc_hash::FxHashMap;

/// A [line](crate::model::Model::line_of), and which of its calls are meant, unless all are.
pub type Wanted = (SiteId, Option<Doing>);

/// Every call, by its line and what it does.
pub struct Instances<'a> {
    explain: &'a Explain<'a>,
    calls: FxHashMap<(SiteId, Doing), Vec<CallId>>,
    commands: FxHashMap<NameId, Vec<CommandId>>,
    /// The typical iteration, or else the steady work.
    typical: Span,
    steady: Span,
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

impl<'a> Instances<'a> {
    /// Of those that lie `within` a span.
    pub fn new(explain: &'a Explain<'a>, within: Span, [typical, steady]: [Span; 2]) -> Self {
        let (model, calls, commands) = (explain.model, Default::default(), Default::default());
        let mut all = Self { explain, calls, commands, typical, steady };
        let mut commands = model.commands.iter_enumerated().peekable();
        for (id, call) in model.calls.iter_enumerated() {
            let command = commands.next_if(|it| it.1.call == id);
            if !within.contains(command.map_or(call.start, |it| explain.clock.placed(it.0).start)) {
                continue;
            }
            let doing =
                command.map_or(Doing::Waits(call.function), |it| Doing::Commands(it.1.name));
            all.calls.entry((model.line_of(id), doing)).or_default().push(id);
            command.inspect(|(id, it)| all.commands.entry(it.name).or_default().push(*id));
        }
        all
    }

    /// A call at each line: one from the typical iteration, and then those that follow it.
    pub fn together(&self, lines: &[Wanted]) -> Vec<CallId> {
        let mut chosen = Vec::<CallId>::new();
        for &line in lines {
            let calls = self.at(line);
            let next = chosen.last().and_then(|last| {
                calls.get(calls.partition_point(|call| call <= last)).or(calls.last()).copied()
            });
            chosen.extend(next.or_else(|| self.usual(&calls)));
        }
        chosen
    }

    /// One from the typical iteration, unless that is unlike the others.
    fn usual(&self, calls: &[CallId]) -> Option<CallId> {
        let (near, of_all) = (
            self.median(calls, &[self.typical, self.steady])?,
            self.median(calls, &[self.steady])?,
        );
        let [one, other] = [near, of_all].map(|it| self.span_of(it).length());
        Some(if one.max(other) / 3 > one.min(other) / 2 { of_all } else { near })
    }

    /// The call of median length in a row of the table by line.
    pub fn of_line(&self, site: SiteId, doing: Doing) -> Option<CallId> {
        self.median(self.calls.get(&(site, doing))?, &[self.steady])
    }

    /// The call of the command of median length with a name. It is a measured one, if any is.
    pub fn of_name(&self, name: NameId) -> Option<CallId> {
        let (explain, mut ids) = (self.explain, self.commands.get(&name)?.clone());
        let is_measured = |&id: &CommandId| explain.clock.quality(id) == Quality::Measured;
        if ids.iter().any(is_measured) {
            ids.retain(is_measured);
        }
        self.median(&Vec::from_iter(ids.iter().map(|&id| explain.model.commands[id].call)), &[])
    }

    /// The command of a name that ran at some time. Two fits of a clock may differ by a little.
    pub fn running(&self, name: NameId, span: Span) -> Option<CommandId> {
        let distance = |&id: &CommandId| {
            let times = self.explain.clock.placed(id);
            times.start.abs_diff(span.start).saturating_add(times.end.abs_diff(span.end))
        };
        let nearest = self.commands.get(&name)?.iter().copied().min_by_key(distance);
        nearest.filter(|id| distance(id) <= span.length().unsigned_abs() / 2)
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
