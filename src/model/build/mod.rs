//! Builds the model by replaying all threads' records in the order of their times.
//!
//! A call's arguments are resolved, and its retains and releases applied, when it begins; what it
//! creates exists once it returns. So a handle means the latest object of its type whose creating
//! call returned before this call began.

mod abandoned;
mod added;
mod calls;
mod commands;
mod cut;
mod facts;
mod failures;
mod frees;
mod handles;
mod kernels;
mod late_uses;
mod memory;
mod notes;
mod objects;
mod periods;
mod polling;
mod programs;
mod ranges;
mod replay;
mod samples;
mod settings;
mod table;
mod unknown_calls;
mod waits;
mod watch;

pub(crate) use cut::Cut;
pub(crate) use ranges::each_range;
pub(crate) use replay::{COMMAND_WEIGHT, Hindsight, MAX_CALLS, Replay, Until};
pub use samples::has_table;
pub use watch::{Meanings, ThreadKey, Watcher};

use super::*;
use crate::diagnostic::ModelNote;
use crate::trace::{
    Arguments, Fields, Item, MAX_DEPTH, ProcessEntry, StackId, Stream, Ticks, Trace,
};
use crate::wire::Tag;
use rustc_hash::FxHashMap;
use std::collections::{BTreeSet, VecDeque};
use std::hash::Hash;

/// About 36 years: sums and differences of times cannot overflow.
const MAX_TIME: Ns = 1 << 60;

/// What is known of one process so far.
#[derive(Clone)]
struct ProcessState<'a> {
    entry: &'a ProcessEntry,
    id: Option<ProcessId>,
    ticks: Ticks<'a>,
    /// The time of its first tick.
    start: Ns,
    /// The mean nanoseconds in a tick.
    rate: f64,
    handles: handles::Handles,
    unseen_objects: late_uses::UnseenObjects,
    memory: memory::Allocations,
    sites: FxHashMap<u64, SiteId>,
    threads: FxHashMap<u32, ThreadState>,
    registrations: FxHashMap<u64, calls::Registration>,
    earlier: failures::Earlier,
    periods: periods::Periods,
    last_record: Ns,
}

#[derive(Clone, Default)]
struct ThreadState {
    id: Option<ThreadId>,
    /// Its commands, by its count of enqueues at each.
    commands: Vec<(u64, CommandId)>,
    samples: Vec<Sample>,
    /// What each of its counters counted in pauses.
    left_out: Vec<u64>,
    /// When another thread last saw that this one had left a call without returning.
    seen_to_leave: Option<Ns>,
}

/// Where the replay of one thread stands.
#[derive(Clone)]
struct Cursor {
    process: usize,
    thread: u32,
    id: Option<ThreadId>,
    now: Ns,
    open: VecDeque<calls::Open>,
    last_returned: Option<CallId>,
    /// The function of that call, if it was folded into that row.
    last_folded: Option<Function>,
    /// For each depth of its calls and callbacks.
    polling: Vec<polling::Polling>,
    costs: added::ThreadCosts,
    ranges: Vec<RangeId>,
    /// The period in which the window of its last record began.
    window: u64,
    /// A loss that the thread's next record ends.
    open_loss: Option<usize>,
    /// The loss that spans its calls of unknown functions.
    unknown_calls: Option<usize>,
}

#[derive(Clone)]
struct Builder<'a> {
    model: Model,
    states: Vec<ProcessState<'a>>,
    programs: Vec<programs::Program>,
    kernels: IndexVec<KernelId, kernels::KernelState>,
    replaced: settings::Replaced,
    layouts: IndexVec<MemoryId, memory::Layout>,
    /// Whether each queue is out of order now.
    out_of_order: IndexVec<QueueId, bool>,
    /// Unknown queues that await their description.
    undescribed: FxHashMap<QueueId, usize>,
    timing_costs: added::TimingCosts,
    semaphores: usize,
    users: frees::Users,
    /// Each release of an event that comes straight after a `clWaitForEvents`, in order.
    releases_after_waits: Vec<(CallId, Event)>,
    abandoned: usize,
    hindsight: Hindsight,
    unsettled: polling::Unsettled,
    /// How many of the losses are breaks in a thread's records. The others have their own warnings.
    gaps: usize,
    unknown_extensions: BTreeSet<String>,
    unknown_functions: BTreeSet<String>,
    notes: Vec<ModelNote>,
    names: FxHashMap<Name, NameId>,
    kind_names: [Option<NameId>; 12],
    sites: indexmap::IndexSet<StackId, rustc_hash::FxBuildHasher>,
    access_sets: FxHashMap<Vec<Access>, AccessSetId>,
    work_sizes: FxHashMap<WorkSize, WorkSizeId>,
}

/// The id of a value in a table that holds each once.
fn intern<I, T, Q>(ids: &mut FxHashMap<T, I>, table: &mut IndexVec<I, T>, value: &Q) -> I
where
    I: index_vec::Idx,
    T: Hash + Eq + std::borrow::Borrow<Q>,
    Q: Hash + Eq + ToOwned<Owned = T> + ?Sized,
{
    ids.get(value)
        .copied()
        .unwrap_or_else(|| *ids.entry(value.to_owned()).or_insert(table.push(value.to_owned())))
}

holds_ids! {
    ProcessState<'_> { handles, memory, registrations, earlier }
    Cursor { open, last_returned, polling, costs, ranges }
}

impl ProcessState<'_> {
    #[inline]
    fn time(&mut self, tick: u64) -> Ns {
        let since = self.ticks.monotonic(tick).saturating_sub(self.entry.clock[0].1);
        (self.start + since.min(MAX_TIME as u64) as Ns).min(MAX_TIME)
    }

    fn command(&self, (thread, enqueue): (u32, u64)) -> Option<CommandId> {
        let commands = &self.threads.get(&thread)?.commands;
        // Unless an enqueue failed or was lost, the count is the index.
        let index = match commands.get(enqueue as usize) {
            Some(&(count, _)) if count == enqueue => enqueue as usize,
            _ => commands.binary_search_by_key(&enqueue, |&(count, _)| count).ok()?,
        };
        Some(commands[index].1)
    }
}

impl Cursor {
    fn new(stream: &Stream) -> Self {
        let (process, thread) = (stream.process as usize, stream.thread);
        Self {
            process,
            thread,
            id: None,
            now: 0,
            open: VecDeque::new(),
            last_returned: None,
            last_folded: None,
            polling: Vec::new(),
            costs: Default::default(),
            ranges: Vec::new(),
            window: 0,
            open_loss: None,
            unknown_calls: None,
        }
    }

    fn open_rows(&self) -> impl Iterator<Item = CallId> {
        let calls = self.open.iter().filter_map(|open| match *open {
            calls::Open::Call(call, _) => Some(call),
            _ => None,
        });
        calls.chain(self.polling.iter().filter_map(polling::Polling::first_row))
    }

    fn push(&mut self, open: calls::Open) {
        if self.open.len() == MAX_DEPTH {
            self.open.pop_front();
        }
        self.open.push_back(open);
    }
}

impl<'a> Builder<'a> {
    fn new(trace: &'a Trace) -> Self {
        let entries = &trace.manifest.processes;
        let origin = trace.origin();
        let state = |entry: &'a ProcessEntry| ProcessState {
            entry,
            id: None,
            ticks: entry.ticks_from(0),
            start: entry.clock[0].1.saturating_sub(origin).min(MAX_TIME as u64) as Ns,
            rate: entry.rate(),
            handles: Default::default(),
            unseen_objects: Default::default(),
            memory: Default::default(),
            sites: Default::default(),
            threads: Default::default(),
            registrations: Default::default(),
            earlier: Default::default(),
            periods: Default::default(),
            last_record: 0,
        };
        Self {
            model: Model { counters: trace.manifest.counters.clone(), origin, ..Model::default() },
            states: entries.iter().map(state).collect(),
            programs: Vec::new(),
            kernels: Default::default(),
            replaced: Default::default(),
            layouts: Default::default(),
            out_of_order: Default::default(),
            undescribed: Default::default(),
            timing_costs: Default::default(),
            semaphores: 0,
            users: Default::default(),
            releases_after_waits: Vec::new(),
            abandoned: 0,
            hindsight: Default::default(),
            unsettled: Default::default(),
            gaps: 0,
            unknown_extensions: Default::default(),
            unknown_functions: Default::default(),
            notes: Vec::new(),
            names: Default::default(),
            kind_names: Default::default(),
            sites: Default::default(),
            access_sets: Default::default(),
            work_sizes: Default::default(),
        }
    }

    #[inline]
    fn take_record(
        &mut self,
        cursor: &mut Cursor,
        stream: &mut Stream,
        now: Ns,
        arguments: &mut Arguments,
        watcher: &mut impl Watcher,
    ) {
        let (functions, thread) = (stream.functions, (cursor.process, cursor.thread));
        let (tag, mut fields) = match stream.take() {
            Some(Item::Record(tag, fields)) => (tag, fields),
            Some(Item::Gap) => return self.lose(cursor),
            None => return,
        };
        cursor.now = now;
        self.states[cursor.process].last_record = now;
        if let Some(loss) = cursor.open_loss.take() {
            self.model.losses[loss].end = Some(now);
        }
        match tag {
            Tag::Enter => match functions.row(fields.function()) {
                Some(row) if arguments.read(row, &mut fields) => {
                    watcher.begins(thread, arguments, Meanings(self, cursor.process));
                    if !self.fold(cursor, arguments, stream) {
                        self.enter(cursor, arguments, stream)
                    }
                }
                Some(row) => self.enter_unknown(cursor, row, &mut stream.enqueues),
                None => self.lose(cursor),
            },
            Tag::Exit => {
                watcher.returns(thread, &fields, Meanings(self, cursor.process));
                self.exit(cursor, &mut fields)
            }
            Tag::Outcome => self.outcome(cursor, &mut fields),
            Tag::Edge => self.edge(cursor, functions, &mut fields),
            _ => self.rare_record(cursor, tag, &mut fields),
        }
    }

    fn rare_record(&mut self, cursor: &mut Cursor, tag: Tag, fields: &mut Fields) {
        let (process, now) = (cursor.process, cursor.now);
        match tag {
            Tag::CallbackEnter => self.enter_callback(cursor, fields),
            Tag::OwnTime => self.own_time(cursor, fields),
            Tag::Spent => self.spent(cursor, fields),
            Tag::TimingCost => self.timing_cost(cursor, fields),
            Tag::Sampling => {
                let (id, mode) = (self.process(process), &self.states[process].entry.timing);
                self.model.processes[id].timing = Timing::named(mode).unwrap_or(Timing::Auto);
            }
            Tag::CallbackExit => self.exit_callback(cursor),
            Tag::Abandoned => self.abandon(cursor),
            Tag::AbandonedBy => {
                self.states[process]
                    .threads
                    .entry(fields.number() as u32)
                    .or_default()
                    .seen_to_leave = Some(now);
            }
            Tag::Stack => {
                if let (Some(call), None) = (cursor.last_returned, cursor.last_folded) {
                    self.model.calls[call].site = self.site(process, fields.number());
                }
            }
            Tag::HostDataChanged => self.host_data_change(cursor, fields),
            Tag::Sample => self.sample(process, now, fields),
            Tag::OpenRanges => self.open_ranges(cursor, fields),
            Tag::RangeBegin => self.begin_range(cursor, fields.text().unwrap_or_default(), false),
            Tag::RangeEnd => match cursor.ranges.pop() {
                Some(range) => self.model.ranges[range].end = Some(now),
                None => self.note(ModelNote::UnopenedRange),
            },
            Tag::Answer => self.answer_to_failure(cursor, fields),
            Tag::Label => self.label(process, fields),
            Tag::Device => self.describe_device(process, fields),
            Tag::Context => self.describe_context(process, fields),
            Tag::Queue => self.describe_queue(process, fields),
            Tag::Image | Tag::Buffer => self.describe_memory(process, tag, fields),
            Tag::Kernel => self.describe_kernel(process, fields),
            _ => self.fact(cursor, tag, fields),
        }
    }

    fn begin_range(&mut self, cursor: &mut Cursor, name: String, is_cut: bool) {
        let (thread, depth, start) = (self.thread(cursor), cursor.ranges.len() as u32, cursor.now);
        let range = self.model.ranges.push(Range { thread, name, depth, start, end: None, is_cut });
        let by_depth = &mut self.model.threads[thread].ranges_by_depth;
        by_depth.resize(by_depth.len().max(depth as usize + 1), Vec::new());
        by_depth[depth as usize].push(range);
        cursor.ranges.push(range);
    }

    fn lose(&mut self, cursor: &mut Cursor) {
        cursor.open.clear();
        self.stop_polling_from(cursor, 0, LoopEnd::GaveUp);
        let process = self.process(cursor.process);
        self.model.processes[process].incomplete = true;
        // A missing release and creation would make an old object pass for a new one, but
        // forgetting them all would invent a second of each that lives on. The note says so.
        cursor.open_loss.get_or_insert_with(|| {
            self.gaps += 1;
            self.model.losses.push(Loss {
                process,
                thread: cursor.id,
                start: cursor.now,
                end: None,
            });
            self.model.losses.len() - 1
        });
    }

    fn process(&mut self, process: usize) -> ProcessId {
        let ProcessState { entry, id, start, .. } = &mut self.states[process];
        let origin = self.model.origin;
        let time =
            |monotonic: u64| (monotonic.wrapping_sub(origin) as Ns).clamp(-MAX_TIME, MAX_TIME);
        *id.get_or_insert_with(|| {
            self.model.processes.push(Process {
                pid: entry.pid,
                pid_space: entry.host.pid_space(),
                host: entry.host.name.clone(),
                source: entry.source.clone(),
                argv: entry.argv.clone(),
                ending: entry.ending,
                exit_code: entry.exit_code,
                began: entry.began.map_or(*start, time).min(*start),
                ancestors: entry.ancestors.clone(),
                job: entry.job,
                reaped_last: entry.reaped_last,
                reaped: entry.reaped.map(time),
                last_seen: 0,
                timing: Timing::named(&entry.timing)
                    .filter(|&it| it != Timing::Auto)
                    .unwrap_or(Timing::All),
                translated_legacy: entry.translated_legacy,
                default_stacks: entry.default_stacks,
                incomplete: entry.damaged || entry.stop_tick.is_some(),
                pauses: Vec::new(),
            })
        })
    }

    /// The thread's id. It gets one only now, so that the shim's own thread is never listed.
    #[inline]
    fn thread(&mut self, cursor: &mut Cursor) -> ThreadId {
        *cursor.id.get_or_insert_with(|| {
            let process = self.process(cursor.process);
            let state = &mut self.states[cursor.process];
            let entry = &state.entry.threads[&cursor.thread];
            let (tid, pthread, name) = (entry.tid, entry.pthread, entry.name.clone());
            let id = self.model.threads.push(Thread {
                process,
                tid,
                pthread,
                name,
                driver: false,
                samples: Vec::new(),
                ranges_by_depth: Vec::new(),
            });
            state.threads.entry(cursor.thread).or_default().id = Some(id);
            id
        })
    }

    #[inline]
    fn site(&mut self, process: usize, number: u64) -> SiteId {
        let ProcessState { entry, sites, .. } = &mut self.states[process];
        *sites.entry(number).or_insert_with(|| {
            let stack = entry.sites.get(&number).copied().unwrap_or_default();
            SiteId::new(self.sites.insert_full(stack).0)
        })
    }

    fn name(&mut self, kind: Kind, text: &str) -> NameId {
        intern(&mut self.names, &mut self.model.names, &Name { text: text.into(), kind })
    }
}
