//! Where calls were made.

use super::{CallId, Event, Function, Kind, Model, Site, SiteId, WaitTarget};
use crate::place::{self, Alike, Corrections};
use crate::trace::{Frame, Manifest, SourceState, StackId};
use crate::wire::Action;
use indexmap::IndexSet;
use rustc_hash::FxHashMap;

/// What makes the sites of one batch those of the next.
#[derive(Default)]
pub(super) struct Placing {
    /// The user's word on whose code is whose.
    corrections: Corrections,
    nearby: super::nearby::Made,
    /// For each site of PyOpenCL's waits, whether all of them so far may be a destructor's.
    fitting: FxHashMap<SiteId, bool>,
}

impl Placing {
    pub fn new(corrections: Corrections) -> Self {
        Self { corrections, ..Self::default() }
    }
}

impl Model {
    /// Where a call was made.
    pub fn site_of(&self, call: CallId) -> &Site {
        &self.sites[self.calls[call].site]
    }

    /// The lines of a frame's file as they were when it ran, or why those cannot be had.
    pub(crate) fn source_of(&self, frame: &Frame) -> Result<Vec<String>, &'static str> {
        let module = self.modules.get(frame.module.as_deref().unwrap_or_default());
        let state = module.and_then(|module| module.sources.get(frame.file.as_deref()?));
        state.unwrap_or(&SourceState::Unknown).lines()
    }

    /// The first site that prints as a call's does: with the user's line, the library function
    /// that it called, and its callers if it has several. Times are grouped by it.
    pub(crate) fn line_of(&self, call: CallId) -> SiteId {
        self.alike.line[self.calls[call].site]
    }

    /// The places that wait on the same source line as one of these, but for another caller.
    pub(crate) fn waits_of_other_callers(&self, lines: &[SiteId]) -> Vec<SiteId> {
        let all = IndexSet::<_>::from_iter(self.waits.iter().map(|wait| self.line_of(wait.call)));
        let is_shared = |site: &Site| {
            site.callers().next().is_some()
                && lines.iter().any(|&line| self.sites[line].shares_line_with(site))
        };
        all.into_iter().filter(|it| !lines.contains(it) && is_shared(&self.sites[*it])).collect()
    }

    /// The first site with that line and function, and all the same callers in the user's code.
    /// Findings are grouped by it.
    pub(crate) fn stack_of(&self, call: CallId) -> SiteId {
        self.alike.stack[self.calls[call].site]
    }

    /// Makes the sites, from each one's stack, once all calls are known.
    pub(super) fn place_calls(
        &mut self,
        manifest: &Manifest,
        stacks: impl Iterator<Item = StackId>,
        releases_after_waits: &[(CallId, Event)],
        placing: &mut Placing,
    ) {
        let Manifest { stacks: tree, modules, .. } = manifest;
        self.sites = place::sites(tree.clone(), stacks, modules, &placing.corrections).into();
        self.mark_destructor_waits(releases_after_waits, &mut placing.fitting);
        self.place_nearby(&mut placing.nearby);
        self.alike = Alike::new(&self.sites);
        self.tell_namesakes_apart();
    }

    /// PyOpenCL waits for a transfer when its event is destroyed, and its module has no symbols to
    /// tell that wait from `event.wait()`. But only the destructor's is always followed at once by
    /// that event's release: after any other wait for it, the destructor waits again first.
    fn mark_destructor_waits(
        &mut self,
        releases: &[(CallId, Event)],
        fitting: &mut FxHashMap<SiteId, bool>,
    ) {
        let inside: Vec<_> = self.sites.iter().map(Site::is_in_pyopencl).collect();
        let address = |site: &Site| site.frames().next().map(|it| (it.module.clone(), it.offset));
        let dense = self.waits.iter().filter(|wait| wait.call >= self.part.first_dense);
        for wait in dense.filter(|wait| inside[self.calls[wait.call].site.index()]) {
            let call = &self.calls[wait.call];
            let is_transfer = |event: Event| {
                let Event::Command(id) = event else { return false };
                matches!(self.commands[id].kind, Kind::Read | Kind::Write | Kind::Copy)
                    && !self.host_ends(id).is_empty()
            };
            let fits = match wait.target {
                WaitTarget::Events(list)
                    if let [only] = *self.events(list)
                        && is_transfer(only) =>
                {
                    let mut later = (wait.call.index() + 1..self.calls.len()).map(CallId::new);
                    let level = |id: CallId| (self.calls[id].thread, self.calls[id].depth);
                    // A wait that hangs has no next call, and says nothing either way.
                    let Some(next) = later.find(|&id| level(id) == level(wait.call)) else {
                        continue;
                    };
                    // Nor does one that ends the life of mapped or shared host memory.
                    let function = self.calls[next].function;
                    if function == Function::clReleaseMemObject
                        || matches!(function.action(), Action::Enqueue(Kind::Unmap) | Action::Free)
                    {
                        continue;
                    }
                    let release = releases.binary_search_by_key(&next, |it| it.0);
                    release.is_ok_and(|at| releases[at].1 == only)
                }
                _ => false,
            };
            *fitting.entry(call.site).or_insert(true) &= fits;
        }
        let mut addresses = FxHashMap::default();
        for (&site, &fits) in &*fitting {
            *addresses.entry(address(&self.sites[site])).or_insert(true) &= fits;
        }
        for site in &mut self.sites {
            if addresses.get(&address(site)) == Some(&true) {
                site.mark_as_destructor();
            }
        }
    }
}
