//! The whole tables of `report --by kernel` and `report --by call`.

use super::Explain;
use super::counted::{Counted, Row};
use super::lengths::Lengths;
use super::statistics::Spread;
use crate::clock::Quality;
use crate::model::{CallId, CommandId, Function, Model, NameId, Ns, RecordedCall};
use crate::model::{SiteId, WorkSizeId};
use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// A table that a report holds only if it is asked for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum By {
    /// Commands, device time, bytes and waiting, for each of your lines
    #[value(alias = "lines")]
    Line,
    /// Each kernel, split by program and work size
    #[value(alias = "kernels")]
    Kernel,
    /// The host's time in each OpenCL function
    #[value(alias = "calls")]
    Call,
}

/// Its rows.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Breakdown {
    /// The report's own [lines](super::Report::lines).
    Lines,
    /// The longest in total first.
    Kernels(Vec<KernelCost>),
    /// The same.
    Calls(Vec<CallCost>),
}

/// The launches of one program's kernel with one work size.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct KernelCost {
    /// The kernel's name.
    pub name: NameId,
    /// Its program's number, in the order of first launches in the trace, and where it was
    /// made. Builds of the same code with the same options are one program.
    pub program: Option<(usize, SiteId)>,
    /// The work size.
    pub work_size: Option<WorkSizeId>,
    /// The lines that launch it, the most frequent first.
    pub sites: Vec<SiteId>,
    /// How many launches there are.
    pub count: usize,
    /// How many of them have measured times.
    pub measured: usize,
    /// Their time within the span, inferred times included.
    pub total: Ns,
    /// Of the measured ones, if there are any.
    pub spread: Option<Spread>,
}

/// The calls of one OpenCL function.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CallCost {
    /// The function.
    pub function: Function,
    /// How many there are.
    pub count: usize,
    /// How many returned an error.
    pub failed: usize,
    /// The host's time in them, summed over threads.
    pub total: Ns,
    /// Of those that returned, if any did.
    pub spread: Option<Spread>,
    /// The line that spent most of that time.
    pub site: SiteId,
}

#[derive(Default)]
struct Sums {
    count: usize,
    failed: usize,
    total: Ns,
    lengths: Lengths,
    /// How much each line weighs.
    lines: FxHashMap<SiteId, i64>,
}

impl Sums {
    fn count(&mut self, line: SiteId, weight: i64) {
        self.count += 1;
        let sum = self.lines.entry(line).or_default();
        *sum = sum.saturating_add(weight);
    }

    fn time(&mut self, time: Ns, length: Option<Ns>) {
        self.total = self.total.saturating_add(time);
        length.into_iter().for_each(|length| self.lengths.add(length));
    }

    fn heaviest_first(&self) -> Vec<SiteId> {
        let mut lines = Vec::from_iter(self.lines.keys().copied());
        lines.sort_by_key(|line| (Reverse(self.lines[line]), *line));
        lines
    }
}

/// The programs whose kernels have run: by their code, or else by the number of the call that made them.
#[derive(Default)]
struct Programs(FxHashMap<Result<u64, u64>, (usize, SiteId)>);

impl Programs {
    /// For each call of a model that made one: its number, and where the first with that was made.
    fn of(&mut self, model: &Model) -> FxHashMap<CallId, (usize, SiteId)> {
        let kernels = model.commands.iter().filter_map(|command| command.kernel);
        let made = IndexSet::<_, FxBuildHasher>::from_iter(
            kernels.filter_map(|it| model.kernels[it].program),
        );
        let keys = FxHashMap::from_iter(model.facts.builds.iter().map(|it| (it.program, it.key)));
        let number = |call: CallId| {
            let next = (self.0.len(), model.calls[call].site);
            let key = keys.get(&call).copied().ok_or_else(|| model.call_number(call));
            (call, *self.0.entry(key).or_insert(next))
        };
        made.into_iter().map(number).collect()
    }
}

type Launch = (NameId, Option<(usize, SiteId)>, Option<WorkSizeId>);

/// The sums behind one of these tables.
pub(super) struct TableSums {
    by: By,
    programs: Programs,
    kernels: IndexMap<Launch, Sums, FxBuildHasher>,
    calls: IndexMap<Function, Sums, FxBuildHasher>,
}

impl TableSums {
    pub fn new(by: By) -> Self {
        let (programs, kernels, calls) = Default::default();
        Self { by, programs, kernels, calls }
    }

    pub fn add(&mut self, counted: Counted) {
        match self.by {
            By::Line => {}
            By::Kernel => self.add_kernels(counted),
            By::Call => self.add_calls(counted),
        }
    }

    fn add_kernels(&mut self, counted: Counted) {
        let Explain { model, clock, .. } = counted.explain;
        let programs = self.programs.of(model);
        for Row { id, command, is_new, is_timed } in counted.commands() {
            let Some(kernel) = command.kernel else { continue };
            let program = model.kernels[kernel].program.map(|made| programs[&made]);
            let sums = self.kernels.entry((command.name, program, command.work_size)).or_default();
            if is_new {
                sums.count(model.line_of(command.call), 1);
            }
            if is_timed {
                let (times, is_measured) =
                    (clock.placed(id), clock.quality(id) == Quality::Measured);
                let length = is_measured.then_some(times.end - times.start);
                sums.time(counted.span.share(times.start, times.end), length);
            }
        }
    }

    fn add_calls(&mut self, counted: Counted) {
        let model = counted.explain.model;
        for RecordedCall { row, call, .. } in model.recorded_calls() {
            if counted.is_inside(call.start) && counted.has_end(call.end()) {
                let length = call.end().map(|end| end - call.start);
                let time = match length {
                    Some(length) if counted.is_whole => length,
                    _ => counted.span.share(call.start, call.end().unwrap_or(Ns::MAX)),
                };
                let sums = self.calls.entry(call.function).or_default();
                sums.count(model.line_of(row), time);
                sums.time(time, length);
                sums.failed += usize::from(call.result().is_some_and(|code| code < 0));
            }
        }
    }

    pub fn bound(&mut self) {
        self.kernels.values_mut().chain(self.calls.values_mut()).for_each(|it| it.lengths.bound());
    }

    pub fn finish(&self) -> Breakdown {
        match self.by {
            By::Line => Breakdown::Lines,
            By::Kernel => {
                Breakdown::Kernels(longest_first(&self.kernels, |key, sums| KernelCost {
                    name: key.0,
                    program: key.1,
                    work_size: key.2,
                    sites: sums.heaviest_first(),
                    count: sums.count,
                    measured: sums.lengths.count(),
                    total: sums.total,
                    spread: sums.lengths.spread(),
                }))
            }
            By::Call => Breakdown::Calls(longest_first(&self.calls, |&function, sums| CallCost {
                function,
                count: sums.count,
                failed: sums.failed,
                total: sums.total,
                site: sums.heaviest_first()[0],
                spread: sums.lengths.spread(),
            })),
        }
    }
}

fn longest_first<K, T>(all: &IndexMap<K, Sums, FxBuildHasher>, row: fn(&K, &Sums) -> T) -> Vec<T> {
    let mut all = Vec::from_iter(all.iter().filter(|it| it.1.count > 0));
    all.sort_by_key(|(_, sums)| Reverse((sums.total, sums.count)));
    all.into_iter().map(|(key, sums)| row(key, sums)).collect()
}

impl Explain<'_> {
    /// The launches of the kernels of one name, by their program's number.
    pub(crate) fn launches_by_program(&self, name: NameId) -> BTreeMap<usize, Vec<CommandId>> {
        let (model, programs) = (self.model, Programs::default().of(self.model));
        let mut launches = BTreeMap::<_, Vec<_>>::new();
        for (id, command) in model.commands.iter_enumerated().filter(|it| it.1.name == name) {
            if let Some(made) = command.kernel.and_then(|kernel| model.kernels[kernel].program) {
                launches.entry(programs[&made].0).or_default().push(id);
            }
        }
        launches
    }
}
