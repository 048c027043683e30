//! Holds commands' events and reads their device times, without callbacks, flushes or waits.

mod budget;
mod class;
mod collect;
mod cost;
mod queues;
mod recent;
pub mod reclaim;
mod references;
mod sampler;
mod sweeper;
mod switch;

pub use class::Class;
pub use collect::{after_wait, collect_finished, hold, query_all};
pub use queues::{Held, Queue, Queues};
pub use recent::{Entry, Recent, forget_recent};
pub use references::{References, count_references};
pub use sampler::{Sampler, ThreadSampler, added_by_timing};
pub use sweeper::Sweeper;
