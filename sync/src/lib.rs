//! OpenCL markers, barriers and queue-to-queue waits that work on every OpenCL version.
//!
//! OpenCL 1.2 replaced `clEnqueueMarker`, `clEnqueueBarrier` and `clEnqueueWaitForEvents` with two
//! `WithWaitList` calls. Older drivers have no entry for the new calls, and some newer ones end the
//! process on the old. This crate picks the [`Form`] for each queue at run time, and links no
//! OpenCL symbol.
//!
//! | For | Use |
//! |---|---|
//! | opencl3's queues and events | `marker`, `barrier` and `wait_for_queue`, or a [`Queue`], which chooses once |
//! | Raw handles | The same names in [`raw`], or [`Queue::from_raw`] |
//! | C and C++ | `include/clweave_sync.h` |
//!
//! ```no_run
//! # #[cfg(feature = "opencl3")]
//! # fn example(upload: &opencl3::command_queue::CommandQueue,
//! #     compute: &opencl3::command_queue::CommandQueue) -> Result<(), clweave_sync::Error> {
//! // What is enqueued on `compute` from now on runs after all that is on `upload` now.
//! clweave_sync::wait_for_queue(compute, upload)?;
//! # Ok(()) }
//! ```
#![warn(missing_docs)]
#![no_std]

extern crate alloc;
#[cfg(not(standalone))]
extern crate std;

mod c;
mod choice;
mod error;
mod loader;
mod order;
mod queue;
pub mod raw;
#[cfg(feature = "opencl3")]
mod safe;
#[cfg_attr(standalone, path = "standalone.rs")]
mod system;
mod version;

pub use choice::{Choice, Form, Reason};
pub use error::Error;
pub use queue::Queue;
#[cfg(feature = "opencl3")]
pub use safe::{barrier, marker, wait_for_queue};
pub use version::Version;
