//! Walks the critical path, and gives each piece of it to a cause and a line.

use super::costs::CostSums;
use super::path::touching;
use super::{Cause, Cost, CpuUse, Explain, Part, PathCosts, Segment, Span};
use crate::model::{CallId, CommandId, Function, Ns, SiteId, ThreadId};
use rustc_hash::FxHashMap;

pub(super) struct PathSums<'a> {
    explain: &'a Explain<'a>,
    /// In order.
    parts: Vec<Span>,
    /// Each with the call that it last counted, since the path may cut a call or code into pieces.
    sums: FxHashMap<(Cause, SiteId), (Cost, Option<CallId>)>,
    path: PathCosts,
    /// Calls from here on begin after the segment in hand.
    next_call: usize,
    /// When the command or wait that follows on the path began to wait.
    waiting_since: Option<Ns>,
    /// Where the sums of an earlier part end. What goes on across that has been counted there.
    seam: Option<Ns>,
    /// Whether what is being added began before that.
    is_earlier: bool,
    /// All that was added, if that is wanted.
    pieces: Option<Vec<(Cause, CallId, Span)>>,
}

impl Explain<'_> {
    /// Sums the part of the critical path that lies in a span.
    pub(crate) fn path_costs(&self, span: Span) -> PathCosts {
        self.path_costs_in(vec![span])
    }

    /// The same for several spans, which are in order.
    pub(super) fn path_costs_in(&self, parts: Vec<Span>) -> PathCosts {
        let mut sums = PathSums::new(self, parts);
        sums.take_from(self.path());
        sums.finish()
    }

    /// The sums of a path within a span, to be added to those of the time before it, if that `follows` any.
    pub(super) fn cost_sums(&self, path: &[Segment], span: Span, follows: bool) -> CostSums {
        let seam = follows.then_some(span.start);
        let mut sums = PathSums { seam, ..PathSums::new(self, vec![span]) };
        sums.take_from(path);
        sums.by_line()
    }

    /// Visits the pieces that the path's sums are made of, from the end of the span.
    pub(crate) fn walk_causes(&self, mut visit: impl FnMut(Part, Cause, CallId, Span)) {
        let mut sums =
            PathSums { pieces: Some(Vec::new()), ..PathSums::new(self, vec![self.span]) };
        self.walk_path(|segment| {
            sums.take(segment);
            let Span { start: first, mut end } = self.span.clip(segment.start, segment.end);
            for (cause, call, span) in sums.pieces.iter_mut().flat_map(|it| it.drain(..)) {
                let start = span.start.clamp(first, end);
                if start < end && span.length() > 0 || matches!(segment.part, Part::Command(_)) {
                    visit(segment.part, cause, call, Span { start, end });
                    end = start;
                }
            }
        });
    }
}

impl<'a> PathSums<'a> {
    pub fn new(explain: &'a Explain<'a>, parts: Vec<Span>) -> Self {
        let end = parts.last().map_or(0, |part| part.end);
        let next_call = explain.model.calls.raw.partition_point(|call| call.start <= end);
        let (sums, path) = Default::default();
        Self {
            explain,
            parts,
            sums,
            path,
            next_call,
            waiting_since: None,
            seam: None,
            is_earlier: false,
            pieces: None,
        }
    }

    fn by_line(self) -> CostSums {
        let costs = self.sums.into_iter().map(|(key, (cost, _))| (key, cost)).collect();
        CostSums { costs, threads: self.path.threads }
    }

    pub fn finish(mut self) -> PathCosts {
        let (model, mut commands) = (self.explain.model, std::mem::take(&mut self.path.commands));
        commands.reverse();
        PathCosts { commands, ..self.by_line().finish(model) }
    }

    /// Takes what lies in its parts of a path that is given from its end.
    fn take_from(&mut self, mut path: &[Segment]) {
        for index in (0..self.parts.len()).rev() {
            let span = self.parts[index];
            touching(path, span).iter().for_each(|&segment| self.take(segment));
            path = &path[path.partition_point(|it| it.end >= span.start)..];
        }
    }

    /// Notes when the next thing that is added began.
    fn began(&mut self, time: Ns) {
        self.is_earlier = self.seam.is_some_and(|seam| time < seam);
    }

    /// Segments come from the latest to the earliest.
    pub fn take(&mut self, Segment { start, end, part }: Segment) {
        for index in (0..self.parts.partition_point(|it| it.start <= end)).rev() {
            let span = self.parts[index].clip(start, end);
            if start > span.end {
                return;
            }
            // What only touches a part belongs to the time beside it.
            if start == end || span.length() > 0 {
                self.began(start);
                self.take_within(span, part);
            }
        }
    }

    fn take_within(&mut self, span: Span, part: Part) {
        let (explain, model) = (self.explain, self.explain.model);
        let (call_of, name) =
            (|id: CommandId| model.commands[id].call, |id: CommandId| model.commands[id].name);
        let (cause, call) = match part {
            Part::Host { thread, until } => return self.host(thread, until, span),
            Part::Command(id) => {
                self.path.commands.push(id);
                self.waiting_since = Some(explain.clock.placed(id).queued);
                (Cause::Commands(name(id), model.commands[id].kind), call_of(id))
            }
            Part::After(call) => {
                *self.path.threads.entry(model.calls[call].thread).or_default() += span.length();
                (Cause::After(model.line_of(call)), call)
            }
            Part::BetweenProcesses(call) => (Cause::BetweenProcesses, call),
            Part::Paused(call) => (Cause::Paused, call),
            Part::Load(call) => (Cause::Load(model.line_of(call)), call),
            Part::Build(call) if explain.recurs(call) => {
                (Cause::Rebuild(model.line_of(call)), call)
            }
            Part::FirstLaunch(id) if explain.recurs(call_of(id)) => {
                (Cause::RebuiltLaunch(name(id)), call_of(id))
            }
            Part::Build(call) => (Cause::Build(model.line_of(call)), call),
            Part::FirstLaunch(id) => (Cause::FirstLaunch(name(id)), call_of(id)),
            Part::Unflushed(id) => (Cause::Unflushed(model.line_of(call_of(id))), call_of(id)),
            Part::DeviceBusy { by, .. } => {
                (Cause::DeviceBusy(name(by), model.commands[by].kind), call_of(by))
            }
            Part::Launch(id) => (Cause::Latency, call_of(id)),
            Part::Wake(wait) => {
                let call = model.waits[wait].call;
                self.waiting_since = Some(model.calls[call].start);
                return self.add_call(Cause::Latency, call, span, None);
            }
            Part::Polling(wait) => {
                let call = model.waits[wait].call;
                self.waiting_since = Some(model.calls[call].start);
                *self.path.threads.entry(model.calls[call].thread).or_default() += span.length();
                match model.polls_in_vain(call) {
                    true => (Cause::PollingInVain(model.line_of(call)), call),
                    false => (Cause::LatePoll(model.line_of(call)), call),
                }
            }
            Part::Notify(callback) => {
                (Cause::Latency, model.callbacks[callback].registered.unwrap_or(CallId::new(0)))
            }
            Part::Untimed(wait) => {
                let call = model.waits[wait].call;
                (Cause::Untimed(model.calls[call].function, model.line_of(call)), call)
            }
        };
        self.add(cause, call, span, None);
    }

    fn add(&mut self, cause: Cause, call: CallId, span: Span, thread: Option<ThreadId>) {
        if let Some(pieces) = &mut self.pieces {
            pieces.push((cause, call, span));
        }
        if span.length() > 0 {
            let site = self.explain.model.line_of(call);
            let empty =
                || Cost { cause, time: 0, count: 0, site, other_sites: 0, cpu: CpuUse::default() };
            let (cost, last) = self.sums.entry((cause, site)).or_insert_with(|| (empty(), None));
            let is_piece = last.replace(call) == Some(call)
                && matches!(cause, Cause::Calls(..) | Cause::Code { .. });
            let fold = self.explain.model.fold(call).filter(|_| matches!(cause, Cause::Calls(..)));
            let count = 1 + fold.map_or(0, |it| it.folded as usize);
            let goes_on = self.is_earlier && Some(span.start) <= self.seam;
            let count = if is_piece || goes_on { 0 } else { count };
            (cost.time, cost.count) = (cost.time + span.length(), cost.count + count);
            thread.inspect(|&thread| cost.cpu.add(self.explain, thread, span));
        }
    }

    /// Adds time within a call. Callbacks that ran inside it are the program's own code.
    fn add_call(&mut self, cause: Cause, id: CallId, span: Span, thread: Option<ThreadId>) {
        let model = self.explain.model;
        let (call, all) = (&model.calls[id], &model.callbacks.raw);
        let begun = all[..all.partition_point(|it| it.start < span.end)].iter().rev();
        let inline = begun
            .take_while(|it| it.start >= call.start)
            .filter(|it| it.thread == call.thread && it.depth.checked_sub(1) == Some(call.depth));
        let (mut cursor, mut rest) = (span.end, span);
        for callback in inline {
            let ran =
                span.clip(callback.start.min(cursor), callback.end.unwrap_or(Ns::MAX).min(cursor));
            let registered = callback.registered.unwrap_or(id);
            let cause = Cause::Callback(model.line_of(registered));
            self.add(cause, registered, ran, Some(call.thread));
            (cursor, rest.end) = (ran.start, rest.end - ran.length());
        }
        self.add(cause, id, rest, thread.filter(|_| rest == span));
    }

    /// Splits a thread's time into its calls and the code between them.
    fn host(&mut self, thread: ThreadId, until: Option<CallId>, span: Span) {
        let (model, calls) = (self.explain.model, &self.explain.model.calls);
        *self.path.threads.entry(thread).or_default() += span.length();
        let next = until.unwrap_or(CallId::new(0));
        if calls[next].function == Function::clSetUserEventStatus && self.kept_waiting(span) {
            return self.add(Cause::UserEvent(model.line_of(next)), next, span, Some(thread));
        }
        // A replay's path may jump forwards in recorded time.
        while calls.raw.get(self.next_call).is_some_and(|call| call.start < span.end) {
            self.next_call += 1;
        }
        while self.next_call > 0 && calls.raw[self.next_call - 1].start >= span.end {
            self.next_call -= 1;
        }
        let earlier = (0..self.next_call).rev().map(CallId::new);
        // The call before the segment may lie far back among other threads', and only names it.
        let mut beyond = 0;
        let near = earlier.take_while(move |&id| {
            beyond += usize::from(calls[id].start < span.start);
            beyond < 256
        });
        let (mut cursor, began_before) = (span.end, self.is_earlier);
        let own = near.filter(|&id| calls[id].thread == thread);
        // Setters and releases have no stacks, so those in libraries and wrappers name no code.
        let mut placed = own.clone().filter(|&id| !model.site_of(id).is_vague()).peekable();
        // Where a segment is cut short, other calls may come before the one that it leads to.
        let first = self.next_call.min(next.index());
        let later = (first..calls.len()).take(256).map(CallId::new);
        let mut later = later.filter(|&id| calls[id].thread == calls[next].thread);
        let mut before = later.find(|&id| !model.site_of(id).is_vague()).unwrap_or(next);
        for id in own {
            while placed.next_if(|&later| later > id).is_some() {}
            let after = placed.peek().copied().unwrap_or(id);
            let (call, line) = (&calls[id], model.line_of(id));
            let inside = span.clip(call.start, call.end().unwrap_or(Ns::MAX).min(cursor));
            let code = Cause::Code {
                thread,
                after: Some(model.line_of(after)),
                before: model.line_of(before),
            };
            let own = self.explain.own_within(id, span.clip(span.start, cursor));
            self.began(call.end().unwrap_or(call.start));
            self.add(code, before, span.clip(inside.end + own.after, cursor), Some(thread));
            self.began(call.start);
            let ours = Span { start: inside.end - own.inside, end: inside.end + own.after };
            self.add(Cause::Recording, id, ours, None);
            let programs = Span { end: inside.end - own.inside, ..inside };
            self.add_call(Cause::Calls(call.function, line), id, programs, Some(thread));
            cursor = inside.start;
            before = if after == id { id } else { before };
            if cursor == span.start {
                return;
            }
        }
        self.is_earlier = began_before;
        let code = Cause::Code { thread, after: None, before: model.line_of(before) };
        self.add(code, before, span.clip(span.start, cursor), Some(thread));
    }

    /// Whether what follows on the path was waiting for most of this time.
    fn kept_waiting(&self, span: Span) -> bool {
        self.waiting_since.is_none_or(|since| since <= span.start + span.length() / 2)
    }
}
