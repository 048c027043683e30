//! Which caller to show with a line that is reached in several ways, as a wrapper's is.

use super::{Places, Site};
use crate::trace::{Language, StackId};
use rustc_hash::{FxHashMap, FxHashSet};

/// How many of the user's frames around a line are compared.
const DEEPEST: usize = 32;

/// For each stack, the frame at which the ways to its line part: the nearest caller that is not
/// the same for all of them. A wrapper's wrapper is thus passed over. A stack that ends before
/// that, as a setter's does, has none, and is no way of its own.
pub(super) fn telling_apart(places: &Places, stacks: &[StackId]) -> Vec<Option<u32>> {
    let number = |frame: u32| places.names.number(frame as usize);
    let way = |stack| {
        let mut frames = Vec::from_iter(places.lines(stack).take(DEEPEST).map(|node| node.frame));
        // The depth of a recursion makes no new way.
        frames.dedup_by_key(|frame| number(*frame));
        frames
    };
    // For each line, the longest way so far, and how far all ways agree with it.
    let mut lines = FxHashMap::<u32, (Vec<u32>, usize)>::default();
    for way in stacks.iter().map(|&stack| way(stack)).filter(|way| !way.is_empty()) {
        let (longest, shared) = lines.entry(number(way[0])).or_insert((Vec::new(), usize::MAX));
        let fork = longest.iter().zip(&way).position(|(&one, &other)| number(one) != number(other));
        *shared = fork.unwrap_or(usize::MAX).min(*shared);
        if way.len() > longest.len() {
            *longest = way;
        }
    }
    let caller = |&stack: &StackId| {
        let way = way(stack);
        way.get(lines[&number(*way.first()?)].1).copied()
    };
    stacks.iter().map(caller).collect()
}

/// Marks the sites that have no callers, and would need them to mean anything to the user.
pub(super) fn mark_vague(sites: &mut [Site]) {
    let function = |site: &Site| site.user_frame().map(|it| (it.function.clone(), it.file.clone()));
    let wrappers =
        FxHashSet::from_iter(sites.iter().filter(|it| it.caller.is_some()).map(function));
    for site in sites {
        // Inlined frames share their address.
        let mut addresses = site.frames().map(|frame| (frame.offset, frame.language));
        let first = addresses.next();
        let is_native = first.is_some_and(|(_, language)| language == Language::Native);
        let is_one_address = is_native && addresses.all(|address| Some(address) == first);
        site.vague = is_one_address
            && site.caller.is_none()
            && (!site.is_users() || wrappers.contains(&function(site)));
    }
}
