//! The stretch that `--range` names.

use crate::model::{Stretch, each_range};
use crate::trace::Trace;
use indexmap::IndexSet;

/// How many different names a refusal may choose from.
const NAMES: usize = 1000;

/// Why a text names no range.
#[derive(Debug, PartialEq)]
pub(crate) enum RangeError {
    /// With the first names that the trace has.
    Unknown(Vec<String>),
    /// These differ only in their letter case, and none is as typed.
    Ambiguous(Vec<String>),
    /// The name has only so many instances.
    PastLast { name: String, count: usize },
}

/// From the start of the first range of a name to the end of the last; or for `NAME#N`, instance N
/// of them, counted from 0. The end is that of a half-open stretch.
pub(crate) fn range_window(trace: &Trace, text: &str) -> Result<Stretch, RangeError> {
    let numbered = text.rsplit_once('#').and_then(|it| Some((it.0, it.1.trim().parse().ok()?)));
    let is_like =
        |name: &str, typed: &str| name.trim().to_lowercase() == typed.trim().to_lowercase();
    // Each name that may be meant, with the instance that is asked for and its stretches.
    let mut found = Vec::<(String, Option<usize>, Vec<Stretch>)>::new();
    let mut names = IndexSet::new();
    each_range(trace, |name, stretch| {
        if let Some((.., stretches)) = found.iter_mut().find(|it| it.0 == name) {
            stretches.push(stretch);
        } else if is_like(name, text) {
            found.push((name.into(), None, vec![stretch]));
        } else if let Some((_, number)) = numbered.filter(|it| is_like(name, it.0)) {
            found.push((name.into(), Some(number), vec![stretch]));
        } else if names.len() < NAMES && !names.contains(name) {
            names.insert(name.to_owned());
        }
    });
    let rank = |(name, number, _): &(String, Option<usize>, _)| {
        (number.is_some(), name != number.and(numbered).map_or(text, |it| it.0))
    };
    let best = found.iter().map(rank).min();
    found.retain(|it| Some(rank(it)) == best);
    if found.len() > 1 {
        return Err(RangeError::Ambiguous(found.into_iter().map(|it| it.0).collect()));
    }
    let unknown = || RangeError::Unknown(names.into_iter().collect());
    let (name, number, mut stretches) = found.pop().ok_or_else(unknown)?;
    stretches.sort_unstable();
    let count = stretches.len();
    let (from, to) = match number {
        Some(number) => *stretches.get(number).ok_or(RangeError::PastLast { name, count })?,
        None => (stretches[0].0, stretches.iter().map(|it| it.1).fold(0, i64::max)),
    };
    Ok((from, to.saturating_add(1)))
}
