//! What the shim and the reader agree on: the API table and the record layout. Both compile
//! this module; it depends on neither.

mod api;
mod counter;
mod function;
mod wrappers;

pub(crate) use api::api;
pub use counter::*;
pub use function::*;
pub use wrappers::*;

/// Which commands get device times.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Timing {
    /// Every command.
    #[default]
    All,
    /// About one in 16, and the first few of each name.
    Sampled,
    /// None.
    Off,
}
