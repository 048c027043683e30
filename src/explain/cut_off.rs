//! Work that was still in flight when recording stopped. Its time is missing, so the host only
//! seems to decide.

use super::span::SpanSet;
use super::statistics::median;
use super::{Explain, Span};
use crate::Analysis;
use crate::clock::Quality;
use crate::graph::State;
use crate::model::{CommandId, NameId, Ns, Timing};
use rustc_hash::FxHashMap;

impl Explain<'_> {
    /// The [`count`] of its steady work.
    pub(super) fn cut_off(&self) -> Option<usize> {
        count(self.analysis, self.steady_span(), self.steady_work())
    }
}

/// How many kernels and transfers were not seen to end, if they may decide the time of a span with
/// so much `work`. They must be long, and either in flight for half of it or hardly waited for.
pub(super) fn count(analysis: &Analysis, span: Span, work: Ns) -> Option<usize> {
    let Analysis { model, graph, .. } = analysis;
    model.has_pauses().then_some(())?;
    let flight = |id: CommandId| {
        let (command, start) = (&model.commands[id], model.call_of(id).start);
        let process = model.process_of(command.call);
        let is_open = matches!(graph.state(id), State::Unfinished | State::Unknown);
        let counts = command.kind.is_work() && !command.is_past && process.timing != Timing::Off;
        (is_open && counts).then_some(())?;
        let pause = process.pauses.get(process.pauses.partition_point(|it| it.end <= start))?;
        Some((command.name, Span { start, end: pause.start.max(start) }))
    };
    let (names, flights): (Vec<_>, Vec<_>) = model.commands.indices().filter_map(flight).unzip();
    (!names.is_empty()).then_some(())?;
    let is_behind = SpanSet::of(flights).share(span) >= work / 2;
    let waits = model.waits.iter().map(|it| &model.calls[it.call]);
    let blocked = waits.map(|it| span.share(it.start, it.end().unwrap_or(Ns::MAX)));
    let runs_ahead = blocked.fold(0, Ns::saturating_add) < work / 10;
    let (medians, unknown) = (medians(analysis), if is_behind { Ns::MAX } else { 0 });
    let lengths = names.iter().map(|name| medians.get(name).copied().unwrap_or(unknown));
    let is_much = lengths.fold(0, Ns::saturating_add) >= work / 2;
    (is_much && (is_behind || runs_ahead)).then_some(names.len())
}

/// Of the measured commands of each name.
fn medians(Analysis { model, clock, .. }: &Analysis) -> FxHashMap<NameId, Ns> {
    let mut all = FxHashMap::<_, Vec<_>>::default();
    for id in model.commands.indices().filter(|&id| clock.quality(id) == Quality::Measured) {
        let times = clock.placed(id);
        all.entry(model.commands[id].name).or_default().push(times.end - times.start);
    }
    all.into_iter().filter_map(|(name, all)| Some((name, median(all.into_iter())?))).collect()
}
