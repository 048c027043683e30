//! The likely length of a command that has no measured times, from those like it that have.

use super::{Clock, Quality, device_of};
use crate::model::{CommandId, DeviceId, Model, NameId, Ns, WorkSizeId};
use rustc_hash::FxHashMap;

/// Commands of one name on one device, and of one size if that is given.
type Class = (DeviceId, NameId, Option<(Option<WorkSizeId>, u64)>);

#[derive(Default)]
struct Lengths {
    first: Ns,
    rest: f64,
    count: usize,
}

pub(super) struct Estimates(FxHashMap<Class, Lengths>);

impl Estimates {
    /// Gives nothing if no command needs an estimate or none can be made.
    pub fn new(model: &Model, clock: &Clock) -> Option<Self> {
        let having = |quality| {
            let work = |&id: &CommandId| model.commands[id].kind.is_work();
            model.commands.indices().filter(move |&id| clock.quality(id) == quality).filter(work)
        };
        having(Quality::Inferred).next()?;
        let mut known = FxHashMap::<Class, Lengths>::default();
        for id in having(Quality::Measured) {
            let length = clock.times[id].end - clock.times[id].start;
            for class in classes(model, id) {
                let lengths = known.entry(class).or_default();
                match lengths.count {
                    0 => lengths.first = length,
                    _ => lengths.rest += length as f64,
                }
                lengths.count += 1;
            }
        }
        (!known.is_empty()).then_some(Self(known))
    }

    /// The mean, so that totals come out right. A first run is often slow and always sampled,
    /// so it counts only where it is alone.
    pub fn length(&self, model: &Model, id: CommandId) -> Ns {
        match classes(model, id).iter().find_map(|class| self.0.get(class)) {
            None => 0,
            Some(Lengths { first, count: 1, .. }) => *first,
            Some(Lengths { rest, count, .. }) => (rest / (count - 1) as f64) as Ns,
        }
    }
}

/// The closest first.
fn classes(model: &Model, id: CommandId) -> [Class; 2] {
    let (command, device) = (&model.commands[id], device_of(model, id));
    [(device, command.name, Some((command.work_size, command.bytes))), (device, command.name, None)]
}
