//! A folder of CSV tables, which can hold the traces of many ranks.

use super::cells::{Cell, Column, as_json};
use super::folder::{Folder, Table, in_file};
use crate::render::Destination;
use crate::render::words::printable;
use crate::trace::Source;
use std::borrow::Cow;
use std::collections::hash_map::{Entry, HashMap};
use std::fmt::Write;
use std::io;
use std::path::PathBuf;

/// The columns that end every row.
const ORIGIN: [&str; 2] = ["trace", "rank"];

/// A folder with one table for each list of the JSON export. Every row ends with the name of its
/// trace and that trace's MPI rank.
pub struct CsvFolder {
    path: PathBuf,
    origin: [String; 2],
    tables: HashMap<&'static str, CsvTable>,
}

struct CsvTable {
    out: csv::Writer<Destination>,
    origin: [String; 2],
    field: String,
}

impl CsvFolder {
    /// Creates the folder if need be. Earlier tables in it will be replaced, and no other file.
    pub fn create(path: impl Into<PathBuf>) -> io::Result<Self> {
        let path = path.into();
        std::fs::create_dir_all(&path)?;
        Ok(Self { path, origin: Default::default(), tables: HashMap::new() })
    }
}

impl Folder for CsvFolder {
    fn begin(&mut self, trace: &Source) -> io::Result<()> {
        let rank = trace.rank.map(|rank| rank.to_string()).unwrap_or_default();
        self.origin = [escape_for_spreadsheet(&trace.path).into(), rank];
        Ok(())
    }

    fn table(&mut self, name: &'static str, columns: &[Column]) -> io::Result<&mut dyn Table> {
        let table = match self.tables.entry(name) {
            Entry::Occupied(table) => table.into_mut(),
            Entry::Vacant(table) => {
                let header = Vec::from_iter(columns.iter().map(|it| it.0).chain(ORIGIN));
                let file = format!("{name}.csv");
                let ours = |head: &[u8]| is_table(head, &header);
                let out = Destination::replacing(&self.path.join(&file), ours)
                    .map_err(|error| in_file(&file, error))?;
                let mut out = csv::Writer::from_writer(out);
                out.write_record(header)?;
                table.insert(CsvTable { out, origin: Default::default(), field: String::new() })
            }
        };
        table.origin.clone_from(&self.origin);
        Ok(table)
    }

    fn finish(self: Box<Self>) -> io::Result<()> {
        let flush = |table: CsvTable| table.out.into_inner().map_err(|error| error.into_error());
        let all = self.tables.into_values().map(flush).collect::<io::Result<Vec<_>>>()?;
        all.into_iter().try_for_each(Destination::finish)
    }
}

impl Table for CsvTable {
    fn add(&mut self, row: &[Cell]) -> io::Result<()> {
        let field = &mut self.field;
        for cell in row {
            field.clear();
            // Writing to a string cannot fail.
            _ = match cell {
                Cell::Null => Ok(()),
                Cell::Bool(value) => write!(field, "{value}"),
                Cell::Signed(value) => write!(field, "{value}"),
                Cell::Unsigned(value) => write!(field, "{value}"),
                Cell::Command(label) => write!(field, "{label}"),
                Cell::Node(label) => write!(field, "{label}"),
                Cell::Text(text) => field.write_str(&escape_for_spreadsheet(text)),
                Cell::Metric(value) => field.write_str(&as_json(value)),
                Cell::Integers(list) => field.write_str(&as_json(list)),
                Cell::Texts(list) => field.write_str(&printable(&as_json(list))),
                Cell::Json(text) => field.write_str(&printable(text)),
            };
            self.out.write_field(&field)?;
        }
        Ok(self.out.write_record(&self.origin)?)
    }
}

/// Whether a file begins with a table's header. An earlier version's may lack columns.
fn is_table(head: &[u8], header: &[&str]) -> bool {
    let line = head.split(|&byte| byte == b'\n').next().unwrap_or_default();
    let line = String::from_utf8_lossy(line);
    let found: Vec<_> = line.split(',').collect();
    found[0] == header[0] && found.ends_with(&ORIGIN) && found.iter().all(|it| header.contains(it))
}

/// Text that stays on one line, and that no spreadsheet takes for a formula.
fn escape_for_spreadsheet(text: &str) -> Cow<'_, str> {
    if text.trim_start_matches(' ').starts_with(['=', '+', '-', '@']) {
        return format!("'{}", printable(text)).into();
    }
    let is_plain = text.bytes().all(|byte| (b' '..=b'~').contains(&byte));
    if is_plain { text.into() } else { printable(text).into() }
}

#[cfg(test)]
mod tests {
    #[test]
    fn formulas_and_line_breaks_are_defused() {
        let texts = ["=1+1", " @SUM(A1)", "-x", "\t=1", "a\nb", "a=b"];
        assert_eq!(
            texts.map(super::escape_for_spreadsheet),
            ["'=1+1", "' @SUM(A1)", "'-x", r"\t=1", r"a\nb", "a=b"]
        );
    }
}
