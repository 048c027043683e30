//! All the call stacks of a trace, as one prefix tree. Each string and each frame is there once.

use super::{Frame, Language};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashSet};
use serde::{Deserialize, Serialize, Serializer};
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
#[derive(Debug, Default, Deserialize)]
#[serde(try_from = "Tables")]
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
pub(crate) struct Frames<'a> {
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

/// The language, the indices of the function, file and module, then the line, the offset and the
/// function's start.
#[derive(Serialize, Deserialize)]
struct FrameRow(
    Language,
    [Option<usize>; 3],
    Option<u32>,
    u64,
    #[serde(default, skip_serializing_if = "Option::is_none")] Option<u64>,
);

/// A tree as the manifest holds it.
#[derive(Serialize, Deserialize)]
struct Tables {
    strings: Vec<Arc<str>>,
    frames: Vec<FrameRow>,
    /// The caller, and the frame's index.
    nodes: Vec<(StackId, u32)>,
}

impl Serialize for Stacks {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let mut strings = IndexSet::<_, FxBuildHasher>::default();
        let frames = Vec::from_iter(self.frames.iter().map(|frame| {
            let texts = [&frame.function, &frame.file, &frame.module];
            let indices = texts.map(|text| Some(strings.insert_full(text.clone()?).0));
            FrameRow(frame.language, indices, frame.line, frame.offset, frame.function_start)
        }));
        let nodes = self.nodes.iter().map(|node| (node.caller, node.frame)).collect();
        Tables { strings: Vec::from_iter(strings), frames, nodes }.serialize(out)
    }
}

impl TryFrom<Tables> for Stacks {
    type Error = &'static str;

    fn try_from(Tables { strings, frames, nodes }: Tables) -> Result<Self, Self::Error> {
        let mut stacks = Self::default();
        for FrameRow(language, texts, line, offset, function_start) in frames {
            if texts.iter().flatten().any(|&index| index >= strings.len()) {
                return Err("a frame names no string");
            }
            let [function, file, module] = texts.map(|index| Some(strings[index?].clone()));
            let frame = Frame { function, file, line, module, offset, function_start, language };
            stacks.frames.push(frame);
        }
        for (caller, frame) in nodes {
            let outer = stacks.frames(caller).len();
            if caller.0 as usize > stacks.nodes.len() || frame as usize >= stacks.frames.len() {
                return Err("a node names no earlier node, or no frame");
            }
            if outer >= MAX_FRAMES {
                return Err("a stack is too deep");
            }
            stacks.nodes.push(Node { caller, frame, depth: outer as u32 + 1 });
        }
        Ok(stacks)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn frame(function: &str, line: u32) -> Frame {
        let (function, file) = (Some(function.into()), Some("app.c".into()));
        Frame { function, file, line: Some(line), ..Frame::default() }
    }

    #[test]
    fn strings_frames_and_callers_are_stored_once() {
        let python = Frame { language: Language::Python, ..frame("step", 1) };
        let both = [2, 3].map(|line| [frame("solve", line), frame("solve", 2), python.clone()]);
        let mut builder = StacksBuilder::default();
        let ids = [0, 1, 0].map(|which| builder.add(StackId::default(), &both[which]));
        assert_eq!(ids[0], ids[2]);

        let json = serde_json::to_string(&builder.finish()).unwrap();
        assert_eq!(["solve", "app.c"].map(|text| json.matches(text).count()), [1, 1]);
        let read: Stacks = serde_json::from_str(&json).unwrap();
        assert_eq!((read.frames.len(), read.nodes.len()), (3, 4));
        assert!(read.frames(ids[0]).eq(&both[0]) && read.frames(ids[1]).eq(&both[1]));
    }

    #[test]
    fn a_stack_that_is_too_deep_is_never_written_and_never_read() {
        let (mut builder, frames) = (StacksBuilder::default(), vec![frame("f", 1); MAX_FRAMES]);
        let deepest = builder.add(StackId::default(), &frames);
        let deeper = builder.add(deepest, [&frame("inner", 2)]);
        let mut json = serde_json::to_value(builder.finish()).unwrap();
        let read = Stacks::deserialize(&json).unwrap();
        assert_eq!(read.frames(deepest).len(), MAX_FRAMES);
        assert!(read.frames(deeper).eq([&frame("inner", 2)]));

        json["nodes"][MAX_FRAMES][0] = MAX_FRAMES.into();
        assert!(Stacks::deserialize(&json).is_err());
    }

    #[test]
    fn tables_that_name_what_they_lack_are_refused() {
        let read = |string: u32, nodes: &str| {
            let frames = format!(r#"[["native", [{string}, null, null], null, 0]]"#);
            let json = format!(r#"{{"strings": ["f"], "frames": {frames}, "nodes": {nodes}}}"#);
            serde_json::from_str::<Stacks>(&json).is_ok()
        };
        assert!(read(0, "[[0, 0], [1, 0]]"));
        assert!(!read(1, "[]") && !read(0, "[[0, 1]]") && !read(0, "[[1, 0]]"));
    }
}
