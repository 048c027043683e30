//! Findings as a compiler prints them, and as JSON.

mod json;
mod source;
mod text;

pub use json::json;
pub use text::{headline, summary, text};
