//! Holds commands' events and reads their device times, without callbacks, flushes or waits.

mod collect;
mod queues;
mod recent;
pub mod reclaim;
mod references;
mod sampler;
mod sweeper;

pub use collect::{after_wait, collect_finished, hold, query_all};
pub use queues::{Held, Queue, Queues};
pub use recent::{Recent, forget_recent};
pub use references::{References, count_references};
pub use sampler::{Sampler, ThreadSampler};
pub use sweeper::Sweeper;
