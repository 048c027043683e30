//! Whether two regions share a byte.

use crate::model::Region;

/// Past this many rows, two rectangles of different pitches are not compared row by row.
const MOST_ROWS: u64 = 1 << 16;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Overlap {
    Disjoint,
    /// This byte is in both.
    At(u64),
    /// Their bounds overlap, but their rows were not compared.
    Possible,
}

/// Whether a region is one run without gaps.
pub fn is_solid(region: &Region) -> bool {
    is_regular(region) && region.bytes() == region.end() - region.offset
}

/// Whether every byte of `inner` is known to be in `outer`.
pub fn covers(outer: &Region, inner: &Region) -> bool {
    outer == inner || outer.offset <= inner.offset && inner.end() <= outer.end() && is_solid(outer)
}

/// Whether its runs ascend without overlapping or overflowing, as OpenCL requires.
fn is_regular(region: &Region) -> bool {
    let slice = Region { offset: 0, slices: 1, ..*region }.end();
    (region.rows == 1 || region.row_pitch >= region.width)
        && (region.slices == 1 || region.slice_pitch >= slice)
        && region.end() < u64::MAX
}

/// Compares two regions that are not empty, and adds the rows that it looked at to `steps`.
pub fn overlap(one: &Region, other: &Region, steps: &mut u64) -> Overlap {
    let (early, late) = if one.offset <= other.offset { (one, other) } else { (other, one) };
    if early.end() <= late.offset {
        return Overlap::Disjoint;
    }
    if !is_regular(early) || !is_regular(late) {
        return Overlap::Possible;
    }
    if is_solid(early) {
        return Overlap::At(late.offset);
    }
    if is_solid(late) {
        return first_within(early, late.offset, late.end()).map_or(Overlap::Disjoint, Overlap::At);
    }
    // With equal pitches the pattern repeats, so a later slice or row meets nothing new.
    let slices = if early.slice_pitch == late.slice_pitch { 1 } else { late.slices };
    let flat = early.slices == 1 && late.slices == 1;
    let rows = if flat && early.row_pitch == late.row_pitch { 1 } else { late.rows };
    for run in 0..(slices * rows).min(MOST_ROWS) {
        *steps += 1;
        let start = late.offset + run / rows * late.slice_pitch + run % rows * late.row_pitch;
        if let Some(byte) = first_within(early, start, start + late.width) {
            return Overlap::At(byte);
        }
    }
    if slices * rows > MOST_ROWS { Overlap::Possible } else { Overlap::Disjoint }
}

/// The first byte of a regular region in `start..end`; `start` is not before the region.
fn first_within(region: &Region, start: u64, end: u64) -> Option<u64> {
    let index = |bytes: u64, pitch: u64, count: u64| (bytes / pitch.max(1)).min(count - 1);
    let slice = index(start - region.offset, region.slice_pitch, region.slices);
    let slice_start = region.offset + slice * region.slice_pitch;
    let row = index(start - slice_start, region.row_pitch, region.rows);
    let row_start = slice_start + row * region.row_pitch;
    let byte = match () {
        () if start < row_start + region.width => start,
        () if row + 1 < region.rows => row_start + region.row_pitch,
        () if slice + 1 < region.slices => slice_start + region.slice_pitch,
        () => return None,
    };
    (byte < end).then_some(byte)
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::BTreeSet;

    fn random_region(random: &mut fastrand::Rng) -> Region {
        let (width, rows, slices) = (random.u64(1..5), random.u64(1..4), random.u64(1..4));
        let row_pitch = random.u64(width..7);
        let slice_pitch = random.choice([rows * row_pitch, 24]).unwrap();
        Region { offset: random.u64(..40), width, rows, row_pitch, slices, slice_pitch }
    }

    fn bytes(it: &Region) -> BTreeSet<u64> {
        let slices = (0..it.slices).map(|slice| it.offset + slice * it.slice_pitch);
        let rows = slices.flat_map(|at| (0..it.rows).map(move |row| at + row * it.row_pitch));
        rows.flat_map(|at| at..at + it.width).collect()
    }

    #[test]
    fn agrees_with_sets_of_bytes() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..50_000 {
            let (one, other) = (random_region(&mut random), random_region(&mut random));
            let shared = &bytes(&one) & &bytes(&other);
            match overlap(&one, &other, &mut 0) {
                Overlap::At(byte) => assert!(shared.contains(&byte), "{one:?} {other:?}"),
                verdict => assert!(verdict == Overlap::Disjoint && shared.is_empty()),
            }
            assert!(!covers(&one, &other) || shared == bytes(&other), "{one:?} {other:?}");
        }
    }

    #[test]
    fn extreme_values_give_an_answer() {
        let mut random = fastrand::Rng::with_seed(2);
        let mut value = || random.choice([1, 2, 3, 1 << 31, 1 << 63, u64::MAX]).unwrap();
        let mut region = || {
            let [offset, width, rows, row_pitch, slices, slice_pitch] = [(); 6].map(|()| value());
            Region { offset: offset - 1, width, rows, row_pitch, slices, slice_pitch }
        };
        for _ in 0..5_000 {
            let (one, other) = (region(), region());
            if let Overlap::At(byte) = overlap(&one, &other, &mut 0) {
                assert!((one.offset.max(other.offset)..one.end().min(other.end())).contains(&byte));
            }
        }
    }
}
