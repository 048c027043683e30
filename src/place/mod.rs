//! Places in the traced program: whose line a call is, when two calls are the same place, and how
//! a place is printed and matched. The trace holds only raw frames, and no other part judges them.
//!
//! Within one trace two frames print alike only if they are the same place, and whatever is
//! printed is understood again.

mod library;
mod names;
mod print;
mod same;
mod typed;

pub use same::{Alike, Portable};
pub use typed::sites_at;

use crate::trace::{Frame, StackId, Stacks, StacksBuilder};
use names::Names;
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// What is known of every frame and stack of one trace.
#[derive(Default)]
pub struct Places {
    stacks: Arc<Stacks>,
    names: Names,
    /// In the order of [`Stacks::nodes`].
    nodes: Vec<Node>,
}

/// One stack.
struct Node {
    /// Its innermost frame, among the distinct ones.
    frame: u32,
    caller: StackId,
    /// The stack from the user's own line outwards, if it has such a line.
    user: Option<StackId>,
    /// Equal for the stacks whose frames are all at the same places.
    chain: u32,
}

impl Places {
    /// Judges and names every frame, in time linear in the tree.
    pub fn new(stacks: Arc<Stacks>) -> Arc<Self> {
        let (names, users) = (Names::new(stacks.distinct_frames()), library::user_stacks(&stacks));
        let (mut nodes, mut chains) = (Vec::<Node>::new(), FxHashMap::default());
        for ((_, frame, caller), user) in stacks.nodes().zip(users) {
            let key = (names.number(frame), caller.index().map(|caller| nodes[caller].chain));
            let chain = *chains.entry(key).or_insert(nodes.len() as u32);
            nodes.push(Node { frame: frame as u32, caller, user, chain });
        }
        Arc::new(Self { stacks, names, nodes })
    }

    /// One of the trace's stacks.
    pub fn site(self: &Arc<Self>, stack: StackId) -> Site {
        Site { places: self.clone(), stack }
    }

    fn node(&self, stack: StackId) -> Option<&Node> {
        self.nodes.get(stack.index()?)
    }

    /// A stack's frames, innermost first.
    fn of(&self, stack: StackId) -> impl Iterator<Item = Place<'_>> + Clone {
        let nodes = std::iter::successors(self.node(stack), |node| self.node(node.caller));
        nodes.map(|node| Place { places: self, index: node.frame as usize })
    }
}

/// Where a call was made: one stack of its trace. It prints as the user's own line, and is cheap
/// to clone.
#[derive(Clone, Default)]
pub struct Site {
    places: Arc<Places>,
    stack: StackId,
}

impl Site {
    /// Innermost first, inlined frames included. None if the site's record was lost.
    pub(crate) fn frames(&self) -> crate::trace::Frames<'_> {
        self.places.stacks.frames(self.stack)
    }

    /// The frames from the user's own line outwards: past loaders and wrappers such as
    /// `opencl.hpp`, unless there is nothing else.
    pub(crate) fn user_frames(&self) -> crate::trace::Frames<'_> {
        self.places.stacks.frames(self.user_stack())
    }

    /// The frame of the user's own line.
    pub(crate) fn user_frame(&self) -> Option<&Frame> {
        self.user_frames().next()
    }

    /// The user's own line.
    pub(crate) fn place(&self) -> Option<Place<'_>> {
        self.places.of(self.user_stack()).next()
    }

    /// The user's own line and its callers, as far as `main`.
    pub(crate) fn to_main(&self) -> impl Iterator<Item = Place<'_>> {
        let mut past_main = false;
        self.places.of(self.user_stack()).take_while(move |place| {
            !std::mem::replace(&mut past_main, place.frame().function.as_deref() == Some("main"))
        })
    }

    fn user_stack(&self) -> StackId {
        self.places.node(self.stack).and_then(|node| node.user).unwrap_or(self.stack)
    }
}

/// A site of its own from these frames, innermost first.
impl FromIterator<Frame> for Site {
    fn from_iter<I: IntoIterator<Item = Frame>>(frames: I) -> Self {
        let mut stacks = StacksBuilder::default();
        let stack = stacks.add(StackId::default(), &Vec::from_iter(frames));
        Places::new(stacks.finish().into()).site(stack)
    }
}

impl PartialEq for Site {
    fn eq(&self, other: &Self) -> bool {
        self.frames().eq(other.frames())
    }
}

impl Eq for Site {}

impl std::fmt::Debug for Site {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_list().entries(self.frames()).finish()
    }
}

/// A frame, with what it is called in its trace.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    places: &'a Places,
    index: usize,
}

impl<'a> Place<'a> {
    /// The frame.
    pub fn frame(self) -> &'a Frame {
        &self.places.stacks.distinct_frames()[self.index]
    }

    /// `main.c:12`, or `app+0x11f0` without debug information, with as much of the path as tells
    /// it from the others in its trace.
    pub fn name(self) -> &'a str {
        self.places.names.of(self.index)
    }
}

#[cfg(test)]
mod tests;
