//! The steady work: a run without its start-up, its tear-down and compilation.

use super::{Explain, Loop, Part, Span};
use crate::model::Ns;

/// With fewer iterations than this, a loop must take a good part of the run to be its point.
const MANY_ITERATIONS: usize = 8;

/// When the critical path was compiling.
#[derive(Debug, Default)]
pub(super) struct SetUp {
    /// In order, each with the time of those before it.
    stretches: Vec<(Span, Ns)>,
}

impl SetUp {
    fn new(spans: impl Iterator<Item = Span>) -> Self {
        let mut sum = 0;
        let summed = spans.map(|span| {
            sum += span.length();
            (span, sum - span.length())
        });
        Self { stretches: summed.collect() }
    }

    /// How much of it lies before some time.
    pub fn before(&self, time: Ns) -> Ns {
        let begun = &self.stretches[..self.stretches.partition_point(|it| it.0.start < time)];
        begun.last().map_or(0, |&(span, sum)| sum + span.share(span.start, time))
    }

    /// The length of a span without it.
    pub fn work_in(&self, span: Span) -> Ns {
        span.length() - (self.before(span.end) - self.before(span.start))
    }
}

#[derive(Debug)]
pub(super) struct Steady {
    span: Span,
    /// The main loop, and then the others that take a good part of the time.
    loops: Vec<Loop>,
    set_up: SetUp,
}

impl Explain<'_> {
    /// The loop that the run spends most time in, or the one that annotated ranges mark.
    pub(crate) fn main_loop(&self) -> Option<&Loop> {
        self.steady().loops.first()
    }

    /// The span without start-up and tear-down: the main loop, and any others of some size. It is
    /// the whole span if there is no loop.
    pub(crate) fn steady_span(&self) -> Span {
        self.steady().span
    }

    /// The length of the [steady span](Self::steady_span) without compilation.
    pub(crate) fn steady_work(&self) -> Ns {
        self.work_in(self.steady_span())
    }

    /// The length of a part of the span without compilation.
    pub(crate) fn work_in(&self, span: Span) -> Ns {
        self.steady().set_up.work_in(span)
    }

    fn steady(&self) -> &Steady {
        self.steady.get_or_init(|| {
            let mut compiling = Vec::new();
            self.walk_path(|segment| {
                if matches!(segment.part, Part::Build(_) | Part::FirstLaunch(_)) {
                    compiling.push(Span { start: segment.start, end: segment.end });
                }
            });
            let set_up = SetUp::new(compiling.into_iter().rev());
            let loops = sizeable(self.loops(&set_up), set_up.work_in(self.span));
            Steady { span: self.span_of(&loops, &set_up), loops, set_up }
        })
    }

    /// What lies before or after the loops is set apart, unless it is too short to matter, or its
    /// kernels rival the loops: then it is what the program is for.
    fn span_of(&self, loops: &[Loop], set_up: &SetUp) -> Span {
        let (starts, ends) =
            (loops.iter().map(|it| it.span.start), loops.iter().map(|it| it.span.end));
        let Some((start, end)) = starts.min().zip(ends.max()) else { return self.span };
        let work = set_up.work_in(Span { start, end });
        let apart =
            |side: Span| set_up.work_in(side) > work / 100 && self.computing(side) <= work / 2;
        let whole = self.span;
        Span {
            start: if apart(Span { end: start, ..whole }) { start } else { whole.start },
            end: if apart(Span { start: end, ..whole }) { end } else { whole.end },
        }
    }
}

/// The loops that matter in a run with this much work, the main one first.
fn sizeable(mut loops: Vec<Loop>, work: Ns) -> Vec<Loop> {
    loops.retain(|it| {
        it.range.is_some() || it.iterations.len() >= MANY_ITERATIONS || it.work() >= work / 4
    });
    let longest = loops.iter().map(Loop::work).max().unwrap_or(0);
    loops.retain(|it| it.work() >= longest / 10);
    // What was found within the annotated loop is that loop.
    if let Some(marked) = loops.iter().find(|it| it.range.is_some()).map(|it| it.span) {
        let outside = |it: &Loop| marked.share(it.span.start, it.span.end) * 2 < it.span.length();
        loops.retain(|it| it.range.is_some() || outside(it));
    }
    loops.sort_by_cached_key(|it| (it.range.is_none(), -it.work()));
    loops
}
