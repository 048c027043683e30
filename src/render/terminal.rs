//! Paragraphs and tables for a terminal. Whatever passes through here is made printable.

use super::width::{Width, widest_word};
use super::words::{number, printable};
use crate::model::{Ns, Site};
use anstyle::Style;
use comfy_table::{CellAlignment, Table, presets};
use textwrap::core::display_width;

/// A name cut to fit a table. Those of commands are cut already.
pub(super) use crate::model::cut as brief;

const COLUMN_GAP: usize = 2;
/// Text in a narrower column would be a word a line.
const NARROWEST_TEXT: usize = 14;
const BOLD: Style = Style::new().bold();

/// Lines of text with bold headings: print it through `anstream`.
#[derive(Debug, Default)]
pub(super) struct Printout {
    text: String,
    width: Width,
}

impl Printout {
    pub fn line_count(&self) -> usize {
        self.text.lines().count()
    }

    pub fn finish(self) -> String {
        self.text.trim_end().to_owned() + "\n"
    }

    /// Ends a section with one empty line.
    pub fn gap(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    /// Wrapped text after a lead in bold, which may be empty.
    pub fn paragraph(&mut self, lead: &str, text: &str) {
        self.wrapped(lead, text, "");
    }

    /// The same, with later lines indented.
    pub fn item(&mut self, lead: &str, text: &str) {
        self.wrapped(lead, text, "     ");
    }

    fn wrapped(&mut self, lead: &str, text: &str, indent: &str) {
        let options = self.width.wrapping(self.width.prose()).subsequent_indent(indent);
        let lead = printable(lead);
        let filled = textwrap::fill(&format!("{lead}{}", printable(text)), options);
        self.text += &match filled.strip_prefix(lead.trim_end()).filter(|_| !lead.is_empty()) {
            Some(rest) => format!("{BOLD}{}{BOLD:#}{rest}\n", lead.trim_end()),
            None => filled + "\n",
        };
    }

    /// A table of at most `limit` rows. A heading that begins with `>` aligns its column right,
    /// and a column with nothing in it is left out. Cells wrap to fit the terminal, and where that
    /// is not enough each row becomes an item of a list.
    pub fn table(
        &mut self,
        headings: &[&str],
        rows: impl ExactSizeIterator<Item = Vec<String>>,
        limit: usize,
    ) {
        let more = rows.len().saturating_sub(limit);
        let rows: Vec<_> = rows.take(limit).collect();
        let used: Vec<_> =
            (0..headings.len()).filter(|&at| rows.iter().any(|row| !row[at].is_empty())).collect();
        if used.is_empty() {
            return;
        }
        let titles = used.iter().map(|&at| printable(headings[at].trim_start_matches('>')));
        let body = rows.iter().map(|row| used.iter().map(|&at| printable(&row[at])).collect());
        let cells: Vec<Vec<String>> = std::iter::once(titles.collect()).chain(body).collect();
        let remark = (more > 0).then(|| format!("(+{} with --all)", number(more)));
        let remark = match column_widths(&cells, self.width.columns().unwrap_or(usize::MAX)) {
            Some(widths) => {
                let right = Vec::from_iter(used.iter().map(|&at| headings[at].starts_with('>')));
                self.grid(&cells, &widths, &right, remark)
            }
            None => {
                self.list(&cells);
                remark
            }
        };
        remark.iter().for_each(|remark| self.paragraph("", remark));
    }

    /// The first row is the headings. It gives the remark back if there is no room beside them.
    fn grid(
        &mut self,
        cells: &[Vec<String>],
        widths: &[usize],
        right: &[bool],
        mut remark: Option<String>,
    ) -> Option<String> {
        let wrap = |(cell, &width): (&String, _)| textwrap::fill(cell, self.width.wrapping(width));
        let rows = cells.iter().map(|row| Vec::from_iter(row.iter().zip(widths).map(wrap)));
        let rows = Vec::from_iter(rows);
        let heading_lines = rows[0].iter().map(|it| it.lines().count()).max().unwrap_or(0).max(1);
        let mut table = Table::new();
        table.load_preset(presets::NOTHING).add_rows(rows);
        for (column, &right) in table.column_iter_mut().zip(right) {
            column.set_padding((0, COLUMN_GAP as u16));
            if right {
                column.set_cell_alignment(CellAlignment::Right);
            }
        }
        for (index, line) in table.lines().enumerate() {
            let line = line.trim_end();
            let fits = |remark: &mut String| {
                let end = display_width(line) + COLUMN_GAP + remark.len();
                index == 0 && self.width.columns().is_none_or(|columns| end <= columns)
            };
            self.text += &match remark.take_if(fits) {
                Some(remark) => format!("{BOLD}{line}{BOLD:#}  {remark}\n"),
                None if index < heading_lines => format!("{BOLD}{line}{BOLD:#}\n"),
                None => format!("{line}\n"),
            };
        }
        remark
    }

    /// `Command: blur; count: 40; total: 1.20 ms`, for each row below the headings.
    fn list(&mut self, cells: &[Vec<String>]) {
        for row in &cells[1..] {
            let filled = cells[0].iter().zip(row).filter(|(_, cell)| !cell.is_empty());
            let facts = filled.map(|(heading, cell)| match heading.as_str() {
                "" => cell.trim().into(),
                _ => format!("{heading}: {}", cell.trim()),
            });
            self.wrapped("", &Vec::from_iter(facts).join("; "), "  ");
        }
    }
}

/// Widths at which a table fits, if there are any. Headings wrap first, and then the widest cells.
fn column_widths(cells: &[Vec<String>], room: usize) -> Option<Vec<usize>> {
    let columns = 0..cells[0].len();
    let widest = |rows: &[Vec<String>], at: usize, measure: fn(&str) -> usize| {
        rows.iter().map(|row| measure(&row[at])).max().unwrap_or(0)
    };
    let mut widths = Vec::from_iter(columns.clone().map(|at| widest(cells, at, display_width)));
    let room = room.checked_sub(COLUMN_GAP * (widths.len() - 1))?;
    for widest_text in [usize::MAX, NARROWEST_TEXT] {
        if widths.iter().sum::<usize>() <= room {
            break;
        }
        let floors = Vec::from_iter(columns.clone().map(|at| {
            let text = widest(&cells[1..], at, display_width).min(widest_text);
            text.max(widest(cells, at, widest_word))
        }));
        for _ in room..widths.iter().sum() {
            let loose = columns.clone().filter(|&at| widths[at] > floors[at]);
            let Some(at) = loose.max_by_key(|&at| widths[at]) else { break };
            widths[at] -= 1;
        }
    }
    (widths.iter().sum::<usize>() <= room).then_some(widths)
}

/// A site for a table or a sentence, as `whatif --without-wait` takes it.
pub(super) fn place(site: &Site) -> String {
    site.brief(brief)
}

/// `42%`, and `<1%` for a little.
pub(super) fn percent(part: Ns, whole: Ns) -> String {
    match part as f64 * 100.0 / whole.max(1) as f64 {
        share if share > 0.0 && share < 0.5 => "<1%".into(),
        share => format!("{share:.0}%"),
    }
}

/// A moment to the microsecond, as `--from` and `--to` take it.
pub(super) fn moment(time: Ns) -> String {
    format!("{:.3}ms", time as f64 / 1e6)
}
