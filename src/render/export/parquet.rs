//! One table as a Parquet file, written a group of rows at a time.

use super::cells::{Cell, Column, Type};
use super::folder::Table;
use crate::metrics::Value;
use parquet::basic::Compression;
use parquet::column::writer::ColumnWriter;
use parquet::data_type::ByteArray;
use parquet::errors::ParquetError;
use parquet::file::metadata::ParquetMetaDataReader;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

/// How every version's files name their writer.
const WRITER: &str = "clweave version ";
/// A group ends with this many rows, or with this much text in a column.
const GROUP_ROWS: usize = 1 << 18;
const GROUP_BYTES: usize = 32 << 20;

/// A file whose rows all end with the column `trace`.
pub struct ParquetTable {
    out: SerializedFileWriter<File>,
    trace: String,
    columns: Vec<Values>,
    rows: usize,
}

/// What one column holds of the open group.
#[derive(Default)]
struct Values {
    /// Parquet's definition levels: 0 for null, 1 for a value or an empty list, 2 for an item.
    defined: Vec<i16>,
    /// Its repetition levels, in a column of lists: 0 begins a row.
    repeated: Option<Vec<i16>>,
    bools: Vec<bool>,
    integers: Vec<i64>,
    reals: Vec<f64>,
    text: Vec<u8>,
    /// Where each text ends.
    ends: Vec<usize>,
}

/// Spark has no unsigned integers, so all are signed.
fn declaration((name, kind): Column) -> String {
    let list =
        |item| format!("optional group {name} (LIST) {{ repeated group list {{ {item} }} }}");
    match kind {
        Type::Bool => format!("optional boolean {name};"),
        Type::Integer => format!("optional int64 {name};"),
        Type::Real => format!("optional double {name};"),
        Type::Text => format!("optional binary {name} (STRING);"),
        Type::Json => format!("optional binary {name} (JSON);"),
        Type::Integers => list("required int64 element;"),
        Type::Texts => list("required binary element (STRING);"),
    }
}

impl ParquetTable {
    pub fn new(file: File, columns: &[Column], trace: &str) -> io::Result<Self> {
        let columns = [columns, &[("trace", Type::Text)]].concat();
        let declared = String::from_iter(columns.iter().map(|&it| declaration(it)));
        let schema = parse_message_type(&format!("message schema {{ {declared} }}"))?;
        // The indices of pages would stay in memory until the file ends.
        let properties = WriterProperties::builder()
            .set_created_by(format!("{WRITER}{}", env!("CARGO_PKG_VERSION")))
            .set_compression(Compression::SNAPPY)
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_offset_index_disabled(true);
        let out = SerializedFileWriter::new(file, schema.into(), properties.build().into());
        let values = |&(_, kind): &Column| Values {
            repeated: matches!(kind, Type::Integers | Type::Texts).then(Vec::new),
            ..Values::default()
        };
        let columns = columns.iter().map(values).collect();
        Ok(Self { out: out.map_err(as_io)?, trace: trace.into(), columns, rows: 0 })
    }

    fn write_group(&mut self) -> Result<(), ParquetError> {
        let mut group = self.out.next_row_group()?;
        for values in &mut self.columns {
            let Some(mut column) = group.next_column()? else { break };
            let empty = Values {
                repeated: values.repeated.as_ref().map(|_| Vec::new()),
                ..Values::default()
            };
            std::mem::replace(values, empty).write(column.untyped())?;
            column.close()?;
        }
        self.rows = 0;
        group.close().map(drop)
    }

    pub fn finish(mut self) -> io::Result<()> {
        if self.rows > 0 {
            self.write_group().map_err(as_io)?;
        }
        // A network file system may report a full disk only now.
        self.out.into_inner().map_err(as_io)?.sync_data()
    }
}

/// The system's own error, if that is the cause.
fn as_io(error: ParquetError) -> io::Error {
    match error {
        ParquetError::External(cause) => io::Error::other(cause),
        error => error.into(),
    }
}

impl Table for ParquetTable {
    fn add(&mut self, row: &[Cell]) -> io::Result<()> {
        let trace = Cell::Text(&self.trace);
        self.columns.iter_mut().zip(row.iter().chain([&trace])).for_each(|(it, cell)| it.add(cell));
        self.rows += 1;
        if self.rows == GROUP_ROWS || self.columns.iter().any(|it| it.text.len() > GROUP_BYTES) {
            self.write_group().map_err(as_io)?;
        }
        Ok(())
    }
}

impl Values {
    fn add(&mut self, cell: &Cell) {
        let items = match cell {
            Cell::Integers(list) => list.len(),
            Cell::Texts(list) => list.len(),
            _ => 0,
        };
        let level = if items > 0 { 2 } else { i16::from(!matches!(cell, Cell::Null)) };
        self.defined.resize(self.defined.len() + items.max(1), level);
        if let Some(repeated) = &mut self.repeated {
            repeated.push(0);
            repeated.resize(self.defined.len(), 1);
        }
        match cell {
            Cell::Null => {}
            &Cell::Bool(value) => self.bools.push(value),
            &Cell::Signed(value) => self.integers.push(value),
            &Cell::Unsigned(value) => self.integers.push(value as i64),
            &Cell::Metric(Value::Time(sum) | Value::Count(sum)) => self.reals.push(sum as f64),
            &Cell::Metric(Value::Ratio(ratio)) => self.reals.push(ratio),
            Cell::Text(text) => self.add_text(text),
            Cell::Json(text) => self.add_text(text),
            Cell::Command(label) => self.add_text(label),
            Cell::Node(label) => self.add_text(label),
            Cell::Integers(list) => self.integers.extend(list.iter().map(|&it| it as i64)),
            Cell::Texts(list) => list.iter().for_each(|text| self.add_text(text)),
        }
    }

    fn add_text(&mut self, text: impl Display) {
        // Writing to memory cannot fail.
        _ = write!(self.text, "{text}");
        self.ends.push(self.text.len());
    }

    fn write(self, column: &mut ColumnWriter) -> Result<usize, ParquetError> {
        let (defined, repeated) = (Some(&self.defined[..]), self.repeated.as_deref());
        match column {
            ColumnWriter::BoolColumnWriter(it) => it.write_batch(&self.bools, defined, repeated),
            ColumnWriter::Int64ColumnWriter(it) => {
                it.write_batch(&self.integers, defined, repeated)
            }
            ColumnWriter::DoubleColumnWriter(it) => it.write_batch(&self.reals, defined, repeated),
            ColumnWriter::ByteArrayColumnWriter(it) => {
                let (all, starts) = (ByteArray::from(self.text), [0].iter().chain(&self.ends));
                let texts =
                    starts.zip(&self.ends).map(|(&start, end)| all.slice(start, end - start));
                it.write_batch(&Vec::from_iter(texts), defined, repeated)
            }
            _ => unreachable!("no column is declared with another type"),
        }
    }
}

/// Whether some version of clweave wrote a file.
pub fn is_ours(path: &Path) -> bool {
    // Opening a pipe would hang.
    let file = path.is_file().then(|| File::open(path).ok()).flatten();
    let footer = file.and_then(|file| ParquetMetaDataReader::new().parse_and_finish(&file).ok());
    footer
        .is_some_and(|it| it.file_metadata().created_by().is_some_and(|by| by.starts_with(WRITER)))
}
