//! Turns offsets in Python's code objects into lines.

use super::fields::Fields;
use super::source::SourceState;
use super::{Frame, Language, Manifest};
use std::collections::BTreeMap;
use std::sync::Arc;

/// Where a run of bytecode ends, in bytes, and its line. The compiler gives some none.
type Run = (u64, Option<i64>);

/// One function, class body or module.
pub struct PythonCode {
    file: Arc<str>,
    name: Arc<str>,
    first_line: i64,
    /// Where each run that has a line begins, in order.
    lines: Vec<(u64, i64)>,
}

impl PythonCode {
    /// Reads a `PythonCode` record, past its number.
    pub fn read(fields: &mut Fields) -> Self {
        let (minor, first_line) = (fields.number(), fields.signed());
        let [file, name] = [(); 2].map(|()| fields.text().unwrap_or_default().into());
        Self::new(file, name, minor, first_line, fields.bytes().unwrap_or_default())
    }

    fn new(file: Arc<str>, name: Arc<str>, minor: u64, first_line: i64, table: &[u8]) -> Self {
        let runs = match minor {
            ..=9 => runs_of_3_9(table, first_line),
            10 => runs_of_3_10(table, first_line),
            _ => runs_of_3_11(table, first_line),
        };
        let (mut lines, mut start) = (Vec::new(), 0);
        for (end, line) in runs {
            lines.extend(line.filter(|_| end > start).map(|line| (start, line)));
            start = end;
        }
        Self { file, name, first_line, lines }
    }

    /// An instruction without a line, such as one that tidies up after an exception, counts as
    /// part of the line before it.
    fn line(&self, offset: u64) -> i64 {
        let before = &self.lines[..self.lines.partition_point(|&(start, _)| start <= offset)];
        before.last().map_or(self.first_line, |&(_, line)| line)
    }

    /// The frame at an offset in its bytecode.
    pub fn frame(&self, offset: u64) -> Frame {
        Frame {
            function: Some(self.name.clone()),
            file: Some(self.file.clone()),
            line: self.line(offset).try_into().ok(),
            language: Language::Python,
            ..Frame::default()
        }
    }
}

/// Pairs of a run's length and the step to the next run's line. The last run is left open.
fn runs_of_3_9(table: &[u8], mut line: i64) -> Vec<Run> {
    let (mut runs, mut end) = (Vec::new(), 0);
    for &[length, step] in table.as_chunks().0 {
        end += u64::from(length);
        runs.push((end, Some(line)));
        line = line.wrapping_add((step as i8).into());
    }
    runs.push((u64::MAX, Some(line)));
    runs
}

/// Pairs of a run's length and the step to its own line, or -128 if it has none.
fn runs_of_3_10(table: &[u8], mut line: i64) -> Vec<Run> {
    let mut end = 0;
    let run = |&[length, step]: &[u8; 2]| {
        let step = Some(step as i8).filter(|&step| step != i8::MIN);
        end += u64::from(length);
        line = line.wrapping_add(step.unwrap_or(0).into());
        (end, step.map(|_| line))
    };
    table.as_chunks().0.iter().map(run).collect()
}

/// Entries whose first byte alone has its top bit set. That byte holds the entry's form, and its
/// length less one in instructions of two bytes. Columns are passed over.
fn runs_of_3_11(table: &[u8], mut line: i64) -> Vec<Run> {
    let mut end = 0;
    let run = |entry: &[u8]| {
        let step = match entry[0] >> 3 & 15 {
            ..=9 => Some(0),
            form @ 10..=12 => Some(i64::from(form) - 10),
            13 | 14 => Some(signed_varint(&entry[1..])),
            _ => None,
        };
        end += 2 * (u64::from(entry[0] & 7) + 1);
        line = line.wrapping_add(step.unwrap_or(0));
        (end, step.map(|_| line))
    };
    table.chunk_by(|_, next| next & 0x80 == 0).map(run).collect()
}

/// Six bits a byte, lowest first, with the seventh set if more follow. The lowest bit is the sign.
fn signed_varint(bytes: &[u8]) -> i64 {
    let length = bytes.iter().take(5).take_while(|&byte| byte & 64 != 0).count() + 1;
    let number = bytes.iter().take(length).rfold(0, |high, byte| high << 6 | i64::from(byte & 63));
    if number & 1 == 0 { number >> 1 } else { -(number >> 1) }
}

impl Manifest {
    /// Notes whether the files of Python's frames still hold the text that ran.
    pub(super) fn judge_scripts(&mut self) {
        // A forked child runs what its parent has read, so the earliest beginning counts.
        let beginnings = self.processes.iter().filter_map(|process| {
            let anchor = process.anchor?;
            anchor.wall.checked_sub(anchor.monotonic.checked_sub(process.began?)?)
        });
        let (began, mut last_lines) = (beginnings.min(), BTreeMap::new());
        let frames = self.stacks.distinct_frames().iter();
        let frames = frames.filter(|frame| frame.language == Language::Python);
        for (file, line) in frames.filter_map(Frame::source_line) {
            let last = last_lines.entry(file).or_default();
            *last = line.max(*last);
        }
        for (file, last_line) in last_lines {
            let state = SourceState::of_script(file, last_line, began);
            let scripts = self.modules.entry(String::new()).or_default();
            scripts.sources.insert(file.into(), state);
            scripts.note_package(file);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines<const N: usize>(minor: u64, table: &[u8], offsets: [u64; N]) -> [i64; N] {
        let code = PythonCode::new("".into(), "".into(), minor, 10, table);
        offsets.map(|offset| code.line(offset))
    }

    #[test]
    fn a_table_of_3_9_takes_long_steps_in_parts() {
        let table = [0, 1, 6, 127, 0, 73, 255, 0, 45, 0xfe];
        assert_eq!(lines(9, &table, [0, 4, 6, 304, 306, 900]), [11, 11, 211, 211, 209, 209]);
    }

    #[test]
    fn a_table_of_3_10_has_runs_without_a_line() {
        let table = [2, 0x80, 4, 1, 0, 127, 2, 73, 2, 0x80, 2, 0xff];
        assert_eq!(lines(10, &table, [0, 2, 4, 6, 8, 10]), [10, 11, 11, 211, 211, 210]);
    }

    #[test]
    fn a_table_of_3_11_has_five_forms() {
        let (none, short, next_line) = (&[0xf8][..], &[0x81, 0x12][..], &[0xd8, 4, 9][..]);
        let (on_200, back_3) = (&[0xe8, 0x50, 6][..], &[0xf1, 7, 0, 1, 2][..]);
        let table = [none, short, next_line, on_200, back_3].concat();
        assert_eq!(lines(11, &table, [0, 4, 6, 8, 10, 12]), [10, 10, 11, 211, 208, 208]);
    }

    #[test]
    fn a_table_that_is_cut_or_endless_gives_some_line() {
        assert_eq!(lines(11, &[0xe8], [0]), [10]);
        assert_eq!(lines(11, &[&[0xe8][..], &[0x40; 99]].concat(), [0]), [10]);
        assert_eq!(lines(10, &[2], [0]), [10]);
    }
}
