//! Several traces side by side, such as the ranks of an MPI run.

use super::imbalance::Text;
use super::{Results, SCREEN, verdict};
use crate::check::Severity;
use crate::explain::ranks::{Imbalance, Load, Rank, Ranks, Work};
use crate::explain::{Basis, Category};
use crate::model::Ns;
use crate::render::terminal::{Printout, percent};
use crate::render::words::{counted, duration, number};
use crate::trace::Source;
use std::cmp::Reverse;
use std::sync::Arc;

const SHARES: [Category; 4] =
    [Category::Kernel, Category::Transfer, Category::Host, Category::Driver];

/// What is kept of one trace among several.
pub struct Row {
    pub source: Arc<Source>,
    pub rank: Rank,
    span: Ns,
    /// Whether it has errors, or could not be checked in full.
    is_faulty: bool,
    cells: Vec<String>,
    verdict: String,
}

/// What the reports of several traces add up to.
#[derive(Default)]
pub struct Several {
    /// In the order given.
    pub rows: Vec<Row>,
    /// How far their time axis can be trusted.
    pub notes: Vec<String>,
    ranks: Ranks,
    is_one_job: bool,
    /// Whether any holds only a part of its run.
    is_partial: bool,
}

impl Several {
    /// Only traces that ran side by side have work to share.
    pub fn new(is_one_job: bool, notes: Vec<String>) -> Self {
        Self { is_one_job, notes, ..Self::default() }
    }

    pub fn add(&mut self, source: &Arc<Source>, results: &Results, load: &Load) -> &Row {
        let (model, report) = (results.model(), results.report);
        if model.windows().is_some() && !std::mem::replace(&mut self.is_partial, true) {
            let why = "No trace is named the slowest, and no imbalance is given: some hold only \
                       windows of their runs, which need not cover the same work. Record whole \
                       runs to compare them.";
            self.notes.insert(0, why.into());
        }
        let (span, rank) = (report.span.length(), self.ranks.add(model, report, load));
        let mut cells = vec![
            source.path.clone(),
            source.rank.map(|rank| rank.to_string()).unwrap_or_default(),
            model.host.clone(),
            duration(span),
            number(report.counts.commands),
        ];
        cells.extend(SHARES.map(|category| percent(report.path.total(category), span)));
        let [set_up, errors] = [report.path.set_up(), results.checked.count(Severity::Error) as Ns];
        cells.push(if set_up > 0 { percent(set_up, span) } else { String::new() });
        cells.push(match (errors, results.checked.gap) {
            (0, None) => String::new(),
            (0, Some(_)) => "incomplete".into(),
            _ => errors.to_string(),
        });
        let basis = match report.basis {
            Basis::Measured => "",
            Basis::Estimated => "estimates",
            Basis::NeedsTimes => "needs times",
        };
        cells.push(basis.into());
        let is_faulty = errors > 0 || results.checked.gap.is_some();
        let verdict = verdict(model, report, results.thread_ids);
        self.rows.push(Row { source: source.clone(), rank, span, is_faulty, cells, verdict });
        &self.rows[self.rows.len() - 1]
    }

    /// The trace with the longest span, if all are whole.
    pub fn slowest(&self) -> Option<&Row> {
        self.rows.iter().rev().max_by_key(|row| row.span).filter(|_| !self.is_partial)
    }

    /// Whether no command ran in any.
    pub fn is_empty(&self) -> bool {
        self.rows.iter().all(|row| row.span == 0)
    }

    pub fn imbalance(&self) -> Option<Imbalance<'_>> {
        self.ranks.imbalance().filter(|_| self.is_one_job && !self.is_partial)
    }

    /// With its tables cut until it fits one screen, unless `all` rows are wanted.
    pub fn text(&self, all: bool) -> String {
        let imbalance = self.imbalance();
        let printout = |(traces, others)| self.printout(imbalance.as_ref(), traces, others);
        if all {
            return printout((usize::MAX, usize::MAX)).finish();
        }
        let limits = [(SCREEN, 5), (16, 5), (8, 5), (6, 3)];
        let fitting = limits.into_iter().map(printout).find(|it| it.line_count() <= SCREEN);
        fitting.unwrap_or_else(|| printout((4, 2))).finish()
    }

    fn printout(&self, imbalance: Option<&Imbalance>, traces: usize, others: usize) -> Printout {
        let mut out = Printout::default();
        let text = imbalance.map(|imbalance| Text { all: self, imbalance });
        text.iter().for_each(|text| text.total(&mut out));
        self.verdict(&mut out, imbalance);
        let faulty = self.rows.iter().filter(|row| row.is_faulty).count();
        if faulty > 0 && (self.is_one_job || self.rows.len() > traces) {
            let count = counted(faulty, "trace");
            out.paragraph("Findings: ", &format!("errors or gaps in {count}; see `clweave check`"));
        }
        if let Some(text) = &text {
            out.gap();
            text.iterations(&mut out, others.min(if others == usize::MAX { SCREEN } else { 3 }));
            out.gap();
            text.kernels(&mut out, others);
        }
        out.gap();
        self.table(&mut out, imbalance, traces);
        out.gap();
        self.notes.iter().for_each(|note| out.item("Note: ", note));
        out
    }

    /// Where ranks keep pace, the longest span is chance, and the others' verdict is their wait.
    fn verdict(&self, out: &mut Printout, imbalance: Option<&Imbalance>) {
        let is_telling =
            |it: &&Imbalance| (it.is_in_step() || it.length.is_even()) && !it.total.is_even();
        if let Some(imbalance) = imbalance.filter(is_telling) {
            let row = &self.rows[imbalance.total.most_on()];
            return out.paragraph("Busiest: ", &format!("{}. {}", row.source.path, row.verdict));
        }
        let Some(row) = self.slowest() else { return };
        let mut spans = Vec::from_iter(self.rows.iter().map(|row| row.span));
        let median = *spans.select_nth_unstable((self.rows.len() - 1) / 2).1;
        let over = match median {
            0 => String::new(),
            _ => format!(", {} over the median", percent(row.span - median, median)),
        };
        let (path, span, verdict) = (&row.source.path, duration(row.span), &row.verdict);
        out.paragraph("Slowest: ", &format!("{path}, at {span}{over}. {verdict}"));
    }

    fn table(&self, out: &mut Printout, imbalance: Option<&Imbalance>, limit: usize) {
        let work = imbalance.map(|it| it.work);
        let headings = [
            "Trace",
            ">rank",
            "machine",
            ">span",
            if work == Some(Work::Blocked) { ">blocked" } else { ">device" },
            ">iterations",
            ">commands",
            ">kernel",
            ">transfer",
            ">host",
            ">driver",
            ">set-up",
            ">errors",
            "",
        ];
        let counts_differ = imbalance.is_some_and(|it| {
            it.steps.first().is_none_or(|step| step.length.ranks() < it.total.ranks())
        });
        let cells = |row: &Row| {
            let count = row.rank.main_loop.filter(|_| counts_differ).map(|it| number(it.0));
            let more = [work.map(|work| duration(work.of(row.rank.total))), count];
            let mut cells = row.cells.clone();
            cells.splice(4..4, more.map(Option::unwrap_or_default));
            cells
        };
        let mut rows = Vec::from_iter(self.rows.iter().enumerate());
        rows.sort_by_key(|(_, row)| row.source.index);
        if rows.len() > limit {
            let extremes =
                imbalance.map(|it| [it.total.most_on(), it.idlest(), it.medians.most_on()]);
            let size = |row: &Row| work.map_or(row.span, |work| work.of(row.rank.total));
            let is_extreme = |index| extremes.is_some_and(|it| it.contains(&index));
            rows.sort_by_key(|&(index, row)| {
                Reverse((is_extreme(index), row.is_faulty, size(row)))
            });
            rows[..limit].sort_by_key(|(_, row)| Reverse(size(row)));
        }
        out.table(&headings, rows.into_iter().map(|it| cells(it.1)), limit);
    }
}
