//! Holds commands' events and reads their device times, without callbacks, flushes or waits.
//!
//! No driver's queries are passive. So a thread of the program asks only about commands that the
//! program has proved complete (`proofs`), and the shim's own thread looks at the rest (`search`).

mod budget;
mod callbacks;
mod class;
mod cost;
mod held;
mod line;
mod positions;
mod proofs;
mod queues;
mod recent;
mod references;
mod sampler;
mod search;
mod sweeper;
mod switch;

pub use callbacks::Callbacks;
pub use class::Class;
pub use held::Held;
pub use positions::{Position, Positions};
pub use proofs::{Deferred, after_failure, after_wait, catch_up, follow, keep_to_cap};
pub use queues::{Queue, Queues};
pub use recent::{Entry, Recent, forget_recent};
pub use references::{References, count_references};
pub use sampler::{Sampler, ThreadSampler, added_by_timing};
pub use search::last_look;
pub use sweeper::Sweeper;
