//! A trace in the formats that other tools read. `docs/exports.md` describes each.
//!
//! Every writer streams, and makes many small writes: give it a buffered output.

mod chrome;
mod csv;
mod dot;
mod json;
mod perfetto;
mod protos;
mod tables;
mod tracks;

pub use chrome::chrome;
pub use csv::CsvFolder;
pub use dot::{Part, dot};
pub use json::json;
pub use perfetto::perfetto;
