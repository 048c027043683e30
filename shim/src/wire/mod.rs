//! What the shim and the reader agree on: the API table, the record layout and the settings.
//! Both compile this module; it depends on neither. docs/trace-format.md has the grammar.

pub mod answer;
mod api;
mod counter;
mod ends;
mod family;
mod function;
mod hosts;
mod layout;
mod python;
mod record;
mod settings;
mod switch;
mod windows;
mod wrappers;

pub(crate) use api::api;
pub use counter::*;
pub use ends::*;
pub use family::*;
pub use function::*;
pub use hosts::*;
pub use layout::*;
pub use python::*;
pub use record::*;
pub use settings::*;
pub use switch::*;
pub use windows::*;
pub use wrappers::*;
