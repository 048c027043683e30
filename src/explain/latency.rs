//! Why a command that was ready did not start: a busy device, compilation, a late flush.

use super::{Explain, Part, Segment};
use crate::Analysis;
use crate::clock::Quality;
use crate::graph::Node;
use crate::model::{CallId, CommandId, DeviceId, Function, Kind, Model, Ns, Queue, ThreadId};
use index_vec::{IndexVec, index_vec};
use rustc_hash::{FxHashMap, FxHashSet};

/// The least delay that is taken for compilation at a kernel's first launch.
const FIRST_LAUNCH: Ns = 1_000_000;
/// The same at its first launch in a new size, for which some drivers compile again.
const NEW_SIZE: Ns = 15_000_000;
/// The least delay that is blamed on a late flush.
const LATE_FLUSH: Ns = 100_000;

#[derive(Debug)]
pub(super) struct Delays {
    /// Each device's kernels and transfers that took time, by their ends.
    pub work: IndexVec<DeviceId, Vec<CommandId>>,
    /// The launches that may have compiled, with the least delay that shows it.
    firsts: FxHashMap<CommandId, Ns>,
    /// Those launches, by their starts.
    firsts_by_start: Vec<CommandId>,
    /// The commands that may have waited for something unrecorded, with the least delay that is
    /// put down to it: a queue's backlog from a pause, or a launch that may or may not be the first.
    unseen: FxHashMap<CommandId, Ns>,
    /// The calls that load a driver, build programs or are slow first launches, in order.
    pub set_up: Vec<CallId>,
}

impl Delays {
    pub fn new(analysis: &Analysis) -> Self {
        let Analysis { model, clock, .. } = analysis;
        let mut work: IndexVec<DeviceId, _> = index_vec![Vec::new(); model.devices.len()];
        let (mut firsts, mut seen) = (FxHashMap::default(), FxHashSet::default());
        let mut unseen = after_pauses(analysis);
        for (id, command) in model.commands.iter_enumerated() {
            let (Queue { device, context, .. }, times) =
                (&model.queues[command.queue], clock.placed(id));
            if command.kind.is_work() && times.end > times.start {
                work[*device].push(id);
            }
            let program = command.kernel.and_then(|kernel| model.kernels[kernel].program);
            let code = (context, device, program, command.name);
            if command.kind == Kind::Kernel && seen.insert((code, Some(command.work_size))) {
                let least = if seen.insert((code, None)) { FIRST_LAUNCH } else { NEW_SIZE };
                let enqueued = model.call_of(id).start;
                if program.is_some_and(|made| model.is_paused_until(made, enqueued)) {
                    unseen.entry(id).or_insert(least);
                } else {
                    firsts.insert(id, least);
                }
            }
        }
        work.iter_mut().for_each(|ids| ids.sort_by_key(|&id| clock.placed(id).end));
        let slow = firsts.iter().filter_map(|(&id, &least)| {
            let call = model.call_of(id);
            (call.end()? - call.start >= least).then_some(model.commands[id].call)
        });
        let mut set_up: Vec<_> = builds_and_loads(model).chain(slow).collect();
        set_up.sort_unstable();
        let mut firsts_by_start: Vec<_> = firsts.keys().copied().collect();
        firsts_by_start.sort_unstable_by_key(|&id| (clock.placed(id).start, id));
        Self { work, firsts, firsts_by_start, unseen, set_up }
    }

    /// Whether a command is the first launch of its program's kernel.
    pub fn is_new_kernel(&self, command: CommandId) -> bool {
        self.firsts.get(&command) == Some(&FIRST_LAUNCH)
    }

    /// Whether unrecorded commands may have kept a command from starting.
    pub fn may_have_backlog(&self, command: CommandId) -> bool {
        self.unseen.get(&command) == Some(&0)
    }

    /// Whether a delay of this length before a command is compilation.
    pub fn is_first_launch(&self, command: CommandId, delay: Ns) -> bool {
        delay >= FIRST_LAUNCH && self.firsts.get(&command).is_some_and(|&least| delay >= least)
    }
}

/// Each queue's first timed command after a pause, and those that wait for an event from one. All of
/// their delay may be a backlog.
fn after_pauses(Analysis { model, graph, clock }: &Analysis) -> FxHashMap<CommandId, Ns> {
    let mut found = FxHashMap::default();
    for queue in model.has_pauses().then_some(&model.queues).into_iter().flatten() {
        let is_timed =
            |id: &CommandId| model.commands[*id].is_past || clock.quality(*id) == Quality::Measured;
        let mut previous = queue.created;
        for id in queue.commands.iter().copied().filter(is_timed) {
            let before = previous.replace(model.commands[id].call);
            let mut awaited = graph.incoming(graph.command(id)).map(|edge| graph.node(edge.from));
            if before.is_some_and(|call| model.is_paused_until(call, model.call_of(id).start))
                || awaited.any(|node| matches!(node, Node::UnknownEvent(_)))
            {
                found.insert(id, 0);
            }
        }
    }
    found
}

/// Whether a driver may load itself, or start its device, in this function.
fn loads_driver(function: Function) -> bool {
    use Function::*;
    matches!(
        function,
        clGetPlatformIDs | clGetDeviceIDs | clCreateContext | clCreateContextFromType
    )
}

/// Some drivers put off compiling until a program's binary or a kernel is asked for.
fn builds_and_loads(model: &Model) -> impl Iterator<Item = CallId> {
    use Function::*;
    let (mut has_context, mut programs) = (FxHashSet::default(), FxHashSet::default());
    let firsts = model.kernels.iter().filter(|kernel| programs.insert(kernel.program));
    let first_kernels = FxHashSet::from_iter(firsts.filter_map(|kernel| kernel.created));
    model.calls.iter_enumerated().filter_map(move |(id, call)| {
        let least = match call.function {
            clCreateContext | clCreateContextFromType => {
                has_context.insert(model.threads[call.thread].process).then_some(FIRST_LAUNCH)?
            }
            clGetProgramInfo => FIRST_LAUNCH,
            clCreateKernel | clCreateKernelsInProgram if first_kernels.contains(&id) => {
                FIRST_LAUNCH
            }
            clCreateKernel | clCreateKernelsInProgram => NEW_SIZE,
            function if loads_driver(function) => FIRST_LAUNCH,
            function => return function.is_build().then_some(id),
        };
        (call.end()? - call.start >= least).then_some(id)
    })
}

impl Explain<'_> {
    /// What a call that is [set apart](Delays::set_up) did.
    pub(super) fn set_up_part(&self, call: CallId) -> Part {
        match self.model.command_of(call) {
            Some(command) => Part::FirstLaunch(command),
            None if loads_driver(self.model.calls[call].function) => Part::Load(call),
            None => Part::Build(call),
        }
    }

    /// The calls that build programs, in order.
    pub(super) fn builds(&self) -> impl Iterator<Item = CallId> {
        let calls = self.delays.set_up.iter().copied();
        calls.filter(|&call| matches!(self.set_up_part(call), Part::Build(_)))
    }

    /// Why a command that was ready at some time started only later, as segments in order.
    pub(crate) fn start_delay(
        &self,
        command: CommandId,
        ready: Ns,
    ) -> impl DoubleEndedIterator<Item = Segment> + use<> {
        let start = self.clock.placed(command).start;
        let ready = ready.min(start);
        let flushed = match self.delays.may_have_backlog(command) {
            true => ready,
            false => self.late_flush(command, ready).unwrap_or(ready),
        };
        let (compiled, kernel) = self.compilation(command, flushed).unwrap_or((flushed, command));
        let (free, by) = self.blocker(command, compiled).unwrap_or((compiled, command));
        let rest = match self.delays.is_first_launch(command, start - free) {
            _ if self.delays.unseen.get(&command).is_some_and(|&least| start - free >= least) => {
                Part::Paused(self.model.commands[command].call)
            }
            true => Part::FirstLaunch(command),
            false => Part::Launch(command),
        };
        let segments = [
            Segment { start: ready, end: flushed, part: Part::Unflushed(command) },
            Segment { start: flushed, end: compiled, part: Part::FirstLaunch(kernel) },
            Segment { start: compiled, end: free, part: Part::DeviceBusy { command, by } },
            Segment { start: free, end: start, part: rest },
        ];
        segments.into_iter().filter(|segment| segment.end > segment.start)
    }

    /// A thread's [set-up calls](Delays::set_up) that began between two times, the latest first.
    pub(super) fn set_up_calls(
        &self,
        thread: ThreadId,
        since: Ns,
        until: Ns,
    ) -> impl Iterator<Item = CallId> {
        let (calls, all) = (&self.model.calls, &self.delays.set_up);
        let begun = &all[..all.partition_point(|&call| calls[call].start < until)];
        // One that began earlier may still be running, among a few of other threads.
        let earlier = begun.partition_point(|&call| calls[call].start < since).saturating_sub(8);
        begun[earlier..].iter().rev().copied().filter(move |&call| {
            calls[call].thread == thread && calls[call].end().is_none_or(|end| end > since)
        })
    }

    /// The time of the flush or wait before which the driver did not submit the command.
    fn late_flush(&self, command: CommandId, ready: Ns) -> Option<Ns> {
        let submitted = self.clock.placed(command).submitted;
        if submitted - ready < LATE_FLUSH || self.clock.quality(command) != Quality::Measured {
            return None;
        }
        let (model, graph) = (self.model, self.graph);
        let began = |call: CallId| Some(model.calls[call].start).filter(|&at| at <= submitted);
        // Some drivers also submit a command when another queue's work needs it.
        let needed = || {
            let edges = graph.outgoing(graph.command(command));
            let waiters = edges.filter_map(|edge| graph.node(edge.to).command());
            let wait = graph.covering_wait(command).map(|wait| model.waits[wait].call);
            waiters.filter_map(|waiter| model.flush_of(waiter)).chain(wait).filter_map(began).max()
        };
        let flushed = model.flush_of(command).and_then(began).or_else(needed)?;
        let returned = model.call_of(command).end()?.max(ready);
        (flushed - returned >= LATE_FLUSH).then_some(flushed)
    }

    /// Another kernel's first launch that was compiling for most of a long delay, and when it
    /// started. A CPU driver compiles on the threads that would run this command.
    fn compilation(&self, command: CommandId, ready: Ns) -> Option<(Ns, CommandId)> {
        let start =
            Some(self.clock.placed(command).start).filter(|start| start - ready >= NEW_SIZE)?;
        let firsts = &self.delays.firsts_by_start;
        let begun = &firsts[..firsts.partition_point(|&id| self.clock.placed(id).start <= start)];
        let others = begun
            .iter()
            .rev()
            .take(8)
            .filter(|&&id| id != command && self.device_of(id) == self.device_of(command));
        others.map(|&id| (self.clock.placed(id).start, id)).find(|&(compiled, id)| {
            let compiling = compiled - self.ready_at(id).max(ready);
            compiling >= NEW_SIZE
                && compiling * 2 >= compiled - ready
                && self.blocker(id, compiled - compiling).is_none()
        })
    }

    /// The command whose end let this one start, and when it ended.
    fn blocker(&self, command: CommandId, ready: Ns) -> Option<(Ns, CommandId)> {
        let start = self.clock.placed(command).start;
        // Most delays are too short to be worth a search.
        if start - ready < 20_000 {
            return None;
        }
        let work = &self.delays.work[self.device_of(command)];
        let ended = &work[..work.partition_point(|&id| self.clock.placed(id).end <= start)];
        let meanwhile = ended.iter().rev().map(|&id| (id, self.clock.placed(id)));
        let (mut busy, mut counted, mut longest, mut window) = (0, start, None, start - ready);
        for (back, (id, times)) in meanwhile.take_while(|(_, times)| times.end > ready).enumerate()
        {
            let from = times.start.max(ready).min(counted);
            busy += times.end.min(counted) - from;
            counted = from;
            longest = longest.max(Some((times.end - times.start.max(ready), id)));
            // The latest few stand for the rest, or a backlog would cost its square.
            if back == 32 {
                window = start - counted;
                break;
            }
        }
        let (free, (_, by)) = (self.clock.placed(*ended.last()?).end, longest?);
        (busy * 2 >= window).then_some((free, by))
    }
}
