//! Sums the critical path by what a change to the program could reach.

use super::path::touching;
use super::{Category, Explain, Part, Segment, Span};
use crate::metrics::cpu_time;
use crate::model::{CallId, CommandId, Function, Kind, Model, NameId, Ns, SiteId, ThreadId};
use rustc_hash::FxHashMap;

/// One thing on the critical path. Its sites are [lines](crate::model::Model::line_of).
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Cause {
    /// The commands of one name.
    Commands(NameId, Kind),
    /// The program's own code, between two of a thread's OpenCL calls.
    Code {
        /// The thread.
        thread: ThreadId,
        /// The call before it, if there is one.
        after: Option<SiteId>,
        /// The call after it.
        before: SiteId,
    },
    /// A process's own code after a call, until it had ended or had started another.
    After(SiteId),
    /// The time before a process began, once those before it had ended.
    BetweenProcesses,
    /// The time between two recorded windows.
    Paused,
    /// The host's time before it set a user event that commands were waiting for.
    UserEvent(SiteId),
    /// The callbacks that one line registered, which ran inside OpenCL calls.
    Callback(SiteId),
    /// Calls that do not wait for commands.
    Calls(Function, SiteId),
    /// The pauses of a loop that polls, from when its event was done.
    LatePoll(SiteId),
    /// The loops of one line that polled, and never found an event done.
    PollingInVain(SiteId),
    /// clweave's own time, and the driver's over timing commands.
    Recording,
    /// The driver's latency in starting commands and in waking the host.
    Latency,
    /// Commands of one line that the driver held until a flush.
    Unflushed(SiteId),
    /// Waiting for a device that ran commands of this name.
    DeviceBusy(NameId, Kind),
    /// The builds of one line.
    Build(SiteId),
    /// The compilation of a kernel at its first launch.
    FirstLaunch(NameId),
    /// The builds of one line, where a loop makes them again and again.
    Rebuild(SiteId),
    /// The compilation of a kernel at its first launch after each of those.
    RebuiltLaunch(NameId),
    /// The loading of a driver at one line.
    Load(SiteId),
    /// The waits of one line, for commands that have no lengths.
    Untimed(Function, SiteId),
}

impl Cause {
    /// Whether it is done once or was not recorded, and so is no part of the steady work.
    pub fn is_set_up(self) -> bool {
        matches!(self, Self::Build(_) | Self::FirstLaunch(_) | Self::Load(_) | Self::Paused)
    }

    /// Its sort.
    pub fn category(self) -> Category {
        match self {
            Self::Commands(_, kind) if kind.is_transfer() => Category::Transfer,
            Self::Commands(_, kind) if kind.is_work() => Category::Kernel,
            Self::Commands(..) | Self::Latency | Self::Unflushed(_) => Category::Driver,
            Self::Code { .. }
            | Self::After(_)
            | Self::UserEvent(_)
            | Self::Callback(_)
            | Self::Calls(..)
            | Self::LatePoll(_)
            | Self::PollingInVain(_)
            | Self::Recording => Category::Host,
            Self::DeviceBusy(..) => Category::DeviceBusy,
            Self::Build(_) | Self::Rebuild(_) => Category::Build,
            Self::FirstLaunch(_) | Self::RebuiltLaunch(_) => Category::FirstLaunch,
            Self::Paused => Category::Paused,
            Self::Load(_) => Category::DriverLoading,
            Self::Untimed(..) => Category::Untimed,
            Self::BetweenProcesses => Category::BetweenProcesses,
        }
    }
}

/// How much of some host time a thread spent on a processor.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct CpuUse {
    on_cpu: Ns,
    read: Ns,
}

impl CpuUse {
    /// From 0, asleep or kept off the processor, to 1. `None` unless `cpu-time` was recorded.
    pub fn share(self) -> Option<f64> {
        (self.read > 0).then(|| (self.on_cpu as f64 / self.read as f64).min(1.0))
    }

    pub(super) fn merge(&mut self, other: Self) {
        self.on_cpu = self.on_cpu.saturating_add(other.on_cpu);
        self.read = self.read.saturating_add(other.read);
    }

    pub(super) fn add(&mut self, explain: &Explain, thread: ThreadId, span: Span) {
        if !explain.model.counters.is_empty()
            && let Some(on_cpu) = cpu_time(explain.model, thread, span.start, span.end)
        {
            self.on_cpu = self.on_cpu.saturating_add(on_cpu);
            self.read = self.read.saturating_add(span.length());
        }
    }
}

/// What one cause adds to the critical path.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Cost {
    /// The cause.
    pub cause: Cause,
    /// Its time on the path.
    pub time: Ns,
    /// How often it is on the path.
    pub count: usize,
    /// The line that has the greatest share of the time.
    pub site: SiteId,
    /// How many other lines have a share.
    pub other_sites: usize,
    /// For host time, whether the thread computed.
    pub cpu: CpuUse,
}

impl Cost {
    /// Which kernel it is about, if several have its name.
    pub fn namesake(&self, model: &Model) -> Option<usize> {
        match self.cause {
            Cause::Commands(name, _) | Cause::DeviceBusy(name, _) => {
                model.namesake(name, self.site)
            }
            _ => None,
        }
    }

    /// Equal for two costs of one thing.
    pub fn subject(&self, model: &Model) -> (Cause, Option<usize>) {
        (self.cause, self.namesake(model))
    }

    /// Its chief line. For host code, the calls before and after that code.
    pub fn sites(&self) -> impl Iterator<Item = SiteId> {
        let after = if let Cause::Code { after, .. } = self.cause { after } else { None };
        after.into_iter().chain([self.site])
    }
}

/// The critical path within a span, summed.
#[derive(Debug, Clone, Default)]
pub struct PathCosts {
    /// Its commands, in order.
    pub commands: Vec<CommandId>,
    /// The greatest first. They sum to the span's length, unless recording was taken out.
    pub costs: Vec<Cost>,
    /// Each thread's host time on it.
    pub threads: FxHashMap<ThreadId, Ns>,
}

impl PathCosts {
    /// The time of one category.
    pub fn total(&self, category: Category) -> Ns {
        self.costs
            .iter()
            .filter(|cost| cost.cause.category() == category)
            .map(|cost| cost.time)
            .sum()
    }

    /// The time of what is [done once](Cause::is_set_up).
    pub fn set_up(&self) -> Ns {
        self.costs.iter().filter(|cost| cost.cause.is_set_up()).map(|cost| cost.time).sum()
    }

    /// The part of that in one category.
    pub fn set_up_in(&self, category: Category) -> Ns {
        let costs = self.costs.iter().filter(|cost| cost.cause.is_set_up());
        costs.filter(|cost| cost.cause.category() == category).map(|cost| cost.time).sum()
    }

    /// The time of all else.
    pub fn work(&self) -> Ns {
        self.steady().map(|cost| cost.time).sum()
    }

    /// All other costs, the greatest first.
    pub fn steady(&self) -> impl Iterator<Item = &Cost> {
        self.costs.iter().filter(|cost| !cost.cause.is_set_up())
    }
}

/// The costs of some parts of a path, still by line, so that those of others can be added.
#[derive(Debug, Clone, Default)]
pub(super) struct CostSums {
    costs: FxHashMap<(Cause, SiteId), Cost>,
    threads: FxHashMap<ThreadId, Ns>,
}

impl CostSums {
    pub fn costs(&self) -> impl Iterator<Item = &Cost> {
        self.costs.values()
    }

    pub fn add(&mut self, cost: &Cost) {
        let add = |sum: &mut Cost| {
            (sum.time, sum.count) = (sum.time.saturating_add(cost.time), sum.count + cost.count);
            sum.other_sites = sum.other_sites.max(cost.other_sites);
            sum.cpu.merge(cost.cpu);
        };
        self.costs.entry((cost.cause, cost.site)).and_modify(add).or_insert_with(|| cost.clone());
    }

    pub fn merge(&mut self, other: &Self) {
        other.costs().for_each(|cost| self.add(cost));
        other.threads.iter().for_each(|(&id, time)| *self.threads.entry(id).or_default() += time);
    }

    /// Joins the lines of each subject.
    pub fn finish(&self, model: &Model) -> PathCosts {
        let mut by_line = Vec::from_iter(self.costs());
        by_line.sort_by_key(|cost| (cost.subject(model), std::cmp::Reverse(cost.time), cost.site));
        let subjects = by_line.chunk_by(|one, next| one.subject(model) == next.subject(model));
        let mut costs = Vec::from_iter(subjects.map(|lines| Cost {
            time: lines.iter().fold(0, |sum, it| it.time.saturating_add(sum)),
            count: lines.iter().map(|it| it.count).sum(),
            other_sites: lines[0].other_sites.max(lines.len() - 1),
            ..lines[0].clone()
        }));
        costs.sort_by_key(|cost| std::cmp::Reverse(cost.time));
        PathCosts { commands: Vec::new(), costs, threads: self.threads.clone() }
    }
}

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
        // Where a batch ends, other calls may come before the one that the segment leads to.
        let is_cut = self.explain.earlier.is_some() && span.end == self.explain.span.end;
        let first = if is_cut { self.next_call.min(next.index()) } else { next.index() };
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
