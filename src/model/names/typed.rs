//! Which names a typed text means.

use super::{Name, Spelling, Spellings};
use crate::model::{Model, NameId};

/// The names that fit a text best. More than one means that it is ambiguous.
#[derive(Debug, PartialEq)]
pub struct Matches<T = NameId> {
    pub names: Vec<T>,
    /// Whether the text is all of some form of them, and not only a part.
    pub whole: bool,
}

/// Without what may differ between a name as it is and as it is printed or typed.
fn folded(text: &str) -> String {
    let mut plain = String::new();
    for character in text.replace("...", "…").replace("unsigned ", "u").chars() {
        match character {
            ' ' => {}
            '!'..='~' | '…' => plain.push(character.to_ascii_lowercase()),
            _ => plain.extend(character.to_lowercase().flat_map(char::escape_default)),
        }
    }
    plain
}

/// Whether a name holds a text, in which `…` stands for anything.
fn holds(name: &str, text: &str) -> bool {
    let name = folded(name);
    text.split('…').try_fold(&*name, |rest, piece| Some(rest.split_once(piece)?.1)).is_some()
}

/// Whether a text is a C++ name with some scopes and arguments left out, as beside other names.
fn abridges(text: &str, demangled: &str) -> bool {
    let words = |text: &str| {
        let text = text.replace("unsigned ", "u").to_lowercase();
        let words = text.split(|it: char| !it.is_alphanumeric() && it != '_');
        Vec::from_iter(words.filter(|word| !word.is_empty()).map(str::to_owned))
    };
    let (wanted, mut rest) = (words(text), words(demangled).into_iter());
    wanted.len() > 1 && wanted.iter().all(|word| rest.any(|it| it == *word))
}

impl Spellings {
    pub(super) fn matching(&self, text: &str) -> Matches<&Name> {
        // Sentences say ``kernel `blur` ``.
        let quoted = text.trim().replace('`', "");
        let text = quoted.strip_prefix("kernel ").map_or(text.into(), |it| format!("kernel:{it}"));
        let plain = folded(text.trim().trim_matches(['`', '"', '\'']));
        let forms = |name: &Name, it: &Spelling| {
            let cut = it.shown.strip_prefix(&name.qualified("")).unwrap_or(&it.shown);
            let forms = [&*name.text, &it.bare, cut].into_iter().chain(it.demangled.as_deref());
            Vec::from_iter(forms.flat_map(|form| [form.into(), name.qualified(form)]))
        };
        let part = |name: &Name, form: &str| {
            let part = plain.strip_prefix(&name.qualified("")).unwrap_or(&plain);
            !part.trim_matches('…').is_empty() && holds(form, part)
        };
        type Test<'a> = &'a dyn Fn(&Name, &Spelling) -> bool;
        let tests: [(bool, Test); 6] = [
            (true, &|_, it| it.shown == text),
            (true, &|name, it| forms(name, it).contains(&text)),
            (true, &|name, it| forms(name, it).iter().any(|form| folded(form) == plain)),
            (false, &|name, it| part(name, &it.bare)),
            (false, &|name, it| {
                it.demangled.iter().chain([&name.text]).any(|form| part(name, form))
            }),
            (false, &|_, it| it.demangled.as_ref().is_some_and(|whole| abridges(&text, whole))),
        ];
        let found = tests.into_iter().map(|(whole, test)| {
            let fitting = self.0.iter().filter(|(name, it)| test(name, it));
            Matches { names: Vec::from_iter(fitting.map(|it| it.0)), whole }
        });
        let none = Matches { names: Vec::new(), whole: false };
        found.into_iter().find(|it| !it.names.is_empty()).unwrap_or(none)
    }
}

impl Model {
    /// The names of commands that a text means: the driver's, the demangled or the shown one in
    /// any case, or else a part of one.
    pub(crate) fn names_matching(&self, text: &str) -> Matches {
        let Matches { names, whole } = self.spellings.matching(text);
        let names = rustc_hash::FxHashSet::from_iter(names);
        let ids = self.names.indices().filter(|&id| names.contains(&self.names[id]));
        Matches { names: ids.collect(), whole }
    }

    /// The shown names of commands, those most like a text first.
    pub(crate) fn names_like(&self, text: &str) -> Vec<&str> {
        let start = |text: &str| String::from_iter(text.to_lowercase().chars().take(80));
        let mut names = Vec::from_iter(self.used_names().map(|id| self.shown_name(id)));
        names.sort_by_cached_key(|name| strsim::levenshtein(&start(name), &start(text)));
        names
    }
}
