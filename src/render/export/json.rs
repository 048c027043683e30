//! One JSON object, with one line for each entry of its lists.

use super::rows::Tables;
use super::selection::Selector;
use super::stacks::Stacks;
use super::tables::tables;
use crate::Analysis;
use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};
use std::io::{self, Write};

/// How [`Export`] begins, in every version.
pub(super) const FIRST_BYTES: &str = r#"{"schema":1,"host":"#;

/// Everything that a trace holds: objects, calls, commands and edges. Times are nanoseconds from
/// the start of the trace, and a numeric id is the entry's index in its list, unless a
/// window leaves some out.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Export<'a> {
    /// 1. Later versions may add fields and lists under the same number.
    schema: u32,
    /// The machine that ran the program.
    host: &'a str,
    /// The MPI rank, if the run had one.
    rank: Option<u32>,
    #[serde(flatten)]
    tables: Tables<'a>,
    /// What is missing or doubtful in the trace.
    notes: Vec<String>,
}

/// Writes everything that a trace holds: objects, calls, commands and edges.
pub fn json(analysis: &Analysis, mut out: impl Write) -> io::Result<()> {
    let model = &analysis.model;
    let selection = Selector::default().select(analysis, None);
    let stacks = Stacks::new(model, &selection.stacks);
    let export = Export {
        schema: 1,
        host: &model.host,
        rank: model.rank,
        tables: tables(analysis, &stacks, &selection),
        notes: selection.diagnostics.sentences(),
    };
    export.serialize(&mut Serializer::with_formatter(&mut out, RowPerLine::default()))?;
    writeln!(out)
}

/// Compact JSON, but each list of the export and each of its rows begins a line.
#[derive(Default)]
struct RowPerLine {
    /// How many objects are open.
    depth: usize,
    /// How many keys of the outermost object have been written.
    keys: usize,
}

impl Formatter for RowPerLine {
    fn begin_object<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.depth += 1;
        if self.depth == 2 { out.write_all(b"\n{") } else { out.write_all(b"{") }
    }

    fn end_object<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.depth -= 1;
        out.write_all(b"}")
    }

    fn begin_object_key<W: Write + ?Sized>(&mut self, out: &mut W, first: bool) -> io::Result<()> {
        const ON_FIRST_LINE: usize = 3;
        if self.depth == 1 {
            self.keys += 1;
            if self.keys > ON_FIRST_LINE {
                return out.write_all(b",\n");
            }
        }
        if first { Ok(()) } else { out.write_all(b",") }
    }
}
