//! What commands are called.
//!
//! A kernel has its function's name, and any other command its kind's. So a kernel named `copy`
//! clashes with buffer copies. They are still two names, shown as `kernel:copy` and `transfer:copy`.

use super::{CommandId, Kind, Model, NameId};
use std::collections::{BTreeMap, BTreeSet};

/// The kernels of one name, or the other commands of one kind. It is the same in any trace.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Name {
    /// A kernel's name as the driver gave it, else the kind's.
    pub text: String,
    /// The kind of its commands.
    pub kind: Kind,
}

impl Name {
    /// `kernel:blur`, `transfer:copy` or `command:marker`, which no other name shares.
    pub fn qualified(&self) -> String {
        let prefix = match self.kind {
            Kind::Kernel => "kernel",
            kind if kind.is_transfer() => "transfer",
            _ => "command",
        };
        format!("{prefix}:{}", self.text)
    }

    /// Whether a typed name may mean this one.
    pub fn fits(&self, typed: &str) -> bool {
        typed == self.text || typed == self.qualified()
    }
}

/// Those of some names whose text alone would not tell them apart, each qualified.
#[derive(Debug, Clone, Default)]
pub struct Clashes(BTreeMap<Name, String>);

impl Clashes {
    /// The clashes among some names, which may repeat.
    pub fn among<'a>(names: impl IntoIterator<Item = &'a Name>) -> Self {
        let sorted = Vec::from_iter(BTreeSet::from_iter(names));
        let alike = sorted.chunk_by(|one, other| one.text == other.text);
        let clashing = alike.filter(|names| names.len() > 1).flatten();
        Self(clashing.map(|&name| (name.clone(), name.qualified())).collect())
    }

    /// A name as outputs show it.
    pub fn show<'a>(&'a self, name: &'a Name) -> &'a str {
        self.0.get(name).unwrap_or(&name.text)
    }
}

impl Model {
    /// A kernel's own name, else the command's kind. Only that and the kind together are unique.
    pub fn name_of(&self, command: CommandId) -> &str {
        &self.names[self.commands[command].name].text
    }

    /// A name as outputs show it and flags take it: qualified, if it clashes with another.
    pub(crate) fn shown_name(&self, name: NameId) -> &str {
        self.clashes.show(&self.names[name])
    }

    /// The same for a command.
    pub(crate) fn shown_name_of(&self, command: CommandId) -> &str {
        self.shown_name(self.commands[command].name)
    }

    /// The names that some command has. A kernel that is never launched clashes with nothing.
    pub(crate) fn used_names(&self) -> impl Iterator<Item = NameId> + use<> {
        let mut used = vec![false; self.names.len()];
        self.commands.iter().for_each(|command| used[command.name.index()] = true);
        (0..used.len()).filter(move |&index| used[index]).map(NameId::new)
    }
}
