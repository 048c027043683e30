//! The whole tables of `report --by kernel` and `report --by call`.

use super::statistics::Spread;
use super::{Explain, Span};
use crate::clock::Quality;
use crate::model::{CallId, CommandId, Function, NameId, Ns, RecordedCall, SiteId, WorkSizeId};
use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// A table that a report holds only if it is asked for.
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
    /// Its program's number, in the order of first launches in the trace, and the call that made
    /// it. Builds of the same code with the same options are one program.
    pub program: Option<(usize, CallId)>,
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
    /// How often each length occurs.
    lengths: FxHashMap<Ns, usize>,
    /// How much each line weighs.
    lines: FxHashMap<SiteId, i64>,
}

impl Sums {
    fn add(&mut self, time: Ns, length: Option<Ns>, line: SiteId, weight: i64) {
        self.count += 1;
        self.total = self.total.saturating_add(time);
        length.into_iter().for_each(|length| *self.lengths.entry(length).or_default() += 1);
        let sum = self.lines.entry(line).or_default();
        *sum = sum.saturating_add(weight);
    }

    fn heaviest_first(&self) -> Vec<SiteId> {
        let mut lines = Vec::from_iter(self.lines.keys().copied());
        lines.sort_by_key(|line| (Reverse(self.lines[line]), *line));
        lines
    }
}

impl Explain<'_> {
    /// The kernels of a span.
    pub(crate) fn kernel_costs(&self, span: Span) -> Vec<KernelCost> {
        let model = self.model;
        let programs = self.program_numbers();
        let mut groups = IndexMap::<_, Sums, FxBuildHasher>::default();
        for (id, command) in self.commands_in(span) {
            let Some(kernel) = command.kernel else { continue };
            let program = model.kernels[kernel].program.map(|made| programs[&made]);
            let times = self.clock.placed(id);
            let is_measured = self.clock.quality(id) == Quality::Measured;
            groups.entry((command.name, program, command.work_size)).or_default().add(
                span.share(times.start, times.end),
                is_measured.then_some(times.end - times.start),
                model.line_of(command.call),
                1,
            );
        }
        let mut rows = Vec::from_iter(groups.into_iter().map(|(key, sums)| KernelCost {
            name: key.0,
            program: key.1,
            work_size: key.2,
            sites: sums.heaviest_first(),
            count: sums.count,
            measured: sums.lengths.values().sum(),
            total: sums.total,
            spread: Spread::of_counts(sums.lengths),
        }));
        rows.sort_by_key(|row| Reverse((row.total, row.count)));
        rows
    }

    /// The launches of the kernels of one name, by their program's number.
    pub(crate) fn launches_by_program(&self, name: NameId) -> BTreeMap<usize, Vec<CommandId>> {
        let (model, programs) = (self.model, self.program_numbers());
        let mut launches = BTreeMap::<_, Vec<_>>::new();
        for (id, command) in model.commands.iter_enumerated().filter(|it| it.1.name == name) {
            if let Some(made) = command.kernel.and_then(|kernel| model.kernels[kernel].program) {
                launches.entry(programs[&made].0).or_default().push(id);
            }
        }
        launches
    }

    /// For each call that made a program whose kernels run: its number, and the first such call
    /// with that number.
    fn program_numbers(&self) -> FxHashMap<CallId, (usize, CallId)> {
        let model = self.model;
        let kernels = model.commands.iter().filter_map(|command| command.kernel);
        let made = IndexSet::<_, FxBuildHasher>::from_iter(
            kernels.filter_map(|it| model.kernels[it].program),
        );
        let keys = FxHashMap::from_iter(model.facts.builds.iter().map(|it| (it.program, it.key)));
        let mut distinct = FxHashMap::default();
        let number = |call: CallId| {
            let next = (distinct.len(), call);
            (call, *distinct.entry(keys.get(&call).ok_or(call)).or_insert(next))
        };
        made.into_iter().map(number).collect()
    }

    /// The calls that began in a span. For the whole span, calls before and after it count too.
    pub(crate) fn call_costs(&self, span: Span) -> Vec<CallCost> {
        let whole = span == self.span;
        let mut groups = IndexMap::<_, Sums, FxBuildHasher>::default();
        for RecordedCall { row, call, .. } in self.model.recorded_calls() {
            if whole || span.contains(call.start) {
                let length = call.end().map(|end| end - call.start);
                let time = match length {
                    Some(length) if whole => length,
                    _ => span.share(call.start, call.end().unwrap_or(Ns::MAX)),
                };
                let sums = groups.entry(call.function).or_default();
                sums.add(time, length, self.model.line_of(row), time);
                sums.failed += usize::from(call.result().is_some_and(|code| code < 0));
            }
        }
        let mut rows = Vec::from_iter(groups.into_iter().map(|(function, sums)| CallCost {
            function,
            count: sums.count,
            failed: sums.failed,
            total: sums.total,
            site: sums.heaviest_first()[0],
            spread: Spread::of_counts(sums.lengths),
        }));
        rows.sort_by_key(|row| Reverse((row.total, row.count)));
        rows
    }
}
