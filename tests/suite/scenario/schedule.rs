//! Times that follow from each other. A command may wait for what a later line does, so all are
//! worked out at the end.

/// The time of what does not happen.
pub const NEVER: u64 = u64::MAX;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Moment(usize);

/// For each moment, those that it follows, and by how many nanoseconds at least.
pub struct Schedule(Vec<Vec<(Moment, u64)>>);

pub struct Times(Vec<u64>);

impl std::ops::Index<Moment> for Times {
    type Output = u64;

    fn index(&self, moment: Moment) -> &u64 {
        &self.0[moment.0]
    }
}

impl Schedule {
    /// Its first moment, the default one, is at 0.
    pub fn new() -> Self {
        Self(vec![Vec::new()])
    }

    /// The earliest moment that is `delay` after all of these.
    pub fn after(&mut self, earlier: &[Moment], delay: u64) -> Moment {
        self.0.push(earlier.iter().map(|&moment| (moment, delay)).collect());
        Moment(self.0.len() - 1)
    }

    /// A moment that never comes, unless it is made to [`follow`](Self::follow) another.
    pub fn pending(&mut self) -> Moment {
        self.after(&[], 0)
    }

    pub fn follow(&mut self, moment: Moment, earlier: Moment, delay: u64) {
        self.0[moment.0].push((earlier, delay));
    }

    /// Moments that wait for each other never come.
    pub fn solve(&self) -> Times {
        let mut later = vec![Vec::new(); self.0.len()];
        for (moment, bounds) in self.0.iter().enumerate() {
            bounds.iter().for_each(|(earlier, _)| later[earlier.0].push(moment));
        }
        let mut unknown: Vec<_> = self.0.iter().map(Vec::len).collect();
        let (mut times, mut ready) = (vec![NEVER; self.0.len()], vec![0]);
        while let Some(moment) = ready.pop() {
            let bounds =
                self.0[moment].iter().map(|(it, delay)| times[it.0].saturating_add(*delay));
            times[moment] = bounds.max().unwrap_or(0);
            for &next in &later[moment] {
                unknown[next] -= 1;
                ready.extend((unknown[next] == 0).then_some(next));
            }
        }
        Times(times)
    }
}
