//! The function table that a process recorded with, matched by name against this build's.

use crate::wire::{Coding, Function, HandleType};
use rustc_hash::FxHashMap;
use std::sync::LazyLock;

/// Bounds the work that one record can ask for.
const MOST_ARGUMENTS: usize = 64;

/// One function, as the trace describes it.
pub struct Row {
    pub name: Box<str>,
    /// `None` if this build does not know it, or records one of its arguments in another way.
    pub function: Option<Function>,
    /// Whether a call of it counts among its thread's enqueues.
    pub enqueues: bool,
    pub codings: Box<[Coding]>,
}

/// A parsed [`function_table`](crate::wire::function_table).
pub struct FunctionTable {
    rows: Vec<Option<Row>>,
    /// Sorted. A row that cannot be parsed still has its name here.
    names: Vec<Box<str>>,
}

impl FunctionTable {
    pub const EMPTY: &Self = &Self { rows: Vec::new(), names: Vec::new() };

    pub fn parse(text: &str) -> Self {
        let lines = text.lines().take(usize::from(u16::MAX) + 1);
        let mut names = Vec::from_iter(lines.clone().flat_map(|it| it.split(' ').next()));
        names.sort_unstable();
        Self {
            rows: lines.map(Row::parse).collect(),
            names: names.into_iter().map(Box::from).collect(),
        }
    }

    /// Whether the shim that wrote the table records that function. This build may differ.
    pub fn records(&self, name: &str) -> bool {
        self.names.binary_search_by(|it| (**it).cmp(name)).is_ok()
    }

    /// `None` if nothing says how to read that function's arguments.
    #[inline]
    pub fn row(&self, number: u16) -> Option<&Row> {
        self.rows.get(usize::from(number))?.as_ref()
    }
}

impl Row {
    fn parse(line: &str) -> Option<Self> {
        static KNOWN: LazyLock<FxHashMap<&str, Function>> =
            LazyLock::new(|| Function::ALL.iter().map(|&it| (it.name(), it)).collect());
        let mut words = line.split(' ');
        let (name, action) = (words.next()?, words.next()?);
        let codings = words.map(|argument| coding(argument.rsplit_once(':')?.1));
        let codings: Box<[_]> = codings.collect::<Option<_>>()?;
        (codings.len() <= MOST_ARGUMENTS).then_some(())?;
        // Either build may record an argument that the other passes over.
        let agree = |ours, theirs| ours == theirs || [ours, theirs].contains(&Coding::Nothing);
        let function = KNOWN.get(name).copied().filter(|function| {
            let roles = function.signature().roles;
            roles.len() == codings.len()
                && roles.iter().zip(&codings).all(|(role, &theirs)| agree(role.coding(), theirs))
        });
        Some(Self { name: name.into(), function, enqueues: action.starts_with("Enqueue"), codings })
    }
}

fn coding(word: &str) -> Option<Coding> {
    let handle = |word: &str| word.strip_prefix('h')?.parse().ok().map(HandleType);
    Some(match word {
        "-" => Coding::Nothing,
        "u32" => Coding::Narrow,
        "u64" => Coding::Wide,
        "bool" => Coding::Presence,
        "[u64]" => Coding::Numbers,
        "text" => Coding::Text,
        _ if let Some(item) = word.strip_prefix('[') => {
            Coding::Handles(handle(item.strip_suffix(']')?)?)
        }
        _ => Coding::Handle(handle(word)?),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wire::{Action, function_table};

    #[test]
    fn this_build_reads_its_own_table() {
        let table = FunctionTable::parse(&function_table());
        for &function in Function::ALL {
            let row = table.row(function as u16).unwrap();
            assert_eq!(row.function, Some(function));
            assert_eq!(row.enqueues, matches!(function.action(), Action::Enqueue(_)));
            let roles = function.signature().roles.iter();
            assert!(roles.map(|role| role.coding()).eq(row.codings.iter().copied()));
        }
    }

    #[test]
    fn a_function_is_known_only_if_its_arguments_mean_the_same() {
        let known = |line| Row::parse(line).unwrap().function.is_some();
        assert!(known("clFinish Blocks Renamed:h2") && known("clFinish Wait Skip:-"));
        assert!(!known("clFinish Wait Of(Event):h8") && !known("clFinish Wait"));
        assert!(Row::parse("clFinish Wait Of(Queue):f32").is_none());
    }
}
