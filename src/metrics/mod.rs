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
mod recorded;

pub use crate::wire::{Counter, CounterSource};
pub use catalogue::Metric;
pub use recorded::{Recorded, Step, Value, cpu_time, recorded};

use crate::wire::SAMPLE_PERIOD_NS as PERIOD_NS;

/// Why a metric cannot be recorded.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// No metric has this name.
    #[error(
        "there is no CPU metric {name:?}; the nearest is `{nearest}`, and `clweave doctor` lists them all"
    )]
    Unknown {
        /// The name asked for.
        name: String,
        /// The nearest real name.
        nearest: &'static str,
    },
}
