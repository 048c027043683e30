//! Chrome's trace event format.

use super::tracks::{self, LoopedCall, Track, TrackKind};
use crate::Analysis;
use crate::model::Ns;
use crate::render::timeline::{Item, Items};
use crate::render::words::ThreadIds;
use serde::Serialize;
use std::collections::BTreeMap;
use std::io::{self, Write};

pub(super) const FIRST_BYTES: &str = r#"{"displayTimeUnit":"ns","otherData":{"notes":"#;

/// Tracks that are not threads take numbers from here, which no system gives to a thread.
const FIRST_MADE_UP_TID: u64 = 2_000_000_000;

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
    id: Option<usize>,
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
    let tracks = tracks::tracks(items, ids);
    let mut owners = vec![Owner::default(); items.count()];
    let mut track_owners = Vec::new();
    for (index, track) in tracks.iter().enumerate() {
        let tid = match track.kind {
            TrackKind::Thread(tid) => tid,
            _ => FIRST_MADE_UP_TID + index as u64,
        };
        let owner = Owner { pid: analysis.model.processes[track.process].pid, tid };
        events.describe(track, owner, index)?;
        for &(item, _) in &track.slices {
            owners[items.number(item)] = owner;
        }
        events.slices(items, track, owner)?;
        track_owners.push(owner);
    }
    for LoopedCall { track, name, shape, arguments } in tracks::looped_calls(items, &tracks) {
        let (ts, dur) = (micros(shape.start), Some(micros(shape.end - shape.start)));
        let (owner, args) = (track_owners[track], arguments.into_iter().collect());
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
    for (id, flow) in tracks::flows(items).enumerate() {
        let end = |ph, item: Item, time: Ns| {
            // A viewer gives a flow to the slice around its time, and a slice's end is outside it.
            let shape = tracks::shape(items, item);
            let ts = micros(time.min(shape.end - 1).max(shape.start));
            let (name, owner) = (flow.link.kind.name(), owners[items.number(item)]);
            let (id, bp) = (Some(id), Some("e"));
            Event::<()> { ph, name, cat: "dependency", owner, ts, id, bp, ..Event::default() }
        };
        events.write(end("s", flow.link.from, flow.leaves))?;
        events.write(end("f", flow.link.to, flow.arrives))?;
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
    fn describe(&mut self, track: &Track, owner: Owner, index: usize) -> io::Result<()> {
        match track.kind {
            TrackKind::Group => Ok(()),
            TrackKind::Process => self.write(metadata(owner, "process_name", "name", &*track.name)),
            TrackKind::Thread(_) | TrackKind::Plain => {
                self.write(metadata(owner, "thread_name", "name", &*track.name))?;
                self.write(metadata(owner, "thread_sort_index", "sort_index", index))
            }
            TrackKind::Counter(thread, metric) => {
                tracks::levels(thread, metric).try_for_each(|(time, level)| {
                    let args = [(metric.metric.level_unit(), level)].into();
                    self.write(Event {
                        ph: "C",
                        name: &track.name,
                        owner,
                        ts: micros(time),
                        args,
                        ..Event::default()
                    })
                })
            }
        }
    }

    fn slices(&mut self, items: Items, track: &Track, owner: Owner) -> io::Result<()> {
        track.slices.iter().try_for_each(|&(item, shape)| {
            self.write(Event {
                ph: "X",
                name: &tracks::name(items, item, shape.state),
                cat: tracks::category(items, item),
                owner,
                ts: micros(shape.start),
                dur: Some(micros(shape.end - shape.start)),
                id: None,
                bp: None,
                args: tracks::arguments(items, item).into_iter().collect(),
            })
        })
    }
}
