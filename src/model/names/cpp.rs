//! Short forms of C++ kernels' names, such as SYCL's.
//!
//! `lib::add<float, float, lib::Indexer>` is `add` if it is the only one, and `add<float,…>`
//! beside an `add` of doubles.

use super::repeated;
use cpp_demangle::{DemangleOptions, Symbol};
use std::collections::BTreeMap;
use std::fmt;

/// Back-references let a short mangled name stand for gigabytes.
const LONGEST_DEMANGLED: usize = 16 << 10;

/// For each of some different names, a form that no other has, and all of it demangled.
pub(super) fn shorten(names: &[&str]) -> Vec<(String, Option<String>)> {
    let demangled = Vec::from_iter(names.iter().map(|name| demangle(name)));
    let whole = |index: usize| demangled[index].as_deref().unwrap_or(names[index]);
    let short = contrast(&Vec::from_iter((0..names.len()).map(|at| unwrapped(whole(at)))));
    let form = |index: usize, level| match (&demangled[index], level) {
        (Some(_), 0) => short[index].clone(),
        (Some(whole), 1) if unwrapped(whole) == whole => short[index].clone(),
        (Some(whole), 1) => format!("{}<{}>", Parts::of(whole).base, short[index]),
        (Some(whole), 2) => whole.clone(),
        _ => names[index].into(),
    };
    let mut forms = Vec::from_iter((0..names.len()).map(|index| form(index, 0)));
    for level in 1..=3 {
        for (index, clashes) in repeated(&forms).into_iter().enumerate() {
            if clashes || forms[index].is_empty() {
                forms[index] = form(index, level);
            }
        }
    }
    forms.into_iter().zip(demangled).collect()
}

fn demangle(name: &str) -> Option<String> {
    struct Bounded(String);
    impl fmt::Write for Bounded {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            self.0 += text;
            (self.0.len() <= LONGEST_DEMANGLED).then_some(()).ok_or(fmt::Error)
        }
    }
    // Without this test, a kernel named `f` would be `float`.
    let symbol = Symbol::new(Some(name).filter(|name| name.starts_with("_Z"))?).ok()?;
    let mut out = Bounded(String::new());
    symbol.structured_demangle(&mut out, &DemangleOptions::new().no_return_type()).ok()?;
    // SYCL names a kernel by a type.
    Some(out.0.strip_prefix("typeinfo name for ").unwrap_or(&out.0).into())
}

/// The kernel's own name, inside the templates that a runtime or library puts round it.
fn unwrapped(name: &str) -> &str {
    let Parts { base, lists: [arguments, _], .. } = Parts::of(name);
    match arguments[..] {
        [inner] if base.contains("_wrapper") && inner.contains("::") => unwrapped(inner),
        [.., inner] if base == "__pf_kernel_wrapper" || base.starts_with("RoundedRangeKernel") => {
            unwrapped(inner)
        }
        _ => name,
    }
}

const BRACKETS: [(char, char); 2] = [('<', '>'), ('(', ')')];

/// `scope::base<arguments>(parameters)`. A lambda's base begins with the function that it is in.
struct Parts<'a> {
    scope: &'a str,
    base: String,
    /// What is in each of the [`BRACKETS`].
    lists: [Vec<&'a str>; 2],
}

/// Each character with its offset and the number of brackets round it. A bracket is inside itself.
fn depths(text: &str) -> impl Iterator<Item = (usize, char, usize)> {
    text.char_indices().scan(0usize, |depth, (at, character)| {
        *depth += usize::from("<([{".contains(character));
        let own = *depth;
        *depth = depth.saturating_sub(usize::from(">)]}".contains(character)));
        Some((at, character, own))
    })
}

/// The pieces between the separators that are outside all brackets, each with its offset.
fn split<'a>(text: &'a str, separator: &str) -> Vec<(usize, &'a str)> {
    let (mut pieces, mut start) = (Vec::new(), 0);
    for (at, _, depth) in depths(text) {
        if depth == 0 && at >= start && text[at..].starts_with(separator) {
            pieces.push((start, &text[start..at]));
            start = at + separator.len();
        }
    }
    pieces.push((start, &text[start..]));
    pieces
}

impl<'a> Parts<'a> {
    fn of(name: &'a str) -> Self {
        let pieces = split(name, "::");
        let is_named = |piece: &str| !piece.starts_with('{') && !piece.starts_with("operator()");
        let own = pieces.iter().rposition(|it| is_named(it.1)).unwrap_or(0);
        let (start, piece) = pieces[own];
        let lists = BRACKETS.map(|(open, close)| {
            let find = |wanted| depths(piece).find(|it| (it.1, it.2) == (wanted, 1));
            let inside = find(open).zip(find(close)).and_then(|(a, b)| piece.get(a.0 + 1..b.0));
            let inside = inside.filter(|inside| !inside.is_empty());
            inside.map_or(Vec::new(), |it| split(it, ",").iter().map(|it| it.1.trim()).collect())
        });
        let outside = String::from_iter(depths(piece).filter(|it| it.2 == 0).map(|it| it.1));
        // No space is left, so that a name is one word to a shell and to a line break.
        let outside = outside.replace("unsigned ", "u").replace(" const", "");
        let mut base = match piece.contains('(') {
            // A function may follow its return type.
            true => outside.trim().rsplit(' ').next().unwrap_or_default().into(),
            false => outside.trim().replace(' ', "_"),
        };
        for (_, lambda) in pieces[own + 1..].iter().filter(|it| it.1.starts_with("{lambda")) {
            let number = lambda.rsplit('#').next().unwrap_or_default().trim_end_matches('}');
            base += &format!("::lambda#{number}");
        }
        Self { scope: &name[..start.saturating_sub(2)], base, lists }
    }
}

/// The indices that have each key.
fn classes<K: Ord>(indices: &[usize], key: impl Fn(usize) -> K) -> Vec<Vec<usize>> {
    let mut classes = BTreeMap::<K, Vec<usize>>::new();
    indices.iter().enumerate().for_each(|(at, &it)| classes.entry(key(at)).or_default().push(it));
    classes.into_values().collect()
}

/// Each name's base, with the first arguments, or else the scopes, that tell it from the others.
fn contrast(names: &[&str]) -> Vec<String> {
    let parts = Vec::from_iter(names.iter().map(|name| Parts::of(name)));
    let mut forms = Vec::from_iter(parts.iter().map(|it| it.base.clone()));
    let mut alike = classes(&Vec::from_iter(0..names.len()), |at| &parts[at].base);
    // Splits each class by one part of its names, and gives that part where it made a difference.
    let mut tell_apart = |part: &dyn Fn(usize) -> _| {
        let mut told = Vec::new();
        for class in std::mem::take(&mut alike) {
            if class.iter().all(|&index| names[index] == names[class[0]]) {
                continue;
            }
            let texts = contrast(&Vec::from_iter(class.iter().map(|&index| part(index))));
            let finer = classes(&class, |at| &texts[at]);
            if finer.len() > 1 {
                told.extend(class.into_iter().zip(texts).filter(|it| !it.1.is_empty()));
            }
            alike.extend(finer);
        }
        told
    };
    for (list, (open, close)) in BRACKETS.into_iter().enumerate() {
        let mut kept = BTreeMap::<usize, Vec<String>>::new();
        for at in 0..parts.iter().map(|it| it.lists[list].len()).max().unwrap_or(0) {
            let argument = |index: usize| parts[index].lists[list].get(at).copied().unwrap_or("");
            for (index, text) in tell_apart(&argument) {
                let all = || vec!["…".into(); parts[index].lists[list].len()];
                kept.entry(index).or_insert_with(all)[at] = text;
            }
        }
        for (index, mut arguments) in kept {
            arguments.dedup_by(|one, other| one == "…" && other == "…");
            forms[index] += &format!("{open}{}{close}", arguments.join(","));
        }
    }
    for (index, scope) in tell_apart(&|index| parts[index].scope) {
        forms[index] = format!("{scope}::{}", forms[index]);
    }
    forms
}
