//! When two calls are the same place. Their addresses do not say: a compiler that unrolls a loop
//! gives one source line many.

use super::{Place, Site};
use crate::trace::components;
use index_vec::{Idx, IndexVec};
use rustc_hash::FxHashMap;
use std::hash::Hash;

/// For each site of one trace, the first that is at the same place. Results group by these.
#[derive(Debug, Clone)]
pub struct Alike<I: Idx> {
    /// The first that prints alike: with the same line, library function and telling callers.
    pub line: IndexVec<I, I>,
    /// The first with that line and function, and all the same callers in the user's code.
    pub stack: IndexVec<I, I>,
}

impl<I: Idx> Alike<I> {
    /// Groups the sites of one trace.
    pub fn new(sites: &IndexVec<I, Site>) -> Self {
        let line = |site: &Site| match site.without_line(Site::to_string) {
            Some(text) => Err(text),
            None => {
                let numbers = site.place().into_iter().chain(site.callers()).map(Place::number);
                Ok((Vec::from_iter(numbers), site.via().map(str::to_owned)))
            }
        };
        let stack = |site: &Site| (site.node().map(|it| it.chain), site.via().map(str::to_owned));
        Self { line: firsts(sites, line), stack: firsts(sites, stack) }
    }
}

/// For each site, the first with the same key.
fn firsts<I: Idx, K: Hash + Eq>(
    sites: &IndexVec<I, Site>,
    key: impl Fn(&Site) -> K,
) -> IndexVec<I, I> {
    let mut firsts = FxHashMap::default();
    sites.iter_enumerated().map(|(id, site)| *firsts.entry(key(site)).or_insert(id)).collect()
}

impl<I: Idx> Default for Alike<I> {
    fn default() -> Self {
        Self::new(&IndexVec::new())
    }
}

/// What may still be true of the user's line in another build or checkout.
#[derive(Debug, Default)]
pub struct Portable<'a> {
    /// The parts of its file's path, or else of its module's.
    pub path: Vec<&'a str>,
    /// Its function.
    pub function: Option<&'a str>,
    /// Its line, which an edit above it moves.
    pub line: Option<u32>,
    /// The library function that it calls.
    pub via: Option<&'a str>,
    /// The lines of the callers that are shown with it.
    pub caller_lines: Vec<Option<u32>>,
}

impl Site {
    /// Whether an edit of its line changes the other's call too, whatever their callers are.
    pub(crate) fn shares_line_with(&self, other: &Self) -> bool {
        let line = |site: &Self| site.place().map(Place::number);
        line(self).is_some() && line(self) == line(other) && self.via() == other.via()
    }

    /// What to match it by in another trace.
    pub(crate) fn portable(&self) -> Portable<'_> {
        self.user_frame().map_or_else(Portable::default, |frame| Portable {
            path: frame.file_or_module().map(components).unwrap_or_default(),
            function: frame.function.as_deref(),
            line: frame.line,
            via: self.via(),
            caller_lines: self.callers().map(|caller| caller.frame().line).collect(),
        })
    }
}
