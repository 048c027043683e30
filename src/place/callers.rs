//! Which caller to show with a line that is reached in several ways, as a wrapper's is.

use super::Places;
use crate::trace::StackId;
use rustc_hash::FxHashMap;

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
