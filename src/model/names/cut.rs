//! Cuts long names to fit a table.

use super::repeated;
use std::collections::BTreeMap;

/// The characters that are kept of a long name.
const KEPT: usize = 50;

/// Generated names often differ only at one end, so the middle goes.
pub fn cut(name: &str) -> String {
    let all = Vec::from_iter(name.chars());
    match all.len() > KEPT + 1 {
        true => joined(&[&all[..KEPT / 2], &all[all.len() - KEPT / 2..]]),
        false => name.into(),
    }
}

fn joined(pieces: &[&[char]]) -> String {
    Vec::from_iter(pieces.iter().map(|piece| String::from_iter(*piece))).join("…")
}

/// Cuts different names so that they stay different. Those that would not keep the stretch in
/// which they part from their nearest neighbour, and failing that they stay whole.
pub(super) fn cut_apart(names: &[String]) -> Vec<String> {
    const END: usize = 12;
    const STRETCH: usize = KEPT - 2 * END - 1;
    let mut forms = Vec::from_iter(names.iter().map(|name| cut(name)));
    let mut alike = BTreeMap::<String, BTreeMap<Vec<char>, usize>>::new();
    for (index, _) in repeated(&forms).into_iter().enumerate().filter(|it| it.1) {
        alike
            .entry(forms[index].clone())
            .or_default()
            .insert(names[index].chars().collect(), index);
    }
    for group in alike.values() {
        let sorted = Vec::from_iter(group.keys());
        for (at, (all, &index)) in group.iter().enumerate().filter(|it| it.1.0.len() > KEPT + 1) {
            let shared =
                |other: &&Vec<char>| all.iter().zip(*other).take_while(|(a, b)| a == b).count();
            let neighbours = [at.wrapping_sub(1), at + 1].map(|other| sorted.get(other));
            let parting = neighbours.into_iter().flatten().map(shared).max().unwrap_or(0);
            let start = parting.saturating_sub(STRETCH / 2).clamp(END, all.len() - END - STRETCH);
            forms[index] =
                joined(&[&all[..END], &all[start..][..STRETCH], &all[all.len() - END..]]);
        }
    }
    for (index, _) in repeated(&forms).into_iter().enumerate().filter(|it| it.1) {
        forms[index] = names[index].clone();
    }
    forms
}
