//! A trace in the formats that other tools read. `docs/exports.md` describes each.
//!
//! Every writer streams, and makes many small writes: give it a buffered output. All but DOT
//! hold the program's arguments or the driver's messages unless the model has
//! [forgotten them](crate::model::Model::forget_arguments).

mod boundaries;
mod cells;
mod chrome;
mod csv;
mod dot;
mod flows;
mod folder;
mod json;
mod parquet;
mod partitions;
mod perfetto;
mod protos;
mod rows;
mod selection;
mod stacks;
mod tables;
mod tracks;
mod window;

pub use chrome::chrome;
pub use csv::CsvFolder;
pub use dot::{Subgraph, dot};
pub use folder::{Folder, TraceRows};
#[cfg(test)]
pub(crate) use json::Export;
pub use json::json;
pub use partitions::ParquetFolder;
pub use perfetto::perfetto;

/// Whether a file that begins so is an export in one file, of this or an earlier version.
pub(super) fn is_export(head: &[u8]) -> bool {
    let starts = [json::FIRST_BYTES, chrome::FIRST_BYTES, dot::FIRST_BYTES];
    starts.iter().any(|start| head.starts_with(start.as_bytes())) || perfetto::is_ours(head)
}
