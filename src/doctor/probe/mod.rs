//! The child's side: the only code in clweave itself that calls OpenCL.

mod bench;
mod inventory;
mod workloads;

pub use bench::Call;
pub use inventory::{DeviceFacts, PlatformFacts};
pub use workloads::Costs;

use anyhow::Result;
use bench::Bench;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use std::path::Path;

/// A platform's index, and a device's within it.
pub type Place = (usize, usize);

#[derive(Serialize, Deserialize)]
pub enum Question {
    /// The loader's file.
    Loader,
    /// How many platforms the driver with this library offers.
    Driver(String),
    Platforms,
    Device(Place, Trial),
}

#[derive(Serialize, Deserialize)]
pub enum Trial {
    Transfer,
    Call(Call),
    /// Transfers and this marker, on an out-of-order queue.
    OutOfOrder(Call),
    /// Work whose times are worth judging, with these marker calls among it.
    Clock(Vec<Call>),
    Cost,
}

/// Answers one of the doctor's questions, into a file: drivers write to both streams.
pub fn serve(question: &str, answer: &Path) -> std::io::Result<()> {
    #[cfg(unix)]
    // SAFETY: the limit is a whole value. Some probes are expected to crash, and need no core file.
    unsafe {
        libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
    }
    let outcome = find_out(serde_json::from_str(question)?).map_err(|error| format!("{error:#}"));
    std::fs::write(answer, serde_json::to_vec(&outcome)?)
}

fn find_out(question: Question) -> Result<Box<RawValue>> {
    let answer = match question {
        Question::Loader => to_raw_value(&inventory::loader_path()?),
        Question::Driver(library) => to_raw_value(&inventory::count_platforms(&library)?),
        Question::Platforms => to_raw_value(&inventory::platforms()?),
        Question::Device(place, trial) => {
            let bench = &Bench::new(place)?;
            match trial {
                Trial::Transfer => to_raw_value(&workloads::transfer(bench)?),
                Trial::Call(call) => to_raw_value(&workloads::hand_over(bench, call)?),
                Trial::OutOfOrder(marker) => to_raw_value(&workloads::out_of_order(bench, marker)?),
                Trial::Clock(markers) => to_raw_value(&workloads::timed(bench, &markers)?),
                Trial::Cost => to_raw_value(&workloads::costs(bench)?),
            }
        }
    };
    Ok(answer?)
}
