//! How wide a terminal is, and breaking lines to fit it. No word is ever cut, since a name or a
//! place must stay as flags take it.

use textwrap::core::{Word, display_width};
use textwrap::{Options, WordSeparator, WordSplitter};

/// The width of prose that goes to a file or a pipe.
const PIPED_PROSE: usize = 100;
/// Longer lines are hard to read, however wide the terminal.
const WIDEST_PROSE: usize = 120;
const NARROWEST: usize = 20;
const LONGEST_UNBROKEN_CODE: usize = 36;

/// The columns of a terminal. A file or a pipe has no limit, unless `COLUMNS` sets one.
#[derive(Debug, Clone, Copy)]
pub struct Width(Option<usize>);

/// That of standard output.
impl Default for Width {
    fn default() -> Self {
        Self::of(terminal_size::terminal_size_of(std::io::stdout()))
    }
}

impl Width {
    pub fn of_stderr() -> Self {
        Self::of(terminal_size::terminal_size_of(std::io::stderr()))
    }

    fn of(size: Option<(terminal_size::Width, terminal_size::Height)>) -> Self {
        let set = std::env::var("COLUMNS").ok().and_then(|text| text.trim().parse().ok());
        let columns = set.filter(|&columns| columns > 0).or(size.map(|it| usize::from(it.0.0)));
        Self(columns.map(|columns| columns.max(NARROWEST)))
    }

    pub fn columns(self) -> Option<usize> {
        self.0
    }

    pub fn prose(self) -> usize {
        self.0.map_or(PIPED_PROSE, |columns| columns.min(WIDEST_PROSE))
    }

    /// How to wrap text to this many columns.
    pub fn wrapping(self, columns: usize) -> Options<'static> {
        let separator = self.0.map_or(WordSeparator::AsciiSpace, |_| WordSeparator::Custom(words));
        Options::new(columns)
            .break_words(false)
            .word_splitter(WordSplitter::NoHyphenation)
            .word_separator(separator)
    }

    /// Breaks the lines that are too long in a text that was laid out elsewhere.
    pub fn fit(self, text: &str) -> String {
        let Some(columns) = self.0 else { return text.into() };
        let fit = |line: &str| {
            if display_width(line) <= columns {
                return line.into();
            }
            let plain = anstream::adapter::strip_str(line).to_string();
            let indent = " ".repeat((plain.len() - plain.trim_start().len()).min(columns / 4) + 2);
            textwrap::fill(line, self.wrapping(columns).subsequent_indent(&indent))
        };
        Vec::from_iter(text.split('\n').map(fit)).join("\n")
    }
}

/// The fewest columns to which a text can be wrapped.
pub(super) fn widest_word(text: &str) -> usize {
    words(text).map(|word| display_width(&word)).max().unwrap_or(0)
}

/// What a line may break between. A number keeps its unit, and a short `command` stays whole.
fn words(line: &str) -> Box<dyn Iterator<Item = Word<'_>> + '_> {
    let (mut words, mut start, mut code_end) = (Vec::new(), 0, 0);
    for (at, character) in line.char_indices() {
        let (before, rest) = (&line[..at], &line[at..]);
        let is_unit = || {
            let word = rest.split(|it: char| !it.is_alphabetic()).next().unwrap_or_default();
            ["ns", "µs", "ms", "s", "B", "KiB", "MiB", "GiB", "TiB"].contains(&word)
                && before.trim_end().ends_with(|it: char| it.is_ascii_digit())
        };
        if character != ' ' && before.ends_with(' ') && at >= code_end && !is_unit() {
            words.push(Word::from(&line[start..at]));
            start = at;
        }
        if character == '`' && at >= code_end {
            let length = rest[1..].find('`').filter(|&length| length <= LONGEST_UNBROKEN_CODE);
            code_end = length.map_or(0, |length| at + length + 2);
        }
    }
    words.push(Word::from(&line[start..]));
    Box::new(words.into_iter())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_breaks_between_words_but_not_in_a_time_or_a_command() {
        let text = "short\n  = it took about 1.5 ms; see `clweave check` at a/very/long/path/to/main.c:12\n";
        assert_eq!(Width(None).fit(text), text);
        assert_eq!(
            Width(Some(22)).fit(text),
            "short\n  = it took about\n    1.5 ms; see\n    `clweave check` at\n    a/very/long/path/to/main.c:12\n"
        );
    }
}
