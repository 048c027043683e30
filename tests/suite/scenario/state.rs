//! What a scenario has made so far.

use super::device::{Device, Queue};
use super::parse::{Line, Result};
use super::run::Record;
use super::schedule::{Moment, Schedule};
use clweave::trace::Ending;
use clweave::wire::{CallbackKind, Object, Timing};
use std::collections::BTreeMap;

/// How long a call takes, and the host's code before it, unless the scenario says otherwise.
pub const STEP: u64 = 1000;

pub struct Scenario<'a> {
    pub schedule: Schedule,
    pub processes: Vec<Process<'a>>,
    /// The process and the thread that the next statement is about.
    pub current: (usize, usize),
    pub stacks: Vec<Vec<clweave::trace::Frame>>,
    pub cpu_time: bool,
}

pub struct Process<'a> {
    pub name: String,
    pub pid: u32,
    pub ancestors: Vec<u32>,
    pub timing: Timing,
    pub start: Moment,
    pub end: Moment,
    pub reaped: Option<Moment>,
    /// With the exit code, once a statement has ended it.
    pub ending: Option<(Ending, Option<i32>)>,
    pub threads: Vec<Thread<'a>>,
    pub names: BTreeMap<String, u64>,
    /// By handle or address, and so in the order of their creation.
    pub things: BTreeMap<u64, Thing>,
    pub devices: BTreeMap<u64, Device>,
    pub queues: BTreeMap<u64, Queue<'a>>,
    pub events: BTreeMap<u64, Event>,
    /// For each semaphore, when each signal comes, and how many waits and signals are enqueued.
    pub semaphores: BTreeMap<u64, (Vec<Moment>, [usize; 2])>,
    pub callbacks: Vec<Callback>,
    pub commands: Vec<Command>,
    /// When the recorder reads the times of the commands that are done.
    pub readings: Vec<Moment>,
}

#[derive(Default)]
pub struct Thread<'a> {
    pub name: String,
    pub now: Moment,
    pub records: Vec<(Moment, Record)>,
    pub enqueues: u64,
    /// The stretches in which it is on a processor.
    pub busy: Vec<[Moment; 2]>,
    /// The places in `records` of returns that give an event's status.
    pub polls: Vec<(usize, Event)>,
    /// Where each statement left it.
    pub progress: Vec<(Moment, Line<'a>)>,
}

/// An object, or with no type, host memory.
pub struct Thing {
    pub object: Option<Object>,
    pub references: i32,
    pub size: u64,
}

#[derive(Clone, Copy)]
pub struct Event {
    pub done: Moment,
    pub status: i32,
    pub queue: Option<u64>,
}

pub struct Callback {
    pub name: String,
    pub kind: CallbackKind,
    pub registered: Moment,
    pub event: Option<u64>,
}

/// A command that the recorder times.
pub struct Command {
    /// Its thread, and that thread's enqueues before it.
    pub id: (u32, u64),
    pub device: Device,
    pub times: [Moment; 4],
    pub false_times: Option<[u64; 4]>,
    pub status: i32,
}

impl<'a> Scenario<'a> {
    pub fn process(&mut self) -> &mut Process<'a> {
        &mut self.processes[self.current.0]
    }

    pub fn thread(&mut self) -> &mut Thread<'a> {
        &mut self.processes[self.current.0].threads[self.current.1]
    }

    /// Moves the thread on, to `delay` after its present and these moments.
    pub fn advance(&mut self, awaited: &[Moment], delay: u64) -> Moment {
        let earlier = [&[self.thread().now], awaited].concat();
        self.thread().now = self.schedule.after(&earlier, delay);
        self.thread().now
    }

    pub fn record(&mut self, record: Record) {
        let thread = self.thread();
        thread.records.push((thread.now, record));
    }

    /// Makes a process, and makes it the current one.
    pub fn start_process(&mut self, name: &str, ancestors: Vec<u32>, start: Moment) {
        self.current = (self.processes.len(), 0);
        let (names, things, devices, queues, events, semaphores) = Default::default();
        let (callbacks, commands, readings) = Default::default();
        self.processes.push(Process {
            name: name.into(),
            pid: 100 * (self.processes.len() as u32 + 1),
            ancestors,
            reaped: None,
            timing: Timing::All,
            start,
            end: self.schedule.pending(),
            ending: None,
            threads: vec![Thread { name: name.into(), now: start, ..Thread::default() }],
            names,
            things,
            devices,
            queues,
            events,
            semaphores,
            callbacks,
            commands,
            readings,
        });
    }
}

impl Process<'_> {
    /// A new handle or address, far enough from the others for any size.
    pub fn make(&mut self, name: Option<String>, object: Option<Object>, size: u64) -> u64 {
        let handle = (self.things.len() as u64 + 1) << 32;
        self.things.insert(handle, Thing { object, references: 1, size });
        self.names.extend(name.map(|name| (name, handle)));
        handle
    }

    pub fn named(&self, name: &str, line: Line) -> Result<u64> {
        self.names
            .get(name)
            .copied()
            .ok_or_else(|| line.mistake(format!("nothing is called `{name}`")))
    }

    pub fn event(&self, handle: u64, line: Line) -> Result<Event> {
        self.events.get(&handle).copied().ok_or_else(|| line.mistake("it needs an event"))
    }

    pub fn newest(&self, object: Object) -> Option<u64> {
        self.things
            .iter()
            .rfind(|(_, thing)| thing.object == Some(object))
            .map(|(&handle, _)| handle)
    }
}
