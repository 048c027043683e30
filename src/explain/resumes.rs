//! What a thread waited for without a blocking OpenCL call: a command that the driver ran inside
//! its enqueue, earlier work that held its enqueue up, a callback that woke it, or a worker that it joined.

use super::latency::Delays;
use super::processes::thread_of;
use super::statistics::median;
use crate::Analysis;
use crate::graph::{Node, NodeId};
use crate::metrics::cpu_time;
use crate::model::{CallId, Command, CommandId, Model, Ns, SiteId, ThreadId};
use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;

/// A thread that was silent for less than this did not go to sleep.
const SHORTEST_SLEEP: Ns = 20_000;
/// An enqueue that is shorter than this waited for nothing.
const SHORTEST_HOLD: Ns = 50_000;
/// From this many pauses at one line, their lengths can show what ends them.
const ENOUGH_PAUSES: usize = 5;

/// For each thread, when it could go on and what let it, in order.
#[derive(Debug)]
pub(super) struct Resumes(IndexVec<ThreadId, Vec<(Ns, NodeId)>>);

/// Something that may wake a thread.
#[derive(Clone, Copy)]
struct Signal {
    node: Node,
    /// When the last of it that the trace shows happened.
    at: Ns,
    /// When the work that it ends began.
    began: Ns,
}

/// The time between two calls of a thread, in which a signal came.
struct Pause {
    thread: ThreadId,
    start: Ns,
    signal: Signal,
    end: Ns,
}

impl Resumes {
    pub fn new(analysis: &Analysis, delays: &Delays) -> Self {
        let Analysis { model, graph, clock } = analysis;
        let mut all: IndexVec<ThreadId, _> = index_vec![Vec::new(); model.threads.len()];
        for (id, command) in model.commands.iter_enumerated() {
            let call = &model.calls[command.call];
            if model.devices[model.queues[command.queue].device].cpu
                && !command.blocking
                && let Some((times, returned)) = clock.times(id).zip(call.end())
                && times.end <= returned
                && (times.end - times.start) * 2 > returned - call.start
            {
                all[call.thread].push((times.end, graph.command(id)));
            }
            let holder = holder(analysis, delays, command);
            all[call.thread].extend(holder.map(|it| (clock.placed(it).end, graph.command(it))));
        }
        for pause in pauses(analysis).into_values().flat_map(|line| ended_by_signal(model, line)) {
            let node = pause.signal.node;
            all[pause.thread].extend(node.host_time(model).map(|at| (at, graph.id(node))));
        }
        all.iter_mut().for_each(|own| own.sort_unstable());
        Self(all)
    }

    /// The last thing that let a thread go on between two times.
    pub fn last(&self, thread: ThreadId, after: Ns, until: Ns) -> Option<NodeId> {
        let own = &self.0[thread];
        let &(at, node) = own[..own.partition_point(|it| it.0 <= until)].last()?;
        (at > after).then_some(node)
    }
}

/// The earlier command whose end let a long enqueue return. Drivers hold a call while their queue
/// is full, and NVIDIA's holds a transfer of pageable memory until its turn has come.
fn holder(analysis: &Analysis, delays: &Delays, command: &Command) -> Option<CommandId> {
    let Analysis { model, clock, .. } = analysis;
    let (start, end) = (model.calls[command.call].start, model.calls[command.call].end()?);
    if command.blocking || end - start < SHORTEST_HOLD {
        return None;
    }
    let work = &delays.work[model.queues[command.queue].device];
    let ended = work[..work.partition_point(|&id| clock.placed(id).end <= end)].iter().rev();
    let meanwhile = ended.take(64).take_while(|&&id| clock.placed(id).end > start);
    // The transfer itself may then run inside the call too.
    let so_far = meanwhile.filter(|&&id| model.commands[id].call <= command.call);
    let last = *so_far.clone().find(|&&id| model.commands[id].call < command.call)?;
    let (mut busy, mut counted) = (0, end);
    for times in so_far.map(|&id| clock.placed(id)) {
        let from = times.start.clamp(start, counted);
        (busy, counted) = (busy + times.end.min(counted) - from, from);
    }
    (busy >= (end - start) / 4 * 3).then_some(last)
}

/// By the line at which the thread went on.
fn pauses(analysis: &Analysis) -> FxHashMap<SiteId, Vec<Pause>> {
    let (model, mut lines) = (&analysis.model, FxHashMap::<_, Vec<_>>::default());
    if model.threads.len() < 2 {
        return lines;
    }
    let mut signals = signals(analysis).into_iter().peekable();
    let mut silent_since: IndexVec<ThreadId, _> = index_vec![None; model.threads.len()];
    let mut callbacks: IndexVec<ThreadId, _> = index_vec![None; model.threads.len()];
    let mut ends = vec![None; model.processes.len()];
    for (id, call) in model.calls.iter_enumerated().filter(|(_, call)| call.depth == 0) {
        while let Some((signal, waiter)) = signals.next_if(|it| it.0.at <= call.start) {
            match (waiter, thread_of(model, signal.node)) {
                (Some(waiter), _) => callbacks[waiter] = Some(signal),
                (_, Some(ended)) => ends[model.threads[ended].process.index()] = Some(signal),
                _ => {}
            }
        }
        let thread = call.thread;
        // The row of a loop that polls outlasts those of the other calls in it.
        let end = call.end().map(|end| silent_since[thread].map_or(end, |since| end.max(since)));
        let Some(start) = std::mem::replace(&mut silent_since[thread], end) else {
            continue;
        };
        // A worker's end is bound to fall in one short pause or another.
        let joined = ends[model.threads[thread].process.index()];
        let joined = joined.filter(|it: &Signal| it.at - start >= (it.at - it.began) / 2);
        let signal = joined.into_iter().chain(callbacks[thread]).max_by_key(|it| it.at);
        if let Some(signal) = signal.filter(|it| it.at - start >= SHORTEST_SLEEP) {
            let pause = Pause { thread, start, signal, end: call.start };
            lines.entry(model.line_of(id)).or_default().push(pause);
        }
    }
    lines
}

/// In order: each completion callback with the thread that registered it, and each thread's end.
fn signals(Analysis { model, graph, .. }: &Analysis) -> Vec<(Signal, Option<ThreadId>)> {
    let callbacks = model.callbacks.iter_enumerated().filter_map(|(id, it)| {
        let registered =
            &model.calls[it.registered.filter(|_| it.event.is_some() && it.status <= 0)?];
        let signal = Signal { node: Node::Callback(id), at: it.start, began: registered.start };
        (it.thread != registered.thread).then_some((signal, Some(registered.thread)))
    });
    let mut lives: IndexVec<ThreadId, Option<(CallId, CallId)>> =
        index_vec![None; model.threads.len()];
    for (id, call) in model.calls.iter_enumerated().filter(|(_, call)| call.depth == 0) {
        lives[call.thread].get_or_insert((id, id)).1 = id;
    }
    let mut signals = Vec::from_iter(callbacks);
    for &id in graph.topological().iter().rev() {
        let node = graph.node(id);
        if node.host_time(model).is_some()
            && let Some((first, last)) = thread_of(model, node).and_then(|it| lives[it].take())
            && let Some(at) = model.calls[last].end()
        {
            signals.push((Signal { node, at, began: model.calls[first].start }, None));
        }
    }
    signals.sort_by_key(|it| it.0.at);
    signals
}

/// A thread may also just compute while a signal comes. It waited if it went on promptly, if it used
/// a processor only for the time after the signal, or if the line's pauses vary with their signals.
/// It did not if they keep their length whenever the signal comes.
fn ended_by_signal(model: &Model, mut pauses: Vec<Pause>) -> Vec<Pause> {
    // A callback may give its signal as late as its last line.
    let lag = |it: &Pause| {
        let Node::Callback(id) = it.signal.node else { return it.end - it.signal.at };
        it.end - model.callbacks[id].end.filter(|&end| end <= it.end).unwrap_or(it.signal.at)
    };
    let waited = |it: &Pause| {
        let length = it.end - it.start;
        let (prompt, lead) = (lag(it) <= length / 4, length - lag(it));
        let used = cpu_time(model, it.thread, it.start, it.end);
        prompt || used.is_some_and(|used| (used - lag(it)).abs() < lead / 4)
    };
    let scatter = |of: &dyn Fn(&Pause) -> Ns| {
        let middle = median(pauses.iter().map(of))?;
        median(pauses.iter().map(|it| (of(it) - middle).abs()))
    };
    let scatters = scatter(&lag).zip(scatter(&|it| it.end - it.start));
    let scatters = scatters.filter(|_| pauses.len() >= ENOUGH_PAUSES);
    let follows = scatters.is_some_and(|(lags, lengths)| lags * 2 < lengths);
    let ignores = scatters.is_some_and(|(lags, lengths)| lengths * 4 + SHORTEST_SLEEP < lags);
    let mostly = !ignores && pauses.iter().filter(|it| waited(it)).count() * 2 > pauses.len();
    pauses.retain(|_| follows || mostly);
    pauses
}
