//! How often each length occurs.

use super::Spread;
use crate::model::Ns;
use rustc_hash::FxHashMap;

/// Up to this many different lengths stay exact from one batch to the next.
const MOST_EXACT: usize = 1024;
/// Rounded lengths keep so many leading bits, and so are off by less than 0.4%.
const BITS: u32 = 9;

/// Some lengths. They are exact until they are [bounded](Self::bound).
#[derive(Debug, Clone, Default)]
pub(super) struct Lengths {
    /// By a length, or by its leading bits: how many there are, and their sum.
    groups: FxHashMap<Ns, (usize, i128)>,
    is_rounded: bool,
}

impl Lengths {
    pub fn add(&mut self, length: Ns) {
        self.add_group(length, (1, length.into()));
    }

    fn add_group(&mut self, length: Ns, (count, sum): (usize, i128)) {
        let spare = (Ns::BITS - length.max(0).leading_zeros()).saturating_sub(BITS);
        let key = if self.is_rounded { length >> spare << spare } else { length };
        let group = self.groups.entry(key).or_default();
        *group = (group.0 + count, group.1 + sum);
    }

    /// Sees to it that its memory does not grow with the run.
    pub fn bound(&mut self) {
        if !self.is_rounded && self.groups.len() > MOST_EXACT {
            self.is_rounded = true;
            for (length, group) in std::mem::take(&mut self.groups) {
                self.add_group(length, group);
            }
        }
    }

    /// Each group's mean, with how many it has.
    fn means(&self) -> impl Iterator<Item = (Ns, usize)> {
        self.groups.values().map(|&(count, sum)| ((sum / count as i128) as Ns, count))
    }

    pub fn count(&self) -> usize {
        self.groups.values().map(|it| it.0).sum()
    }

    pub fn seconds(&self) -> f64 {
        self.groups.values().map(|it| it.1).sum::<i128>() as f64 / 1e9
    }

    pub fn spread(&self) -> Option<Spread> {
        Spread::of_counts(self.means())
    }

    /// How many are longer than a limit, and by how much they exceed `usual` in all.
    pub fn over(&self, limit: Ns, usual: Ns) -> (usize, Ns) {
        self.means().filter(|it| it.0 > limit).fold((0, 0), |(all, excess), (length, count)| {
            (all + count, (length - usual).saturating_mul(count as Ns).saturating_add(excess))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bounded_lengths_take_little_room_and_keep_their_quantiles() {
        let (mut random, mut bounded) = (fastrand::Rng::with_seed(3), Lengths::default());
        let mut all = Vec::from_iter((0..100_000).map(|_| (random.f64() * 20.0).exp() as Ns));
        for batch in all.chunks(5_000) {
            batch.iter().for_each(|&length| bounded.add(length));
            bounded.bound();
        }
        assert!(bounded.groups.len() < 6_000, "{}", bounded.groups.len());
        let (exact, near) = (Spread::of(&mut all).unwrap(), bounded.spread().unwrap());
        for (exact, near) in [(exact.median, near.median), (exact.p99, near.p99)] {
            assert!((exact - near).abs() <= exact / 250, "{exact} {near}");
        }
    }
}
