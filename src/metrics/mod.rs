//! CPU metrics for each thread: which there are, whether this machine has them, and what a trace
//! holds of them.
//!
//! ```no_run
//! let model = clweave::model::Model::open("trace.clweave")?;
//! for recorded in clweave::metrics::recorded(&model) {
//!     for (id, thread) in model.threads.iter_enumerated() {
//!         println!("{} of {}: {:?}", recorded.metric.name, thread.name, recorded.total(id));
//!     }
//! }
//! # Ok::<(), clweave::trace::Error>(())
//! ```

mod catalogue;
#[path = "../../shim/src/counters/mod.rs"]
mod counters;
mod recorded;
mod selection;

pub(crate) use crate::wire::{Counter, CounterSource};
pub use catalogue::Metric;
pub(crate) use recorded::cpu_time;
pub use recorded::{Interval, Recorded, Value, recorded};
pub use selection::{Refusal, Selection};
