//! What commands are called.
//!
//! A kernel has its function's name, and any other command its kind's. So a kernel named `copy`
//! clashes with buffer copies. They are still two names, shown as `kernel:copy` and `transfer:copy`.
//! A C++ kernel's name is demangled, and shown with as little as tells it from the others.

mod cpp;
mod cut;
#[cfg(test)]
mod tests;
mod typed;

pub use cut::cut;
pub use typed::Matches;

use super::{CommandId, Kind, Model, NameId};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

/// The kernels of one name, or the other commands of one kind. It is the same in any trace.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Name {
    /// A kernel's name as the driver gave it, else the kind's.
    pub text: String,
    /// The kind of its commands.
    pub kind: Kind,
}

impl Name {
    /// `kernel:blur`, `transfer:copy` or `command:marker`, for some form of this name.
    fn qualified(&self, form: &str) -> String {
        let prefix = match self.kind {
            Kind::Kernel => "kernel",
            kind if kind.is_transfer() => "transfer",
            _ => "command",
        };
        format!("{prefix}:{form}")
    }

    /// As it would be shown if there were no other.
    pub fn shown_alone(&self) -> String {
        Spellings::among([self]).shown(self).into()
    }
}

/// How each of some names is written, so that no two read the same.
#[derive(Debug, Clone, Default)]
pub struct Spellings(FxHashMap<Name, Spelling>);

#[derive(Debug, Clone)]
struct Spelling {
    /// The driver's, qualified if it clashes.
    key: String,
    demangled: Option<String>,
    /// The short form of `demangled`, or else the driver's.
    bare: String,
    /// `bare`, qualified if it clashes.
    readable: String,
    /// `readable`, cut to fit a table.
    shown: String,
}

impl Spellings {
    /// The names may repeat.
    pub fn among<'a>(names: impl IntoIterator<Item = &'a Name>) -> Self {
        let names = Vec::from_iter(BTreeSet::from_iter(names));
        let kernels = Vec::from_iter(names.iter().filter(|name| name.kind == Kind::Kernel));
        let mut short =
            cpp::shorten(&Vec::from_iter(kernels.iter().map(|it| &*it.text))).into_iter();
        let forms = names.iter().map(|name| {
            let short = (name.kind == Kind::Kernel).then(|| short.next()).flatten();
            short.unwrap_or_else(|| (name.text.clone(), None))
        });
        let (bare, demangled): (Vec<_>, Vec<_>) = forms.unzip();
        let qualify = |forms: Vec<&String>| {
            let named = names.iter().zip(&forms).zip(repeated(&forms));
            Vec::from_iter(named.map(|((name, &form), clashes)| match clashes {
                true => name.qualified(form),
                false => form.clone(),
            }))
        };
        let keys = qualify(names.iter().map(|name| &name.text).collect());
        let readable = qualify(bare.iter().collect());
        let shown = cut::cut_apart(&readable);
        let spelling = |index: usize| Spelling {
            key: keys[index].clone(),
            demangled: demangled[index].clone(),
            bare: bare[index].clone(),
            readable: readable[index].clone(),
            shown: shown[index].clone(),
        };
        Self(names.iter().enumerate().map(|(index, &it)| (it.clone(), spelling(index))).collect())
    }

    /// For text.
    pub fn shown<'a>(&'a self, name: &'a Name) -> &'a str {
        self.0.get(name).map_or(&name.text, |it| &it.shown)
    }

    /// For a viewer, which cuts a name to the room that it has.
    pub fn readable<'a>(&'a self, name: &'a Name) -> &'a str {
        self.0.get(name).map_or(&name.text, |it| &it.readable)
    }

    /// For JSON that has no `kind` beside the name.
    pub fn key<'a>(&'a self, name: &'a Name) -> &'a str {
        self.0.get(name).map_or(&name.text, |it| &it.key)
    }

    /// The whole C++ name, if the driver's is a mangled one.
    pub fn demangled(&self, name: &Name) -> Option<&str> {
        self.0.get(name)?.demangled.as_deref()
    }
}

/// For each text, whether another is equal to it.
fn repeated(texts: &[impl AsRef<str>]) -> Vec<bool> {
    let mut counts = FxHashMap::<&str, usize>::default();
    texts.iter().for_each(|text| *counts.entry(text.as_ref()).or_default() += 1);
    texts.iter().map(|text| counts[text.as_ref()] > 1).collect()
}

impl Model {
    /// A kernel's own name, else the command's kind. Only that and the kind together are unique.
    pub fn name_of(&self, command: CommandId) -> &str {
        &self.names[self.commands[command].name].text
    }

    /// A name as text shows it and flags take it: short, and unlike any other in the trace.
    pub(crate) fn shown_name(&self, name: NameId) -> &str {
        self.spellings.shown(&self.names[name])
    }

    /// The same for a command.
    pub(crate) fn shown_name_of(&self, command: CommandId) -> &str {
        self.shown_name(self.commands[command].name)
    }

    /// The same, but never cut.
    pub(crate) fn readable_name(&self, name: NameId) -> &str {
        self.spellings.readable(&self.names[name])
    }

    /// The shown name for after the word "kernel", where it needs no prefix.
    pub(crate) fn kernel_name(&self, name: NameId) -> &str {
        let shown = self.shown_name(name);
        shown.strip_prefix("kernel:").filter(|it| !it.starts_with(':')).unwrap_or(shown)
    }

    /// The driver's name, qualified if it clashes with another.
    pub(crate) fn name_key(&self, name: NameId) -> &str {
        self.spellings.key(&self.names[name])
    }

    /// The whole C++ name, if the driver's is a mangled one.
    pub(crate) fn demangled_name(&self, name: NameId) -> Option<&str> {
        self.spellings.demangled(&self.names[name])
    }

    /// The names that some command has. A kernel that is never launched clashes with nothing.
    pub(crate) fn used_names(&self) -> impl Iterator<Item = NameId> + use<> {
        let mut used = vec![false; self.names.len()];
        self.commands.iter().for_each(|command| used[command.name.index()] = true);
        (0..used.len()).filter(move |&index| used[index]).map(NameId::new)
    }
}
