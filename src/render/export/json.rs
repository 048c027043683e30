//! One JSON object, with one line for each entry of its lists.

use super::tables::{self, Cell, Sink};
use crate::Analysis;
use crate::model::SiteId;
use index_vec::IndexVec;
use serde_json::json;
use std::io::{self, Write};

pub(super) const OPENING: &str = r#"{"schema":1,"host":"#;

/// Writes everything that a trace holds: objects, calls, commands and edges.
pub fn json(analysis: &Analysis, mut out: impl Write) -> io::Result<()> {
    let model = &analysis.model;
    write!(out, r#"{OPENING}{},"rank":{}"#, json!(model.host), json!(model.rank))?;
    let sites =
        model.sites.iter().map(|site| json!(Vec::from_iter(site.frames())).to_string()).collect();
    tables::write(analysis, &mut Lists { out: &mut out, sites })?;
    writeln!(out, ",\n\"notes\":{}}}", json!(analysis.notes()))
}

struct Lists<W> {
    out: W,
    /// Each site as JSON; millions of calls share a few.
    sites: IndexVec<SiteId, String>,
}

impl<W: Write> Sink for Lists<W> {
    fn table<'a, const N: usize>(
        &mut self,
        name: &'static str,
        columns: [&str; N],
        rows: impl Iterator<Item = [Cell<'a>; N]>,
    ) -> io::Result<()> {
        let keys: [_; N] = std::array::from_fn(|index| {
            format!("{}\"{}\":", if index == 0 { "\n{" } else { "," }, columns[index])
        });
        write!(self.out, ",\n\"{name}\":[")?;
        for (index, row) in rows.enumerate() {
            self.out.write_all(if index == 0 { b"" } else { b"," })?;
            for (key, cell) in keys.iter().zip(row) {
                self.out.write_all(key.as_bytes())?;
                match cell {
                    Cell::Site(site) => self.out.write_all(self.sites[site].as_bytes())?,
                    _ => serde_json::to_writer(&mut self.out, &cell)?,
                }
            }
            self.out.write_all(b"}")?;
        }
        self.out.write_all(b"]")
    }
}
