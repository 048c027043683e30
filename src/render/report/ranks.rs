//! Several traces side by side, such as the ranks of an MPI run.

use super::{Results, verdict};
use crate::check::Severity;
use crate::explain::{Basis, Category};
use crate::model::Ns;
use crate::render::terminal::{Printout, percent};
use crate::render::words::{duration, number, printable};

const SHARES: [Category; 4] =
    [Category::Kernel, Category::Transfer, Category::Host, Category::Driver];

/// What is kept of one trace among several.
#[derive(Debug, Clone)]
pub struct Row {
    name: String,
    span: Ns,
    cells: Vec<String>,
    verdict: String,
}

impl Results<'_> {
    /// Its row among several traces, under a name such as its path.
    pub fn row(&self, name: &str) -> Row {
        let (model, report) = (self.model(), self.report);
        let span = report.span.length();
        let rank = model.rank.map(|rank| rank.to_string()).unwrap_or_default();
        let mut cells = vec![
            name.into(),
            rank,
            model.host.clone(),
            duration(span),
            number(report.counts.commands),
        ];
        cells.extend(SHARES.map(|category| percent(report.path.total(category), span)));
        let [set_up, errors] = [report.path.set_up(), self.checked.count(Severity::Error) as Ns];
        cells.push(if set_up > 0 { percent(set_up, span) } else { String::new() });
        cells.push(match (errors, self.checked.gap) {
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
        Row { name: name.into(), span, cells, verdict: verdict(model, report, self.thread_ids) }
    }
}

/// The name of the trace with the longest span.
pub fn slowest(rows: &[Row]) -> Option<&str> {
    longest(rows).map(|row| row.name.as_str())
}

fn longest(rows: &[Row]) -> Option<&Row> {
    rows.iter().rev().max_by_key(|row| row.span)
}

/// The slowest trace with its verdict, and a row for each.
pub fn table_of_traces(rows: &[Row]) -> String {
    let mut out = Printout::default();
    let mut spans: Vec<_> = rows.iter().map(|row| row.span).collect();
    spans.sort_unstable();
    if let Some(row) = longest(rows) {
        let median = spans[(spans.len() - 1) / 2];
        let (span, over) = (duration(row.span), percent(row.span - median, median));
        out.paragraph(
            "Slowest: ",
            &format!(
                "{}, at {span}, {over} over the median. {}",
                printable(&row.name),
                row.verdict
            ),
        );
        out.gap();
    }
    let headings = [
        "Trace",
        ">rank",
        "machine",
        ">span",
        ">commands",
        ">kernel",
        ">transfer",
        ">host",
        ">driver",
        ">set-up",
        ">errors",
        "",
    ];
    out.table(&headings, rows.iter().map(|row| row.cells.clone()), usize::MAX);
    out.finish()
}
