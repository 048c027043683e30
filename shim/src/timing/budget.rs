//! Shares out the time that `--budget` allows among the classes of commands. All times are in ns.
//!
//! Every few hundred commands it takes the last stretch as a guide to the next. What a stretch
//! leaves unspent is saved, up to a point, and what it overspends is paid back.

use super::class::{ALWAYS, Class};
use std::sync::atomic::Ordering::Relaxed;

/// How many commands make a stretch, unless they come slowly.
pub(super) const STRETCH: u64 = 512;
/// How many commands' timing can be saved up for a burst, or owed.
const MOST_SAVED: f64 = 1000.0;
const MOST_OWED: f64 = 2000.0;
/// While it is owed, this share of the budget is still spent, so that no part of the run goes unseen.
const LEAST_SPENT: f64 = 0.5;
/// A class that none of is collected may be long. So many are timed before that hope is given up.
const MOST_UNCOLLECTED: u64 = 4096;

/// The rarest classes are timed whatever the budget, as far as they make up this share of the commands.
const RARE: f64 = 1.0 / 256.0;

/// A class, and its part in the recent past.
pub(super) struct Account {
    class: &'static Class,
    /// Its counts of commands and of timed ones at the last plan.
    counted: [u64; 2],
    /// Its commands so far, with older ones counting for less.
    weight: f64,
}

/// What timing one class would take in the next stretch.
struct Demand {
    class: &'static Class,
    /// Its share of the commands.
    share: f64,
    /// What timing all of it costs, for each command of the stretch.
    cost: f64,
    /// How much an error in its mean length would matter.
    doubt: f64,
}

#[derive(Default)]
pub(super) struct Budget {
    pub accounts: Vec<Account>,
    balance: f64,
}

/// The stretch that has just ended.
pub(super) struct Stretch {
    pub elapsed: f64,
    pub ns_per_tick: f64,
    /// What holding and collecting one command's event costs.
    pub collection: f64,
}

impl Account {
    pub fn new(class: &'static Class) -> Self {
        Self { class, counted: [0; 2], weight: 0.0 }
    }
}

impl Budget {
    /// Sets each class's chance, so that timing adds `fraction` to the run. Gives whether some
    /// class is timed for a length that is not known, or is old.
    pub fn plan(&mut self, fraction: f64, stretch: &Stretch) -> bool {
        let cost_of = |class: &Class| {
            (class.likely_cost(stretch.ns_per_tick) as f64 * stretch.ns_per_tick
                + stretch.collection)
                .max(1.0)
        };
        let counts =
            Vec::from_iter(self.accounts.iter_mut().map(|Account { class, counted, .. }| {
                let now = [class.seen.load(Relaxed), class.timed.load(Relaxed)];
                let before = std::mem::replace(counted, now);
                [0, 1].map(|at| now[at].saturating_sub(before[at]) as f64)
            }));
        let commands = counts.iter().map(|[seen, _]| seen).sum::<f64>().max(1.0);
        let fading = 0.9_f64.powi((commands / STRETCH as f64).ceil() as i32);
        let (mut spent, mut dearest, mut device_time, mut weights) = (0.0, 0.0_f64, 0.0, 0.0);
        for (account, &[seen, timed]) in self.accounts.iter_mut().zip(&counts) {
            let cost = cost_of(account.class);
            account.weight = account.weight * fading + seen;
            weights += account.weight;
            spent += timed * cost;
            dearest = dearest.max(if seen > 0.0 { cost } else { 0.0 });
            device_time += seen * account.class.length().map_or(0.0, |[it, _]| it - cost).max(0.0);
        }
        // A program that is far ahead of its device has yet to spend that time.
        let earned = fraction * (stretch.elapsed - spent).max(device_time);
        self.balance =
            (self.balance + earned - spent).clamp(-MOST_OWED * dearest, MOST_SAVED * dearest);
        let income = earned / commands;
        let allowance = (income + self.balance / STRETCH as f64).max(income * LEAST_SPENT);

        let (mut demands, mut for_long, mut any_unknown) = (Vec::new(), 0.0, false);
        for (&Account { class, weight, .. }, &[seen, _]) in self.accounts.iter().zip(&counts) {
            // A class that has just become frequent counts as such at once.
            let share =
                (weight / weights.max(1.0)).max(if seen >= 8.0 { seen / commands } else { 0.0 });
            let cost = cost_of(class);
            match class.length() {
                Some([length, _]) if length * fraction >= cost => {
                    for_long += share * cost;
                    any_unknown |= seen > 0.0 && class.uncollected() > STRETCH;
                }
                None if class.uncollected() < MOST_UNCOLLECTED => any_unknown |= seen > 0.0,
                length => {
                    let [length, spread] = length.unwrap_or_default();
                    let doubt = spread + (length + cost) / 16.0;
                    demands.push(Demand { class, share, cost: share * cost, doubt });
                    continue;
                }
            }
            class.chance.store(ALWAYS, Relaxed);
        }
        share_out(&mut demands, (allowance - for_long).max(allowance / 4.0));
        any_unknown
    }
}

/// Rare classes are timed whole, and so are further ones with up to a third of the allowance. The
/// rest goes where it makes the totals most certain.
fn share_out(demands: &mut [Demand], allowance: f64) {
    demands.sort_unstable_by(|a, b| a.share.total_cmp(&b.share));
    let (mut rare, mut share, mut cost) = (0, 0.0, 0.0);
    while let Some(next) = demands.get(rare)
        && (share + next.share <= RARE || cost + next.cost <= allowance / 3.0)
    {
        next.class.chance.store(ALWAYS, Relaxed);
        (rare, share, cost) = (rare + 1, share + next.share, cost + next.cost);
    }
    let mut left = (allowance - cost).max(allowance / 2.0);
    let frequent = &mut demands[rare..];
    // In this order, what a class cannot use passes to the later ones.
    frequent.sort_unstable_by(|a, b| b.doubt.total_cmp(&a.doubt));
    let mut claims: f64 = frequent.iter().map(|it| it.cost * it.doubt).sum();
    for demand in frequent {
        let chance = (left * demand.doubt / claims.max(f64::MIN_POSITIVE)).clamp(0.0, 1.0);
        demand.class.chance.store((chance * ALWAYS as f64).ceil() as u64, Relaxed);
        (left, claims) = (left - chance * demand.cost, claims - demand.cost * demand.doubt);
    }
}
