//! Finds the annotated ranges of a trace without building its model.

use super::Builder;
use crate::model::{Ns, Stretch};
use crate::trace::{Item, Trace};
use crate::wire::Tag;

/// Hands on each range's name and stretch, thread by thread. One that never ended lasts for ever.
pub(crate) fn each_range(trace: &Trace, mut take: impl FnMut(&str, Stretch)) {
    let mut states = Builder::new(trace).states;
    for mut stream in trace.streams() {
        let (state, mut open) = (&mut states[stream.process as usize], Vec::<(String, Ns)>::new());
        while let Some(tick) = stream.next_tick() {
            match stream.take() {
                Some(Item::Record(Tag::RangeBegin, mut fields)) => {
                    open.push((fields.text().unwrap_or_default(), state.time(tick)))
                }
                Some(Item::Record(Tag::RangeEnd, _)) if let Some((name, start)) = open.pop() => {
                    take(&name, (start, state.time(tick)))
                }
                Some(Item::Record(Tag::OpenRanges, mut fields)) => {
                    let names = Vec::from_iter(std::iter::from_fn(|| fields.text()));
                    let kept =
                        open.iter().zip(&names).take_while(|(it, name)| it.0 == **name).count();
                    let now = state.time(tick);
                    open.drain(kept..).for_each(|(name, start)| take(&name, (start, now)));
                    open.extend(names.into_iter().skip(kept).map(|name| (name, now)));
                }
                _ => {}
            }
            if stream.chunks_read >= 1024 {
                stream.chunks_read = 0;
                trace.release_pages();
            }
        }
        open.into_iter().for_each(|(name, start)| take(&name, (start, Ns::MAX)));
    }
}
