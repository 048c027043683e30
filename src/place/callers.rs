//! Which callers to show with a line that is reached in several ways, as a wrapper's is.

use super::{Places, Site};
use crate::trace::{Language, StackId};
use rustc_hash::{FxHashMap, FxHashSet};

/// How many of the user's frames around a line are compared.
const DEEPEST: usize = 32;
/// How often the ways to one line may part.
const MOST_FORKS: usize = 3;

/// Some frames of a stack, the innermost first.
pub(super) type Callers = [Option<u32>; MOST_FORKS];

/// For each stack, the frames at which the ways to its line part; or only the outermost, if that
/// is enough. A wrapper's wrapper is thus passed over. A stack that ends early, as a setter's
/// does, is no way of its own.
pub(super) fn telling_apart(places: &Places, stacks: &[StackId]) -> Vec<Callers> {
    let number = |frame: u32| places.names.number(frame as usize);
    // The ways as a tree that grows outwards from the lines: each step's index, and its branches.
    let (mut steps, mut branches) = (FxHashMap::default(), vec![0]);
    let mut way = |stack| {
        let mut frames = Vec::from_iter(places.lines(stack).take(DEEPEST).map(|node| node.frame));
        // The depth of a recursion makes no new way.
        frames.dedup_by_key(|frame| number(*frame));
        let mut step = 0;
        let with_inner_step = |frame| {
            let inner = step;
            step = *steps.entry((inner, number(frame))).or_insert_with(|| {
                branches[inner] += 1;
                branches.push(0);
                branches.len() - 1
            });
            (frame, inner)
        };
        Vec::from_iter(frames.into_iter().map(with_inner_step))
    };
    let ways = Vec::from_iter(stacks.iter().map(|&stack| way(stack)));
    let forks = Vec::from_iter(ways.iter().map(|way| {
        let mut forks = way.iter().skip(1).filter(|it| branches[it.1] > 1).map(|it| it.0);
        let callers: Callers = std::array::from_fn(|_| forks.next());
        (way.first().map(|line| number(line.0)), callers)
    }));
    let outermost = |callers: Callers| callers.into_iter().flatten().last();
    let mut meanings = FxHashMap::<_, FxHashSet<_>>::default();
    for &(line, callers) in &forks {
        let meaning = callers.map(|it| it.map(number));
        meanings.entry((line, outermost(callers).map(number))).or_default().insert(meaning);
    }
    let shown = |(line, callers)| match meanings[&(line, outermost(callers).map(number))].len() {
        1 => std::array::from_fn(|at| outermost(callers).filter(|_| at == 0)),
        _ => callers,
    };
    forks.into_iter().map(shown).collect()
}

/// Marks the sites that have no callers, and would need them to mean anything to the user.
pub(super) fn mark_vague(sites: &mut [Site]) {
    let function = |site: &Site| site.user_frame().map(|it| (it.function.clone(), it.file.clone()));
    let wrappers =
        FxHashSet::from_iter(sites.iter().filter(|it| it.callers[0].is_some()).map(function));
    for site in sites {
        // Inlined frames share their address.
        let mut addresses = site.frames().map(|frame| (frame.offset, frame.language));
        let first = addresses.next();
        let is_native = first.is_some_and(|(_, language)| language == Language::Native);
        let is_one_address = is_native && addresses.all(|address| Some(address) == first);
        site.vague = is_one_address
            && site.callers[0].is_none()
            && (!site.is_users() || wrappers.contains(&function(site)));
    }
}
