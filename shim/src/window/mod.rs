//! Records a part of a run: windows that are switched on and off, and a flight recorder.
//!
//! A process's life is cut into *periods*, each of them recorded or paused. A recorded one begins
//! with the [table](table) of live objects, so that it can be read without the ones before it. A
//! period may also begin a new *part* of the log, which is a file that can be dropped or packed alone.
//!
//! No thread watches the switch. Each call compares one number with the one that its thread saw
//! last, and the first to find it changed begins the next period.

mod calls;
mod control;
mod gates;
mod rotation;
mod slots;
mod table;

pub use calls::{annotate, handle, made};

use crate::log::{Fields, Sink};
use crate::process::{Process, Settings};
use crate::thread::{Local, Thread};
use crate::wire::{Edge, Object, SWITCH_FILE, Switch, Tag};
use crate::{clock, lock, nesting::Inside, os};
use rotation::Rotation;
use std::sync::Mutex;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};
use table::Table;

/// Set once the process is known to record all, and so to need none of this.
static IS_UNUSED: AtomicBool = AtomicBool::new(false);

#[inline(always)]
pub fn is_unused() -> bool {
    IS_UNUSED.load(Relaxed)
}

/// A period, as a thread has seen it.
#[derive(Clone, Copy)]
pub struct Period {
    /// [`Windows::stamp`] at that time.
    stamp: u64,
    /// They count from 1.
    number: u64,
    pub is_recorded: bool,
}

impl Period {
    pub const UNSEEN: Self = Self { stamp: u64::MAX, number: 0, is_recorded: false };
}

/// What a thread keeps for the table.
#[derive(Default)]
pub struct ThreadState {
    /// The names of its open ranges, outermost first.
    ranges: Vec<Box<[u8]>>,
    /// What the driver has said of the object that is being made.
    descriptions: Vec<u8>,
    /// The objects that the open call has made, each with that.
    made: Vec<(u64, Vec<u8>)>,
}

#[derive(Default)]
struct State {
    period: u64,
    is_recorded: bool,
    was_ever_recorded: bool,
    /// The switch's count of stops when the period began.
    stops: u64,
    /// How many of Python's blocks are open.
    blocks: u32,
}

pub struct Windows {
    switch: &'static Switch,
    starts_paused: bool,
    /// Counts the changes that this process has asked for itself.
    requests: AtomicU64,
    /// Whether the next recorded call is to begin a new part.
    wants_part: AtomicBool,
    state: Mutex<State>,
    rotation: Option<Rotation>,
    table: Table,
}

impl Windows {
    /// `None` if the whole run is recorded.
    pub fn new(settings: &Settings, sink: &Sink) -> Option<Self> {
        let is_used = settings.starts_paused.is_some() || settings.last.is_some();
        IS_UNUSED.store(!is_used, Relaxed);
        is_used.then_some(())?;
        let mapped =
            sink.folder().map(|it| os::map_file(&it.join(SWITCH_FILE), size_of::<Switch>()));
        let switch = match mapped {
            // SAFETY: the mapping is page-aligned and never unmapped, and holds only atomics.
            Some(Ok(memory)) => unsafe { memory.cast().as_ref() },
            _ => &*crate::leak_reachable(Switch::default()),
        };
        Some(Self {
            switch,
            starts_paused: settings.starts_paused == Some(true),
            requests: 0.into(),
            // The log itself holds the notes, and is never dropped.
            wants_part: settings.last.is_some().into(),
            state: Mutex::default(),
            rotation: settings.last.map(Rotation::new),
            table: Table::default(),
        })
    }

    /// Grows whenever a new period may be due.
    #[inline(always)]
    fn stamp(&self) -> u64 {
        self.switch.position.load(Relaxed).wrapping_add(self.requests.load(Relaxed))
    }

    /// The period of a call or callback that begins now.
    #[inline(always)]
    pub fn period(&self, local: &Local) -> Period {
        let seen = local.period.get();
        if seen.stamp == self.stamp() { seen } else { self.catch_up(local) }
    }

    #[cold]
    #[inline(never)]
    fn catch_up(&self, local: &Local) -> Period {
        let period = unmuted(local, |thread| {
            let mut state = lock(&self.state);
            let stamp = self.stamp();
            let is_wanted = self.pause_if_due(&mut state, thread);
            if is_wanted && (!state.is_recorded || self.wants_part.load(SeqCst)) {
                self.begin_period(&mut state, thread);
            }
            state.period = state.period.max(1);
            if state.is_recorded && local.period.get().number != state.period {
                thread.chunk.follow_parts();
                write_open_ranges(thread);
            }
            Period { stamp, number: state.period, is_recorded: state.is_recorded }
        });
        local.period.set(period);
        period
    }

    /// Ends the window if it has been stopped. Gives whether the next call is to be recorded.
    fn pause_if_due(&self, state: &mut State, thread: &mut Thread) -> bool {
        let position = self.switch.position.load(SeqCst);
        let is_on = control::own_choice(position).or(Switch::is_on(position));
        let is_on = is_on.unwrap_or(!self.starts_paused);
        let stops = Switch::stops(position);
        let was_stopped = std::mem::replace(&mut state.stops, stops) != stops;
        if state.is_recorded && state.blocks == 0 && (was_stopped || !is_on) {
            (state.period, state.is_recorded) = (state.period + 1, false);
            thread.chunk.follow_parts();
            write_edge(thread, Edge::Pause, state.period, &[]);
        }
        is_on || state.blocks > 0
    }

    fn begin_period(&self, state: &mut State, thread: &mut Thread) {
        let (process, began) = (thread.process, clock::tick());
        let follows = state.is_recorded || state.period == 0;
        let has_new_part = self.wants_part.swap(false, SeqCst) && process.sink.begin_part();
        if !std::mem::replace(&mut state.was_ever_recorded, true) && !has_new_part {
            process.sink.mark_start();
        }
        (state.period, state.is_recorded) = (state.period + 1, true);
        thread.chunk.follow_parts();
        let edge = if follows { Edge::Continue } else { Edge::Resume };
        write_edge(thread, edge, state.period, &self.table.all());
        process.sampler.repeat_left_out(thread);
        if let Some(rotation) = &self.rotation {
            rotation.drop_old_parts(process);
        }
        if follows {
            thread.note_spent(clock::tick().saturating_sub(began));
        }
    }

    /// Follows a change to an object by a call of this period. If another has begun meanwhile, its
    /// table may lack the change.
    #[inline(always)]
    fn restate_if_late(&self, local: &Local, period: Period, object: Object, handle: u64) {
        #[cold]
        #[inline(never)]
        fn restate(windows: &Windows, local: &Local, period: u64, key: (Object, u64)) {
            let now = windows.period(local);
            if now.is_recorded && now.number != period {
                unmuted(local, |it| write_edge(it, Edge::Restate, period, &windows.table.one(key)));
            }
        }
        std::sync::atomic::compiler_fence(SeqCst);
        if period.stamp != self.stamp() {
            restate(self, local, period.number, (object, handle));
        }
    }

    fn ask_for_part(&self) {
        if !self.wants_part.swap(true, SeqCst) {
            self.requests.fetch_add(1, SeqCst);
        }
    }
}

/// Has the flight recorder begin a new part with the next call, if this one is long enough.
pub fn rotate_if_due(process: &Process) {
    if let Some(windows) = &process.windows
        && windows.rotation.as_ref().is_some_and(|it| it.is_due(&process.sink))
    {
        windows.ask_for_part();
    }
}

/// Runs work of the shim's own, which may write records whether or not the open call does.
fn unmuted<T>(local: &Local, work: impl FnOnce(&mut Thread) -> T) -> T {
    let (_errno, inside) = (os::Errno::keep(), local.inside.replace(Inside::SHIM));
    let result = local.with(|thread| {
        let was_muted = thread.chunk.mute(false);
        let result = work(thread);
        thread.chunk.mute(was_muted);
        result
    });
    local.inside.set(inside);
    result
}

fn write_edge(thread: &mut Thread, edge: Edge, period: u64, table: &[u8]) {
    thread.chunk.write(Tag::Edge, Fields::bound(4, table.len()), |fields| {
        fields.time(clock::tick());
        fields.byte(edge as u8);
        fields.number(period);
        fields.text(Some(table));
    });
}

fn write_open_ranges(Thread { chunk, window, .. }: &mut Thread) {
    let bytes = window.ranges.iter().map(|name| name.len()).sum();
    chunk.write(Tag::OpenRanges, Fields::bound(1 + window.ranges.len(), bytes), |fields| {
        fields.time(clock::tick());
        window.ranges.iter().for_each(|name| fields.text(Some(name)));
    });
}

impl Thread {
    /// Records what the driver says of the object that a call has just made.
    pub fn describe(&mut self, tag: Tag, bound: usize, fill: impl Fn(&mut Fields)) {
        self.chunk.write(tag, bound, &fill);
        let is_about_new_object =
            !matches!(tag, Tag::Queue | Tag::Upload | Tag::AbsentPages | Tag::MapWritten);
        if self.process.windows.is_some() && is_about_new_object {
            let mut record = crate::log::Nested::default();
            record.write(tag, bound, fill);
            self.window.descriptions.append(&mut record.bytes);
        }
    }
}
