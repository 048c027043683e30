//! Findings as a compiler prints them.

mod source;
mod text;

pub use text::{headline, summary, text};
