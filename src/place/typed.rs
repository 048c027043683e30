//! Which calls a typed place means.

use super::names::position;
use super::{Place, Site};
use crate::trace::components;
use std::collections::{BTreeMap, BTreeSet};

/// Indices of sites, or else the places among which the user must choose.
type Found = Result<BTreeSet<usize>, Vec<String>>;

/// Which of the `candidates` among a trace's sites a typed place means. That is, in this order:
/// those that print so; those with any frame at that line, narrowed by `via` and `from`; the same
/// in any letter case; and the one place of which it is a part.
pub fn sites_at(sites: &[Site], candidates: &BTreeSet<usize>, text: &str) -> Found {
    // A place that was copied from a paragraph may hold a line break.
    let text = &*Vec::from_iter(text.trim().lines().map(str::trim)).join(" ");
    let printed = candidates.iter().filter(|&&index| sites[index].to_string() == text);
    let mut found = BTreeSet::from_iter(printed.copied());
    for any_case in [false, true] {
        let search = Search { sites, any_case };
        for (line, via, caller) in readings(text) {
            if found.is_empty() {
                found = search.by_parts(candidates, line, via, caller)?;
            }
        }
    }
    if !found.is_empty() || text.is_empty() {
        return Ok(found);
    }
    let with_function = |place: Place| place.with_function(place.name());
    one_of(candidates.iter().filter_map(|&index| {
        let site = &sites[index];
        let mut forms = [site.to_string()].into_iter().chain(site.place().map(with_function));
        forms.any(|form| is_part_of(text, &form)).then(|| (index, site.to_string()))
    }))
}

/// The ways to cut a text into line, `via` and `from`. A path may hold those words too.
fn readings(text: &str) -> Vec<(&str, Option<&str>, Option<&str>)> {
    let cuts = |text, word: &'static str| -> Vec<(&str, Option<&str>)> {
        let lower = str::to_ascii_lowercase(text);
        let cut = |(at, _)| (&text[..at], Some(&text[at + word.len()..]));
        [(text, None)].into_iter().chain(lower.match_indices(word).map(cut)).collect()
    };
    let all = cuts(text, " from ").into_iter().flat_map(|(rest, caller)| {
        cuts(rest, " via ").into_iter().map(move |(line, via)| (line, via, caller))
    });
    // The reading with most parts comes first, lest `in FUNCTION` swallow them.
    all.rev().collect()
}

/// The sites, if all are paired with one choice.
fn one_of(fitting: impl Iterator<Item = (usize, String)>) -> Found {
    let (found, choices): (BTreeSet<_>, BTreeSet<_>) = fitting.unzip();
    if choices.len() > 1 { Err(Vec::from_iter(choices)) } else { Ok(found) }
}

struct Search<'a> {
    sites: &'a [Site],
    any_case: bool,
}

impl Search<'_> {
    fn by_parts(
        &self,
        candidates: &BTreeSet<usize>,
        line: &str,
        via: Option<&str>,
        caller: Option<&str>,
    ) -> Found {
        let mut found = candidates.clone();
        if let Some(via) = via {
            found.retain(|&index| self.sites[index].via().is_some_and(|it| is_part_of(via, it)));
        }
        if let Some(callers) = caller {
            found = self.with_callers(&found, callers)?;
        }
        found = self.with_frame_at(&found, line)?;
        let vias = found.iter().map(|&index| (index, self.sites[index].via()));
        let whole = vias.clone().filter(|&(_, it)| it == via).map(|(index, _)| index);
        match (via, BTreeSet::from_iter(whole)) {
            // As printed, a place with a caller and no `via` is not the one with both.
            (None, whole) if caller.is_none() || whole.is_empty() => Ok(found),
            (_, whole) if !whole.is_empty() => Ok(whole),
            _ => {
                one_of(vias.map(|(index, it)| (index, format!("{line} via {}", it.unwrap_or("")))))
            }
        }
    }

    /// The text is one caller, or several with `from` between them.
    fn with_callers(&self, candidates: &BTreeSet<usize>, text: &str) -> Found {
        const FROM: &str = " from ";
        let found = self.with_frame_at(candidates, text)?;
        match text.to_ascii_lowercase().find(FROM).filter(|_| found.is_empty()) {
            Some(at) => {
                let inner = self.with_frame_at(candidates, &text[..at])?;
                self.with_callers(&inner, &text[at + FROM.len()..])
            }
            None => Ok(found),
        }
    }

    /// An error if the text fits frames in several files or modules.
    fn with_frame_at(&self, candidates: &BTreeSet<usize>, text: &str) -> Found {
        // Some outputs add a column or the function: `main.c:12:5`, `main.c:12 in upload`.
        let heads = text.match_indices(" in ").map(|(at, _)| &text[..at]);
        let readings = [text].into_iter().chain(heads).flat_map(|head| {
            let column = head.rsplit_once(':').filter(|(_, column)| column.parse::<u32>().is_ok());
            [head].into_iter().chain(column.map(|(rest, _)| rest))
        });
        for reading in readings {
            // A printed place may be the end of another, and must still mean itself.
            let tidied = components(reading).join("/");
            let prints_so = |place: Place| [reading, &tidied].contains(&place.name());
            let exact = self.sites.iter().flat_map(all_places).any(prints_so);
            let (mut found, mut choices) = (BTreeSet::new(), BTreeMap::new());
            for &index in candidates {
                let fits = |&it: &Place| if exact { prints_so(it) } else { self.fits(it, reading) };
                for place in all_places(&self.sites[index]).filter(fits) {
                    let choice = match self.is_function(place, reading) {
                        true => position(place.frame()).0.unwrap_or_default(),
                        false => place.name(),
                    };
                    choices.entry(choice).or_insert_with(|| place.to_string());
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

    /// Whether the text is a place with less or more of its path, its name cut short, or its function.
    fn fits(&self, place: Place, text: &str) -> bool {
        let fold = |text: &str| if self.any_case { text.to_lowercase() } else { text.into() };
        let (path, position) = position(place.frame());
        let (text, name) = (fold(text), fold(place.name()));
        let end = text.strip_suffix(&position.to_string());
        let is_cut = |(start, end)| name.starts_with(start) && name.ends_with(end);
        end.zip(path).is_some_and(|(end, path)| is_end_of(end, &fold(path)))
            || name == text
            || text.split_once('…').is_some_and(is_cut)
            || self.is_function(place, &text)
    }

    /// Without lines, a function's name stands for all the calls in it.
    fn is_function(&self, place: Place, text: &str) -> bool {
        let function = place.function().filter(|_| place.frame().source_line().is_none());
        function.is_some_and(|it| it == text || self.any_case && it.eq_ignore_ascii_case(text))
    }
}

fn all_places(site: &Site) -> impl Iterator<Item = Place<'_>> {
    site.places.outwards(site.stack).map(|node| site.places.place(node.frame))
}

/// Whether a typed path is the end of another, by whole parts.
pub(super) fn is_end_of(end: &str, path: &str) -> bool {
    let end = Vec::from_iter(components(end).into_iter().skip_while(|&part| part == ".."));
    !end.is_empty() && components(path).ends_with(&end)
}

/// Whether a text lies in another, in any case, and with `…` for what was cut out. One that ends
/// in a number must begin and end with whole words: `a.c:4` is neither `data.c:4` nor `a.c:41`.
fn is_part_of(typed: &str, whole: &str) -> bool {
    let (typed, whole) = (typed.to_lowercase(), whole.to_lowercase());
    let (head, tail) = typed.split_once('…').unwrap_or((&typed, ""));
    let last = typed.rsplit([':', '+']).next().filter(|last| last.len() < typed.len());
    let is_line = last.is_some_and(|it| it.starts_with(|first: char| first.is_ascii_digit()));
    let in_word = char::is_alphanumeric;
    whole.match_indices(head).any(|(at, _)| {
        let rest = &whole[at + head.len()..];
        let Some(gap) = rest.find(tail) else { return false };
        let splits_start = whole[..at].ends_with(in_word) && head.starts_with(in_word);
        !is_line || !splits_start && !rest[gap + tail.len()..].starts_with(in_word)
    })
}
