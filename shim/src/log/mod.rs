//! Writes records: into each thread's live chunk, and from there to the process's log.

mod arguments;
mod chunk;
mod fields;
mod nested;
mod parts;
mod sink;
#[cfg(unix)]
mod spare;

pub use chunk::{Chunk, Live};
pub use fields::Fields;
pub use nested::Nested;
pub use sink::Sink;
