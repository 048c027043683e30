//! Judges what one device said of its commands, before any clock is fitted.

use super::{FAR, Fault, TimeStatus, Times, shapes, wrap::NarrowCounter};
use crate::model::{CommandId, Model, Ns};
use index_vec::IndexVec;

/// Stands for a `QUEUED` or `SUBMIT` that the driver did not give.
pub(super) const ABSENT: i64 = i64::MIN;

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
    let raw = |id: CommandId| super::raw(model, id);
    let mut sift = |usable: &mut Vec<_>, test: &mut dyn FnMut(CommandId) -> Option<Fault>| {
        usable.retain(|&id| {
            statuses[id] = test(id).map_or(TimeStatus::Measured, TimeStatus::Faulty);
            statuses[id] == TimeStatus::Measured
        })
    };
    sift(&mut usable, &mut |id| match raw(id) {
        [_, _, 0, _] | [_, _, _, 0] => Some(Fault::Zero),
        [.., end] if end <= 3 => Some(Fault::Constant),
        _ => None,
    });
    for (find, fault) in shapes::ALL {
        let mut found = find(model, &usable);
        if !found.is_empty() {
            found.sort_unstable();
            sift(&mut usable, &mut |id| found.binary_search(&id).is_ok().then_some(fault));
        }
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
        (reading.end < reading.start).then_some(Fault::Backward)
    });
    let resolution = resolution(usable.iter().map(|&id| times[id]));
    Readings { usable, counter, resolution }
}

/// A time amid the others, which a few wild ones do not move.
fn origin(commands: &[CommandId], raw: impl Fn(CommandId) -> [u64; 4]) -> u64 {
    let mut starts: Vec<u64> =
        commands.iter().step_by(commands.len() / 16 + 1).map(|&id| raw(id)[2]).collect();
    starts.sort_unstable();
    starts.get(starts.len() / 2).copied().unwrap_or(0)
}

/// Only the low bits are kept, so that a second clock whose origin is decades away is still in range.
fn counted_from(origin: u64, raw: [u64; 4]) -> Option<Times> {
    let spare = FAR.leading_zeros();
    let near = |time: u64| (time.wrapping_sub(origin) << spare) as i64 >> spare;
    let given = |time: u64| if time == 0 { ABSENT } else { near(time) };
    let length = raw[3].checked_signed_diff(raw[2]).filter(|it| (-FAR..FAR).contains(it))?;
    let start = near(raw[2]);
    Some(Times { queued: given(raw[0]), submitted: given(raw[1]), start, end: start + length })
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
