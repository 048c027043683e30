//! Merges the threads' records by time. It can stop, hand out the model so far, and go on.

use super::{Builder, Cursor, Cut, Watcher};
use crate::model::places::Placing;
use crate::model::*;
use crate::place::Corrections;
use crate::trace::{Arguments, Error, Progress, Stream, Trace};
use rustc_hash::FxHashSet;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// Leaves room in 32-bit ids for the graph's nodes and edges.
pub(crate) const MAX_CALLS: usize = 1 << 30;

/// A command, with its part of the graph and of each analysis, takes the memory of so many calls.
pub(crate) const COMMAND_WEIGHT: usize = 10;

/// The memory objects, by number, that the host turned out to read back only after a batch had
/// believed their `CL_MEM_READ_ONLY`.
pub(crate) type Hindsight = FxHashSet<u64>;

/// Where a replay stops: at whichever comes first.
#[derive(Clone, Copy)]
pub(crate) struct Until {
    /// Once the model has this [weight](Replay::weight).
    pub weight: usize,
    /// Before the first record at this time or later.
    pub time: Ns,
}

impl Until {
    pub const END: Self = Self { weight: usize::MAX, time: Ns::MAX };
}

pub(crate) struct Replay<'a> {
    trace: &'a Trace,
    builder: Builder<'a>,
    placing: Placing,
    cursors: Vec<Cursor>,
    streams: Vec<Stream<'a>>,
    /// The thread whose turn a stop has interrupted.
    current: Option<usize>,
    waiting: BinaryHeap<Reverse<(Ns, usize)>>,
    chunks_read: u64,
}

impl<'a> Replay<'a> {
    pub fn new(trace: &'a Trace, corrections: Corrections, window: Stretch) -> Self {
        let (mut builder, streams) = (Builder::new(trace), Vec::from_iter(trace.streams()));
        builder.model.part.window = window;
        Self {
            trace,
            builder,
            placing: Placing::new(corrections),
            cursors: streams.iter().map(Cursor::new).collect(),
            current: None,
            waiting: (0..streams.len()).map(|index| Reverse((0, index))).collect(),
            streams,
            chunks_read: 0,
        }
    }

    /// Says whether it has come to the end of the trace. A watcher may stop it too.
    pub fn run(
        &mut self,
        until: Until,
        progress: Progress,
        watcher: &mut impl Watcher,
    ) -> Result<bool, Error> {
        let Self { builder, waiting, current, .. } = self;
        let (mut arguments, total) = (Arguments::default(), self.trace.chunk_count());
        while let Some(index) = current.take().or_else(|| Some(waiting.pop()?.0.1)) {
            let (cursor, stream) = (&mut self.cursors[index], &mut self.streams[index]);
            let next_turn = waiting.peek().map_or(Ns::MAX, |Reverse((time, _))| *time);
            while let Some(tick) = stream.next_tick() {
                let now = builder.states[cursor.process].time(tick);
                if now > next_turn {
                    waiting.push(Reverse((now, index)));
                    break;
                }
                if now >= until.time
                    || weight(&builder.model) >= until.weight
                    || watcher.has_seen_enough()
                {
                    *current = Some(index);
                    return Ok(false);
                }
                builder.take_record(cursor, stream, now, &mut arguments, watcher);
                if stream.chunks_read > 0 {
                    self.chunks_read += std::mem::take(&mut stream.chunks_read);
                    progress(self.chunks_read, total);
                    let model = &builder.model;
                    if model.calls.len().max(model.listed_events.len()) > MAX_CALLS {
                        return Err(Error::TooLarge { limit: MAX_CALLS });
                    }
                }
            }
        }
        Ok(true)
    }

    /// The memory that the model so far would take to analyse, in calls.
    pub fn weight(&self) -> usize {
        weight(&self.builder.model)
    }

    /// The rows so far. Nothing is settled in them that needs later records.
    pub fn rows(&self) -> &Model {
        &self.builder.model
    }

    /// The share of the trace's records that it has read.
    pub fn share_read(&self) -> f64 {
        self.chunks_read as f64 / self.trace.chunk_count().max(1) as f64
    }

    /// The first row of each call and each loop of polls that has not ended.
    pub fn open_rows(&self) -> impl Iterator<Item = CallId> {
        self.cursors.iter().flat_map(Cursor::open_rows)
    }

    /// What an earlier reading learnt too late, and then what this one has.
    pub fn hindsight(&mut self) -> &mut Hindsight {
        &mut self.builder.hindsight
    }

    /// The model, once the trace has ended.
    pub fn finish(mut self) -> Model {
        let damaged = self.damaged();
        self.builder.end_threads(&mut self.cursors);
        self.builder.finish(self.trace, damaged, &mut self.placing)
    }

    /// A copy of the model so far, with the same ids.
    pub fn snapshot(&mut self, has_ended: bool) -> Model {
        // So that a site has one id and one name in every batch.
        let sites = self.trace.manifest.processes.iter().flat_map(|it| it.sites.values());
        self.builder.sites.extend(sites.copied().chain([Default::default()]));
        let mut builder = self.builder.clone();
        builder.model.part.is_last = has_ended;
        if has_ended {
            builder.end_threads(&mut self.cursors.clone());
        }
        builder.finish(self.trace, self.damaged(), &mut self.placing)
    }

    /// Drops what the rest of the trace does not need, and renumbers the ids in `held`.
    pub fn cut(&mut self, cut: &Cut, held: &mut dyn Ids) {
        self.builder.cut(cut, &mut self.cursors, held);
        self.trace.release_pages();
    }

    fn damaged(&self) -> usize {
        self.streams.iter().map(|stream| stream.damaged).sum()
    }
}

#[inline]
fn weight(model: &Model) -> usize {
    model.calls.len() + COMMAND_WEIGHT * model.commands.len()
}
