//! Turns results into text, JSON and files. It never knows how a result was found.

mod advice;
pub mod calls;
pub mod change;
mod destination;
mod diagnostic;
pub mod diff;
pub mod export;
pub mod findings;
pub(crate) mod json;
mod no_lines;
mod obstacle;
pub mod page;
pub mod report;
mod terminal;
mod timeline;
mod waits;
pub mod whatif;
pub mod why;
pub mod width;
pub mod words;

pub use destination::Destination;
