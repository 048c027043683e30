//! Reads a trace of any size in bounded memory, as a series of ordinary models.
//!
//! Each batch answers for one stretch of time, and its [`Part`](crate::model::Part) says which.
//! Identity runs on from one to the next. A trace that fits in memory is one batch.

mod fold;
mod plan;
mod window;

pub(crate) use fold::{Read, fold};
pub(crate) use window::{RangeError, range_window};

use crate::Analysis;
use crate::clock::{Clock, EarlierLengths};
use crate::graph::Graph;
use crate::model::{
    ALL_TIME, COMMAND_WEIGHT, Cut, Hindsight, Ids, Model, Ns, Replay, Stretch, Until,
};
use crate::place::Corrections;
use crate::trace::{Error, Progress, Trace};

/// How much is held at once. A weight counts calls, and a command as ten more.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Limits {
    /// The most weight that is read as one model.
    pub whole: usize,
    /// The weight that a batch adds.
    pub batch: usize,
    /// How far it may grow while work that it enqueued has not run.
    pub most: usize,
    /// The fewest calls that it holds after its end.
    pub ahead: usize,
    /// The most that it holds before its start, back to what was in flight then.
    pub behind: usize,
    /// The most commands in flight that are handed on; and the most samples, and old events.
    pub carried: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            whole: 24_000_000,
            batch: 2_000_000,
            most: 5_000_000,
            ahead: 50_000,
            behind: 100_000,
            carried: 100_000,
        }
    }
}

impl Limits {
    /// Batches of about so many commands, however short the trace is.
    pub fn tiny(commands: usize) -> Self {
        let (usual, batch) = (Self::default(), commands.max(1).saturating_mul(COMMAND_WEIGHT + 2));
        let ahead = commands.saturating_mul(2).clamp(4, usual.ahead);
        Self { whole: batch, batch, most: usual.most.max(batch), ahead, ..usual }
    }
}

/// How to read a trace.
#[derive(Clone)]
pub(crate) struct Reading {
    pub window: Stretch,
    pub corrections: Corrections,
    pub limits: Limits,
    /// Whether models keep [what may be secret](Model::forget_arguments).
    pub with_arguments: bool,
    /// Whether to go on after the window, for what only the end of a run shows about it.
    pub to_end: bool,
}

impl Default for Reading {
    fn default() -> Self {
        let (corrections, limits) = Default::default();
        Self { window: ALL_TIME, corrections, limits, with_arguments: true, to_end: false }
    }
}

/// One stretch of a trace.
pub(crate) struct Batch {
    pub model: Model,
    pub graph: Graph,
    /// What the batches that were skipped before it have shown.
    skipped: Option<EarlierLengths>,
}

impl Batch {
    pub fn analysed(self) -> Analysis {
        self.analysed_after(&mut EarlierLengths::default())
    }

    /// The same for one of a series, which hand on how long their timed commands were.
    pub fn analysed_after(self, earlier: &mut EarlierLengths) -> Analysis {
        self.skipped.into_iter().for_each(|it| *earlier = it);
        let clock = Clock::after(&self.model, &self.graph, earlier);
        Analysis { model: self.model, graph: self.graph, clock }
    }
}

/// The batches that meet a window, in order. There is at least one.
pub(crate) struct Batches<'a> {
    /// `None` after the last.
    replay: Option<Replay<'a>>,
    reading: Reading,
    progress: Progress<'a>,
    /// The end of the batch that was handed out last. It waits for the ids that its reader holds.
    pending: Option<Cut>,
    /// Whether the window has turned out too large for one model.
    is_divided: bool,
    hindsight: Hindsight,
    /// Of the batches before the window, until one is handed out.
    skipped: Option<EarlierLengths>,
}

impl<'a> Batches<'a> {
    pub fn new(trace: &'a Trace, reading: &Reading) -> Self {
        Self {
            replay: Some(Replay::new(trace, reading.corrections.clone(), reading.window)),
            reading: reading.clone(),
            progress: &|_, _| {},
            pending: None,
            is_divided: false,
            hindsight: Hindsight::default(),
            skipped: None,
        }
    }

    pub fn with_progress(self, progress: Progress<'a>) -> Self {
        Self { progress, ..self }
    }

    /// One model of a stretch, or of as much of its start as fits. Later stretches may follow.
    pub fn window(&mut self, from: Ns, to: Ns) -> Result<Batch, Error> {
        (self.reading.window, self.is_divided) = ((from, to), false);
        self.read(&mut (), true).map(|batch| Batch { skipped: self.skipped.clone(), ..batch })
    }

    /// The next batch. The rows that `held` names in the last one are in it too, and it is renumbered.
    pub fn next_holding(&mut self, held: &mut dyn Ids) -> Option<Result<Batch, Error>> {
        self.replay.as_ref()?;
        let batch = self.read(held, false).map(|it| Batch { skipped: self.skipped.take(), ..it });
        let Reading { window, to_end, .. } = self.reading;
        if !batch.as_ref().is_ok_and(|it| to_end || it.model.part.batch.1 < window.1) {
            self.replay = None;
        }
        Some(batch)
    }

    fn read(&mut self, held: &mut dyn Ids, goes_on: bool) -> Result<Batch, Error> {
        let Reading { window, limits, to_end, .. } = self.reading;
        loop {
            let replay = self.replay.as_mut().expect("nothing is read after the last batch");
            self.pending.take().into_iter().for_each(|cut| replay.cut(&cut, held));
            let (carried, first_share) = (replay.weight(), replay.share_read());
            // What is carried is copied for each batch, so it must not be most of one.
            let mut step = limits.batch.max(carried / 2);
            let (batch, cut) = loop {
                let until = Until { weight: replay.weight().saturating_add(step), ..Until::END };
                let has_ended = replay.run(until, self.progress, &mut ())?;
                self.hindsight.clone_from(replay.hindsight());
                if has_ended {
                    let model = match self.replay.take_if(|_| !goes_on) {
                        Some(replay) => replay.finish(),
                        None => self.replay.as_mut().expect("it goes on").snapshot(true),
                    };
                    return Ok(self.reading.batch(model));
                }
                let now = replay.rows().calls.last().map_or(0, |call| call.start);
                let weight = replay.weight();
                if (window.0..window.1).contains(&now) && !self.is_divided {
                    let share = (replay.share_read() - first_share) / (1.0 - first_share);
                    if self.reading.may_fit(replay.rows(), now, share) {
                        continue;
                    }
                    self.is_divided = true;
                }
                let mut batch = self.reading.batch(replay.snapshot(false));
                let must_end = weight - carried >= limits.most;
                let Some(reach) = plan::reach(&batch, replay.open_rows(), &limits, must_end) else {
                    step = (weight - carried) / 2 + 1;
                    continue;
                };
                let (cut, end) = match () {
                    () if now < window.0 => (reach.best, reach.best),
                    () if reach.latest >= window.1 && !to_end => (window.1, reach.latest),
                    // A window that fits is not divided for want of a few more calls.
                    () if !self.is_divided && !to_end => continue,
                    () => (reach.best, reach.best),
                };
                batch.model.part.batch.1 = end;
                let cut = plan::cut_at(&batch, cut, &limits);
                break (batch, cut);
            };
            self.pending = Some(cut);
            if batch.model.part.batch.1 > window.0 {
                return Ok(batch);
            }
            self.skipped.get_or_insert_default().skip(&batch.model, &batch.graph);
        }
    }
}

impl Reading {
    /// Whether all of the window may fit in one model, given its `rows` until `now`, and the
    /// `share` of the remaining records that those took.
    fn may_fit(&self, rows: &Model, now: Ns, share: f64) -> bool {
        let (from, to) = (self.window.0.max(0), self.window.1);
        let calls = rows.calls.raw.partition_point(|call| call.start < from);
        let commands = rows.commands.raw.partition_point(|it| it.call.index() < calls);
        let weight = rows.calls.len() - calls + COMMAND_WEIGHT * (rows.commands.len() - commands);
        let by_time = (now - from) as f64 / (to - from) as f64;
        // Time says little of size, since a window may begin with a burst.
        let is_early = to != Ns::MAX && weight < self.limits.whole / 4;
        is_early || weight as f64 <= self.limits.whole as f64 * by_time.max(share)
    }

    fn batch(&self, mut model: Model) -> Batch {
        model.part.window = self.window;
        if !self.with_arguments {
            model.forget_arguments();
        }
        Batch { graph: Graph::new(&model), model, skipped: None }
    }
}

impl Iterator for Batches<'_> {
    type Item = Result<Batch, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_holding(&mut ())
    }
}
