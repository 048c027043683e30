//! A report's peaks of device memory.

use crate::explain::MemoryPeak;
use crate::model::{DeviceId, Model, Ns};
use crate::render::json::site::Site;
use serde::Serialize;

/// The most memory that the program had asked for at once, in all contexts with the same devices.
/// Views of other objects, host memory and a graphics API's objects count for nothing.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Memory {
    /// Those devices.
    devices: Vec<DeviceId>,
    /// How much. A driver may take more, or take it later.
    peak_bytes: u64,
    /// When it was first so much.
    peak_at_ns: Ns,
    /// The lines that made what was held then, the most first.
    lines: Vec<MemoryLine>,
    /// How many objects are left out because their size is unknown, such as pipes.
    unknown_sizes: usize,
}

/// The objects of one line that were held at the peak.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct MemoryLine {
    /// The line; empty for objects whose creation is not in the trace.
    site: Site,
    /// How many there were.
    objects: usize,
    /// Their sizes, summed.
    bytes: u64,
}

impl Memory {
    pub fn new(model: &Model, peak: &MemoryPeak) -> Self {
        let lines = peak.holders.iter().map(|it| MemoryLine {
            site: it.site.map(|site| Site::of(model, site)).unwrap_or_default(),
            objects: it.objects,
            bytes: it.bytes,
        });
        Self {
            devices: peak.devices.clone(),
            peak_bytes: peak.bytes,
            peak_at_ns: peak.at,
            lines: lines.collect(),
            unknown_sizes: peak.unknown_sizes,
        }
    }
}
