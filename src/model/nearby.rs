//! Queries, setters, retains and releases are recorded without their callers. Those inside a
//! library are placed by their thread's nearest call that has a line of the user's.

use super::{Call, Model, SiteId, ThreadId};
use crate::place::Nearby;
use crate::wire::Action;
use index_vec::{IndexVec, index_vec};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Neighbour {
    Earlier(SiteId),
    Later(SiteId),
    None,
}

/// The recorded site and the neighbour behind each site that is made here.
pub type Made = IndexSet<(SiteId, Neighbour), FxBuildHasher>;

impl Model {
    /// Gives each such call a site that says so. They follow the recorded sites.
    pub(super) fn place_nearby(&mut self, made: &mut Made) {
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
        // A call from an earlier batch may have such a site already.
        let is = |sites: &IndexVec<SiteId, bool>, call: &Call| sites.get(call.site) == Some(&true);
        for call in self.calls.iter().filter(|call| is(&telling, call)) {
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
        for call in &mut self.calls {
            if is(&telling, call) {
                neighbours[call.thread] = Neighbour::Earlier(call.site);
            } else if is(&foreign, call) && is_cut(call) {
                let (index, _) = made.insert_full((call.site, neighbours[call.thread]));
                call.site = foreign.next_idx() + index;
            }
        }
        for &(own, neighbour) in &*made {
            let nearby = match neighbour {
                Neighbour::Earlier(site) => Nearby::After(self.sites[site].clone()),
                Neighbour::Later(site) => Nearby::Before(self.sites[site].clone()),
                Neighbour::None => Nearby::Nothing,
            };
            self.sites.push(self.sites[own].near(nearby));
        }
    }
}
