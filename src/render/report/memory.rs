//! The peak of device memory, and the lines that hold it.

use super::Results;
use crate::explain::{Holder, MemoryPeak};
use crate::model::Model;
use crate::render::terminal::{Printout, brief, moment, place};
use crate::render::words::{bytes, counted, listed, number};

/// A report of one screen has no line to spare for less.
const WORTH_A_LINE: u64 = 1 << 20;
/// How many lines a sentence names, and how many sets of devices one screen has.
const MOST_NAMED: usize = 2;

/// `24.0 MiB on NVIDIA H200 is the most that the program asked for at once, at 1.250ms`.
/// It is not yet escaped.
pub fn memory_peak(model: &Model, peak: &MemoryPeak) -> String {
    let devices = match peak.devices[..] {
        [only] if model.devices.len() == 1 => brief(&model.devices[only].name),
        [only] => format!("device {only} ({})", brief(&model.devices[only].name)),
        _ => format!("devices {} together", listed(peak.devices.iter().map(|it| it.to_string()))),
    };
    let unknown = (peak.unknown_sizes > 0)
        .then(|| format!(", besides {} of unknown size", counted(peak.unknown_sizes, "object")));
    format!(
        "{} on {devices} is the most that the program asked for at once{}, at {}{}",
        bytes(peak.bytes),
        if model.lost_calls() { " in the calls that were recorded" } else { "" },
        moment(peak.at),
        unknown.unwrap_or_default()
    )
}

/// Where some objects were made.
pub fn holder_place(model: &Model, holder: &Holder) -> String {
    holder.site.map_or("an earlier part of the run".into(), |site| place(&model.sites[site]))
}

impl Results<'_> {
    pub(super) fn memory(&self, out: &mut Printout, rows: usize) {
        let (model, mut peaks) = (self.model(), Vec::from_iter(&self.report.memory));
        if rows == usize::MAX {
            return peaks.into_iter().for_each(|peak| memory_table(out, model, peak));
        }
        peaks.retain(|peak| peak.bytes >= WORTH_A_LINE);
        peaks.sort_by_key(|peak| std::cmp::Reverse(peak.bytes));
        for peak in peaks.into_iter().take(MOST_NAMED) {
            let named = peak.holders.iter().take(MOST_NAMED);
            let named =
                named.map(|it| format!("{} from {}", bytes(it.bytes), holder_place(model, it)));
            let others = peak.holders.len().saturating_sub(MOST_NAMED);
            let others = (others > 0).then(|| counted(others, "other line"));
            let lines = listed(named.chain(others));
            out.item("Memory: ", &format!("{}: {lines}.", memory_peak(model, peak)));
        }
    }
}

fn memory_table(out: &mut Printout, model: &Model, peak: &MemoryPeak) {
    out.item("Memory: ", &format!("{}.", memory_peak(model, peak)));
    let row = |it: &Holder| vec![holder_place(model, it), number(it.objects), bytes(it.bytes)];
    out.table(&["Made at", ">objects", ">bytes"], peak.holders.iter().map(row), usize::MAX);
}
