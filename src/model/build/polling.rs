//! Finds the loops that poll an event's status, and folds their repeated calls.
//!
//! A thread is polling for as long as it makes only status queries, with a few flushes, queries,
//! retains and releases between them, and uses little CPU time otherwise. The first call of each
//! sort gets a row, and its repeats are folded.

use super::calls::{OnReturn, Open};
use super::handles::Identity;
use super::{Builder, Cursor};
use crate::model::*;
use crate::trace::{Arguments, Return, Stream};
use crate::wire::{Action, POLL_PERIOD_NS, Role};
use opencl_sys::{CL_COMPLETE, CL_EVENT_COMMAND_EXECUTION_STATUS, CL_QUEUED};
use rustc_hash::{FxHashMap, FxHashSet};

/// A thread that computes for this long between polls, on average, is working and not waiting.
const WORK: Ns = 2 * POLL_PERIOD_NS as Ns;
/// So is one that does for this long once. It is more than a tick of the coarsest CPU clock.
const LONG_WORK: Ns = 25_000_000;
/// Where the trace has no CPU times, a pause counts as work of this part of its length.
const PAUSE_PER_WORK: Ns = 25;
/// The most other calls between two polls of a loop.
const MOST_BETWEEN: u32 = 16;
/// Fewer polls of an event, none of which finds it done, are no wait.
const LEAST_IN_VAIN: u32 = 4;
/// Polls that follow each other within this time, on average, have no pause between them.
const SPIN: Ns = 50_000;
/// A loop that was silent for this much longer than its pauses explain had given up. A process's
/// end may be seen late, after its core is dumped and its driver has cleaned up.
const SILENCE: Ns = 2_000_000_000;

/// What makes one call a repeat of another: function, site, first argument, and what it asks for.
type Sort = (Function, [u64; 3]);

/// The polling of a thread, or of a callback that runs on it.
#[derive(Clone, Default)]
pub struct Polling {
    /// Since the thread last did something else.
    run: Option<Run>,
    /// The thread's CPU time when it was last read, and when that was.
    reading: Option<(Ns, Ns)>,
}

#[derive(Clone, Default)]
struct Run {
    first_rows: FxHashMap<Sort, CallId>,
    pending: FxHashMap<Event, Pending>,
    done: FxHashSet<Event>,
    polls: u64,
    /// The other calls since the last poll.
    between: u32,
    /// When that returned, plus the length of those calls.
    idle_since: Ns,
    /// The CPU time between its polls.
    work: Ns,
    stretch: Option<Polls>,
}

/// An event that was not done when last asked about.
#[derive(Clone, Default)]
struct Pending {
    status: i32,
    polls: u32,
    /// How many polls the run had made by then.
    last: u64,
}

/// The polls of a run since one of them last found something done.
#[derive(Clone)]
struct Polls {
    call: CallId,
    /// The earlier row that this call repeats, if any. That one has its whole stack.
    repeats: Option<CallId>,
    polls: i64,
    folded: u64,
    end: Ns,
    paused: Ns,
    longest_pause: Ns,
}

/// What is settled only once every record is read.
#[derive(Clone, Default)]
pub struct Unsettled {
    /// The loops that were their threads' last, each with the time by which it would poll again.
    pub last_loops: Vec<(CallId, Ns)>,
    /// The polls after which the program went on although nothing was done.
    pub looks: Vec<CallId>,
}

/// The event whose status a call asks for.
pub fn polled_handle(arguments: &Arguments) -> Option<u64> {
    let asks = arguments.function == Function::clGetEventInfo
        && arguments.get(Role::Param) == u64::from(CL_EVENT_COMMAND_EXECUTION_STATUS);
    asks.then(|| arguments.at(0))
}

fn sort_of(arguments: &Arguments) -> Sort {
    (arguments.function, [arguments.site, arguments.at(0), arguments.get(Role::Param)])
}

holds_ids! {
    Polling { run }
    Run { first_rows, pending, done, stretch }
    Polls { call, repeats }
}

impl Ids for Pending {
    fn ids(&mut self, _: &mut Rows) {}
}

impl Polling {
    /// The first row of the polls that may yet turn out to be a wait.
    pub fn first_row(&self) -> Option<CallId> {
        Some(self.run.as_ref()?.stretch.as_ref()?.call)
    }

    /// Whether the thread has worked since its last poll, given its CPU time at this one.
    fn has_worked(&mut self, now: Ns, cpu_time: Option<Ns>) -> bool {
        let before = self.reading;
        self.reading = cpu_time.map(|used| (used, now)).or(before);
        let Some(run) = &mut self.run else { return false };
        let pause = (now - run.idle_since).max(0);
        let work = match (before, cpu_time) {
            (Some((earlier, at)), Some(used)) => {
                (used - earlier - (run.idle_since - at)).clamp(0, pause)
            }
            (Some(_), None) => 0,
            (None, _) => pause / PAUSE_PER_WORK,
        };
        run.work += work;
        work >= LONG_WORK || work >= WORK && run.work / run.polls.max(1) as Ns >= WORK
    }
}

impl Builder<'_> {
    /// At the start of any call. Says whether it was folded, and so gets no row.
    #[inline]
    pub fn fold(
        &mut self,
        cursor: &mut Cursor,
        arguments: &Arguments,
        stream: &mut Stream,
    ) -> bool {
        let depth = cursor.open.len();
        let is_polling = cursor.polling.get(depth).is_some_and(|it| it.run.is_some());
        if !is_polling && polled_handle(arguments).is_none() {
            return false;
        }
        if cursor.polling.len() <= depth {
            cursor.polling.resize_with(depth + 1, Polling::default);
        }
        let (process, start) = (cursor.process, cursor.now);
        let event = self.polled_event(process, arguments);
        let is_part = event.is_some() || self.may_come_between_polls(process, arguments);
        // The program may be stopped inside any call of its loop.
        let Some(Return { result, tick, is_nested, cpu_time }) = stream.coming_return() else {
            if !is_part {
                self.stop_polling(&mut cursor.polling[depth], LoopEnd::GaveUp);
            }
            return false;
        };
        let (polling, end) = (&mut cursor.polling[depth], self.states[process].time(tick));
        let cpu_time = cpu_time.map(|ns| ns.min(super::MAX_TIME as u64) as Ns);
        let repeated = match event {
            Some(event) if result == 0 => {
                if polling.has_worked(start, cpu_time) {
                    self.stop_polling(polling, LoopEnd::GaveUp);
                }
                self.join_poll(polling.run.get_or_insert_default(), event, arguments, start)
            }
            None if let Some(run) = &mut polling.run
                && is_part
                && run.between < MOST_BETWEEN =>
            {
                run.between += 1;
                run.idle_since = (run.idle_since + (end - start)).min(end);
                let repeats = result == 0 && !self.flushes_anew(process, arguments);
                self.first_row(run, arguments).filter(|_| repeats)
            }
            _ => {
                self.stop_polling(polling, LoopEnd::GaveUp);
                None
            }
        };
        let stretch = polling.run.as_mut().and_then(|run| run.stretch.as_mut());
        let Some((first, stretch)) = repeated.filter(|_| !is_nested).zip(stretch) else {
            return false;
        };
        stretch.folded += 1;
        let row = stretch.call;
        self.model.folded.push(self.model.calls.len(), first, start, end);
        self.fold_own_time(cursor, row, arguments.function);
        if matches!(arguments.function.action(), Action::Retain | Action::Release) {
            self.apply(process, first, arguments, Some(0));
        }
        cursor.push(Open::Folded(row, arguments.function, event));
        true
    }

    /// What to do when a status query that has a row returns.
    pub fn on_poll(&self, process: usize, arguments: &Arguments) -> OnReturn {
        self.polled_event(process, arguments).map_or(OnReturn::Nothing, OnReturn::Status)
    }

    fn polled_event(&self, process: usize, arguments: &Arguments) -> Option<Event> {
        match self.states[process].handles.identity(Object::Event, polled_handle(arguments)?)? {
            Identity::Event(event) => Some(event),
            _ => None,
        }
    }

    /// Wrappers retain and release an object for each copy of it.
    fn may_come_between_polls(&self, process: usize, arguments: &Arguments) -> bool {
        let (function, handles) = (arguments.function, &self.states[process].handles);
        let references = |object| handles.live(object, arguments.at(0)).map(|it| it.references);
        match (function.action(), function.signature().roles) {
            (Action::Query, _) => true,
            (Action::Retain, &[Role::Of(object)]) => references(object) > Some(0),
            (Action::Release, &[Role::Of(object)]) => references(object) > Some(1),
            _ => function == Function::clFlush,
        }
    }

    /// Another thread may have enqueued since the last flush.
    fn flushes_anew(&self, process: usize, arguments: &Arguments) -> bool {
        matches!(arguments.function, Function::clFlush | Function::clReleaseCommandQueue)
            && (self.known_queue(process, arguments.at(0)))
                .and_then(|queue| self.model.queues[queue].commands.last())
                .is_some_and(|&last| self.model.flush_of(last).is_none())
    }

    /// The row of the call that this one repeats. If there is none, this one is about to get it.
    fn first_row(&self, run: &mut Run, arguments: &Arguments) -> Option<CallId> {
        let next = self.model.calls.next_idx();
        let first = *run.first_rows.entry(sort_of(arguments)).or_insert(next);
        (first != next).then_some(first)
    }

    /// Adds a poll to its run, and gives the row that it repeats if it needs none of its own.
    fn join_poll(
        &mut self,
        run: &mut Run,
        event: Event,
        arguments: &Arguments,
        start: Ns,
    ) -> Option<CallId> {
        let is_known = run.pending.contains_key(&event) || run.done.contains(&event);
        // Polls of what was done long ago are no part of the wait that may begin here.
        if !is_known && run.pending.is_empty() {
            self.end_stretch(run, LoopEnd::GaveUp);
        }
        (run.polls, run.between) = (run.polls + 1, 0);
        let first = self.first_row(run, arguments);
        let Some(stretch) = &mut run.stretch else {
            let call = self.model.calls.next_idx();
            run.stretch = Some(Polls {
                call,
                repeats: first,
                polls: 1,
                folded: 0,
                end: start,
                paused: 0,
                longest_pause: 0,
            });
            return None;
        };
        let pause = (start - run.idle_since).max(0);
        stretch.polls += 1;
        stretch.paused += pause;
        stretch.longest_pause = stretch.longest_pause.max(pause);
        first.filter(|_| is_known)
    }

    /// At the return of a status query that succeeded. `call` is its row, or the one it is folded into.
    pub fn answer(&mut self, cursor: &mut Cursor, call: CallId, event: Event, status: Option<i32>) {
        let Some(Polling { run: Some(run), reading }) = cursor.polling.get_mut(cursor.open.len())
        else {
            return;
        };
        run.idle_since = cursor.now;
        // A recorder that read no CPU times gave only final statuses. For any other, the program
        // asked only for the answer's size.
        let Some(status) = status.or(reading.is_none().then_some(CL_QUEUED)) else { return };
        let is_done = status <= CL_COMPLETE;
        let ends_wait = is_done && run.pending.remove(&event).is_some();
        if is_done && run.done.insert(event) && !ends_wait {
            self.end_stretch(run, LoopEnd::GaveUp);
            return self.poll(Poll { call, event, status });
        }
        run.stretch.iter_mut().for_each(|stretch| stretch.end = cursor.now);
        if ends_wait {
            self.end_stretch(run, LoopEnd::Done(event, status));
        } else if !is_done {
            let pending = run.pending.entry(event).or_default();
            *pending = Pending { status, polls: pending.polls.saturating_add(1), last: run.polls };
        }
    }

    fn poll(&mut self, poll: Poll) {
        let thread = |it: &Poll| self.model.calls[it.call].thread;
        let repeats = |last: &Poll| last.event == poll.event && thread(last) == thread(&poll);
        if !self.model.polls.last().is_some_and(repeats) {
            self.model.polls.push(poll);
        }
    }

    /// Ends the polling at a depth of a thread's calls and callbacks, and all within it.
    pub fn stop_polling_from(&mut self, cursor: &mut Cursor, depth: usize, end: LoopEnd) {
        cursor.polling.iter_mut().skip(depth).for_each(|polling| self.stop_polling(polling, end));
    }

    fn stop_polling(&mut self, polling: &mut Polling, end: LoopEnd) {
        let Some(mut run) = polling.run.take() else { return };
        let first = run.stretch.as_ref().map(|stretch| stretch.call);
        if !self.end_stretch(&mut run, end) && !run.pending.is_empty() {
            self.unsettled.looks.extend(first);
        }
    }

    /// Says whether it was a wait.
    fn end_stretch(&mut self, run: &mut Run, end: LoopEnd) -> bool {
        let Some(stretch) = run.stretch.take() else { return false };
        let Polls { call, polls, folded, paused, longest_pause, .. } = stretch;
        self.model.calls[call].site = self.model.calls[stretch.repeats.unwrap_or(call)].site;
        let mut pending = Vec::new();
        if !matches!(end, LoopEnd::Done(..)) && polls >= LEAST_IN_VAIN.into() {
            let round = 2 * run.first_rows.len() as u64;
            let is_awaited =
                |it: &Pending| it.polls >= LEAST_IN_VAIN && it.last + round > run.polls;
            let mut awaited = Vec::from_iter(run.pending.iter().filter(|it| is_awaited(it.1)));
            awaited.sort_unstable_by_key(|it| it.1.last);
            pending.extend(awaited.into_iter().map(|(&event, it)| (event, it.status)));
        }
        let is_wait = matches!(end, LoopEnd::Done(..)) || !pending.is_empty();
        let (spins, row) = (paused / polls < SPIN, &mut self.model.calls[call]);
        if let Some(own_end) = row.end().filter(|_| folded > 0 || is_wait && polls > 1) {
            let last_end = stretch.end.max(own_end);
            // The pauses between polls that wait for nothing are the program's own time.
            row.end = if is_wait || spins { last_end } else { own_end };
            self.model.folded.folds.push(Fold { call, folded, own_end, end: last_end });
        }
        if is_wait {
            self.forget_own_time_inside(call);
            self.model.poll_loops.push(PollLoop { call, end, pending, spins });
            let next_by = stretch.end + 2 * longest_pause + SILENCE;
            self.unsettled.last_loops.extend((end == LoopEnd::Never).then_some((call, next_by)));
        }
        is_wait
    }

    /// Makes the loops waits, once it is known how each process ended.
    pub fn finish_polling(&mut self) {
        let (model, Unsettled { last_loops, looks }) = (&mut self.model, &self.unsettled);
        let site = |call: CallId| model.calls[call].site;
        let looking = FxHashSet::from_iter(looks.iter().map(|&call| site(call)));
        let looping = FxHashSet::from_iter(model.poll_loops.iter().map(|it| site(it.call)));
        // A loop that finds its event done at once is a wait like the others at its place.
        let is_loop =
            |it: &mut Poll| looping.contains(&site(it.call)) && !looking.contains(&site(it.call));
        let at_once = model.polls.extract_if(.., is_loop).map(|Poll { call, event, status }| {
            PollLoop { call, end: LoopEnd::Done(event, status), pending: Vec::new(), spins: true }
        });
        model.poll_loops.extend(at_once);
        let single = model.polls.iter().map(|it| it.call);
        model.glances = single.filter(|&call| looking.contains(&site(call))).collect();
        model.poll_loops.sort_unstable_by_key(|it| it.call);
        model.folded.folds.sort_unstable_by_key(|it| it.call);
        for &(call, next_by) in last_loops {
            let process = model.process_of(call);
            if process.ending == Ending::Exited || process.last_seen > next_by {
                let index = model.poll_loops.partition_point(|it| it.call < call);
                model.poll_loops[index].end = LoopEnd::GaveUp;
            }
        }
        for &PollLoop { call, end, .. } in &model.poll_loops {
            let first = model.listed_events.len();
            if let LoopEnd::Done(event, _) = end {
                model.listed_events.push(event);
            }
            let count = (model.listed_events.len() - first) as u32;
            let target = WaitTarget::Events(EventList { first: first as u32, count });
            model.waits.push(Wait { call, target });
        }
        model.waits.sort_by_key(|wait| wait.call);
    }
}
