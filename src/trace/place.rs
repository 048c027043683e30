//! How a place in the program is printed, and which calls a typed place means.
//!
//! Within one trace two frames print alike only if they are the same place, and whatever is
//! printed is understood again.

use super::{Frame, Site, file_name};
use rustc_hash::{FxHashMap, FxHashSet};
use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

/// What a frame is called among all those of its trace.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Name {
    place: String,
    /// Whether its function holds no other place.
    alone_in_function: bool,
}

/// What follows the path in a place.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Position {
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

/// The parts of a path from either system, without detours. An absolute path begins with an
/// empty part or a drive.
pub(crate) fn components(path: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    for (index, part) in path.split(['/', '\\']).enumerate() {
        match (part, parts.last()) {
            (".", _) => {}
            ("", _) if index > 0 => {}
            ("..", Some(&last)) if !matches!(last, "" | "..") => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    parts
}

pub(super) fn is_relative(path: &str) -> bool {
    let first = path.split(['/', '\\']).next().unwrap_or_default();
    !first.is_empty() && !first.ends_with(':')
}

/// Whether a typed path is the end of another, by whole parts.
fn is_end_of(end: &str, path: &str) -> bool {
    let end = Vec::from_iter(components(end).into_iter().skip_while(|&part| part == ".."));
    !end.is_empty() && components(path).ends_with(&end)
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

/// Names all the frames of a trace.
pub(super) fn name(mut frames: Vec<&mut Frame>) {
    let mut numbers = FxHashMap::default();
    let mut distinct: Vec<&Frame> = Vec::new();
    let number_of = Vec::from_iter(frames.iter().map(|frame| {
        let key = (frame.path(), &frame.module, frame.unlined_function());
        *numbers.entry(key).or_insert_with(|| {
            distinct.push(frame);
            distinct.len() - 1
        })
    }));
    let names = names(&distinct);
    for (frame, number) in frames.iter_mut().zip(number_of) {
        frame.name = Some(names[number].clone());
    }
}

fn names(frames: &[&Frame]) -> Vec<Arc<Name>> {
    let files = shortest_ends(frames.iter().filter_map(|frame| Some(frame.source_line()?.0)));
    let modules = shortest_ends(frames.iter().filter_map(|frame| frame.module.as_deref()));
    let module_of = |frame: &Frame| Some(&modules[frame.module.as_deref()?]);
    let mut users = FxHashMap::<_, BTreeSet<_>>::default();
    let mut in_function = FxHashMap::<_, usize>::default();
    for frame in frames {
        match frame.source_line() {
            Some((file, _)) => _ = users.entry(&files[file]).or_default().insert(module_of(frame)),
            None => *in_function.entry(frame.unlined_function()).or_default() += 1,
        }
    }
    let name = |frame: &&Frame| {
        let place = match (frame.source_line(), module_of(frame)) {
            // Two programs may each have a `./main.c` of their own.
            (Some((file, line)), Some(module))
                if is_relative(file) && users[&files[file]].len() > 1 =>
            {
                format!("{module}:{}{}", files[file], Position::Line(line))
            }
            (Some((file, line)), _) => format!("{}{}", files[file], Position::Line(line)),
            (None, Some(module)) => format!("{module}{}", Position::Offset(frame.offset)),
            (None, None) => format!("address {:#x}", frame.offset),
        };
        let alone_in_function = in_function.get(&frame.unlined_function()) == Some(&1);
        Arc::new(Name { place, alone_in_function })
    };
    frames.iter().map(name).collect()
}

impl Frame {
    /// `main.c:12`, or `app+0x11f0` without debug information, with as much of the path as tells
    /// it from the others in its trace. Calls from the same place are those for which it is equal.
    pub fn place(&self) -> Cow<'_, str> {
        match (&self.name, self.path()) {
            (Some(name), _) => name.place.as_str().into(),
            (None, (Some(path), position)) => format!("{}{position}", file_name(path)).into(),
            (None, (None, _)) => format!("address {:#x}", self.offset).into(),
        }
    }

    /// The place with a longer path to its file, if that is understood as this place alone.
    pub(crate) fn place_with_path(&self, path: &str) -> Option<String> {
        let place = format!("{path}{}", Position::Line(self.source_line()?.1));
        is_end_of(&self.place(), &place).then_some(place)
    }

    /// Whether the function's name will do for the place, since it holds no other.
    pub(crate) fn is_alone_in_function(&self) -> bool {
        self.name.as_ref().is_none_or(|name| name.alone_in_function)
    }

    /// The function's bare name, if there is no line to give instead.
    pub(crate) fn unlined_function(&self) -> Option<&str> {
        self.source_line().is_none().then(|| self.bare_function())?
    }

    pub(crate) fn source_line(&self) -> Option<(&str, u32)> {
        self.file.as_deref().zip(self.line)
    }

    fn path(&self) -> (Option<&str>, Position) {
        match self.source_line() {
            Some((file, line)) => (Some(file), Position::Line(line)),
            None => (self.module.as_deref(), Position::Offset(self.offset)),
        }
    }

    /// Whether the text is this place with less or more of its path, or is its function.
    fn fits(&self, text: &str) -> bool {
        let (path, position) = self.path();
        let end = text.strip_suffix(&position.to_string());
        end.zip(path).is_some_and(|(end, path)| is_end_of(end, path))
            || self.unlined_function() == Some(text)
    }
}

/// Its [place](Frame::place).
impl fmt::Display for Frame {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.place())
    }
}

/// The user's own line, shown as a [`Frame`] is.
impl fmt::Display for Site {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.user_frame() {
            Some(frame) => frame.fmt(out),
            None => out.write_str("an unknown place"),
        }
    }
}

/// Which of the `candidates` among a trace's sites have a frame at a typed place. If it fits
/// candidates in several files or modules, the error lists their places.
pub(crate) fn sites_at(
    sites: &[Site],
    candidates: &BTreeSet<usize>,
    text: &str,
) -> Result<BTreeSet<usize>, Vec<String>> {
    // Some outputs add a column or the function: `main.c:12:5`, `main.c:12 in upload`.
    let heads = text.match_indices(" in ").map(|(at, _)| &text[..at]);
    let readings = [text].into_iter().chain(heads).flat_map(|head| {
        let column = head.rsplit_once(':').filter(|(_, column)| column.parse::<u32>().is_ok());
        [head].into_iter().chain(column.map(|(rest, _)| rest))
    });
    for reading in readings {
        // A printed place may be the end of another, and must still mean itself.
        let tidied = components(reading).join("/");
        let prints_so = |frame: &Frame| [reading, &tidied].contains(&&*frame.place());
        let exact = sites.iter().flat_map(Site::frames).any(prints_so);
        let (mut found, mut choices) = (BTreeSet::new(), BTreeMap::new());
        for &index in candidates {
            let fits = |it: &&Frame| if exact { prints_so(it) } else { it.fits(reading) };
            for frame in sites[index].frames().filter(fits) {
                // A function's name stands for all the calls in it.
                let whole = frame.unlined_function().filter(|&name| name == reading);
                let choice = whole.map_or(frame.place(), |_| frame.path().0.unwrap_or("").into());
                choices.entry(choice).or_insert_with(|| frame.to_string());
                found.insert(index);
            }
        }
        if choices.len() > 1 {
            return Err(choices.into_values().collect());
        }
        if exact || !found.is_empty() {
            return Ok(found);
        }
    }
    Ok(BTreeSet::new())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn line(module: &str, file: &str) -> Frame {
        let (module, file) = (Some(module.into()), Some(file.into()));
        Frame { module, file, line: Some(4), ..Frame::default() }
    }

    fn address(module: &str, function: &str, offset: u64) -> Frame {
        let (module, function) = (Some(module.into()), Some(function.into()));
        Frame { module, function, offset, ..Frame::default() }
    }

    fn named(frames: impl IntoIterator<Item = Frame>) -> Vec<Site> {
        let mut frames = Vec::from_iter(frames);
        name(frames.iter_mut().collect());
        frames.into_iter().map(|frame| Site::from_iter([frame])).collect()
    }

    fn files(paths: &[&str]) -> Vec<Site> {
        named(paths.iter().map(|path| line("/bin/app", path)))
    }

    fn at(sites: &[Site], text: &str) -> Result<Vec<usize>, Vec<String>> {
        sites_at(sites, &(0..sites.len()).collect(), text).map(Vec::from_iter)
    }

    /// Each site prints as given, and that means all which print so, and no other.
    #[track_caller]
    fn assert_places(sites: &[Site], places: &[&str]) {
        assert_eq!(Vec::from_iter(sites.iter().map(Site::to_string)), places);
        for place in places {
            let alike = (0..places.len()).filter(|&other| places[other] == *place);
            assert_eq!(at(sites, place), Ok(alike.collect()), "{place}");
        }
    }

    #[test]
    fn a_path_is_as_short_as_is_unique() {
        let sites = files(&["/p/a/io/mod.rs", "/p/b/io/mod.rs", "/p/net/mod.rs", "/p/main.rs"]);
        assert_places(&sites, &["a/io/mod.rs:4", "b/io/mod.rs:4", "net/mod.rs:4", "main.rs:4"]);
        let windows = files(&[r"C:\p\a\x.c", r"C:\p\b\x.c", r"D:\p\b\x.c"]);
        assert_places(&windows, &["a/x.c:4", "C:/p/b/x.c:4", "D:/p/b/x.c:4"]);
        assert_eq!(at(&windows, r"p\a\x.c:4"), Ok(vec![0]));
    }

    #[test]
    fn a_path_that_ends_another_still_means_itself() {
        let sites = files(&["./x.c", "./a/x.c", "/a/x.c", "/p/a/x.c", "../../x.c"]);
        assert_places(&sites, &["x.c:4", "a/x.c:4", "/a/x.c:4", "p/a/x.c:4", "../../x.c:4"]);
    }

    #[test]
    fn two_spellings_of_a_header_are_one_place() {
        assert_places(&files(&["/p/a/../wait.h", "/p/b/.././wait.h"]), &["wait.h:4"; 2]);
    }

    #[test]
    fn the_same_relative_path_in_two_programs_is_two_places() {
        let sites = named([line("/a/app", "./main.c"), line("/b/app", "./main.c")]);
        assert_places(&sites, &["a/app:main.c:4", "b/app:main.c:4"]);
        assert!(at(&sites, "main.c:4").is_err());
        assert_places(&named([line("/a", "/p/x.h"), line("/b", "/p/x.h")]), &["x.h:4"; 2]);
    }

    #[test]
    fn typed_places_match_by_whole_parts_and_never_two_files() {
        let sites = files(&["/p/data/mod.rs", "/p in q/a/mod.rs"]);
        for text in ["/p in q/a/mod.rs:4", "./a/mod.rs:4:9", "../a/mod.rs:4 in app::run"] {
            assert_eq!(at(&sites, text), Ok(vec![1]), "{text}");
        }
        for text in ["ta/mod.rs:4", "/a/mod.rs:4", "a/mod.rs:44", "a/mod.rs", ":4", ""] {
            assert_eq!(at(&sites, text), Ok(vec![]), "{text}");
        }
        assert_eq!(at(&sites, "mod.rs:4"), Err(vec!["a/mod.rs:4".into(), "data/mod.rs:4".into()]));
        assert_eq!(sites_at(&sites, &[0].into(), "mod.rs:4"), Ok([0].into()));
    }

    #[test]
    fn modules_and_functions_of_one_name_are_told_apart() {
        let sites = named([
            address("/a/lib.so", "sync", 16),
            address("/b/lib.so", "sync", 16),
            address("/app", "main", 16),
            address("/app", "main", 32),
            address("/app", "upload", 48),
        ]);
        let places = ["a/lib.so+0x10", "b/lib.so+0x10", "app+0x10", "app+0x20", "app+0x30"];
        assert_places(&sites, &places);
        assert!(at(&sites, "lib.so+0x10").is_err() && at(&sites, "sync").is_err());
        assert_eq!(at(&sites, "main"), Ok(vec![2, 3]));
        assert_eq!(at(&sites, "app+0x20 in main"), Ok(vec![3]));
        let alone = sites.iter().map(|site| site.user_frame().unwrap().is_alone_in_function());
        assert_eq!(Vec::from_iter(alone), [false, false, false, false, true]);
    }
}
