//! Patterns over paths, modules and functions, and the user's word on whose code those are.

use super::folders::plain;
use super::{Place, Site, function, sites_at};
use crate::trace::Frame;

/// A part of a path, module or function, or a glob of its end. Case does not matter.
#[derive(Debug, Clone)]
pub struct Pattern {
    typed: String,
    part: String,
    glob: Option<glob::Pattern>,
    /// A folder whose own name, like those above it, does not count in a path.
    within: Option<String>,
}

impl std::str::FromStr for Pattern {
    type Err = &'static str;

    fn from_str(typed: &str) -> Result<Self, Self::Err> {
        let part = typed.trim().replace('\\', "/").to_lowercase();
        let part = part.trim_start_matches("./").trim_start_matches("../").to_owned();
        if part.is_empty() {
            return Err("give a part of a path, module or function, such as third_party/");
        }
        let glob = glob::Pattern::new(&part).ok().filter(|_| part.contains(['*', '?', '[']));
        Ok(Self { typed: typed.into(), part, glob, within: None })
    }
}

impl std::fmt::Display for Pattern {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.typed)
    }
}

impl Pattern {
    /// Whether it fits a path or a name.
    pub fn fits(&self, text: &str) -> bool {
        let text = text.to_lowercase();
        let starts = [0].into_iter().chain(text.match_indices('/').map(|(at, _)| at + 1));
        let mut ends = starts.map(|at| &text[at..]).filter(|end| !end.is_empty());
        text.contains(&self.part)
            || self.glob.as_ref().is_some_and(|glob| ends.any(|end| glob.matches(end)))
    }

    /// Whether it fits a frame's file, module or function.
    pub fn fits_frame(&self, frame: &Frame) -> bool {
        let mut paths = [&frame.file, &frame.module].into_iter().flatten().map(|path| plain(path));
        paths.any(|path| self.fits_path(&path))
            || function::readable(frame).into_iter().any(|name| self.fits(&name))
    }

    /// Keeps it from fitting every file of a checkout by the name of a folder that holds it all.
    pub fn within(self, folder: &std::path::Path) -> Self {
        Self { within: Some(plain(&folder.to_string_lossy())), ..self }
    }

    fn fits_path(&self, path: &str) -> bool {
        let Some(folder) = &self.within else { return self.fits(path) };
        let shared = folder.split('/').zip(path.split('/')).take_while(|(one, other)| one == other);
        let shared: usize = shared.map(|(name, _)| name.len() + 1).sum();
        let is_whole = || {
            path.starts_with(&self.part) || self.glob.as_ref().is_some_and(|it| it.matches(path))
        };
        self.fits(&path[shared.saturating_sub(1)..]) || self.part.starts_with('/') && is_whole()
    }

    /// Whether it fits any frame from a call out to `main`, or is that call's place as printed.
    pub fn fits_site(&self, site: &Site) -> bool {
        let frames = Vec::from_iter(site.frames());
        let main = site.to_main().last().map(Place::frame);
        let to_main = frames.iter().rposition(|&it| Some(it) == main).map_or(0, |last| last + 1);
        // As a mere part, `main.c:1` would fit `main.c:12`.
        let mut numbers = self.part.split([':', '+']).skip(1);
        let has_line = numbers.any(|it| it.starts_with(|first: char| first.is_ascii_digit()));
        let is_place = || sites_at(std::slice::from_ref(site), &[0].into(), &self.typed);
        frames[..to_main].iter().any(|frame| self.fits_frame(frame))
            || site.via().is_some_and(|via| self.fits(via))
            || has_line && is_place().is_ok_and(|found| !found.is_empty())
    }
}

/// What `--library` and `--mine` say.
#[derive(Debug, Clone, Default)]
pub struct Corrections {
    /// Code that is not the user's.
    pub library: Vec<Pattern>,
    /// Code that is.
    pub mine: Vec<Pattern>,
}

impl Corrections {
    /// Each pattern that fits no frame of a trace, with its flag.
    pub fn unmatched(&self, stacks: &crate::trace::Stacks) -> Vec<(&'static str, &Pattern)> {
        let frames = stacks.distinct_frames();
        let library = self.library.iter().map(|pattern| ("--library", pattern));
        let all = library.chain(self.mine.iter().map(|pattern| ("--mine", pattern)));
        all.filter(|(_, pattern)| !frames.iter().any(|it| pattern.fits_frame(it))).collect()
    }

    /// From the texts of a frame that each kind of pattern may fit. The longer pattern wins.
    pub(super) fn is_mine(&self, for_mine: &[&str], for_library: &[&str]) -> Option<bool> {
        let longest = |patterns: &[Pattern], texts: &[&str]| {
            let fitting = patterns.iter().filter(|it| texts.iter().any(|text| it.fits(text)));
            fitting.map(|pattern| pattern.part.len()).max()
        };
        let (mine, library) = (longest(&self.mine, for_mine), longest(&self.library, for_library));
        mine.or(library).map(|_| mine >= library)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_folders_above_a_checkout_fit_only_an_absolute_pattern() {
        let fits = |pattern: &str, path: &str| {
            let pattern: Pattern = pattern.parse().unwrap();
            pattern.within("/builds/vendor/app/out".as_ref()).fits_path(&plain(path))
        };
        for pattern in ["vendor", "/vendor/", "vendor/*"] {
            assert!(!fits(pattern, "/builds/vendor/app/main.c"), "{pattern}");
            assert!(fits(pattern, "/builds/vendor/app/vendor/fft.c"), "{pattern}");
            assert!(fits(pattern, "/opt/vendor/fft.c"), "{pattern}");
        }
        assert!(fits("/builds/vendor", "/builds/vendor/app/main.c"));
    }
}
