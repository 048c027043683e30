//! Which parts of a run are steady work, given when its loops ran.

use super::Span;
use super::span::SpanSet;
use crate::model::Ns;

/// Whether the start-up, the time between the loops and the tear-down count as steady work.
pub(super) type Kept = [bool; 3];

pub(super) struct Outline {
    whole: Span,
    /// The loops' time.
    pub work: Ns,
    /// What lies before, between and after the loops, unless it is too short to matter.
    pub rest: [Vec<Span>; 3],
}

impl Outline {
    /// `work_in` gives a span's length without compilation.
    pub fn new(whole: Span, loops: Vec<Span>, work_in: impl Fn(Span) -> Ns) -> Self {
        let loops = SpanSet::of(loops).0;
        let work = loops.iter().map(|&it| work_in(it)).sum::<Ns>();
        let between = loops.windows(2).map(|pair| Span { start: pair[0].end, end: pair[1].start });
        let mut rest = [
            Vec::from_iter(loops.first().map(|it| Span { end: it.start, ..whole })),
            between.collect(),
            Vec::from_iter(loops.last().map(|it| Span { start: it.end, ..whole })),
        ];
        rest.iter_mut().for_each(|spans| spans.retain(|&it| work_in(it) > work / 100));
        Self { whole, work, rest }
    }

    /// The steady work, in order. There is at least one part.
    pub fn parts(&self, kept: Kept) -> Vec<Span> {
        let apart = self.rest.iter().zip(kept).filter(|it| !it.1).flat_map(|it| it.0);
        let (mut parts, mut left) = (Vec::new(), self.whole);
        for span in apart {
            parts.extend(Some(Span { end: span.start, ..left }).filter(|it| it.length() > 0));
            left.start = span.end;
        }
        if left.length() > 0 || parts.is_empty() {
            parts.push(left);
        }
        parts
    }
}
