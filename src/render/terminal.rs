//! Paragraphs and tables for a terminal. Whatever passes through here is made printable.

use super::words::{number, printable};
use crate::model::{Ns, Site};
use anstyle::Style;
use comfy_table::{CellAlignment, Table, presets};

const WIDTH: usize = 100;
const LONGEST_NAME: usize = 50;
const BOLD: Style = Style::new().bold();

/// Lines of text with bold headings: print it through `anstream`.
#[derive(Debug, Default)]
pub(super) struct Printout {
    text: String,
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
        let options = textwrap::Options::new(WIDTH)
            .subsequent_indent(indent)
            .break_words(false)
            .word_splitter(textwrap::WordSplitter::NoHyphenation);
        let lead = printable(lead);
        let filled = textwrap::fill(&format!("{lead}{}", printable(text)), options);
        self.text += &match filled.strip_prefix(lead.trim_end()).filter(|_| !lead.is_empty()) {
            Some(rest) => format!("{BOLD}{}{BOLD:#}{rest}\n", lead.trim_end()),
            None => filled + "\n",
        };
    }

    /// A table of at most `limit` rows. A heading that begins with `>` aligns its column right,
    /// and a column with nothing in it is left out.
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
        let mut table = Table::new();
        table.load_preset(presets::NOTHING);
        table.add_row(used.iter().map(|&at| printable(headings[at].trim_start_matches('>'))));
        table.add_rows(
            rows.iter().map(|row| Vec::from_iter(used.iter().map(|&at| printable(&row[at])))),
        );
        for (column, &at) in table.column_iter_mut().zip(&used) {
            column.set_padding((0, 2));
            if headings[at].starts_with('>') {
                column.set_cell_alignment(CellAlignment::Right);
            }
        }
        for (index, line) in table.lines().enumerate() {
            self.text += &match (index, line.trim_end()) {
                (0, line) if more > 0 => {
                    format!("{BOLD}{line}{BOLD:#}  (+{} with --all)\n", number(more))
                }
                (0, line) => format!("{BOLD}{line}{BOLD:#}\n"),
                (_, line) => format!("{line}\n"),
            };
        }
    }
}

/// A name cut to fit a table. Generated names often differ only at one end, so the middle goes.
pub(super) fn brief(name: &str) -> String {
    let cuts: Vec<_> = name.char_indices().map(|(at, _)| at).collect();
    match cuts.len() > LONGEST_NAME {
        true => format!(
            "{}…{}",
            &name[..cuts[LONGEST_NAME / 2]],
            &name[cuts[cuts.len() - LONGEST_NAME / 2]..]
        ),
        false => name.into(),
    }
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
