//! Places in the traced program: whose line a call is, when two calls are the same place, and how
//! a place is printed and matched. The trace holds only raw frames, and no other part judges them.
//!
//! A call's place is the user's line, the library function that the line called, and the line's
//! caller if it has several: `gpu.cpp:51 via clblast::Gemm from main.cpp:20`. Within one trace two
//! calls print alike only if they are at the same place, and whatever is printed is understood again.

mod callers;
mod folders;
mod function;
mod names;
mod nearby;
mod owner;
mod patterns;
mod print;
mod same;
mod tree;
mod typed;

pub use nearby::Nearby;
pub use patterns::{Corrections, Pattern};
pub use same::{Alike, Portable};
pub use typed::sites_at;

use crate::trace::{Frame, Language, ModuleEntry, StackId, Stacks, StacksBuilder, file_name};
use names::Names;
use owner::{Judge, Owner};
use std::collections::BTreeMap;
use std::sync::Arc;
use tree::Node;

/// What PyOpenCL calls the destructor of a transfer's event, which waits for the transfer.
const DESTRUCTOR: &str = "pyopencl.NannyEvent.__del__";

/// What is known of every frame and stack of one trace.
#[derive(Default)]
struct Places {
    stacks: Arc<Stacks>,
    names: Names,
    /// In the order of [`Stacks::nodes`].
    nodes: Vec<Node>,
}

impl Places {
    fn node(&self, stack: StackId) -> Option<&Node> {
        self.nodes.get(stack.index()?)
    }

    /// A stack and its callers.
    fn outwards(&self, stack: StackId) -> impl Iterator<Item = &Node> + Clone {
        std::iter::successors(self.node(stack), |node| self.node(node.caller))
    }

    /// A stack's line, and those of its callers that have the same owner.
    fn lines(&self, stack: StackId) -> impl Iterator<Item = &Node> + Clone {
        let line = self.node(stack).and_then(|node| self.node(node.line.0));
        std::iter::successors(line, |node| self.node(node.outer_line))
    }

    fn place(&self, frame: u32) -> Place<'_> {
        Place { places: self, index: frame as usize }
    }
}

/// Judges the stacks from which a trace's calls were made. `modules` is what recording found of
/// their files.
pub fn sites(
    stacks: Arc<Stacks>,
    used: impl IntoIterator<Item = StackId>,
    modules: &BTreeMap<String, ModuleEntry>,
    corrections: &Corrections,
) -> Vec<Site> {
    let frames = stacks.distinct_frames();
    let judge = Judge { folders: folders::Folders::new(frames, modules), modules, corrections };
    let names = Names::new(frames, &judge.folders);
    let nodes = tree::nodes(&stacks, &names, &judge);
    let places = Arc::new(Places { stacks, names, nodes });
    let used = Vec::from_iter(used);
    let callers = callers::telling_apart(&places, &used);
    let site =
        |(stack, callers)| Site { places: places.clone(), stack, callers, ..Site::default() };
    let mut sites = Vec::from_iter(used.into_iter().zip(callers).map(site));
    callers::mark_vague(&mut sites);
    sites
}

/// Where a call was made: one stack of its trace. It prints as the user's own line, and is cheap
/// to clone.
#[derive(Clone, Default)]
pub struct Site {
    places: Arc<Places>,
    stack: StackId,
    /// The frames that tell it from other ways to its line.
    callers: callers::Callers,
    /// What stands in for the line of a call that was recorded without its callers.
    nearby: Option<Arc<Nearby>>,
    /// Whether it is the wait in [`DESTRUCTOR`].
    destructor: bool,
    vague: bool,
}

/// Who chose to make an OpenCL call.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MadeBy {
    /// The user's line does, itself or by a function that means just that, such as `queue.finish()`.
    User,
    /// A library does, as a part of the function that [`Site::via`] names.
    Library,
    /// A binding does, when it destroys an event that the program dropped.
    Destructor,
    /// The stack shows no code of the user's: the program is installed, or the stack is cut short.
    Unknown,
}

impl Site {
    /// Innermost first, inlined frames included. None if the site's record was lost.
    pub(crate) fn frames(&self) -> crate::trace::Frames<'_> {
        self.places.stacks.frames(self.stack)
    }

    /// The frame of the user's own line.
    pub(crate) fn user_frame(&self) -> Option<&Frame> {
        self.place().map(Place::frame)
    }

    /// The user's own line. Without code of the user's, the nearest to that which the stack has.
    pub(crate) fn place(&self) -> Option<Place<'_>> {
        self.to_main().next()
    }

    /// The user's own line and its callers in the user's code, as far as `main`.
    pub(crate) fn to_main(&self) -> impl Iterator<Item = Place<'_>> {
        self.places.lines(self.stack).map(|node| self.places.place(node.frame))
    }

    /// The library function that the user's line called, such as `clblast::Gemm`. A binding's
    /// method that only stands for the OpenCL call is none.
    pub(crate) fn via(&self) -> Option<&str> {
        let named = self.node()?.via.and_then(|(frame, _)| {
            let module = self.places.place(frame).frame().module.as_deref();
            self.places
                .names
                .function(frame as usize)
                .map(function::without_closure)
                .or(module.map(file_name))
        });
        named.or(self.destructor.then_some(DESTRUCTOR))
    }

    /// If the line is reached in several ways, the callers that tell this one, innermost first.
    pub(crate) fn callers(&self) -> impl Iterator<Item = Place<'_>> {
        self.callers.iter().flatten().map(|&frame| self.places.place(frame))
    }

    /// Who chose to make the call, and so whether the user can take it out.
    pub(crate) fn made_by(&self) -> MadeBy {
        let last_word = self.via().and_then(|via| via.rsplit([':', '.']).next());
        let asks_to_wait = matches!(last_word, Some("finish" | "wait" | "synchronize"));
        match self.node() {
            _ if self.destructor => MadeBy::Destructor,
            Some(node) if node.line.1 == Owner::User => match node.through_library {
                true if !asks_to_wait => MadeBy::Library,
                _ => MadeBy::User,
            },
            _ => MadeBy::Unknown,
        }
    }

    /// Whether its line is the user's.
    pub(crate) fn is_users(&self) -> bool {
        self.node().is_some_and(|node| node.line.1 == Owner::User)
    }

    /// Whether it has no callers, and says little without: it is in a library or in a wrapper.
    pub(crate) fn is_vague(&self) -> bool {
        self.vague
    }

    /// Whether Python made the call, but only machine code is on its stack.
    pub(crate) fn lacks_python_frames(&self) -> bool {
        let is_pythons = |frame: &Frame| {
            let name = file_name(frame.module.as_deref().unwrap_or_default());
            name.starts_with("python")
                || name.starts_with("libpython")
                || name.contains(".cpython-")
        };
        self.frames().all(|frame| frame.language == Language::Native)
            && self.frames().any(is_pythons)
    }

    /// Whether PyOpenCL's machine code makes the call.
    pub(crate) fn is_in_pyopencl(&self) -> bool {
        let module = self.frames().next().and_then(|frame| frame.module.as_deref());
        module.is_some_and(|module| folders::plain(module).contains("pyopencl/_cl."))
    }

    /// Whether it is that wait, and no program's line is on its stack, as at exit.
    fn is_bare_destructor(&self) -> bool {
        self.destructor && self.node().is_none_or(|node| node.line.1 <= Owner::Binding)
    }

    /// Says that PyOpenCL waits here because an event is destroyed.
    pub(crate) fn mark_as_destructor(&mut self) {
        self.destructor = true;
    }

    fn node(&self) -> Option<&Node> {
        self.places.node(self.stack)
    }

    /// One stack of a tree, judged with no regard to the others.
    pub(crate) fn alone(stacks: Arc<Stacks>, stack: StackId) -> Self {
        sites(stacks, [stack], &BTreeMap::new(), &Corrections::default()).remove(0)
    }
}

/// A site of its own from these frames, innermost first.
impl FromIterator<Frame> for Site {
    fn from_iter<I: IntoIterator<Item = Frame>>(frames: I) -> Self {
        let mut stacks = StacksBuilder::default();
        let stack = stacks.add(StackId::default(), &Vec::from_iter(frames));
        Self::alone(stacks.finish().into(), stack)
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

    /// `main.c:12`, with as much of the path as tells it from the others in its trace. Without
    /// debug information it is `main+0x1a4`, and without symbols `app+0x11f0`.
    pub fn name(self) -> &'a str {
        self.places.names.of(self.index)
    }

    /// Its function, without types and parameters.
    pub fn function(self) -> Option<&'a str> {
        self.places.names.function(self.index)
    }

    /// Equal for the frames at one place.
    fn number(self) -> u32 {
        self.places.names.number(self.index)
    }
}

#[cfg(test)]
mod tests;
