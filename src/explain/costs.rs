//! The critical path's time, by what a change to the program could reach.

use super::{Category, Explain, Span};
use crate::metrics::cpu_time;
use crate::model::{CommandId, Function, Kind, Model, NameId, Ns, SiteId, ThreadId};
use rustc_hash::FxHashMap;

/// One thing on the critical path. Its sites are [lines](crate::model::Model::line_of).
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Cause {
    /// The commands of one name.
    Commands(NameId, Kind),
    /// The program's own code, between two of a thread's OpenCL calls.
    Code {
        /// The thread.
        thread: ThreadId,
        /// The call before it, if there is one.
        after: Option<SiteId>,
        /// The call after it.
        before: SiteId,
    },
    /// A process's own code after a call, until it had ended or had started another.
    After(SiteId),
    /// The time before a process began, once those before it had ended.
    BetweenProcesses,
    /// The time between two recorded windows.
    Paused,
    /// The host's time before it set a user event that commands were waiting for.
    UserEvent(SiteId),
    /// The callbacks that one line registered, which ran inside OpenCL calls.
    Callback(SiteId),
    /// Calls that do not wait for commands.
    Calls(Function, SiteId),
    /// The pauses of a loop that polls, from when its event was done.
    LatePoll(SiteId),
    /// The loops of one line that polled, and never found an event done.
    PollingInVain(SiteId),
    /// clweave's own time, and the driver's over timing commands.
    Recording,
    /// The driver's latency in starting commands and in waking the host.
    Latency,
    /// Commands of one line that the driver held until a flush.
    Unflushed(SiteId),
    /// Waiting for a device that ran commands of this name.
    DeviceBusy(NameId, Kind),
    /// The builds of one line.
    Build(SiteId),
    /// The compilation of a kernel at its first launch.
    FirstLaunch(NameId),
    /// The builds of one line, where a loop makes them again and again.
    Rebuild(SiteId),
    /// The compilation of a kernel at its first launch after each of those.
    RebuiltLaunch(NameId),
    /// The loading of a driver at one line.
    Load(SiteId),
    /// The waits of one line, for commands that have no lengths.
    Untimed(Function, SiteId),
}

impl Cause {
    /// Whether it is done once or was not recorded, and so is no part of the steady work.
    pub fn is_set_up(self) -> bool {
        matches!(self, Self::Build(_) | Self::FirstLaunch(_) | Self::Load(_) | Self::Paused)
    }

    /// Its sort.
    pub fn category(self) -> Category {
        match self {
            Self::Commands(_, kind) if kind.is_transfer() => Category::Transfer,
            Self::Commands(_, kind) if kind.is_work() => Category::Kernel,
            Self::Commands(..) | Self::Latency | Self::Unflushed(_) => Category::Driver,
            Self::Code { .. }
            | Self::After(_)
            | Self::UserEvent(_)
            | Self::Callback(_)
            | Self::Calls(..)
            | Self::LatePoll(_)
            | Self::PollingInVain(_)
            | Self::Recording => Category::Host,
            Self::DeviceBusy(..) => Category::DeviceBusy,
            Self::Build(_) | Self::Rebuild(_) => Category::Build,
            Self::FirstLaunch(_) | Self::RebuiltLaunch(_) => Category::FirstLaunch,
            Self::Paused => Category::Paused,
            Self::Load(_) => Category::DriverLoading,
            Self::Untimed(..) => Category::Untimed,
            Self::BetweenProcesses => Category::BetweenProcesses,
        }
    }
}

/// How much of some host time a thread spent on a processor.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct CpuUse {
    on_cpu: Ns,
    read: Ns,
}

impl CpuUse {
    /// From 0, asleep or kept off the processor, to 1. `None` unless `cpu-time` was recorded.
    pub fn share(self) -> Option<f64> {
        (self.read > 0).then(|| (self.on_cpu as f64 / self.read as f64).min(1.0))
    }

    pub(super) fn merge(&mut self, other: Self) {
        self.on_cpu = self.on_cpu.saturating_add(other.on_cpu);
        self.read = self.read.saturating_add(other.read);
    }

    pub(super) fn add(&mut self, explain: &Explain, thread: ThreadId, span: Span) {
        if !explain.model.counters.is_empty()
            && let Some(on_cpu) = cpu_time(explain.model, thread, span.start, span.end)
        {
            self.on_cpu = self.on_cpu.saturating_add(on_cpu);
            self.read = self.read.saturating_add(span.length());
        }
    }
}

/// What one cause adds to the critical path.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Cost {
    /// The cause.
    pub cause: Cause,
    /// Its time on the path.
    pub time: Ns,
    /// How often it is on the path.
    pub count: usize,
    /// The line that has the greatest share of the time.
    pub site: SiteId,
    /// How many other lines have a share.
    pub other_sites: usize,
    /// For host time, whether the thread computed.
    pub cpu: CpuUse,
}

impl Cost {
    /// Which kernel it is about, if several have its name.
    pub fn namesake(&self, model: &Model) -> Option<usize> {
        match self.cause {
            Cause::Commands(name, _) | Cause::DeviceBusy(name, _) => {
                model.namesake(name, self.site)
            }
            _ => None,
        }
    }

    /// Equal for two costs of one thing.
    pub fn subject(&self, model: &Model) -> (Cause, Option<usize>) {
        (self.cause, self.namesake(model))
    }

    /// Its chief line. For host code, the calls before and after that code.
    pub fn sites(&self) -> impl Iterator<Item = SiteId> {
        let after = if let Cause::Code { after, .. } = self.cause { after } else { None };
        after.into_iter().chain([self.site])
    }
}

/// The critical path within a span, summed.
#[derive(Debug, Clone, Default)]
pub struct PathCosts {
    /// Its commands, in order.
    pub commands: Vec<CommandId>,
    /// The greatest first. They sum to the span's length, unless recording was taken out.
    pub costs: Vec<Cost>,
    /// Each thread's host time on it.
    pub threads: FxHashMap<ThreadId, Ns>,
}

impl PathCosts {
    /// The time of one category.
    pub fn total(&self, category: Category) -> Ns {
        self.costs
            .iter()
            .filter(|cost| cost.cause.category() == category)
            .map(|cost| cost.time)
            .sum()
    }

    /// The time of what is [done once](Cause::is_set_up).
    pub fn set_up(&self) -> Ns {
        self.costs.iter().filter(|cost| cost.cause.is_set_up()).map(|cost| cost.time).sum()
    }

    /// The part of that in one category.
    pub fn set_up_in(&self, category: Category) -> Ns {
        let costs = self.costs.iter().filter(|cost| cost.cause.is_set_up());
        costs.filter(|cost| cost.cause.category() == category).map(|cost| cost.time).sum()
    }

    /// The time of all else.
    pub fn work(&self) -> Ns {
        self.steady().map(|cost| cost.time).sum()
    }

    /// All other costs, the greatest first.
    pub fn steady(&self) -> impl Iterator<Item = &Cost> {
        self.costs.iter().filter(|cost| !cost.cause.is_set_up())
    }
}

/// The costs of some parts of a path, still by line, so that those of others can be added.
#[derive(Debug, Clone, Default)]
pub(super) struct CostSums {
    pub costs: FxHashMap<(Cause, SiteId), Cost>,
    pub threads: FxHashMap<ThreadId, Ns>,
}

impl CostSums {
    pub fn costs(&self) -> impl Iterator<Item = &Cost> {
        self.costs.values()
    }

    pub fn add(&mut self, cost: &Cost) {
        let add = |sum: &mut Cost| {
            (sum.time, sum.count) = (sum.time.saturating_add(cost.time), sum.count + cost.count);
            sum.other_sites = sum.other_sites.max(cost.other_sites);
            sum.cpu.merge(cost.cpu);
        };
        self.costs.entry((cost.cause, cost.site)).and_modify(add).or_insert_with(|| cost.clone());
    }

    pub fn merge(&mut self, other: &Self) {
        other.costs().for_each(|cost| self.add(cost));
        other.threads.iter().for_each(|(&id, time)| *self.threads.entry(id).or_default() += time);
    }

    /// Joins the lines of each subject.
    pub fn finish(&self, model: &Model) -> PathCosts {
        let mut by_line = Vec::from_iter(self.costs());
        by_line.sort_by_key(|cost| (cost.subject(model), std::cmp::Reverse(cost.time), cost.site));
        let subjects = by_line.chunk_by(|one, next| one.subject(model) == next.subject(model));
        let mut costs = Vec::from_iter(subjects.map(|lines| Cost {
            time: lines.iter().fold(0, |sum, it| it.time.saturating_add(sum)),
            count: lines.iter().map(|it| it.count).sum(),
            other_sites: lines[0].other_sites.max(lines.len() - 1),
            ..lines[0].clone()
        }));
        costs.sort_by_key(|cost| std::cmp::Reverse(cost.time));
        PathCosts { commands: Vec::new(), costs, threads: self.threads.clone() }
    }
}
