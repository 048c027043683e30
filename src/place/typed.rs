//! Which calls a typed place means.

use super::names::{position, unlined_function};
use super::{Place, Site};
use crate::trace::{Frame, components};
use std::collections::{BTreeMap, BTreeSet};

/// Which of the `candidates` among a trace's sites have a frame at a typed place. If it fits
/// candidates in several files or modules, the error lists their places.
pub fn sites_at(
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
        let prints_so = |place: Place| [reading, &tidied].contains(&place.name());
        let exact = sites.iter().flat_map(all_places).any(prints_so);
        let (mut found, mut choices) = (BTreeSet::new(), BTreeMap::new());
        for &index in candidates {
            let matches =
                |&it: &Place| if exact { prints_so(it) } else { fits(it.frame(), reading) };
            for place in all_places(&sites[index]).filter(matches) {
                // A function's name stands for all the calls in it.
                let whole = unlined_function(place.frame()).filter(|&name| name == reading);
                let choice =
                    whole.map_or(place.name(), |_| position(place.frame()).0.unwrap_or(""));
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

fn all_places(site: &Site) -> impl Iterator<Item = Place<'_>> {
    site.places.of(site.stack)
}

/// Whether the text is a frame's place with less or more of its path, or is its function.
fn fits(frame: &Frame, text: &str) -> bool {
    let (path, position) = position(frame);
    let end = text.strip_suffix(&position.to_string());
    end.zip(path).is_some_and(|(end, path)| is_end_of(end, path))
        || unlined_function(frame) == Some(text)
}

/// Whether a typed path is the end of another, by whole parts.
pub(super) fn is_end_of(end: &str, path: &str) -> bool {
    let end = Vec::from_iter(components(end).into_iter().skip_while(|&part| part == ".."));
    !end.is_empty() && components(path).ends_with(&end)
}
