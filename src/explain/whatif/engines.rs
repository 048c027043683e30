//! What a device can run at once.

use crate::model::{Command, Device, Kind, Model, Ns};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

/// A device's compute units, and its ways up and down.
const ENGINES_EACH: usize = 3;

/// What a command holds while it runs.
#[derive(Debug, Clone, Copy)]
pub(super) struct Demand {
    engine: u32,
    pub units: u32,
}

impl Demand {
    pub fn of(model: &Model, command: &Command) -> Option<Self> {
        let id = model.queues[command.queue].device;
        let device = &model.devices[id];
        let (engine, units) = match command.kind {
            Kind::Marker | Kind::Barrier | Kind::Wait => return None,
            Kind::Kernel => (0, groups(model, command, device).min(units(device).into()) as u32),
            kind if kind.is_transfer() && device.cpu => (0, 1),
            Kind::Write | Kind::Unmap => (1, 1),
            Kind::Read | Kind::Map => (2, 1),
            _ => (0, units(device)),
        };
        Some(Self { engine: (id.index() * ENGINES_EACH + engine) as u32, units })
    }
}

fn units(device: &Device) -> u32 {
    device.compute_units.clamp(1, 1 << 16)
}

fn groups(model: &Model, command: &Command, device: &Device) -> u64 {
    let Some(size) = command.work_size.map(|size| model.work_sizes[size]) else { return 1 };
    let product = |sizes: [u64; 3]| {
        sizes.into_iter().fold(1, |all: u64, size| all.saturating_mul(size.max(1)))
    };
    let chosen_by_driver = if device.cpu { 64 } else { 256 };
    product(size.global).div_ceil(if size.local[0] == 0 {
        chosen_by_driver
    } else {
        product(size.local)
    })
}

#[derive(Debug, Clone, Default)]
struct Engine {
    free: u64,
    /// The ends of the commands that hold the other units.
    running: BinaryHeap<Reverse<(Ns, u32)>>,
    last_start: Ns,
}

/// Every device's engines. They serve commands in the order in which those become ready.
#[derive(Debug, Clone)]
pub(super) struct Engines(Vec<Engine>);

impl Engines {
    /// Each engine is as large as its device says, or as these commands show it to be.
    pub fn new(model: &Model, ran: impl Iterator<Item = (Demand, Ns, Ns)>) -> Self {
        let sizes = model.devices.iter().flat_map(|device| [units(device), 1, 1]);
        let mut engines: Vec<_> =
            sizes.map(|size| Engine { free: size.into(), ..Engine::default() }).collect();
        let changes = |(demand, start, end): (Demand, _, _)| {
            [
                (demand.engine, start, i64::from(demand.units)),
                (demand.engine, end, -i64::from(demand.units)),
            ]
        };
        let mut steps: Vec<_> = ran.filter(|it| it.2 > it.1).flat_map(changes).collect();
        steps.sort();
        for steps in steps.chunk_by(|a, b| a.0 == b.0) {
            let engine = &mut engines[steps[0].0 as usize];
            engine.free = engine.free.max(usual_load(steps));
        }
        Self(engines)
    }

    /// When a command that is ready gets what it needs, which it then holds for a while.
    pub fn take(&mut self, demand: Demand, ready: Ns, length: Ns) -> Ns {
        let engine = &mut self.0[demand.engine as usize];
        let mut start = ready.max(engine.last_start);
        while engine.free < demand.units.into()
            && let Some(Reverse((end, units))) = engine.running.pop()
        {
            (start, engine.free) = (start.max(end), engine.free + u64::from(units));
        }
        engine.free -= u64::from(demand.units);
        engine.running.push(Reverse((start.saturating_add(length), demand.units)));
        engine.last_start = start;
        start
    }
}

/// The load that an engine exceeded for at most a tenth of its busy time. Commands overlap
/// briefly as one drains and the next begins, which shows no room.
fn usual_load(steps: &[(u32, Ns, i64)]) -> u64 {
    let (mut time_at, mut load) = (BTreeMap::<i64, Ns>::new(), 0);
    for pair in steps.windows(2) {
        load += pair[0].2;
        if load > 0 {
            *time_at.entry(load).or_default() += pair[1].1 - pair[0].1;
        }
    }
    let mut spare = time_at.values().sum::<Ns>() / 10;
    let usual = time_at.into_iter().rev().find(|(_, time)| {
        spare -= time;
        spare < 0
    });
    usual.map_or(0, |(load, _)| load as u64)
}
