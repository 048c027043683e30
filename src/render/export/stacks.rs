//! A trace's call stacks, as JSON and the tables give them. Millions of calls share a few, so a call has
//! only the frames that say most, and the number of its whole stack.

use crate::model::{self, CallId, Function, Model, SiteId};
use crate::render::json::Frame;
use index_vec::IndexVec;
use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;
use serde::ser::{Error, Serialize, Serializer};
use serde_json::value::{RawValue, to_raw_value};
use std::cell::{Cell, OnceCell};

/// The most bytes of JSON that are kept. Sites past that are turned into JSON for each call.
const MOST_KEPT: usize = 16 << 20;

/// The stacks that are exported. Each one's id is its index here.
pub type StackOrder = IndexSet<SiteId, FxBuildHasher>;

pub struct Stacks<'a> {
    model: &'a Model,
    /// By address, since a trace holds each frame once.
    frames: IndexMap<*const model::Frame, &'a model::Frame, FxBuildHasher>,
    /// Each site, short and whole.
    json: IndexVec<SiteId, [OnceCell<Box<RawValue>>; 2]>,
    kept: Cell<usize>,
    places: IndexVec<SiteId, OnceCell<String>>,
}

impl<'a> Stacks<'a> {
    pub fn new(model: &'a Model, order: &StackOrder) -> Self {
        let frames = order.iter().flat_map(|&site| model.sites[site].frames());
        Self {
            model,
            frames: frames.map(|frame| (std::ptr::from_ref(frame), frame)).collect(),
            json: model.sites.iter().map(|_| Default::default()).collect(),
            kept: 0.into(),
            places: model.sites.iter().map(|_| OnceCell::new()).collect(),
        }
    }

    /// Every frame, once, with its id.
    pub fn frames(&self) -> impl Iterator<Item = (u32, &model::Frame)> {
        (0..).zip(self.frames.values().copied())
    }

    /// The ids of a stack's frames, innermost first.
    pub fn frame_ids(&self, site: SiteId) -> Vec<u32> {
        let id = |frame| self.frames.get_index_of(&std::ptr::from_ref(frame));
        self.model.sites[site].frames().filter_map(id).map(|id| id as u32).collect()
    }

    /// A call's site. It is whole if the user asked for that, or would look for a fault in it.
    pub fn site(&'a self, id: CallId) -> Site<'a> {
        let call = &self.model.calls[id];
        let is_whole = !self.model.process_of(id).default_stacks
            || call.result().is_some_and(|result| result != 0)
            || call.function == Function::clCreateUserEvent;
        Site { stacks: self, id: call.site, is_whole }
    }
}

/// Some or all of a stack's frames.
pub struct Site<'a> {
    stacks: &'a Stacks<'a>,
    id: SiteId,
    is_whole: bool,
}

impl<'a> Site<'a> {
    /// The whole stack, and its place as text.
    pub fn with_place(&self) -> (&'a model::Site, &'a str) {
        let site = &self.stacks.model.sites[self.id];
        (site, self.stacks.places[self.id].get_or_init(|| site.to_string()))
    }
}

/// The frame that made the call, those that it was inlined into, and the user's own line.
fn telling_frames(site: &model::Site) -> Vec<&model::Frame> {
    let mut all = site.frames();
    let Some(first) = all.next() else { return Vec::new() };
    let address = |frame: &model::Frame| (frame.module.clone(), frame.offset);
    let hosts = all.take_while(|frame| frame.module.is_some() && address(frame) == address(first));
    let mut frames = Vec::from_iter([first].into_iter().chain(hosts));
    let own = site.user_frame().filter(|own| !frames.contains(own));
    frames.extend(own);
    frames
}

impl Serialize for Site<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let Stacks { model, json, kept, .. } = self.stacks;
        let json = &json[self.id][usize::from(self.is_whole)];
        if let Some(json) = json.get() {
            return json.serialize(out);
        }
        let site = &model.sites[self.id];
        let frames = if self.is_whole { site.frames().collect() } else { telling_frames(site) };
        let frames = Vec::from_iter(frames.into_iter().map(|frame| Frame::new(frame, site)));
        let new = to_raw_value(&frames).map_err(S::Error::custom)?;
        if kept.get() >= MOST_KEPT {
            return new.serialize(out);
        }
        kept.set(kept.get() + new.get().len());
        json.get_or_init(|| new).serialize(out)
    }
}

#[cfg(test)]
crate::schemas::described_as!(Site<'_> => Vec<Frame<'static>>);
