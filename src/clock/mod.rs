//! Puts device times on the host's axis, and judges and repairs them.
//!
//! Afterwards no command starts before its call or before what it waits for has ended, and none
//! ends after a wait that covers it, unless the trace disproves that wait. `docs/clocks.md`
//! gives the method.

mod device;
mod estimate;
mod fit;
mod floor;
mod held;
mod notes;
mod origins;
mod precedence;
mod readings;
mod reconcile;
mod runs;
mod settling;
mod shapes;
mod wrap;

use crate::diagnostic::DeviceNote;
use crate::graph::{Graph, Node, NodeId, State};
use crate::model::{CommandId, DeviceId, Function, Kind, Model, Ns, Timing, WaitId};
pub(crate) use estimate::EarlierLengths;
pub(crate) use floor::Floor;
use index_vec::{IndexVec, index_vec};
pub(crate) use notes::{Clocks, Notes};
use serde::Serialize;
pub(crate) use settling::is_pending;

/// No two true times of one trace are this far apart (over a year), and sums of a few such
/// lengths do not overflow.
const FAR: i64 = 1 << 55;

/// A command's four times on the host's axis, in order.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Times {
    /// When the driver took it, within its call.
    pub queued: Ns,
    /// When the driver handed it to the device; `queued` if the driver does not say.
    pub submitted: Ns,
    /// When it began to run.
    pub start: Ns,
    /// When it was done.
    pub end: Ns,
}

impl Times {
    fn end_by(&mut self, latest: Ns) {
        for time in [&mut self.queued, &mut self.submitted, &mut self.start, &mut self.end] {
            *time = latest.min(*time);
        }
    }
}

/// Where a command's times come from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Quality {
    /// The driver measured them.
    Measured,
    /// It is placed as early as the graph allows. It lasts as long as the driver said, if only its
    /// place was wrong; else as long as measured commands like it, or no time if there are none.
    Inferred,
    /// It has no times: it is not known to have completed, or timing was off.
    None,
}

impl Quality {
    /// The name that outputs use.
    pub const fn name(self) -> &'static str {
        ["measured", "inferred", "none"][self as usize]
    }
}

/// What was wrong with the times that the driver gave for a complete command.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fault {
    /// The start or the end is zero or missing.
    Zero,
    /// They never change.
    Constant,
    /// They are those of some other command.
    Stale,
    /// They are those of its whole batch.
    Shared,
    /// It ends before it starts, or runs before what it waits for.
    Backward,
    /// It may need no work, and its end was stamped after work or a wait that followed it.
    Late,
    /// They fit no clock, or lie after the command was seen complete.
    Impossible,
}

impl Fault {
    /// Every fault.
    pub const ALL: [Self; 7] = [
        Self::Zero,
        Self::Constant,
        Self::Stale,
        Self::Shared,
        Self::Backward,
        Self::Late,
        Self::Impossible,
    ];

    /// The name that outputs use.
    pub const fn name(self) -> &'static str {
        ["zero", "constant", "stale", "shared", "backward", "late", "impossible"][self as usize]
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum TimeStatus {
    Measured,
    Faulty(Fault),
    /// Its length may be true, but not its place.
    Unplaced(Fault),
    /// Complete, but the driver was never asked for its times, or they are of no use alone.
    NotCollected,
    NoTimes,
}

/// How far a device's times can be trusted.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub(crate) enum Health {
    /// Nothing was wrong with them.
    #[default]
    Ok,
    /// The counter was mended, or some commands' times were set aside.
    Repaired,
    /// None of them could be used.
    Unusable,
}

impl Health {
    /// The name that outputs use.
    pub const fn name(self) -> &'static str {
        ["ok", "repaired", "unusable"][self as usize]
    }
}

/// What was found of one device's clock.
#[derive(Debug, Clone, Default)]
pub(crate) struct DeviceClock {
    /// The verdict.
    pub health: Health,
    /// How far its times may lie from the truth on the host's axis; `None` with no fit.
    /// Durations are not affected.
    pub uncertainty: Option<Ns>,
    /// How much faster than the host's it runs, in parts per million; 0 if the run does not show.
    pub drift_ppm: f64,
    /// The width of its counter, if that wrapped.
    pub wrapped_bits: Option<u32>,
    /// How often it was set during the run.
    pub steps: usize,
    /// How many of its commands have measured times.
    pub measured: usize,
    /// How many have inferred ones.
    pub inferred: usize,
    /// How many of those are kernels or transfers.
    pub inferred_work: usize,
    /// Whether earlier batches of the trace showed how long its commands run.
    pub has_earlier_lengths: bool,
    /// How many of the inferred ones keep the length that the driver gave.
    pub unplaced: usize,
    /// How many commands had each fault that occurred.
    pub faults: Vec<(Fault, usize)>,
    /// What was repaired or unusable.
    pub notes: Vec<DeviceNote>,
}

impl DeviceClock {
    /// Whether anything is known of how long its commands ran.
    pub fn has_lengths(&self) -> bool {
        self.measured + self.unplaced > 0 || self.has_earlier_lengths
    }
}

/// `END` less `START` as the driver gave them, at the host's rate; 0 where they were of no use.
type Lengths = IndexVec<CommandId, Ns>;

/// Every command's times, and what is known of each device's clock.
#[derive(Debug)]
pub struct Clock {
    times: IndexVec<CommandId, Times>,
    statuses: IndexVec<CommandId, TimeStatus>,
    hubs: Vec<Ns>,
    fits: IndexVec<DeviceId, device::Fitted>,
    floors: IndexVec<DeviceId, Floor>,
    /// The measured lengths that were cut to fit the order, and by how much.
    cuts: Vec<(CommandId, Ns)>,
    disproved: Vec<WaitId>,
    found: Clocks,
}

impl Clock {
    /// Fits each device's clock and places every command.
    pub(crate) fn new(model: &Model, graph: &Graph) -> Self {
        Self::after(model, graph, &mut EarlierLengths::default())
    }

    /// The same for a batch, in which some sort of command may never be timed.
    pub(crate) fn after(model: &Model, graph: &Graph, earlier: &mut EarlierLengths) -> Self {
        let status = |id: CommandId| match graph.state(id) {
            _ if model.commands[id].is_past => TimeStatus::NoTimes,
            State::Complete if timing_of(model, id) != Timing::Off => TimeStatus::NotCollected,
            _ => TimeStatus::NoTimes,
        };
        let mut clock = Self {
            times: index_vec![Times::default(); model.commands.len()],
            statuses: model.commands.indices().map(status).collect(),
            hubs: Vec::new(),
            fits: IndexVec::new(),
            floors: IndexVec::new(),
            cuts: Vec::new(),
            disproved: Vec::new(),
            found: Clocks::default(),
        };
        let (fits, lengths) = device::fit_all(model, graph, &mut clock);
        clock.floors = floor::find(model, &clock, &earlier.floors);
        precedence::trust_work(model, graph, &fits, &mut clock);
        reconcile::reconcile(model, graph, &fits, &lengths, earlier, &mut clock);
        clock.cuts = notes::cuts(model, &fits, &lengths, &clock);
        clock.fits = fits;
        clock.found = Notes::of_all(model, &clock).finish(model);
        for (id, device) in clock.found.devices.iter_mut_enumerated() {
            device.has_earlier_lengths = device.health != Health::Unusable && earlier.has(id);
        }
        earlier.learn(model, &clock, &lengths);
        clock
    }

    /// A command's times, unless its [`quality`](Self::quality) is `None`.
    #[inline]
    pub fn times(&self, command: CommandId) -> Option<Times> {
        (self.statuses[command] != TimeStatus::NoTimes).then(|| self.times[command])
    }

    /// A command's times; for one that has none, the earliest moment at which it could have run.
    #[inline]
    pub(crate) fn placed(&self, command: CommandId) -> Times {
        self.times[command]
    }

    /// Where a command's times come from.
    #[inline]
    pub fn quality(&self, command: CommandId) -> Quality {
        match self.statuses[command] {
            TimeStatus::Measured => Quality::Measured,
            TimeStatus::Faulty(_) | TimeStatus::Unplaced(_) | TimeStatus::NotCollected => {
                Quality::Inferred
            }
            TimeStatus::NoTimes => Quality::None,
        }
    }

    /// Why the driver's times for a command were set aside, if they were.
    pub(crate) fn fault(&self, command: CommandId) -> Option<Fault> {
        match self.statuses[command] {
            TimeStatus::Faulty(fault) | TimeStatus::Unplaced(fault) => Some(fault),
            _ => None,
        }
    }

    fn is_unplaced(&self, command: CommandId) -> bool {
        matches!(self.statuses[command], TimeStatus::Unplaced(_))
    }

    /// When a node was done, with commands as [`placed`](Self::placed). `None` for a wait that
    /// never returned, a user event that was never set and an unknown event.
    #[inline]
    pub(crate) fn done(&self, model: &Model, node: Node) -> Option<Ns> {
        match node {
            Node::Command(command) => Some(self.times[command].end),
            Node::Hub(hub) => self.hubs.get(hub).copied(),
            _ => node.host_time(model),
        }
    }

    /// When the last thing that a node is sure to wait for was done.
    fn ready(&self, model: &Model, graph: &Graph, node: NodeId) -> Ns {
        let edges = graph.incoming(node).filter(|edge| edge.kind.is_guaranteed());
        edges.filter_map(|edge| self.done(model, graph.node(edge.from))).max().unwrap_or(0)
    }

    /// What was found of a device's clock.
    pub(crate) fn device(&self, device: DeviceId) -> &DeviceClock {
        &self.found.devices[device]
    }

    /// What was found of all of them.
    pub(crate) fn found(&self) -> &Clocks {
        &self.found
    }

    /// The waits that returned before their commands were done, in order.
    pub(crate) fn disproved_waits(&self) -> &[WaitId] {
        &self.disproved
    }

    /// Whether a wait returned before its commands were done.
    pub(crate) fn is_disproved(&self, wait: WaitId) -> bool {
        self.disproved.binary_search(&wait).is_ok()
    }
}

fn timing_of(model: &Model, command: CommandId) -> Timing {
    let context = model.queues[model.commands[command].queue].context;
    model.processes[model.contexts[context].process].timing
}

/// Whether a command is sure to run on the device, which then stamps it. Markers do not, and a map,
/// an unmap or a migration may have nothing to move; drivers make their times up.
fn surely_runs(model: &Model, command: CommandId) -> bool {
    match model.commands[command].kind {
        Kind::Kernel | Kind::Read | Kind::Write | Kind::Copy | Kind::Fill => true,
        Kind::Other => model.call_of(command).function == Function::clEnqueueCommandBufferKHR,
        _ => false,
    }
}

/// When a command's status was read.
fn seen(model: &Model, command: CommandId) -> Ns {
    model.commands[command].outcome.map_or(0, |outcome| outcome.seen)
}

/// A command's four times as the driver gave them.
fn raw(model: &Model, command: CommandId) -> [u64; 4] {
    model.commands[command].outcome.map_or([0; 4], |outcome| outcome.times)
}

fn device_of(model: &Model, command: CommandId) -> DeviceId {
    model.queues[model.commands[command].queue].device
}
