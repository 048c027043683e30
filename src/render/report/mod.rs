//! Reports as text. It is styled: print it through `anstream`.

mod breakdown;
mod imbalance;
mod memory;
mod phases;
mod ranks;
pub(super) mod sentences;
mod tables;

pub use breakdown::doing;
pub use memory::{holder_place, memory_peak};
pub use phases::{subject, time_of_whole};
pub use ranks::{Row, Several};
pub use sentences::{verdict, what};

use super::terminal::{Printout, moment, percent};
use super::words::{ThreadIds, counted, duration};
use super::{advice, findings};
use crate::Analysis;
use crate::check::{Checked, Severity};
use crate::clock::DeviceClock;
use crate::explain::{Basis, Bottleneck, Category, Report};
use crate::model::Model;

/// The lines of one screen.
const SCREEN: usize = 50;

/// The rows of a lesser table, when the main ones have this many.
fn minor_rows(rows: usize) -> usize {
    rows - rows.min(2)
}

/// What the analyses found in one trace. The report's text, its JSON and the page all show these.
#[derive(Debug, Clone, Copy)]
pub struct Results<'a> {
    /// The trace.
    pub analysis: &'a Analysis,
    /// Its report.
    pub report: &'a Report,
    /// Its findings.
    pub checked: &'a Checked,
    /// Which number stands for a thread.
    pub thread_ids: ThreadIds,
}

impl Results<'_> {
    /// The report, with its tables cut until it fits one screen.
    pub fn text(&self) -> String {
        let mut printouts = (3..=8).rev().map(|rows| self.printout(rows));
        let fitting = printouts.find(|it| it.line_count() <= SCREEN);
        fitting.unwrap_or_else(|| self.printout(3)).finish()
    }

    /// The report with every row.
    pub fn whole_text(&self) -> String {
        self.printout(usize::MAX).finish()
    }

    pub(super) fn model(&self) -> &Model {
        &self.analysis.model
    }

    fn printout(&self, rows: usize) -> Printout {
        let sections = [
            Self::verdict,
            Self::changes,
            Self::findings,
            Self::critical_path,
            Self::slow,
            Self::queues,
            Self::commands,
            Self::lines,
            Self::memory,
            Self::waits,
            Self::threads,
            Self::ranges,
            Self::footer,
        ];
        let mut out = Printout::default();
        for section in sections {
            out.gap();
            section(self, &mut out, rows);
        }
        out
    }

    fn verdict(&self, out: &mut Printout, _: usize) {
        let lead = if self.report.basis == Basis::Estimated {
            "Verdict (an estimate): "
        } else {
            "Verdict: "
        };
        let mut text = verdict(self.model(), self.report, self.thread_ids);
        let error = self.checked.findings.iter().find(|it| it.severity == Severity::Error);
        match (&self.report.hang, error) {
            (Some(hang), _) => {
                // A loop that polls has an end in time, and the span reaches that far.
                let is_in_span = self.report.verdict.bottleneck == Bottleneck::Wait
                    && hang.places.iter().any(|it| self.model().polls_in_vain(it.call));
                let until = if is_in_span { "" } else { "Up to its last enqueue: " };
                text = format!("The run ended in a hang: {}. {until}{text}", hang.message)
            }
            (None, Some(error)) => {
                text += &format!(" But first mend the {} below.", error.kind.name())
            }
            (None, None) => {}
        }
        out.paragraph(lead, &text);
        for (heading, text) in self.phases() {
            out.paragraph(&format!("{heading}: "), &text);
        }
    }

    fn changes(&self, out: &mut Printout, _: usize) {
        let changes = &self.report.advice;
        if !changes.is_empty() {
            out.paragraph("Changes most worth making", "");
        }
        for (index, it) in changes.iter().enumerate() {
            let lead = format!("  {}. {}: ", index + 1, advice::worth(it));
            out.item(&lead, &advice::text(self.model(), it, self.thread_ids));
        }
    }

    fn findings(&self, out: &mut Printout, rows: usize) {
        let serious: Vec<_> =
            self.checked.findings.iter().filter(|it| it.severity != Severity::Note).collect();
        if !serious.is_empty() || self.checked.gap.is_some() {
            out.paragraph(
                "Findings: ",
                &format!("{}; see `clweave check`", findings::summary(self.checked)),
            );
        }
        for finding in serious.iter().take(minor_rows(rows).div_ceil(2)) {
            out.item("", &format!("  {}", findings::headline(self.model(), finding)));
        }
    }

    fn critical_path(&self, out: &mut Printout, rows: usize) {
        let (path, span) = (&self.report.steady.path, self.report.steady.work);
        let mut totals = Category::ALL
            .map(|category| (path.total(category) - path.set_up_in(category), category));
        totals.sort_by_key(|it| -it.0);
        let shares = totals
            .iter()
            .filter(|it| it.0 > 0)
            .map(|it| format!("{} {}", it.1.name(), percent(it.0, span)));
        if span > 0 {
            let without = if self.report.steady.added > 0 { ", without recording" } else { "" };
            let of = subject(self.report)
                .or((span < self.report.span.length()).then_some("the steady work"));
            let of = of.map(|subject| format!(" of {subject}"));
            out.paragraph(
                &format!("Critical path{}{without}: ", of.unwrap_or_default()),
                &format!("{}; {}", duration(span), Vec::from_iter(shares).join(", ")),
            );
            self.path_table(out, rows);
        }
    }

    fn footer(&self, out: &mut Printout, rows: usize) {
        let (counts, span) = (self.report.counts, self.report.span);
        let counts = [
            (counts.processes, "process"),
            (counts.threads, "thread"),
            (counts.contexts, "context"),
            (counts.queues, "queue"),
            (counts.calls, "call"),
            (counts.commands, "command"),
            (counts.cross_queue_edges, "cross-queue edge"),
        ];
        let counts = counts.map(|(count, noun)| counted(count, noun)).join(", ");
        let quiet = self.checked.gap.is_none()
            && self.checked.findings.iter().all(|it| it.severity == Severity::Note);
        let found =
            if quiet { format!("; {}", findings::summary(self.checked)) } else { String::new() };
        out.item(
            "Trace: ",
            &format!("{counts}{found}; {} to {}", moment(span.start), moment(span.end)),
        );
        let clocks = self.clocks().into_iter().map(|clock| ("Clock: ", clock));
        let lines: Vec<_> = clocks
            .take(minor_rows(rows))
            .chain(self.notes().into_iter().map(|note| ("Note: ", note)))
            .collect();
        lines.iter().take(rows).for_each(|(lead, line)| out.item(lead, line));
        if lines.len() > rows {
            out.item("Note: ", &format!("+{} with --all", lines.len() - rows));
        }
    }

    pub(super) fn notes(&self) -> Vec<String> {
        let of_trace = self.analysis.diagnostics_with(&self.report.clocks);
        let mut notes = of_trace.and(&self.checked.diagnostics).sentences();
        notes.extend(super::no_lines::why_work_has_no_lines(self.model()));
        notes
    }

    /// Devices that are alike, as one card is in each of several processes, share a line.
    fn clocks(&self) -> Vec<String> {
        let mut kinds = Vec::<(&str, DeviceClock)>::new();
        for (id, device) in self.model().devices.iter_enumerated() {
            let clock = &self.report.clocks.devices[id];
            match kinds.iter_mut().find(|it| it.0 == device.name && it.1.health == clock.health) {
                _ if clock.measured + clock.inferred == 0 => {}
                Some((_, worst)) => {
                    worst.uncertainty = worst.uncertainty.max(clock.uncertainty);
                    worst.inferred += clock.inferred;
                    if clock.drift_ppm.abs() > worst.drift_ppm.abs() {
                        worst.drift_ppm = clock.drift_ppm;
                    }
                }
                None => kinds.push((&device.name, clock.clone())),
            }
        }
        let describe = |(name, clock): (_, DeviceClock)| {
            let mut text = clock.health.name().to_owned();
            text.extend(clock.uncertainty.map(|it| format!(", fitted to within {}", duration(it))));
            if clock.drift_ppm.abs() >= 1.0 {
                text += &format!(", drift {:+.0} ppm", clock.drift_ppm);
            }
            if clock.inferred > 0 {
                text += &format!(", {} inferred", counted(clock.inferred, "command"));
            }
            format!("{text} ({})", super::terminal::brief(name))
        };
        kinds.into_iter().map(describe).collect()
    }
}
