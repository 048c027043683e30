//! What each frame is called among all those of its trace.

use crate::trace::{Frame, components, is_relative};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

#[derive(Default)]
pub(super) struct Names {
    distinct: IndexSet<String, FxBuildHasher>,
    /// For each frame, its name's number, and whether its function holds no other place.
    frames: Vec<(u32, bool)>,
}

/// What follows the path in a place.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Position {
    Line(u32),
    Offset(u64),
}

impl fmt::Display for Position {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line(line) => write!(out, ":{line}"),
            Self::Offset(offset) => write!(out, "+{offset:#x}"),
        }
    }
}

/// A frame's file and line, or else its module and offset.
pub(super) fn position(frame: &Frame) -> (Option<&str>, Position) {
    match frame.source_line() {
        Some((file, line)) => (Some(file), Position::Line(line)),
        None => (frame.module.as_deref(), Position::Offset(frame.offset)),
    }
}

/// The name of a frame's function, if there is no line to give instead. It has no parameters,
/// template arguments or return type.
pub(super) fn unlined_function(frame: &Frame) -> Option<&str> {
    let name = frame.function.as_deref().filter(|_| frame.source_line().is_none())?;
    let name = name.rsplit("(anonymous namespace)::").next().unwrap_or(name);
    // A template's name follows its return type.
    let bare = name.split(['(', '<']).next()?.rsplit(' ').next();
    bare.filter(|bare| !bare.is_empty())
}

/// For each path, its shortest end that no other path has; else all of it.
fn shortest_ends<'a>(paths: impl Iterator<Item = &'a str>) -> FxHashMap<&'a str, String> {
    let mut spellings = BTreeMap::<Vec<&str>, Vec<&str>>::new();
    for path in FxHashSet::from_iter(paths) {
        spellings.entry(components(path).into_iter().rev().collect()).or_default().push(path);
    }
    // Sorted from their ends, the paths that share most are neighbours.
    let sorted = Vec::from_iter(spellings.keys());
    let mut ends = FxHashMap::default();
    for (index, (parts, paths)) in spellings.iter().enumerate() {
        let neighbours = [index.wrapping_sub(1), index + 1].map(|other| sorted.get(other));
        let shared = |other: &&Vec<_>| parts.iter().zip(*other).take_while(|(a, b)| a == b).count();
        let needed = neighbours.into_iter().flatten().map(shared).max().unwrap_or(0) + 1;
        let kept = if parts.get(needed - 1) == Some(&"..") { parts.len() } else { needed };
        let end = Vec::from_iter(parts.iter().take(kept).rev().copied()).join("/");
        ends.extend(paths.iter().map(|&path| (path, end.clone())));
    }
    ends
}

impl Names {
    pub fn new(frames: &[Frame]) -> Self {
        let files = shortest_ends(frames.iter().filter_map(|frame| Some(frame.source_line()?.0)));
        let modules = shortest_ends(frames.iter().filter_map(|frame| frame.module.as_deref()));
        let module_of = |frame: &Frame| Some(&modules[frame.module.as_deref()?]);
        let mut modules_with_file = FxHashMap::<_, BTreeSet<_>>::default();
        let mut in_function = FxHashMap::<_, FxHashSet<_>>::default();
        for frame in frames {
            if let Some((file, _)) = frame.source_line() {
                modules_with_file.entry(&files[file]).or_default().insert(module_of(frame));
            } else if let Some(function) = unlined_function(frame) {
                in_function.entry(function).or_default().insert(position(frame));
            }
        }
        let name = |frame: &Frame| match (frame.source_line(), module_of(frame)) {
            // Two programs may each have a `./main.c` of their own.
            (Some((file, line)), Some(module))
                if is_relative(file) && modules_with_file[&files[file]].len() > 1 =>
            {
                format!("{module}:{}{}", files[file], Position::Line(line))
            }
            (Some((file, line)), _) => format!("{}{}", files[file], Position::Line(line)),
            (None, Some(module)) => format!("{module}{}", Position::Offset(frame.offset)),
            (None, None) => format!("address {:#x}", frame.offset),
        };
        let mut names = Self::default();
        for frame in frames {
            let alone = unlined_function(frame).is_some_and(|it| in_function[it].len() == 1);
            names.frames.push((names.distinct.insert_full(name(frame)).0 as u32, alone));
        }
        names
    }

    /// Equal for the frames at one place.
    pub fn number(&self, frame: usize) -> u32 {
        self.frames[frame].0
    }

    pub fn of(&self, frame: usize) -> &str {
        &self.distinct[self.number(frame) as usize]
    }

    /// Whether the function's name will do for a place without a line, since it holds no other.
    pub fn is_alone_in_function(&self, frame: usize) -> bool {
        self.frames[frame].1
    }
}
