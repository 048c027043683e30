//! The likely length of a command that has no measured times, from those like it that have.

use super::{Clock, Floor, Lengths, Quality, device_of};
use crate::graph::Graph;
use crate::model::{CommandId, DeviceId, Model, NameId, Ns, Timing, WorkSizeId};
use crate::wire::size_class;
use index_vec::IndexVec;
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

/// How the measured lengths of a class vary.
#[derive(Clone, Copy, Default)]
pub(super) struct Spread {
    pub variance: f64,
    pub longest: Ns,
}

/// The measured commands of a class. A first run is often slow and always timed, so it counts only
/// where it is alone.
#[derive(Default)]
struct Measured {
    /// In order, each with the sum of the lengths up to it.
    sums: Vec<(CommandId, f64)>,
    squares: f64,
    longest: Ns,
}

pub(super) struct Estimates(FxHashMap<Class, Measured>);

/// What the batches of a trace have shown so far, for those in which some class is never timed.
#[derive(Clone, Default)]
pub(crate) struct EarlierLengths {
    /// The latest estimate for each class.
    lengths: FxHashMap<Class, Ns>,
    pub(super) floors: IndexVec<DeviceId, Floor>,
}

impl EarlierLengths {
    /// Beyond this many classes, exact sizes are forgotten.
    const MOST_CLASSES: usize = 1 << 14;

    pub(super) fn has(&self, device: DeviceId) -> bool {
        self.lengths.keys().any(|class| class.0 == device)
    }

    /// Learns from a batch whose own times nobody asks for.
    pub fn skip(&mut self, model: &Model, graph: &Graph) {
        if is_sampled(model) {
            Clock::after(model, graph, self);
        }
    }

    pub(super) fn learn(&mut self, model: &Model, clock: &Clock, given: &Lengths) {
        if model.part.is_last || !is_sampled(model) {
            return;
        }
        if self.lengths.len() > Self::MOST_CLASSES {
            self.lengths.retain(|class, _| !matches!(class.2, Size::Exactly(..)));
        }
        let (known, end) = (Estimates::measured(model, clock, given), model.commands.next_idx());
        self.lengths.extend(known.0.into_iter().map(|(class, it)| (class, it.mean_near(end))));
        self.floors.clone_from(&clock.floors);
    }
}

impl Measured {
    fn mean_near(&self, id: CommandId) -> Ns {
        let sums = &self.sums[..];
        if let &[(_, only)] = sums {
            return only as Ns;
        }
        let next = sums.partition_point(|&(other, _)| other < id);
        let before_first = next.saturating_sub(NEIGHBOURS + 1);
        let last = (next + NEIGHBOURS).min(sums.len()) - 1;
        ((sums[last].1 - sums[before_first].1) / (last - before_first) as f64) as Ns
    }
}

fn is_sampled(model: &Model) -> bool {
    model.processes.iter().any(|it| matches!(it.timing, Timing::Auto | Timing::Sampled))
}

fn work(model: &Model) -> impl Iterator<Item = CommandId> {
    model.commands.indices().filter(|&id| model.commands[id].kind.is_work())
}

impl Estimates {
    /// Gives nothing if no command needs an estimate or none can be made.
    pub fn new(
        model: &Model,
        clock: &Clock,
        given: &Lengths,
        earlier: &EarlierLengths,
    ) -> Option<Self> {
        work(model).find(|&id| clock.quality(id) == Quality::Inferred)?;
        let mut known = Self::measured(model, clock, given).0;
        for (&class, &length) in &earlier.lengths {
            let only = vec![(CommandId::new(0), length as f64)];
            known.entry(class).or_insert(Measured { sums: only, ..Measured::default() });
        }
        (!known.is_empty()).then_some(Self(known))
    }

    fn measured(model: &Model, clock: &Clock, given: &Lengths) -> Self {
        let mut known = FxHashMap::<Class, Measured>::default();
        for id in work(model) {
            let length = match clock.quality(id) {
                Quality::Measured => clock.times[id].end - clock.times[id].start,
                _ if clock.is_unplaced(id) => given[id],
                _ => continue,
            };
            for class in classes(model, id) {
                let Measured { sums, squares, longest } = known.entry(class).or_default();
                if !sums.is_empty() {
                    (*squares, *longest) =
                        (*squares + (length as f64).powi(2), length.max(*longest));
                }
                sums.push((id, sums.last().map_or(0.0, |&(_, sum)| sum) + length as f64));
            }
        }
        Self(known)
    }

    fn closest(&self, model: &Model, id: CommandId) -> Option<&Measured> {
        classes(model, id).iter().find_map(|class| self.0.get(class))
    }

    /// A mean, so that totals come out right.
    pub fn length(&self, model: &Model, id: CommandId) -> Ns {
        self.closest(model, id).map_or(0, |it| it.mean_near(id))
    }

    pub fn spread(&self, model: &Model, id: CommandId) -> Spread {
        let Some(Measured { sums, squares, longest }) = self.closest(model, id) else {
            return Spread::default();
        };
        let count = (sums.len() - 1).max(1) as f64;
        let mean = (sums[sums.len() - 1].1 - sums[0].1) / count;
        Spread { variance: (squares / count - mean * mean).max(0.0), longest: *longest }
    }

    /// Whether a kernel or transfer of the same name and size was measured before this one.
    pub fn is_repeat(&self, model: &Model, id: CommandId) -> bool {
        self.closest(model, id).is_some_and(|it| it.sums[0].0 < id)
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
