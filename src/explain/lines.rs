//! What each of the user's lines cost.

use super::Span;
use super::counted::{Counted, Row};
use crate::clock::Quality;
use crate::model::{CallId, Function, NameId, Ns, SiteId};
use crate::wire::Action;
use rustc_hash::FxHashMap;

/// What a line's calls do.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Doing {
    /// They enqueue commands of this name, and may block for them.
    Commands(NameId),
    /// They only wait.
    Waits(Function),
}

/// The calls of one line that do one thing. A line that drives a whole library has many such.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LineCost {
    /// The [line](crate::model::Model::line_of).
    pub site: SiteId,
    /// What they do.
    pub doing: Doing,
    /// How many commands they enqueued.
    pub commands: usize,
    /// Whether some of those have no measured times.
    pub estimated: bool,
    /// The time of their kernels and transfers within the span.
    pub device: Ns,
    /// The bytes that those cover.
    pub bytes: u64,
    /// How many of the calls blocked.
    pub waits: usize,
    /// How many of those never returned.
    pub never_returned: usize,
    /// For how long, within the span.
    pub blocked: Ns,
    /// Whether any of the calls lies between the start-up and the tear-down.
    pub steady: bool,
}

/// The most calls of a line whose times are kept.
const MOST_SEEN: usize = 64;

struct Sums {
    cost: LineCost,
    /// The time of all its commands, markers and barriers too.
    running: Ns,
    /// When it made its first call after each cut. That shows in which phases of the run it is used.
    seen: Vec<Ns>,
    next_cut: Ns,
}

/// Each command and each wait in one row.
#[derive(Default)]
pub(super) struct LineSums {
    rows: FxHashMap<(SiteId, Doing), Sums>,
    /// When one phase of the run may give way to another, in order.
    cuts: Vec<Ns>,
}

impl LineSums {
    /// Prepares for the calls of another model.
    pub fn cut_at(&mut self, cuts: Vec<Ns>) {
        self.cuts = cuts;
        for row in self.rows.values_mut() {
            row.next_cut = Ns::MIN;
            if row.seen.len() > MOST_SEEN {
                row.seen = row.seen.iter().copied().step_by(2).collect();
            }
        }
    }

    pub fn add_command(&mut self, counted: Counted, &Row { id, command, is_new, is_timed }: &Row) {
        let (row, clock) =
            (self.row(counted, command.call, Doing::Commands(command.name)), counted.explain.clock);
        if is_new {
            row.cost.commands += 1;
            row.cost.bytes = row.cost.bytes.saturating_add(command.bytes);
        }
        let times = clock.placed(id);
        let time = if is_timed { counted.span.share(times.start, times.end) } else { 0 };
        row.running = row.running.saturating_add(time);
        if is_timed && command.kind.is_work() {
            row.cost.device = row.cost.device.saturating_add(time);
            row.cost.estimated |= clock.quality(id) != Quality::Measured;
        }
    }

    pub fn add_wait(&mut self, counted: Counted, call: CallId, blocked: Span) {
        let model = counted.explain.model;
        let function = model.calls[call].function;
        let own = matches!(function.action(), Action::Enqueue(_)).then(|| model.command_of(call));
        let own = own.flatten().map(|it| Doing::Commands(model.commands[it].name));
        let cost = &mut self.row(counted, call, own.unwrap_or(Doing::Waits(function))).cost;
        cost.waits += 1;
        cost.never_returned += usize::from(counted.explain.hangs(call));
        cost.blocked = cost.blocked.saturating_add(blocked.length());
    }

    fn row(&mut self, counted: Counted, call: CallId, doing: Doing) -> &mut Sums {
        let model = counted.explain.model;
        let (site, start) = (model.line_of(call), model.calls[call].start);
        let row = self.rows.entry((site, doing)).or_insert_with(|| {
            let cost = LineCost {
                site,
                doing,
                commands: 0,
                estimated: false,
                device: 0,
                bytes: 0,
                waits: 0,
                never_returned: 0,
                blocked: 0,
                steady: false,
            };
            Sums { cost, running: 0, seen: Vec::new(), next_cut: Ns::MIN }
        });
        if start >= row.next_cut {
            row.seen.push(start);
            row.next_cut = self.cuts.iter().copied().find(|&cut| cut > start).unwrap_or(Ns::MAX);
        }
        row
    }

    /// For each line and name: how many commands there are, and their time.
    pub fn commands(&self) -> impl Iterator<Item = (NameId, SiteId, usize, Ns)> {
        self.rows.values().filter_map(|Sums { cost, running, .. }| match cost.doing {
            Doing::Commands(name) if cost.commands > 0 => {
                Some((name, cost.site, cost.commands, *running))
            }
            _ => None,
        })
    }

    /// The longest first.
    pub fn finish(&self, steady: Span) -> Vec<LineCost> {
        let mut rows = Vec::from_iter(self.rows.values().map(|row| LineCost {
            steady: row.seen.iter().any(|&time| steady.contains(time)),
            ..row.cost.clone()
        }));
        rows.sort_by_key(|it| {
            (std::cmp::Reverse((it.device.max(it.blocked), it.commands)), it.site, it.doing)
        });
        rows
    }
}
