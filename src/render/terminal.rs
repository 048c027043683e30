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
    /// and a column with nothing in it is left out. Cells wrap to fit the terminal, and a column
    /// that still has no room goes on a line below each row.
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
        let mut columns = Vec::from_iter(used.iter().map(|&at| Column {
            heading: printable(headings[at].trim_start_matches('>')),
            is_right: headings[at].starts_with('>'),
            cells: rows.iter().map(|row| printable(&row[at])).collect(),
            width: None,
        }));
        share_out(&mut columns, self.width.columns().unwrap_or(usize::MAX));
        let remark = (more > 0).then(|| format!("(+{} with --all)", number(more)));
        if let Some(remark) = self.grid(&columns, remark) {
            self.paragraph("", &remark);
        }
    }

    /// Gives the remark back if there is no room for it beside the headings.
    fn grid(&mut self, columns: &[Column], mut remark: Option<String>) -> Option<String> {
        let (beside, below): (Vec<_>, Vec<_>) = columns.iter().partition(|it| it.width.is_some());
        let mut table = Table::new();
        table.load_preset(presets::NOTHING);
        // The table would pad every row to the longest text of a last column, which may list all
        // the other rows. So it gets a mark for each line of that text.
        let is_ragged = beside.last().is_some_and(|column| !column.is_right);
        let mut heights = Vec::new();
        for row in std::iter::once(None).chain((0..columns[0].cells.len()).map(Some)) {
            let mut cells = Vec::from_iter(beside.iter().map(|column| {
                let text = row.map_or(&column.heading, |row| &column.cells[row]);
                textwrap::fill(text, self.width.wrapping(column.width.unwrap_or_default()))
            }));
            let height = cells.iter().map(|it| it.split('\n').count()).max().unwrap_or(1);
            let last = cells.last_mut().filter(|_| is_ragged);
            let text = last.map(|cell| std::mem::replace(cell, vec!["|"; height].join("\n")));
            heights.push((row, height, text.unwrap_or_default()));
            table.add_row(cells);
        }
        for (column, own) in table.column_iter_mut().zip(&beside) {
            column.set_padding((0, COLUMN_GAP as u16));
            if own.is_right {
                column.set_cell_alignment(CellAlignment::Right);
            }
        }
        let mut lines = table.lines();
        for (row, height, last_text) in heights {
            let mut last_lines = last_text.split('\n');
            for line in lines.by_ref().take(height) {
                let start = line.trim_end().strip_suffix('|').filter(|_| is_ragged);
                let line = [start.unwrap_or(&line), last_lines.next().unwrap_or_default()].concat();
                let line = line.trim_end();
                let fits = |remark: &mut String| {
                    let end = display_width(line) + COLUMN_GAP + remark.len();
                    row.is_none() && self.width.columns().is_none_or(|columns| end <= columns)
                };
                self.text += &match (row, remark.take_if(fits)) {
                    _ if line.is_empty() => String::new(),
                    (None, Some(remark)) => format!("{BOLD}{line}{BOLD:#}  {remark}\n"),
                    (None, None) => format!("{BOLD}{line}{BOLD:#}\n"),
                    _ => format!("{line}\n"),
                };
            }
            let facts = Vec::from_iter(below.iter().filter_map(|column| column.fact(row?)));
            if !facts.is_empty() {
                self.wrapped("", &format!("    {}", facts.join("; ")), "      ");
            }
        }
        remark
    }
}

struct Column {
    heading: String,
    is_right: bool,
    cells: Vec<String>,
    /// `None` if it goes below the rows.
    width: Option<usize>,
}

impl Column {
    /// `count: 40`.
    fn fact(&self, row: usize) -> Option<String> {
        let cell = Some(self.cells[row].trim()).filter(|cell| !cell.is_empty())?;
        Some(if self.heading.is_empty() {
            cell.into()
        } else {
            format!("{}: {cell}", self.heading)
        })
    }

    fn widest(&self, measure: fn(&str) -> usize) -> usize {
        self.cells.iter().map(|cell| measure(cell)).max().unwrap_or(0)
    }

    /// Its width if the heading wraps, and the cells do where they are wider than this.
    fn floor(&self, widest_text: usize) -> usize {
        let word = self.widest(widest_word).max(widest_word(&self.heading));
        self.widest(display_width).min(widest_text).max(word)
    }
}

/// Gives columns widths that fit. Headings wrap first, and then the widest cells. If that is not
/// enough, the column with the longest words goes below the rows, or else the last.
fn share_out(columns: &mut [Column], room: usize) {
    let mut beside = Vec::from_iter(columns.iter_mut().map(|it| (it.floor(NARROWEST_TEXT), it)));
    let gaps = |count: usize| COLUMN_GAP * (count - 1);
    while beside.len() > 1
        && beside.iter().map(|it| it.0).sum::<usize>() + gaps(beside.len()) > room
    {
        let widest = (1..beside.len()).max_by_key(|&at| beside[at].0.max(NARROWEST_TEXT));
        beside.remove(widest.unwrap_or(1));
    }
    let natural = |it: &Column| it.widest(display_width).max(display_width(&it.heading));
    let mut widths = Vec::from_iter(beside.iter().map(|it| natural(it.1)));
    for widest_text in [usize::MAX, NARROWEST_TEXT] {
        let floors = Vec::from_iter(beside.iter().map(|it| it.1.floor(widest_text)));
        for _ in room..widths.iter().sum::<usize>() + gaps(widths.len()) {
            let loose = (0..widths.len()).filter(|&at| widths[at] > floors[at]);
            let Some(at) = loose.max_by_key(|&at| widths[at]) else { break };
            widths[at] -= 1;
        }
    }
    beside.into_iter().zip(widths).for_each(|((_, column), width)| column.width = Some(width));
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
