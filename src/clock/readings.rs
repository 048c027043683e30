//! Judges what one device said of its commands, before any clock is fitted.

use super::{FAR, Fault, TimeStatus, Times, fit::Anchor, held::Holds, wrap::NarrowCounter};
use crate::model::{CommandId, Model, Ns};
use index_vec::IndexVec;
use rustc_hash::FxHashMap;

/// Stands for a `QUEUED` or `SUBMIT` that the driver did not give.
pub(super) const ABSENT: i64 = i64::MIN;
/// How far `START` may precede `QUEUED` where the two come from different clocks.
const CROSSING: i64 = 20_000;

/// What is known of a device's counter once its readings are judged.
#[derive(Debug, Default)]
pub(super) struct Readings {
    /// The commands whose times may be true, in order.
    pub usable: Vec<CommandId>,
    /// The counter, if it is cut short.
    pub counter: Option<NarrowCounter>,
    /// The least step of the counter.
    pub resolution: Ns,
}

/// Judges the complete commands of one device. The usable ones get their times, still on the
/// device's clock but counted from a nearby origin and unwrapped.
pub(super) fn judge(
    model: &Model,
    mut usable: Vec<CommandId>,
    times: &mut IndexVec<CommandId, Times>,
    statuses: &mut IndexVec<CommandId, TimeStatus>,
) -> Readings {
    let raw = |id: CommandId| model.commands[id].outcome.map_or([0; 4], |outcome| outcome.times);
    let mut sift = |usable: &mut Vec<_>, test: &mut dyn FnMut(CommandId) -> Option<Fault>| {
        usable.retain(|&id| {
            statuses[id] = test(id).map_or(TimeStatus::Measured, TimeStatus::Faulty);
            statuses[id] == TimeStatus::Measured
        })
    };
    let (mut last, mut any_unqueued, mut repeats) = ([0; 4], false, Vec::new());
    sift(&mut usable, &mut |id| match raw(id) {
        [_, _, 0, _] | [_, _, _, 0] => Some(Fault::Zero),
        [.., end] if end <= 3 => Some(Fault::Constant),
        reading @ [queued, _, start, end] => {
            any_unqueued |= queued == 0;
            if std::mem::replace(&mut last, reading) == reading && start != end {
                repeats.push(id);
            }
            None
        }
    });
    if stands_still(usable.iter().map(|&id| raw(id))) {
        sift(&mut usable, &mut |_| Some(Fault::Constant));
    }
    if any_unqueued || !repeats.is_empty() {
        let owners = owners(&usable, raw);
        sift(&mut usable, &mut |id| {
            let [queued, _, start, end] = raw(id);
            let borrowed = queued == 0 && owners.get(&(start, end)) != Some(&id);
            (borrowed || repeats.binary_search(&id).is_ok()).then_some(Fault::Stale)
        });
    }

    let mut counter = NarrowCounter::of(usable.iter().map(|&id| raw(id)));
    let origin = origin(&usable, raw);
    sift(&mut usable, &mut |id| {
        let reading = match &mut counter {
            Some(counter) => Some(counter.unwrap(raw(id), model.call_of(id))),
            None => counted_from(origin, raw(id)),
        };
        let Some(reading) = reading else { return Some(Fault::Impossible) };
        times[id] = reading;
        (reading.end < reading.start || reading.start + CROSSING < reading.queued)
            .then_some(Fault::Backward)
    });
    let resolution = resolution(usable.iter().map(|&id| times[id]));
    Readings { usable, counter, resolution }
}

/// Whether every command has the same times, or a lone one the same time throughout.
fn stands_still(mut readings: impl ExactSizeIterator<Item = [u64; 4]>) -> bool {
    let lone = readings.len() == 1;
    readings.next().is_some_and(|first| match lone {
        true => first[0] == first[3],
        false => readings.all(|other| other[2..] == first[2..]),
    })
}

/// For each start and end given without a `QUEUED`, the command that they truly belong to: one
/// that has a `QUEUED`, or else the first to show them.
fn owners(
    commands: &[CommandId],
    raw: impl Fn(CommandId) -> [u64; 4],
) -> FxHashMap<(u64, u64), CommandId> {
    let mut owners = FxHashMap::default();
    for &id in commands {
        if let [0, _, start, end] = raw(id) {
            owners.entry((start, end)).or_insert(id);
        }
    }
    for &id in if owners.is_empty() { &[] } else { commands } {
        if let [1..=u64::MAX, _, start, end] = raw(id) {
            owners.entry((start, end)).and_modify(|owner| *owner = id);
        }
    }
    owners
}

/// A time amid the others, which a few wild ones do not move.
fn origin(commands: &[CommandId], raw: impl Fn(CommandId) -> [u64; 4]) -> u64 {
    let mut starts: Vec<u64> =
        commands.iter().step_by(commands.len() / 16 + 1).map(|&id| raw(id)[2]).collect();
    starts.sort_unstable();
    starts.get(starts.len() / 2).copied().unwrap_or(0)
}

fn counted_from(origin: u64, raw: [u64; 4]) -> Option<Times> {
    let near =
        |time: u64| Some(time.wrapping_sub(origin) as i64).filter(|t| (-FAR..FAR).contains(t));
    let given = |time: u64| near(time).filter(|_| time != 0).unwrap_or(ABSENT);
    Some(Times {
        queued: given(raw[0]),
        submitted: given(raw[1]),
        start: near(raw[2])?,
        end: near(raw[3])?,
    })
}

/// The greatest common divisor of the steps between readings, given enough to tell.
fn resolution(readings: impl ExactSizeIterator<Item = Times>) -> Ns {
    let (mut divisor, mut last, enough) = (0, None, readings.len() >= 2);
    for time in readings.take(256).flat_map(|times| [times.start, times.end]) {
        let mut step = last.replace(time).map_or(0, |last| (time - last).abs());
        while step != 0 {
            (divisor, step) = (step, divisor % step);
        }
    }
    if enough && divisor <= 16_000_000 { divisor.max(1) } else { 1 }
}

/// What pins the device's clock to the host's: each `QUEUED` lies within its call. Where the
/// driver gives none, each `START` lies between its release and the reading of its status.
pub(super) fn anchors(
    model: &Model,
    usable: &[CommandId],
    holds: &Holds,
    times: &IndexVec<CommandId, Times>,
) -> Vec<Anchor> {
    let any_queued = usable.iter().any(|&id| times[id].queued != ABSENT);
    let mut anchors: Vec<Anchor> = Vec::new();
    for &id in usable {
        let (call, Times { queued, start, .. }) = (model.call_of(id), times[id]);
        // Thousands in a row say no more than a few.
        if anchors.len() > 4096 && call.start - anchors[anchors.len() - 1].from < 100_000 {
            continue;
        }
        let seen = model.commands[id].outcome.map_or(call.start, |outcome| outcome.seen);
        let (from, until, device) = match queued {
            ABSENT if any_queued => continue,
            ABSENT => (holds.earliest_start(model, id), seen, start),
            _ => (call.start, call.end().unwrap_or(seen), queued.min(start)),
        };
        anchors.push(Anchor { from, until: until.max(from), device });
    }
    anchors.sort_by_key(|anchor| anchor.from);
    anchors
}
