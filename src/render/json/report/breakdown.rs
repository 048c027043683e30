//! The entries of a report's tables by line, by kernel and by call.

use crate::explain::{CallCost, Doing, KernelCost, LineCost};
use crate::model::{Model, Ns};
use crate::render::json::site::Site;
use serde::Serialize;

/// The calls of one place that do one thing: launch one kernel, say, or wait.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Line {
    /// The stack of the first call at this place.
    site: Site,
    /// The place as text shows it and flags take it.
    place: String,
    /// The library function that the line called, if any.
    via: Option<String>,
    /// A kernel's name as the driver gave it, another command's kind, or a blocking function.
    name: String,
    /// The whole C++ name of a kernel whose `name` is mangled.
    #[serde(skip_serializing_if = "Option::is_none")]
    demangled: Option<String>,
    /// The commands' kind, or `host_wait` for calls that enqueue nothing.
    kind: &'static str,
    /// How many commands they enqueued. Every command is in exactly one row.
    commands: usize,
    /// The time of their kernels and transfers within the span; 0 if `basis` is `needs_times`.
    device_ns: Ns,
    /// The bytes that those cover.
    bytes: u64,
    /// How many of the calls blocked.
    waits: usize,
    /// For how long, within the span.
    blocked_ns: Ns,
}

impl Line {
    pub fn new(model: &Model, cost: &LineCost) -> Self {
        let (name, demangled, kind) = match cost.doing {
            Doing::Commands(id) => {
                (&*model.names[id].text, model.demangled_name(id), model.names[id].kind.name())
            }
            Doing::Waits(function) => (function.name(), None, "host_wait"),
        };
        let site = &model.sites[cost.site];
        Self {
            site: Site::new(site),
            place: site.to_string(),
            via: site.via().map(Into::into),
            name: name.into(),
            demangled: demangled.map(Into::into),
            kind,
            commands: cost.commands,
            device_ns: cost.device,
            bytes: cost.bytes,
            waits: cost.waits,
            blocked_ns: cost.blocked,
        }
    }
}

/// The launches of one program's kernel with one work size.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Kernel {
    /// Its name as the driver gave it.
    name: String,
    /// The whole C++ name of a kernel whose `name` is mangled.
    #[serde(skip_serializing_if = "Option::is_none")]
    demangled: Option<String>,
    /// Its program's number, in the order of first launches; null if its creation was not seen.
    /// Builds of the same code with the same options are one program.
    program: Option<usize>,
    /// Where that program was made.
    program_site: Option<Site>,
    /// The global size in each dimension.
    global_size: Vec<u64>,
    /// The size of a group; null if the driver chose it.
    local_size: Option<Vec<u64>>,
    /// The places that launch it, the most frequent first.
    sites: Vec<Site>,
    /// How many launches there are.
    count: usize,
    /// How many of them have measured times.
    measured: usize,
    /// Their time within the span, inferred times included; null without times.
    total_ns: Option<Ns>,
    /// The median length of the measured ones; null if there are none.
    median_ns: Option<Ns>,
    /// The 99th percentile of the same.
    p99_ns: Option<Ns>,
}

impl Kernel {
    pub fn new(model: &Model, cost: &KernelCost, timed: bool) -> Self {
        let size = cost.work_size.map(|id| model.work_sizes[id]);
        let dimensions = size.map_or(0, |size| size.dimensions.into());
        let used = |lengths: [u64; 3]| Vec::from_iter(lengths.into_iter().take(dimensions));
        Self {
            name: model.names[cost.name].text.clone(),
            demangled: model.demangled_name(cost.name).map(Into::into),
            program: cost.program.map(|(number, _)| number),
            program_site: cost.program.map(|(_, site)| Site::of(model, site)),
            global_size: size.map(|size| used(size.global)).unwrap_or_default(),
            local_size: size.filter(|size| size.local[0] > 0).map(|size| used(size.local)),
            sites: cost.sites.iter().map(|&site| Site::of(model, site)).collect(),
            count: cost.count,
            measured: cost.measured,
            total_ns: timed.then_some(cost.total),
            median_ns: cost.spread.map(|spread| spread.median),
            p99_ns: cost.spread.map(|spread| spread.p99),
        }
    }
}

/// The calls of one OpenCL function.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Call {
    /// The function.
    function: &'static str,
    /// How many there are.
    count: usize,
    /// How many returned an error.
    failed: usize,
    /// The host's time in them, summed over threads.
    total_ns: Ns,
    /// The median length of those that returned; null if none did.
    median_ns: Option<Ns>,
    /// The 99th percentile of the same.
    p99_ns: Option<Ns>,
    /// The place that spent most of the time.
    site: Site,
}

impl Call {
    pub fn new(model: &Model, cost: &CallCost) -> Self {
        Self {
            function: cost.function.name(),
            count: cost.count,
            failed: cost.failed,
            total_ns: cost.total,
            median_ns: cost.spread.map(|spread| spread.median),
            p99_ns: cost.spread.map(|spread| spread.p99),
            site: Site::of(model, cost.site),
        }
    }
}
