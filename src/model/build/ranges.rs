//! Finds the annotated ranges of a trace without building its model.

use super::Builder;
use crate::model::{Ns, Stretch};
use crate::trace::{Fields, Item, Trace};
use crate::wire::{Edge, Tag};
use rustc_hash::FxHashMap;
use std::cell::LazyCell;

/// Hands on each range's name and stretch, thread by thread. One that never ended lasts for ever.
/// As in the model, a pause ends a range, and the next window begins another.
pub(crate) fn each_range(trace: &Trace, mut take: impl FnMut(&str, Stretch)) {
    let pauses = LazyCell::new(|| pauses(trace));
    let mut open = FxHashMap::<_, Vec<(String, Ns)>>::default();
    each_record(trace, |thread, now, tag, mut fields| {
        if !matches!(tag, Tag::RangeBegin | Tag::RangeEnd | Tag::OpenRanges) {
            return;
        }
        let open = open.entry(thread).or_default();
        let names = Vec::from_iter(std::iter::from_fn(|| fields.text()));
        match tag {
            Tag::RangeBegin => open.push((names.into_iter().next().unwrap_or_default(), now)),
            Tag::RangeEnd => open.pop().into_iter().for_each(|it| take(&it.0, (it.1, now))),
            _ => {
                let since = (thread.0, open.last().map_or(now, |it| it.1));
                let next = pauses.get(pauses.partition_point(|&it| it <= since));
                let pause = next.filter(|&&it| it <= (thread.0, now)).map(|it| it.1);
                if pause.is_some() || open.len() != names.len() {
                    open.drain(..).for_each(|it| take(&it.0, (it.1, pause.unwrap_or(now))));
                    open.extend(names.into_iter().map(|name| (name, now)));
                }
            }
        }
    });
    open.into_values().flatten().for_each(|(name, start)| take(&name, (start, Ns::MAX)));
}

/// Each process with each moment at which it paused or resumed, in order.
fn pauses(trace: &Trace) -> Vec<(u32, Ns)> {
    let mut all = Vec::new();
    each_record(trace, |(process, _), now, tag, mut fields| {
        if tag == Tag::Edge
            && matches!(Edge::numbered(fields.byte()), Some(Edge::Pause | Edge::Resume))
        {
            all.push((process, now));
        }
    });
    all.sort_unstable();
    all
}

fn each_record(trace: &Trace, mut take: impl FnMut((u32, u32), Ns, Tag, Fields)) {
    let mut states = Builder::new(trace).states;
    for mut stream in trace.streams() {
        let (state, thread) =
            (&mut states[stream.process as usize], (stream.process, stream.thread));
        while let Some(tick) = stream.next_tick() {
            if let Some(Item::Record(tag, fields)) = stream.take() {
                take(thread, state.time(tick), tag, fields);
            }
            if stream.chunks_read >= 1024 {
                stream.chunks_read = 0;
                trace.release_pages();
            }
        }
    }
}
