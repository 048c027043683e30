//! All the call stacks of a trace, as one prefix tree. Each string and each frame is there once.

use super::Frame;
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashSet};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// The most frames in one stack, inlined ones included.
pub const MAX_FRAMES: usize = 4096;

/// A node of the tree: the stack whose innermost frame it holds. The default is the empty stack.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct StackId(u32);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
struct Node {
    caller: StackId,
    frame: u32,
    depth: u32,
}

/// The tree.
#[derive(Debug, Default)]
pub struct Stacks {
    pub(super) frames: Vec<Frame>,
    /// Stack `n` is at `n - 1`, after its caller.
    nodes: Vec<Node>,
}

impl StackId {
    /// Its position among [`Stacks::nodes`]; `None` for the empty stack.
    pub fn index(self) -> Option<usize> {
        (self.0 as usize).checked_sub(1)
    }
}

impl Stacks {
    /// Every frame, once.
    pub fn distinct_frames(&self) -> &[Frame] {
        &self.frames
    }

    /// Every stack, after its caller: its id, the position of its innermost frame among the
    /// [distinct ones](Self::distinct_frames), and its caller.
    pub fn nodes(&self) -> impl Iterator<Item = (StackId, usize, StackId)> {
        (1..).zip(&self.nodes).map(|(id, node)| (StackId(id), node.frame as usize, node.caller))
    }

    /// A stack's frames; none if there is no such stack.
    pub fn frames(&self, stack: StackId) -> Frames<'_> {
        Frames { stacks: self, rest: stack }
    }
}

/// The frames of a stack, innermost first.
#[derive(Clone)]
pub struct Frames<'a> {
    stacks: &'a Stacks,
    rest: StackId,
}

impl<'a> Frames<'a> {
    fn node(&self) -> Option<&'a Node> {
        self.stacks.nodes.get(self.rest.index()?)
    }
}

impl<'a> Iterator for Frames<'a> {
    type Item = &'a Frame;

    fn next(&mut self) -> Option<&'a Frame> {
        let node = self.node()?;
        self.rest = node.caller;
        Some(&self.stacks.frames[node.frame as usize])
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let depth = self.node().map_or(0, |node| node.depth as usize);
        (depth, Some(depth))
    }
}

impl ExactSizeIterator for Frames<'_> {}

/// Grows a tree. Equal stacks get the same id.
#[derive(Default)]
pub struct StacksBuilder {
    strings: FxHashSet<Arc<str>>,
    frames: IndexSet<Frame, FxBuildHasher>,
    nodes: IndexSet<Node, FxBuildHasher>,
}

impl StacksBuilder {
    /// The stack in which `caller` has called these frames, given innermost first. Past
    /// [`MAX_FRAMES`] a stack begins anew, and so loses its outer frames.
    pub fn add<'a>(
        &mut self,
        caller: StackId,
        frames: impl IntoIterator<Item = &'a Frame, IntoIter: DoubleEndedIterator>,
    ) -> StackId {
        frames.into_iter().rfold(caller, |caller, frame| {
            let outer = caller.index().map_or(0, |index| self.nodes[index].depth);
            let (caller, outer) =
                if (outer as usize) < MAX_FRAMES { (caller, outer) } else { Default::default() };
            let node = Node { caller, frame: self.frame(frame), depth: outer + 1 };
            StackId(self.nodes.insert_full(node).0 as u32 + 1)
        })
    }

    fn frame(&mut self, frame: &Frame) -> u32 {
        self.frames.get_index_of(frame).unwrap_or_else(|| {
            let mut frame = frame.clone();
            for text in [&mut frame.function, &mut frame.file, &mut frame.module] {
                let Some(text) = text else { continue };
                match self.strings.get(text) {
                    Some(known) => *text = known.clone(),
                    None => _ = self.strings.insert(text.clone()),
                }
            }
            self.frames.insert_full(frame).0
        }) as u32
    }

    pub fn finish(self) -> Stacks {
        Stacks { frames: Vec::from_iter(self.frames), nodes: Vec::from_iter(self.nodes) }
    }
}
