//! The tables by line, by kernel and by call.

use super::tables::{floor_note, spread, total};
use super::{Results, minor_rows};
use crate::clock::Floor;
use crate::explain::{Basis, Breakdown, CallCost, Doing, KernelCost, LineCost};
use crate::model::{Model, NameId};
use crate::render::terminal::{Printout, place};
use crate::render::timeline::Items;
use crate::render::words::{bytes, duration, number};
use rustc_hash::FxHashMap;

/// A kernel's or a command's name, or else the blocking function's.
pub fn doing(model: &Model, doing: Doing) -> &str {
    match doing {
        Doing::Commands(name) => model.shown_name(name),
        Doing::Waits(function) => function.name(),
    }
}

impl Results<'_> {
    /// One whole table, and the notes that bear on it.
    pub fn breakdown_text(&self, breakdown: &Breakdown) -> String {
        let mut out = Printout::default();
        match breakdown {
            Breakdown::Lines => self.line_table(&mut out, self.report.lines.iter(), usize::MAX),
            Breakdown::Kernels(kernels) => self.kernel_table(&mut out, kernels),
            Breakdown::Calls(calls) => self.call_table(&mut out, calls),
        }
        if out.line_count() == 0 {
            out.paragraph("", "The table is empty: the trace has nothing of that kind.");
        }
        let floored = self.report.statistics.iter().find(|it| it.is_upper_limit());
        if let Some(it) = floored.filter(|_| !matches!(breakdown, Breakdown::Calls(_))) {
            out.paragraph("", &floor_note(it));
        }
        out.gap();
        let notes = crate::render::no_lines::why_work_has_no_lines(self.model());
        let untimed = "No command has measured times, so there are only counts.";
        let untimed = (self.report.basis == Basis::NeedsTimes
            && !matches!(breakdown, Breakdown::Calls(_)))
        .then_some(untimed);
        untimed
            .into_iter()
            .chain(notes.iter().map(|it| &**it))
            .for_each(|note| out.item("Note: ", note));
        out.finish()
    }

    /// By time on the device, since waiting has a table of its own. A table that may be cut
    /// begins with the steady work.
    pub(super) fn lines(&self, out: &mut Printout, rows: usize) {
        let mut enqueuing = Vec::from_iter(self.report.lines.iter().filter(|it| it.commands > 0));
        enqueuing.sort_by_key(|it| std::cmp::Reverse((it.steady || rows == usize::MAX, it.device)));
        self.line_table(out, enqueuing.into_iter(), minor_rows(rows));
    }

    fn floors(&self) -> FxHashMap<NameId, Floor> {
        self.report.statistics.iter().map(|it| (it.name, it.floor)).collect()
    }

    fn line_table<'a>(
        &self,
        out: &mut Printout,
        lines: impl Iterator<Item = &'a LineCost>,
        rows: usize,
    ) {
        let model = self.model();
        let floors = self.floors();
        let floor = |doing| match doing {
            Doing::Commands(name) => floors.get(&name).copied().unwrap_or_default(),
            Doing::Waits(_) => Floor::default(),
        };
        let row = |it: &LineCost| {
            vec![
                place(&model.sites[it.site]),
                doing(model, it.doing).into(),
                number(it.commands.max(it.waits)),
                total(floor(it.doing), it.device, it.commands, it.estimated),
                if it.bytes > 0 { bytes(it.bytes) } else { String::new() },
                match it.waits {
                    0 => String::new(),
                    _ => super::tables::blocked(it.blocked, it.never_returned, it.blocked > 0),
                },
            ]
        };
        let headings = ["Line", "what", ">count", ">device", ">bytes", ">blocked"];
        out.table(&headings, Vec::from_iter(lines).into_iter().map(row), rows);
    }

    fn kernel_table(&self, out: &mut Printout, kernels: &[KernelCost]) {
        let model = self.model();
        // The program is worth a column only where it tells kernels of one name apart.
        let mut programs = FxHashMap::default();
        let clash =
            kernels.iter().any(|it| *programs.entry(it.name).or_insert(it.program) != it.program);
        let floors = self.floors();
        let row = |it: &KernelCost| {
            let floor = floors.get(&it.name).copied().unwrap_or_default();
            let [median, p99] = spread(floor, it.spread);
            let others = (it.sites.len() > 1).then(|| format!(" (+{})", it.sites.len() - 1));
            vec![
                model.shown_name(it.name).into(),
                it.program.filter(|_| clash).map(|it| it.0.to_string()).unwrap_or_default(),
                it.work_size.map(|it| Items::work_size(&model.work_sizes[it])).unwrap_or_default(),
                number(it.count),
                total(floor, it.total, it.count, it.measured < it.count),
                median,
                p99,
                place(&model.sites[it.sites[0]]) + &others.unwrap_or_default(),
            ]
        };
        let headings =
            ["Kernel", ">program", "work size", ">count", ">total", ">median", ">p99", "where"];
        out.table(&headings, kernels.iter().map(row), usize::MAX);
    }

    fn call_table(&self, out: &mut Printout, calls: &[CallCost]) {
        let row = |it: &CallCost| {
            let [median, p99] = spread(Floor::default(), it.spread);
            vec![
                it.function.name().into(),
                number(it.count),
                if it.failed > 0 { number(it.failed) } else { String::new() },
                duration(it.total),
                median,
                p99,
                place(&self.model().sites[it.site]),
            ]
        };
        let headings = ["Call", ">count", ">failed", ">total", ">median", ">p99", "mostly at"];
        out.table(&headings, calls.iter().map(row), usize::MAX);
    }
}
