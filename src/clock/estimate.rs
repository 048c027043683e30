//! The likely length of a command that has no measured times, from those like it that have.

use super::{Clock, Quality, device_of};
use crate::model::{CommandId, DeviceId, Model, NameId, Ns, WorkSizeId};
use crate::wire::size_class;
use rustc_hash::FxHashMap;

/// How many measured commands on each side of a command count for it. How many are timed changes
/// as the run goes, so a mean of them all would favour some parts of it.
const NEIGHBOURS: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Size {
    Exactly(Option<WorkSizeId>, u64),
    /// Sampled alike.
    About(u32),
    Any,
}

/// Commands of one name on one device.
type Class = (DeviceId, NameId, Size);

/// For each class, its measured commands in order, each with the sum of the lengths up to it.
pub(super) struct Estimates(FxHashMap<Class, Vec<(CommandId, f64)>>);

impl Estimates {
    /// Gives nothing if no command needs an estimate or none can be made.
    pub fn new(model: &Model, clock: &Clock) -> Option<Self> {
        let having = |quality| {
            let work = |&id: &CommandId| model.commands[id].kind.is_work();
            model.commands.indices().filter(move |&id| clock.quality(id) == quality).filter(work)
        };
        having(Quality::Inferred).next()?;
        let mut known = FxHashMap::<Class, Vec<_>>::default();
        for id in having(Quality::Measured) {
            let length = (clock.times[id].end - clock.times[id].start) as f64;
            for class in classes(model, id) {
                let sums = known.entry(class).or_default();
                sums.push((id, sums.last().map_or(0.0, |&(_, sum)| sum) + length));
            }
        }
        (!known.is_empty()).then_some(Self(known))
    }

    /// A mean, so that totals come out right. A first run is often slow and always timed, so it
    /// counts only where it is alone.
    pub fn length(&self, model: &Model, id: CommandId) -> Ns {
        match classes(model, id).iter().find_map(|class| self.0.get(class)).map(Vec::as_slice) {
            None => 0,
            Some(&[(_, only)]) => only as Ns,
            Some(sums) => {
                let next = sums.partition_point(|&(other, _)| other < id);
                let before_first = next.saturating_sub(NEIGHBOURS + 1);
                let last = (next + NEIGHBOURS).min(sums.len()) - 1;
                ((sums[last].1 - sums[before_first].1) / (last - before_first) as f64) as Ns
            }
        }
    }
}

/// The closest first.
fn classes(model: &Model, id: CommandId) -> [Class; 3] {
    let (command, device) = (&model.commands[id], device_of(model, id));
    let amount = command.work_size.map_or(command.bytes, |size| {
        model.work_sizes[size].global.iter().fold(1, |items, &it| it.max(1).saturating_mul(items))
    });
    [Size::Exactly(command.work_size, command.bytes), Size::About(size_class(amount)), Size::Any]
        .map(|size| (device, command.name, size))
}
