//! What stays true of a finding when lines move, and in another checkout, build, driver or run.
//! Ids, counts, sizes, folders, addresses and error codes do not.

use super::statement;
use crate::check::Finding;
use crate::model::{CallId, Model};
use crate::place::Place;
use crate::trace::{Language, file_name};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

/// How many of the user's frames around a call are kept.
const DEEPEST: usize = 32;

/// What `--baseline` knows a finding by. Scripts should not rely on its fields.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Identity {
    /// What it is, if no line of yours has a part in it.
    subject: Option<String>,
    /// Otherwise, the calls that take part.
    calls: Vec<KnownCall>,
    /// The same for each of its repeats that has other callers.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) repeats: Vec<Identity>,
}

/// A call that takes part in a finding.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct KnownCall {
    /// The OpenCL function.
    function: String,
    /// The library function that your line called.
    via: Option<String>,
    /// The kernel, if your line launched one itself.
    kernel: Option<String>,
    /// Your line and its callers. Empty if the trace does not have them.
    stack: Vec<KnownLine>,
}

/// One of your lines.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct KnownLine {
    /// The name of its file, without folders.
    file: Option<String>,
    /// Its function, without types.
    function: Option<String>,
    /// The name of its module, without folders and endings.
    module: Option<String>,
    /// A checksum of its statement, if the source was at hand.
    statement: Option<u32>,
    /// Its line, or else its offset. This only chooses among findings that are otherwise alike.
    position: u64,
    /// Whether it is a part of the call's place, and not only a further caller.
    shown: bool,
}

/// Works identities out, and reads each source file once.
pub struct Identities<'a> {
    model: &'a Model,
    sources: FxHashMap<(Option<&'a str>, &'a str), Vec<String>>,
}

impl<'a> Identities<'a> {
    pub fn new(model: &'a Model) -> Self {
        Self { model, sources: FxHashMap::default() }
    }

    pub fn of(&mut self, finding: &Finding) -> Identity {
        let placeless = || finding.places.is_empty().then(|| without_numbers(&finding.message));
        let subject = finding.inside.clone().or_else(placeless);
        let places = finding.places.iter().filter(|_| subject.is_none());
        let calls = places.map(|place| self.call(place.call)).collect();
        let repeats = finding.parts.iter().skip(1).map(|part| self.of(part)).collect();
        Identity { calls, subject, repeats }
    }

    fn call(&mut self, call: CallId) -> KnownCall {
        let (model, site) = (self.model, self.model.site_of(call));
        let launch = model.command_of(call).filter(|&it| model.commands[it].kernel.is_some());
        let lines = site.to_main().take(if site.is_only_near() { 0 } else { DEEPEST });
        let line = |(depth, place): (usize, Place<'a>)| {
            self.line(place, depth == 0 || site.callers().any(|it| it.name() == place.name()))
        };
        KnownCall {
            function: model.calls[call].function.name().into(),
            via: site.via().map(|via| without_ending(via).into()),
            // A library chooses its kernels by the device.
            kernel: launch.filter(|_| site.via().is_none()).map(|it| model.name_of(it).into()),
            stack: lines.enumerate().map(line).collect(),
        }
    }

    fn line(&mut self, place: Place<'a>, shown: bool) -> KnownLine {
        let frame = place.frame();
        let statement = frame.source_line().and_then(|(file, line)| {
            let read = || self.model.source_of(frame).unwrap_or_default();
            let lines = self.sources.entry((frame.module.as_deref(), file)).or_insert_with(read);
            statement::checksum(lines, line, frame.language)
        });
        // An optimiser's copy of `upload` is `upload.constprop.0`.
        let function = match frame.language {
            Language::Native => place.function().and_then(|name| name.split('.').next()),
            _ => place.function(),
        };
        let module = frame.module.as_deref().and_then(|path| file_name(path).split('.').next());
        KnownLine {
            file: frame.file.as_deref().map(|path| file_name(path).into()),
            function: function.map(Into::into),
            module: module.map(Into::into),
            statement,
            position: frame.line.map_or(frame.offset, u64::from),
            shown,
        }
    }
}

/// A module's name may stand for a function's, and ends in a version or a platform.
fn without_ending(name: &str) -> &str {
    let endings = [".so", ".dll", ".pyd", ".abi3", ".cpython-"].into_iter().filter_map(|ending| {
        let at = name.find(ending)?;
        (!name[at + ending.len()..].starts_with(char::is_alphabetic)).then_some(at)
    });
    &name[..endings.min().unwrap_or(name.len())]
}

pub(super) fn without_numbers(text: &str) -> String {
    text.replace(|it: char| it.is_ascii_digit(), "")
}

/// Whether two values are equal, if both are known.
fn agree<T: PartialEq>(one: &Option<T>, other: &Option<T>) -> Option<bool> {
    Some(one.as_ref()? == other.as_ref()?)
}

impl Identity {
    /// If they may be one finding: how many of their lines differ, and how far the rest have moved.
    pub(super) fn distance(&self, other: &Self) -> Option<(usize, u64)> {
        (self.subject == other.subject && self.calls.len() == other.calls.len()).then_some(())?;
        let total = |others: &mut dyn Iterator<Item = &KnownCall>| {
            self.calls.iter().zip(others).try_fold((0, 0_u64), |(lines, moved), (one, other)| {
                let more = one.distance(other)?;
                Some((lines + more.0, moved.saturating_add(more.1)))
            })
        };
        // Chance decides which side of a race between threads comes first.
        total(&mut other.calls.iter()).into_iter().chain(total(&mut other.calls.iter().rev())).min()
    }

    /// Equal for one finding in two runs of the same statements, wherever those have moved to.
    pub fn checksum(&self) -> u32 {
        let call = |call: &KnownCall| {
            let own = call.stack.first().map(|line| (&line.file, line.statement));
            let functions = Vec::from_iter(call.stack.iter().map(|line| &line.function));
            serde_json::json!([call.via.as_ref().unwrap_or(&call.function), own, functions])
                .to_string()
        };
        let mut parts = Vec::from_iter(self.calls.iter().map(call).chain(self.subject.clone()));
        parts.sort();
        crc32fast::hash(parts.concat().as_bytes())
    }
}

impl KnownCall {
    fn distance(&self, other: &Self) -> Option<(usize, u64)> {
        let is_same_function = self.function == other.function;
        let (Some(line), Some(other_line)) = (self.stack.first(), other.stack.first()) else {
            return is_same_function.then_some((DEEPEST, 0));
        };
        // Which calls a library makes may depend on the driver.
        (self.via == other.via && (is_same_function || self.via.is_some())).then_some(())?;
        let is_other_kernel = agree(&self.kernel, &other.kernel) == Some(false);
        let is_same_place = line.is(other_line)
            // One statement may launch many kernels, so their names only stand in for it.
            && (agree(&line.statement, &other_line.statement).is_some() || !is_other_kernel)
            && self.place_is_on(other)
            && other.place_is_on(self);
        (is_same_place || self.is_part_of(other) || other.is_part_of(self)).then_some(())?;

        let pairs = || self.stack.iter().zip(&other.stack).filter(|(one, other)| one.is(other));
        let unlike = self.stack.len().max(other.stack.len()) - pairs().count();
        let moved = pairs().map(|(one, other)| one.position.abs_diff(other.position));
        let unlike = unlike + usize::from(!is_same_function) + usize::from(is_other_kernel);
        Some((unlike, moved.fold(0, u64::saturating_add)))
    }

    /// Whether the lines that tell this way through a wrapper from others are on the other's stack.
    fn place_is_on(&self, other: &Self) -> bool {
        let mut lines = other.stack.iter();
        self.stack.iter().filter(|it| it.shown).all(|line| lines.any(|it| it.is(line)))
    }

    /// Whether this stack is the other with frames left out, as tail calls leave them out.
    fn is_part_of(&self, other: &Self) -> bool {
        let mut lines = other.stack.iter().filter(|it| it.statement.is_some());
        self.stack.iter().all(|line| line.statement.is_some() && lines.any(|it| it.is(line)))
    }
}

impl KnownLine {
    /// Judges by what both builds say.
    fn is(&self, other: &Self) -> bool {
        // A compiler may leave out the scopes of a function that it has inlined.
        let is_end = |end: &str, all: &str| {
            all.strip_suffix(end).is_some_and(|rest| rest.is_empty() || rest.ends_with("::"))
        };
        let functions = self.function.as_deref().zip(other.function.as_deref());
        let function = functions.map(|(one, other)| is_end(one, other) || is_end(other, one));
        match [agree(&self.file, &other.file), function, agree(&self.statement, &other.statement)] {
            [None, None, _] => self.module == other.module,
            known => !known.contains(&Some(false)),
        }
    }
}
