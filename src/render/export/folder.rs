//! A folder of tables, which takes any number of traces of any size, batch by batch.

use super::cells::{Cell, Column, Type};
use super::selection::Selector;
use super::stacks::Stacks;
use super::tables::tables;
use crate::Analysis;
use crate::diagnostic::Diagnostics;
use crate::trace::Source;
use std::io;

/// One format of tables. None is in place until [`finish`](Self::finish).
pub trait Folder {
    /// Says whose rows follow.
    fn begin(&mut self, trace: &Source) -> io::Result<()>;
    /// A table, to which rows can be added. It exists from now on, even if it gets none.
    fn table(&mut self, name: &'static str, columns: &[Column]) -> io::Result<&mut dyn Table>;
    /// Puts the tables in place.
    fn finish(self: Box<Self>) -> io::Result<()>;
}

/// Takes rows, each with a cell for every column.
pub trait Table {
    fn add(&mut self, row: &[Cell]) -> io::Result<()>;
}

/// Writes the rows of one trace.
pub struct TraceRows<'a> {
    folder: &'a mut dyn Folder,
    selector: Selector,
}

impl<'a> TraceRows<'a> {
    pub fn new(folder: &'a mut dyn Folder, trace: &Source) -> io::Result<Self> {
        folder.begin(trace)?;
        Ok(Self { folder, selector: Selector::default() })
    }

    /// Takes each batch but the last, in order.
    pub fn add(&mut self, batch: &Analysis, next: &Analysis) -> io::Result<()> {
        let selection = self.selector.select(batch, Some(&next.model));
        tables(batch, &Stacks::new(&batch.model, &selection.stacks), &selection).write(self.folder)
    }

    /// Takes the last batch, and notes to add to the trace's own. It gives those.
    pub fn finish(mut self, batch: &Analysis, more_notes: &[String]) -> io::Result<Diagnostics> {
        let selection = self.selector.select(batch, None);
        tables(batch, &Stacks::new(&batch.model, &selection.stacks), &selection)
            .write(self.folder)?;
        let table = self.folder.table("notes", &[("note", Type::Text)])?;
        for note in selection.diagnostics.sentences().iter().chain(more_notes) {
            table.add(&[Cell::Text(note)])?;
        }
        Ok(selection.diagnostics)
    }
}

/// An error that names the file at fault.
pub(super) fn in_file(name: impl std::fmt::Display, error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("{name}: {error}"))
}
