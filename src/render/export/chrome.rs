//! Chrome's trace event format.

use super::boundaries::{Boundary, boundaries};
use super::flows::Flows;
use super::protos::EventType;
use super::tracks::{self, FIRST_MADE_UP_ID, LoopedCall, Slice, Track, TrackKind};
use crate::Analysis;
use crate::model::{Ns, Stretch};
use crate::render::timeline::Items;
use crate::render::words::ThreadIds;
use serde::Serialize;
use std::collections::BTreeMap;
use std::io::{self, Write};

pub(super) const FIRST_BYTES: &str = r#"{"displayTimeUnit":"ns","otherData":{"notes":"#;

/// The process and thread under which an event shows.
#[derive(Clone, Copy, Default, Serialize)]
struct Owner {
    pid: u32,
    tid: u64,
}

#[derive(Default, Serialize)]
struct Event<'a, A> {
    ph: &'a str,
    name: &'a str,
    cat: &'a str,
    #[serde(flatten)]
    owner: Owner,
    ts: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    dur: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    bp: Option<&'a str>,
    args: BTreeMap<&'a str, A>,
}

struct Events<W> {
    out: W,
    separator: &'static str,
}

/// Writes an object with `traceEvents`, for `chrome://tracing` and the tools that read its format.
pub fn chrome(analysis: &Analysis, ids: ThreadIds, mut out: impl Write) -> io::Result<()> {
    let items = Items::new(analysis);
    let notes = serde_json::to_string(&analysis.notes())?;
    write!(out, r#"{FIRST_BYTES}{notes}}},"traceEvents":["#)?;
    let mut events = Events { out, separator: "\n" };
    let flows = Flows::new(items);
    let tracks = tracks::tracks(items, &flows, ids);
    let owner = |index: usize| {
        let tid = match tracks[index].kind {
            TrackKind::Thread(tid) => tid,
            _ => u64::from(FIRST_MADE_UP_ID) + index as u64,
        };
        Owner { pid: tracks[index].pid, tid }
    };
    for (index, track) in tracks.iter().enumerate() {
        events.describe(track, owner(index), index, analysis.model.part.window)?;
    }
    let mut last_instants = vec![None; tracks.len()];
    for Boundary { track, time, kind, mut slice } in boundaries(items, &tracks) {
        match kind {
            EventType::SliceEnd => continue,
            EventType::Instant => last_instants[track] = Some(time),
            // Perfetto would put the instant inside the slice, and give it the slice's flows.
            _ => slice.shape.start += Ns::from(last_instants[track] == Some(time)),
        }
        events.slice(items, &flows, slice, owner(track))?;
    }
    for LoopedCall { track, name, shape, arguments } in tracks::looped_calls(items, &tracks) {
        let (ts, dur) = (micros(shape.start), Some(micros(shape.end - shape.start)));
        let (owner, args) = (owner(track), arguments.into_iter().collect());
        events.write(Event {
            ph: "X",
            name,
            cat: "call",
            owner,
            ts,
            dur,
            id: None,
            bp: None,
            args,
        })?;
    }
    writeln!(events.out, "]}}")
}

fn micros(ns: Ns) -> f64 {
    ns as f64 / 1000.0
}

/// An event that says something of a process or a thread.
fn metadata<'a, A: Default>(owner: Owner, name: &'a str, key: &'a str, value: A) -> Event<'a, A> {
    Event { ph: "M", name, owner, args: [(key, value)].into(), ..Event::default() }
}

impl<W: Write> Events<W> {
    fn write(&mut self, event: Event<impl Serialize>) -> io::Result<()> {
        self.out.write_all(std::mem::replace(&mut self.separator, ",\n").as_bytes())?;
        Ok(serde_json::to_writer(&mut self.out, &event)?)
    }

    /// Names a track, or writes it whole if it is a counter.
    fn describe(
        &mut self,
        track: &Track,
        owner: Owner,
        index: usize,
        window: Stretch,
    ) -> io::Result<()> {
        match track.kind {
            TrackKind::Group => Ok(()),
            TrackKind::Process => self.write(metadata(owner, "process_name", "name", &*track.name)),
            TrackKind::Thread(_) | TrackKind::Plain => {
                self.write(metadata(owner, "thread_name", "name", &*track.name))?;
                self.write(metadata(owner, "thread_sort_index", "sort_index", index))
            }
            TrackKind::Counter(thread, metric) => tracks::levels(thread, metric, window)
                .try_for_each(|(time, level)| {
                    let args = [(metric.metric.level_unit(), level)].into();
                    self.write(Event {
                        ph: "C",
                        name: &track.name,
                        owner,
                        ts: micros(time),
                        args,
                        ..Event::default()
                    })
                }),
        }
    }

    /// Writes a slice, and the ends of its flows.
    fn slice(&mut self, items: Items, flows: &Flows, slice: Slice, owner: Owner) -> io::Result<()> {
        let ts = micros(slice.shape.start);
        self.write(Event {
            ph: "X",
            name: &tracks::name(items, slice),
            cat: tracks::category(items, slice),
            owner,
            ts,
            dur: Some(micros(slice.shape.end - slice.shape.start)),
            id: None,
            bp: None,
            args: tracks::arguments(items, slice.item).into_iter().collect(),
        })?;
        let arriving = flows.arriving(slice).map(|flow| ("f", flow));
        arriving.chain(flows.leaving(slice).map(|flow| ("s", flow))).try_for_each(|(ph, flow)| {
            let (name, cat, id, bp) = (flow.kind.name(), "dependency", Some(flow.id), Some("e"));
            self.write(Event::<()> { ph, name, cat, owner, ts, id, bp, ..Event::default() })
        })
    }
}
