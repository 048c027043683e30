//! The steady work: a run without its start-up, its tear-down and compilation.

use super::loops::Found;
use super::outline::{Kept, Outline};
use super::{Explain, Loop, Part, Segment, Span};
use crate::model::{CallId, CommandId, Kind, Model, Ns, ThreadId};
use rustc_hash::FxHashSet;

/// With fewer iterations than this, a loop must take a good part of the run to be its point.
const MANY_ITERATIONS: usize = 8;

/// Some stretches of time that do not overlap.
#[derive(Debug, Default)]
pub(super) struct Stretches {
    /// In order, each with the time of those before it.
    stretches: Vec<(Span, Ns)>,
}

impl Stretches {
    fn new(spans: impl Iterator<Item = Span>) -> Self {
        let mut sum = 0;
        let summed = spans.map(|span| {
            sum += span.length();
            (span, sum - span.length())
        });
        Self { stretches: summed.collect() }
    }

    /// How much of them lies before some time.
    pub fn before(&self, time: Ns) -> Ns {
        let begun = &self.stretches[..self.stretches.partition_point(|it| it.0.start < time)];
        begun.last().map_or(0, |&(span, sum)| sum + span.share(span.start, time))
    }

    /// Their parts within a span, in order.
    pub fn within(&self, span: Span) -> impl Iterator<Item = Span> {
        let later = &self.stretches[self.stretches.partition_point(|it| it.0.end <= span.start)..];
        let inside = later.iter().take_while(move |it| it.0.start < span.end);
        inside.map(move |it| span.clip(it.0.start, it.0.end))
    }

    /// The length of a span without them.
    pub fn outside(&self, span: Span) -> Ns {
        span.length() - (self.before(span.end) - self.before(span.start))
    }
}

/// Which parts of a run are steady work, and the loops that make them so.
#[derive(Debug)]
pub(super) struct Shape {
    /// The run, or the window.
    pub span: Span,
    /// Whether it is a window, all of which is judged.
    pub is_window: bool,
    /// In order, and at least one.
    pub parts: Vec<Span>,
    /// What they hold besides the loops, because its kernels rival those.
    pub kept: Kept,
    /// The main loop, and then the others that take a good part of the time.
    pub loops: Vec<Loop>,
    /// The others, the longest first.
    pub lesser: Vec<Loop>,
}

impl Shape {
    /// Of a part of the run, `work_in` gives the length without compilation, and `computing` the
    /// time in which kernels ran. Of several traces only one counts.
    pub fn new(
        (model, trace): (&Model, Option<usize>),
        (span, window): (Span, Option<Span>),
        mut loops: Vec<Loop>,
        work_in: impl Fn(Span) -> Ns,
        computing: impl Fn(Span) -> Ns,
    ) -> Self {
        loops.retain(|it| model.is_in_trace(it.thread, trace));
        let mut enqueues = model.commands.iter().map(|it| &model.calls[it.call]);
        let first = trace.and_then(|_| enqueues.find(|it| model.is_in_trace(it.thread, trace)));
        let span = first.map_or(span, |it| span.clip(it.start, span.end));
        let (loops, lesser) = by_size(model, loops, work_in(span));
        let outline = Outline::new(span, loops.iter().map(Loop::warm_span).collect(), work_in);
        // Kernels that rival the loops are what the program is for.
        let kept = outline.rest.each_ref().map(|spans| {
            let kernels = spans.iter().map(|&span| computing(without_warm_up(span, &loops)));
            kernels.sum::<Ns>() > outline.work / 2
        });
        let parts = window.map_or_else(|| outline.parts(kept), |window| vec![window]);
        Self {
            span: window.unwrap_or(span),
            is_window: window.is_some(),
            parts,
            kept,
            loops,
            lesser,
        }
    }

    /// From the first part to the last.
    pub fn steady_span(&self) -> Span {
        Span { start: self.parts[0].start, end: self.parts[self.parts.len() - 1].end }
    }

    /// How many loops follow one another in a span, and how many others run beside the main one.
    pub fn loops_in(&self, span: Span) -> (usize, usize) {
        let all = self.loops.iter().map(|it| span.clip(it.span.start, it.span.end));
        let mut phases = Vec::<Span>::new();
        let mut beside = 0;
        for it in all.filter(|it| it.length() > 0) {
            match phases.iter().position(|phase| phase.share(it.start, it.end) > it.length() / 2) {
                Some(phase) => beside += usize::from(phase == 0),
                None => phases.push(it),
            }
        }
        (phases.len(), beside)
    }
}

#[derive(Debug)]
pub(super) struct Steady {
    pub shape: Shape,
    /// For a batch: all its loops, and which of the earlier ones it has met again.
    pub of_batch: (Vec<Loop>, Vec<usize>),
    /// When the critical path was compiling.
    pub compiling: Stretches,
    /// When it was loading a driver, or compiling what does not recur in a loop.
    set_up: Stretches,
    /// The calls of the builds and first launches that do.
    rebuilds: FxHashSet<CallId>,
}

impl Explain<'_> {
    /// The loop that the run spends most time in, or the one that annotated ranges mark.
    pub(crate) fn main_loop(&self) -> Option<&Loop> {
        self.steady().shape.loops.first()
    }

    /// The span without start-up and tear-down: from the first loop of some size to the last. It is
    /// the whole span if there is no loop.
    pub(crate) fn steady_span(&self) -> Span {
        self.steady().shape.steady_span()
    }

    /// What is judged of a span, in order: of the [steady span](Self::steady_span) all but what is
    /// set apart between its loops, and of a window all.
    pub(crate) fn judged(&self, span: Span) -> Vec<Span> {
        if span == self.steady_span() { self.steady().shape.parts.clone() } else { vec![span] }
    }

    /// The length of that without compilation.
    pub(crate) fn judged_work(&self, span: Span) -> Ns {
        self.judged(span).into_iter().map(|part| self.work_in(part)).sum()
    }

    /// The same of the steady span.
    pub(crate) fn steady_work(&self) -> Ns {
        self.judged_work(self.steady_span())
    }

    /// The length of a part of the span without compilation.
    pub(crate) fn work_in(&self, span: Span) -> Ns {
        self.steady().set_up.outside(span)
    }

    /// The same for the part of a span in which a command ran.
    pub(crate) fn work_during(&self, span: Span, command: CommandId) -> Ns {
        let times = self.clock.placed(command);
        self.work_in(span.clip(times.start, times.end))
    }

    /// Whether a build or a first launch is one of many that a loop makes, and so is steady work.
    pub(crate) fn recurs(&self, call: CallId) -> bool {
        self.steady().rebuilds.contains(&call)
    }

    pub(super) fn steady(&self) -> &Steady {
        self.steady.get_or_init(|| {
            let (mut all, mut paused) = (Vec::new(), Vec::new());
            self.walk_path(|Segment { start, end, part }| match part {
                Part::Paused(_) => paused.push(Span { start, end }),
                Part::Build(call) | Part::Load(call) => all.push((Span { start, end }, call)),
                Part::FirstLaunch(id) => {
                    all.push((Span { start, end }, self.model.commands[id].call))
                }
                _ => {}
            });
            let compiles = |it: &&(Span, CallId)| !matches!(self.set_up_part(it.1), Part::Load(_));
            let compiling = Stretches::new(all.iter().rev().filter(compiles).map(|it| it.0));
            let with_pauses = |spans: &mut dyn Iterator<Item = Span>| {
                let mut spans = Vec::from_iter(spans.chain(paused.iter().copied()));
                spans.sort_by_key(|span| (span.start, span.end));
                Stretches::new(spans.into_iter())
            };
            let found =
                self.find_loops(&with_pauses(&mut all.iter().filter(compiles).map(|it| it.0)));
            let rebuilds = self.rebuilds(&found);
            all.retain(|(_, call)| !rebuilds.contains(call));
            let set_up = with_pauses(&mut all.iter().map(|it| it.0));
            let resumed = found.iter().filter_map(Found::resumes).collect();
            let loops =
                Vec::from_iter(found.into_iter().filter_map(|it| self.time_loop(it, &set_up)));
            let of_batch =
                (if self.earlier.is_some() { loops.clone() } else { Vec::new() }, resumed);
            let spans = (self.reach, Some(self.span).filter(|&it| !self.is_whole(it)));
            let (work_in, computing) = (|it| set_up.outside(it), |it| self.computing(it));
            let shape =
                Shape::new((self.model, self.last_trace()), spans, loops, work_in, computing);
            Steady { shape, of_batch, compiling, set_up, rebuilds }
        })
    }
}

/// A span that leads up to a loop, without the cold iterations whose launches only were slow then.
fn without_warm_up(span: Span, loops: &[Loop]) -> Span {
    let warming = loops.iter().filter(|it| it.repeats_its_start && span.contains(it.span.start));
    span.clip(span.start, warming.map(|it| it.span.start).min().unwrap_or(span.end))
}

/// The loops that matter in a run with this much work, the main one first; and the lesser ones.
fn by_size(model: &Model, mut loops: Vec<Loop>, work: Ns) -> (Vec<Loop>, Vec<Loop>) {
    let has_kernel =
        |it: &Loop| it.commands.keys().any(|&name| model.names[name].kind == Kind::Kernel);
    let may_be_main = |it: &Loop| {
        let process = |thread: ThreadId| model.threads[thread].process;
        let mut threads = model.calls.iter().map(|call| call.thread);
        has_kernel(it)
            && threads.find(|&thread| process(thread) == process(it.thread)) == Some(it.thread)
    };
    let mut idle = Vec::from_iter(loops.extract_if(.., |it| it.loads));
    if let Some((busiest, running)) =
        loops.iter().map(|it| (it.span, it.running)).max_by_key(|it| it.1)
    {
        // A thread that only looks in now and then may outlast the loop that does the work. If the
        // first thread goes on launching kernels after it, the run waits for that thread instead.
        let is_beside = |it: &Loop| {
            let shared = busiest.share(it.span.start, it.span.end);
            let outlasts = it.span.end - busiest.end > it.span.length() / 10;
            shared > busiest.length() / 2 && !(outlasts && may_be_main(it))
        };
        // No time at all means that the times are unknown.
        let is_idle = |it: &Loop| (1..running / 50).contains(&it.running);
        let outdone = loops.extract_if(.., |it| it.range.is_none() && is_idle(it) && is_beside(it));
        idle.extend(outdone.map(|it| Loop { is_outdone: may_be_main(&it), ..it }));
    }
    let matters =
        |it: &Loop| it.range.is_some() || it.count() >= MANY_ITERATIONS || it.work() >= work / 4;
    let Some(longest) = loops.iter().filter(|it| matters(it)).map(Loop::work).max() else {
        return Default::default();
    };
    // Many short loops may add up, as in a benchmark of many kernels.
    let short = loops.iter().filter(|it| matters(it) && it.work() < longest / 10);
    let add_up = short.map(Loop::work).sum::<Ns>() > longest / 2;
    let is_sizeable = |it: &Loop| match it.work() >= longest / 10 {
        // A few rounds of transfers only set something up.
        true => matters(it) || has_kernel(it),
        false => add_up && it.range.is_none() && matters(it),
    };
    // What was found within the annotated loop is that loop.
    let marked = loops.iter().find(|it| it.range.is_some() && is_sizeable(it));
    if let Some(marked) = marked.map(|it| it.span) {
        let outside = |it: &Loop| marked.share(it.span.start, it.span.end) * 2 < it.span.length();
        loops.retain(|it| it.range.is_some() || outside(it));
    }
    loops.sort_by_cached_key(|it| (it.range.is_none(), !matters(it), -it.work()));
    let (loops, mut lesser): (Vec<_>, Vec<_>) = loops.into_iter().partition(is_sizeable);
    lesser.extend(idle);
    lesser.sort_by_cached_key(|it| -it.work());
    (loops, lesser)
}
