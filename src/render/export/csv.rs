//! A folder of CSV tables, which can hold the traces of many ranks.

use super::cells::Cell;
use super::rows::Sink;
use super::stacks::Stacks;
use super::tables::tables;
use crate::Analysis;
use crate::model::{Model, Site, SiteId};
use crate::render::Destination;
use crate::render::words::printable;
use index_vec::IndexVec;
use std::collections::hash_map::{Entry, HashMap};
use std::fmt::Write;
use std::io;
use std::path::PathBuf;

/// The columns that stand for a site.
const SITE: [&str; 5] = ["caller", "file", "line", "via", "place"];
/// The columns that end every row.
const ORIGIN: [&str; 2] = ["trace", "rank"];

/// A folder with one table for each list of the JSON export. Every row ends with the name of its
/// trace and that trace's MPI rank. No table is in place until [`finish`](Self::finish).
#[derive(Debug)]
pub struct CsvFolder {
    path: PathBuf,
    tables: HashMap<&'static str, csv::Writer<Destination>>,
}

impl CsvFolder {
    /// Creates the folder if need be. Earlier tables in it will be replaced, and no other file.
    pub fn create(path: impl Into<PathBuf>) -> io::Result<Self> {
        let path = path.into();
        std::fs::create_dir_all(&path)?;
        Ok(Self { path, tables: HashMap::new() })
    }

    /// Appends a trace's rows, under a name that tells it from the others.
    pub fn add(&mut self, name: &str, analysis: &Analysis) -> io::Result<()> {
        let Model { sites, rank, .. } = &analysis.model;
        let origin =
            [escape_for_spreadsheet(name), rank.map(|rank| rank.to_string()).unwrap_or_default()];
        let mut rows = Rows { folder: self, origin, sites: sites.iter().map(user_line).collect() };
        tables(analysis, &Stacks::new(&analysis.model)).write(&mut rows)?;
        rows.table("notes", ["note"], analysis.notes().iter().map(|note| [Cell::Text(note)]))
    }

    /// Puts the tables in place.
    pub fn finish(self) -> io::Result<()> {
        let finish = |table: csv::Writer<Destination>| {
            table.into_inner().map_err(|error| error.into_error())?.finish()
        };
        self.tables.into_values().try_for_each(finish)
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
fn escape_for_spreadsheet(text: &str) -> String {
    let formula = text.trim_start_matches(' ').starts_with(['=', '+', '-', '@']);
    if formula { format!("'{}", printable(text)) } else { printable(text) }
}

fn user_line(site: &Site) -> [String; SITE.len()] {
    let Some(frame) = site.user_frame() else { return Default::default() };
    let file = frame.file_or_module();
    let (line, place) = (frame.line.map(|line| line.to_string()), site.to_string());
    [frame.function.as_deref(), file, line.as_deref(), site.via(), Some(&place)]
        .map(|text| text.map(escape_for_spreadsheet).unwrap_or_default())
}

struct Rows<'a> {
    folder: &'a mut CsvFolder,
    origin: [String; 2],
    sites: IndexVec<SiteId, [String; SITE.len()]>,
}

impl Sink for Rows<'_> {
    fn table<'a, const N: usize>(
        &mut self,
        name: &'static str,
        columns: [&str; N],
        rows: impl Iterator<Item = [Cell<'a>; N]>,
    ) -> io::Result<()> {
        let out = match self.folder.tables.entry(name) {
            Entry::Occupied(table) => table.into_mut(),
            Entry::Vacant(table) => {
                let header = columns.iter().flat_map(|column| match *column {
                    "site" => &SITE,
                    _ => std::slice::from_ref(column),
                });
                let header: Vec<_> = header.chain(&ORIGIN).copied().collect();
                let file = format!("{name}.csv");
                let ours = |head: &[u8]| is_table(head, &header);
                let out = Destination::replacing(&self.folder.path.join(&file), ours)
                    .map_err(|error| io::Error::new(error.kind(), format!("{file}: {error}")))?;
                let mut out = csv::Writer::from_writer(out);
                out.write_record(header)?;
                table.insert(out)
            }
        };
        let mut field = String::new();
        for row in rows {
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
                    Cell::Json(text) => field.write_str(&printable(&text)),
                    Cell::Site(site) => {
                        self.sites[site].iter().try_for_each(|part| out.write_field(part))?;
                        continue;
                    }
                };
                out.write_field(&field)?;
            }
            out.write_record(&self.origin)?;
        }
        out.flush()
    }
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
