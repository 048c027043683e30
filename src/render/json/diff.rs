//! `diff --json`.

use super::site::Site;
use super::totals::{Counts, Overlap};
use crate::explain::{
    self, Basis, Category, Diff, Direction, Entry, Measure, NoiseBasis, Outcome, Pair, Profile,
    Subject,
};
use crate::model::{Ns, Spellings};
use crate::render::diff::status;
use serde::Serialize;
use std::collections::BTreeMap;

/// Two runs, or two sets of runs, compared.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Comparison<'a> {
    /// The old run, or of several the one with the median steady work. The lists below are about it.
    old: Run<'a>,
    /// The same of the new runs.
    new: Run<'a>,
    /// Whether all runs are whole and successful, on the same device and driver.
    comparable: bool,
    /// Why `comparable` is false.
    obstacles: Vec<String>,
    /// How much longer the new span is; null if only the old span is empty. The same as in `span`.
    growth_percent: Option<f64>,
    /// The run without start-up, tear-down and compilation.
    steady: Change,
    /// The median iteration of the main loop; null unless every run has a loop.
    iteration: Option<Change>,
    /// The whole span.
    span: Change,
    /// Whether `steady` and `iteration` leave out what recording added.
    without_recording: bool,
    /// What `--fail-over` decided; null without it.
    gate: Option<Gate>,
    /// Commands, by name.
    commands: Vec<Row>,
    /// Commands, by name and line.
    commands_by_line: Vec<Row>,
    /// The host's waits, by function and line.
    waits: Vec<Row>,
    /// Waits between queues, by the two commands' names and the waiting command's line.
    queue_waits: Vec<Row>,
}

/// How one time differs between the sides.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Change {
    /// In the old runs.
    old: Times,
    /// In the new runs.
    new: Times,
    /// How much longer the new median is; null if only the old one is 0.
    growth_percent: Option<f64>,
    /// The growth that noise alone could give; null for one run a side, unless a loop covers this time.
    noise_percent: Option<f64>,
    /// What that rests on.
    noise_basis: Option<NoiseBasis>,
    /// What the change amounts to.
    verdict: Direction,
}

/// One time in each run of a side.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Times {
    /// The median of the runs.
    median_ns: Ns,
    /// The shortest.
    min_ns: Ns,
    /// The longest.
    max_ns: Ns,
    /// Each, in the order in which the traces were given.
    runs_ns: Vec<Ns>,
}

/// The result of `--fail-over`.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Gate {
    /// The time that it judged.
    on: Measure,
    /// The growth that it allows.
    limit_percent: f64,
    /// What it decided.
    outcome: Outcome,
}

/// The totals of one run.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Run<'a> {
    /// Its trace, as it was given.
    trace: &'a str,
    /// From the first enqueue to the last command's end or wait's return.
    span_ns: Ns,
    /// Whether the commands' times were measured.
    basis: Basis,
    /// How much the trace holds.
    counts: Counts,
    /// Nanoseconds on the critical path, by what they were spent on. They sum to `span_ns`.
    critical_path: BTreeMap<Category, Ns>,
    /// How far transfers overlapped kernels.
    overlap: Overlap,
    /// The devices that ran its commands.
    devices: Vec<Device<'a>>,
}

/// A device and its driver. Two cards of one model under one driver are listed once.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Device<'a> {
    /// `CL_DEVICE_NAME`.
    name: &'a str,
    /// `CL_DEVICE_MAX_COMPUTE_UNITS`.
    compute_units: u32,
    /// `CL_DRIVER_VERSION`.
    driver: &'a str,
    /// `CL_PLATFORM_NAME`.
    platform: &'a str,
    /// `CL_PLATFORM_VERSION`.
    platform_version: &'a str,
}

/// The same commands or waits in both runs.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Row {
    /// A command's name, a blocking function's, or `blur after write` for a wait between queues.
    name: String,
    /// The whole C++ name of a kernel whose `name` is mangled.
    #[serde(skip_serializing_if = "Option::is_none")]
    demangled: Option<String>,
    /// Only for commands: their kind, which tells a kernel named `copy` from buffer copies.
    #[serde(skip_serializing_if = "Option::is_none")]
    kind: Option<&'static str>,
    /// `kept`, `new` or `vanished`.
    status: &'static str,
    /// In the old run; null if it is new.
    old: Option<Totals>,
    /// In the new run; null if it has vanished.
    new: Option<Totals>,
}

/// One run's side of a row.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Totals {
    /// How many there were.
    count: usize,
    /// How long the commands ran, or the host was blocked; 0 for waits between queues.
    time_ns: Ns,
    /// The line; null if the row sums all lines.
    site: Option<Site>,
}

impl<'a> Comparison<'a> {
    pub fn new(diff: &Diff<'a>, on: Measure, gate: Option<(f64, Outcome)>) -> Self {
        let change = |measure| diff.change(measure).map(Change::new);
        let [steady, span] =
            [Measure::Steady, Measure::Span].map(|it| change(it).expect("every run has it"));
        let rows = |pairs: &[Pair]| pairs.iter().map(|pair| Row::new(diff, pair)).collect();
        let obstacles = Vec::from_iter(diff.obstacles().iter().map(ToString::to_string));
        Self {
            old: Run::new(diff.old),
            new: Run::new(diff.new),
            comparable: obstacles.is_empty(),
            obstacles,
            growth_percent: span.growth_percent,
            steady,
            iteration: change(Measure::Iteration),
            span,
            without_recording: diff.unrecorded,
            gate: gate.map(|(limit_percent, outcome)| Gate { on, limit_percent, outcome }),
            commands: rows(&diff.names),
            commands_by_line: rows(&diff.lines),
            waits: rows(&diff.waits),
            queue_waits: rows(&diff.queue_waits),
        }
    }
}

impl Change {
    fn new(change: &explain::Change) -> Self {
        let [old, new] = [&change.old, &change.new].map(|times| Times {
            median_ns: times.median(),
            min_ns: times.least(),
            max_ns: times.most(),
            runs_ns: times.runs.clone(),
        });
        let (noise_percent, noise_basis) = change.noise.unzip();
        let growth_percent = Some(change.growth()).filter(|growth| growth.is_finite());
        Self { old, new, growth_percent, noise_percent, noise_basis, verdict: change.direction() }
    }
}

impl<'a> Run<'a> {
    fn new(profile: &'a Profile) -> Self {
        let devices = profile.devices.iter().map(|device| Device {
            name: &device.name,
            compute_units: device.compute_units,
            driver: &device.driver,
            platform: &device.platform,
            platform_version: &device.platform_version,
        });
        Self {
            trace: &profile.trace,
            span_ns: profile.span,
            basis: profile.basis,
            counts: profile.counts.into(),
            critical_path: Category::ALL.into_iter().zip(profile.path).collect(),
            overlap: profile.overlap.into(),
            devices: devices.collect(),
        }
    }
}

impl Row {
    fn new(diff: &Diff, pair: &Pair) -> Self {
        let totals = |entry: &Entry| Totals {
            count: entry.count,
            time_ns: entry.time,
            site: entry.site.as_ref().map(Site::new),
        };
        let (name, demangled, kind) = match pair.subject {
            Subject::Commands(name) => {
                (name.text.clone(), diff.spellings.demangled(name), Some(name.kind.name()))
            }
            other => (diff.name(other, Spellings::key), None, None),
        };
        Self {
            name,
            demangled: demangled.map(Into::into),
            kind,
            status: status(pair),
            old: pair.old.map(totals),
            new: pair.new.map(totals),
        }
    }
}
