//! What each frame is called among all those of its trace.

use super::folders::Folders;
use super::function::readable;
use crate::trace::{Frame, components, is_relative};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

#[derive(Default)]
pub(super) struct Names {
    distinct: IndexSet<String, FxBuildHasher>,
    /// For each frame, its name's number, and whether that name is an offset in its function.
    frames: Vec<(u32, bool)>,
    /// For each frame, its function's [readable] name.
    functions: Vec<Option<Arc<str>>>,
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
    pub fn new(frames: &[Frame], folders: &Folders) -> Self {
        let files = shortest_ends(frames.iter().filter_map(|frame| Some(frame.source_line()?.0)));
        let modules = shortest_ends(frames.iter().filter_map(|frame| frame.module.as_deref()));
        let module_of = |frame: &Frame| Some(&modules[frame.module.as_deref()?]);
        let mut modules_with_file = FxHashMap::<_, BTreeSet<_>>::default();
        // Many frames share a function, and a template's name may be very long.
        let mut known = FxHashMap::default();
        let functions = Vec::from_iter(frames.iter().map(|frame| {
            let file = frame.file.as_deref().filter(|_| frame.module.is_none());
            let name = known.entry((frame.function.as_deref(), file));
            name.or_insert_with(|| {
                readable(&folders.as_usually_installed(frame)).map(Arc::<str>::from)
            })
            .clone()
        }));
        let in_function = |index: usize| {
            let frame = &frames[index];
            let start = frame.function_start.filter(|_| frame.source_line().is_none())?;
            let offset = Position::Offset(frame.offset.checked_sub(start)?);
            Some(format!("{}{offset}", functions[index].as_ref()?))
        };
        // Overloads, instances of a template and two modules may have functions of one name.
        let mut meanings = FxHashMap::<_, FxHashSet<_>>::default();
        for (index, frame) in frames.iter().enumerate() {
            if let Some((file, _)) = frame.source_line() {
                modules_with_file.entry(&files[file]).or_default().insert(module_of(frame));
            } else if let Some(name) = in_function(index) {
                meanings.entry(name).or_default().insert(position(frame));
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
            (None, None) => format!("code with no module at {:#x}", frame.offset),
        };
        let mut distinct = IndexSet::default();
        let named = Vec::from_iter(frames.iter().enumerate().map(|(index, frame)| {
            let short = in_function(index).filter(|it| meanings[it].len() == 1);
            let is_short = short.is_some();
            (distinct.insert_full(short.unwrap_or_else(|| name(frame))).0 as u32, is_short)
        }));
        Self { distinct, frames: named, functions }
    }

    /// Equal for the frames at one place.
    pub fn number(&self, frame: usize) -> u32 {
        self.frames[frame].0
    }

    pub fn of(&self, frame: usize) -> &str {
        &self.distinct[self.number(frame) as usize]
    }

    pub fn function(&self, frame: usize) -> Option<&str> {
        self.functions[frame].as_deref()
    }

    /// Whether its name is like `main+0x1a4`.
    pub fn is_in_function(&self, frame: usize) -> bool {
        self.frames[frame].1
    }
}
