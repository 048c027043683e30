//! For every stack of a trace: which frame is the user's line, and what that line called.

use super::function::is_public;
use super::names::Names;
use super::owner::{Judge, Owner, is_runner, is_starter};
use crate::trace::{Language, StackId, Stacks};
use rustc_hash::FxHashMap;

/// One stack.
#[derive(Clone, Copy)]
pub(super) struct Node {
    /// Its innermost frame, among the distinct ones.
    pub frame: u32,
    pub caller: StackId,
    /// Whose code that frame is.
    pub owner: Owner,
    /// The stack from the user's own line outwards, and whose line that really is.
    pub line: (StackId, Owner),
    /// If it is such a stack itself, the next one outwards with the same owner.
    pub outer_line: StackId,
    /// The frame that best names what the line called, and how well.
    pub via: Option<(u32, Naming)>,
    /// The native binding's function that the line called, if it called one.
    pub binding: Option<u32>,
    /// Whether more than a binding lies between the line and OpenCL.
    pub through_library: bool,
    /// Equal for the stacks whose lines, and those lines' callers, are at the same places.
    pub chain: u32,
}

/// How well a frame names a library's function.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Naming {
    Module,
    Private,
    Public,
}

/// In the order of [`Stacks::nodes`], and in time linear in the tree.
pub(super) fn nodes(stacks: &Stacks, names: &Names, judge: &Judge) -> Vec<Node> {
    let frames = stacks.distinct_frames();
    let function = |frame| names.function(frame).unwrap_or_default();
    let owners = Vec::from_iter((0..frames.len()).map(|at| judge.owner(&frames[at], function(at))));
    let (mut nodes, mut chains) = (Vec::<Node>::new(), FxHashMap::default());
    for (stack, index, caller) in stacks.nodes() {
        let frame = &frames[index];
        let outer = caller
            .index()
            .map(|at| nodes[at])
            .filter(|_| !is_starter(function(index)) && !is_runner(frame));
        let is_inlined = |host: &Node| {
            let host = &frames[host.frame as usize];
            host.module.is_some() && (host.offset, &host.module) == (frame.offset, &frame.module)
        };
        let owner = match outer {
            // With line tables alone, an inlined function's name lacks its crate; its host has it.
            Some(host) if host.owner == Owner::Binding && is_inlined(&host) => {
                if owners[index] == Owner::Library { Owner::Library } else { Owner::Binding }
            }
            // What `exec` runs belongs to whoever wrote the text.
            Some(host) if frame.file.as_deref() == Some("<string>") => match host.owner {
                Owner::Runtime => owners[index],
                writer => writer.min(owners[index]),
            },
            _ => owners[index],
        };
        let own = Node {
            frame: index as u32,
            caller,
            owner,
            line: (stack, owner),
            outer_line: StackId::default(),
            via: None,
            binding: None,
            through_library: false,
            chain: 0,
        };
        let node = match outer {
            Some(outer) if outer.line.1 > owner => {
                let naming = match (owner, names.function(index)) {
                    (Owner::Runtime, _) => None,
                    // `pyopencl.enqueue_copy` does more than its name says; `cl::Event::wait` does not.
                    (Owner::Binding, Some(name)) if is_public(name) => {
                        let is_api =
                            frame.file.as_deref().is_some_and(|it| it.ends_with("__init__.py"));
                        (frame.language == Language::Python && is_api && !is_launch(name))
                            .then_some(Naming::Public)
                    }
                    (Owner::Binding, _) => None,
                    (_, Some(name)) if is_public(name) => Some(Naming::Public),
                    (_, Some(_)) => Some(Naming::Private),
                    (_, None) => frame.module.as_ref().map(|_| Naming::Module),
                };
                // The line did not call the helpers that a binding's function uses.
                let named = match outer.binding {
                    Some(binding) => naming.map(|_| (binding, Naming::Public)),
                    None => naming.map(|it| (own.frame, it)),
                };
                let is_better = named.map(|it| it.1) > outer.via.map(|it| it.1);
                let is_called = owner == Owner::Binding
                    && frame.language == Language::Native
                    && outer.via.is_none()
                    && names.function(index).is_some_and(is_public);
                Node {
                    line: outer.line,
                    via: if is_better { named } else { outer.via },
                    binding: outer.binding.or(is_called.then_some(own.frame)),
                    through_library: outer.through_library || owner > Owner::Binding,
                    chain: outer.chain,
                    ..own
                }
            }
            _ => {
                let outer = outer.filter(|outer| outer.line.1 == owner);
                let key = (names.number(index), outer.map(|outer| outer.chain));
                Node {
                    outer_line: outer.map(|outer| outer.line.0).unwrap_or_default(),
                    chain: *chains.entry(key).or_insert(nodes.len() as u32),
                    ..own
                }
            }
        };
        nodes.push(node);
    }
    nodes
}

/// Before Python 3.11 a frame does not show that these are inner functions.
fn is_launch(function: &str) -> bool {
    function.starts_with("pyopencl.kernel_")
}
