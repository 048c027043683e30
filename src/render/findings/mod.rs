//! Findings as a compiler prints them, and as SARIF.

mod hidden;
mod root;
mod sarif;
mod source;
mod text;

pub use hidden::{count_hidden, notes_on_hiding};
pub use sarif::sarif;
pub use text::{headline, summary, text};
