//! The least length that a driver reports of a kernel, where timing one lengthens it.
//!
//! NVIDIA gives an empty kernel 5 µs, most of which is the timing itself. An untimed one takes
//! under 2 µs, so it must not be given the length of its timed fellows. Transfers have no floor.

use super::{Clock, Quality, device_of};
use crate::model::{CommandId, Device, DeviceId, Kind, Model, Ns};
use index_vec::{IndexVec, index_vec};

/// A driver's floor; 0 where timing is not known to cost anything.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Floor(pub Ns);

impl Floor {
    /// The highest that a driver is known to have.
    const HIGHEST: Ns = 9_000;
    /// Timing that costs the host less than this puts no work on the device.
    const LEAST_COST: Ns = 2_000;

    /// Lengths below this say more about the timing than about the command.
    fn reach(self) -> Ns {
        (3 * self.0).min(20_000)
    }

    /// Whether a measured length is only an upper limit.
    pub fn is_near(self, length: Ns) -> bool {
        length < self.reach()
    }

    /// How long a timed kernel would have kept the device. On an H100 with a floor of 5.6 µs, one
    /// holds the next up by 3.3 µs, and an empty one is 4 µs too long.
    pub fn without_timing(self, length: Ns) -> Ns {
        shortened(length, self.0 * 7 / 10)
    }

    /// The length to give an untimed command whose timed fellows have this one. Far from the floor
    /// the two are the same, so that totals do not depend on how many were timed.
    pub(super) fn untimed(self, length: Ns) -> Ns {
        if !self.is_near(length) {
            return length;
        }
        let nearness = (self.reach() - length) as f64 / (self.reach() - self.0) as f64;
        // A little more than timing is thought to add, so that any error leaves the device idle.
        shortened(length, ((self.0 * 8 / 10) as f64 * nearness.min(1.0)) as Ns)
    }
}

/// Behind other work a kernel is reported as little as half the floor long, and less of that is timing.
fn shortened(length: Ns, by: Ns) -> Ns {
    (length - by).max(length / 4)
}

/// A CPU's driver only reads a clock.
fn timing_cost(device: &Device) -> Ns {
    if device.cpu || device.timing_cost < Floor::LEAST_COST { 0 } else { device.timing_cost }
}

/// Timing cannot add more on the device than it costs the host, nor more than most kernels take.
pub(super) fn find(
    model: &Model,
    clock: &Clock,
    earlier: &IndexVec<DeviceId, Floor>,
) -> IndexVec<DeviceId, Floor> {
    let costs: IndexVec<DeviceId, Ns> = model.devices.iter().map(timing_cost).collect();
    let mut lengths: IndexVec<DeviceId, Vec<Ns>> = index_vec![Vec::new(); model.devices.len()];
    for (id, command) in model.commands.iter_enumerated() {
        let device = device_of(model, id);
        if command.kind == Kind::Kernel
            && costs[device] > 0
            && clock.quality(id) == Quality::Measured
        {
            lengths[device].push(clock.times[id].end - clock.times[id].start);
        }
    }
    let floor = |(device, mut lengths): (DeviceId, Vec<Ns>)| match lengths.len() {
        0 => earlier.get(device).copied().unwrap_or_default(),
        count => {
            let median = *lengths.select_nth_unstable(count / 2).1;
            Floor(median.min(costs[device]).min(Floor::HIGHEST))
        }
    };
    lengths.into_iter_enumerated().map(floor).collect()
}

impl Clock {
    /// Whether timing a command makes its device work too.
    pub(crate) fn has_dear_timing(&self, model: &Model, id: CommandId) -> bool {
        timing_cost(&model.devices[device_of(model, id)]) > 0
    }

    /// The floor under a command's length.
    pub(crate) fn floor(&self, model: &Model, id: CommandId) -> Floor {
        match model.commands[id].kind {
            Kind::Kernel => self.floors[device_of(model, id)],
            _ => Floor::default(),
        }
    }
}
