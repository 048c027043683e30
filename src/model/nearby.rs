//! Queries, setters, retains and releases are recorded without their callers. Those inside a
//! library are placed by their thread's nearest call that has a line of the user's.

use super::{Call, Model, SiteId, ThreadId};
use crate::place::Nearby;
use crate::wire::Action;
use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Neighbour {
    Earlier(SiteId),
    Later(SiteId),
    None,
}

impl Model {
    /// Gives each such call a site that says so. They follow the recorded sites.
    pub(super) fn place_nearby(&mut self) {
        let sites = self.sites.iter();
        let foreign = IndexVec::<SiteId, _>::from_iter(sites.map(|site| !site.is_users()));
        // A program that is all installed is placed at its own addresses.
        if !foreign.contains(&true) || !foreign.contains(&false) {
            return;
        }
        let sites = self.sites.iter();
        let telling =
            IndexVec::<SiteId, _>::from_iter(sites.map(|it| it.is_users() && !it.is_vague()));
        let mut neighbours: IndexVec<ThreadId, _> = index_vec![Neighbour::None; self.threads.len()];
        let mut unseen = neighbours.len();
        for call in self.calls.iter().filter(|call| telling[call.site]) {
            if neighbours[call.thread] == Neighbour::None {
                neighbours[call.thread] = Neighbour::Later(call.site);
                unseen -= 1;
            }
            if unseen == 0 {
                break;
            }
        }
        // A failed call has its whole stack, so no line of the user's made it.
        let is_cut = |call: &Call| {
            let failed = call.result().is_some_and(|code| code != 0);
            !call.function.has_whole_stack() && (!failed || call.function.action() == Action::Query)
        };
        let mut made = FxHashMap::default();
        for call in &mut self.calls {
            if telling[call.site] {
                neighbours[call.thread] = Neighbour::Earlier(call.site);
            } else if foreign[call.site] && is_cut(call) {
                let (own, neighbour) = (call.site, neighbours[call.thread]);
                call.site = *made.entry((own, neighbour)).or_insert_with(|| {
                    let nearby = match neighbour {
                        Neighbour::Earlier(site) => Nearby::After(self.sites[site].clone()),
                        Neighbour::Later(site) => Nearby::Before(self.sites[site].clone()),
                        Neighbour::None => Nearby::Nothing,
                    };
                    self.nearby_origins.push(own);
                    self.sites.push(self.sites[own].near(nearby))
                });
            }
        }
    }

    /// Gives those calls their recorded sites back.
    pub(super) fn forget_nearby(&mut self) {
        let origins = std::mem::take(&mut self.nearby_origins);
        let recorded = self.sites.len() - origins.len();
        for call in self.calls.iter_mut().filter(|call| call.site.index() >= recorded) {
            call.site = origins[call.site.index() - recorded];
        }
        self.sites.truncate(recorded);
    }
}
