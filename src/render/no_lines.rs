//! Why some places have no source line, and how to get one, in the terms of the program's language.

use super::diagnostic::no_source_lines;
use super::words::printable;
use crate::model::{Model, Site};
use crate::trace::file_name;
use std::collections::{BTreeMap, BTreeSet};

/// How many modules one sentence names.
const MODULES: usize = 3;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Cause {
    /// The module's file could not be used; this is the whole sentence.
    Fault(String),
    NoDebugInfo,
    RustRelease,
    Installed,
    Elsewhere,
    NoPythonFrames,
    NoModule,
    NotRecorded,
}

/// One sentence for each cause among some sites.
pub(super) fn why_no_lines<'a>(
    model: &Model,
    sites: impl Iterator<Item = &'a Site>,
) -> Vec<String> {
    let mut causes = BTreeMap::<_, BTreeSet<_>>::new();
    let users = model.sites.iter().filter(|site| site.is_users()).filter_map(Site::user_frame);
    let has_lines = users.clone().any(|frame| frame.line.is_some());
    // Without lines, code that was inlined into a template of `std::thread` passes for the library's.
    let unlined = users.filter(|frame| frame.line.is_none());
    let own_modules = BTreeSet::from_iter(unlined.filter_map(|frame| frame.module.as_deref()));
    for site in sites.filter(|site| !site.is_only_near()) {
        let Some(frame) = site.user_frame().filter(|frame| frame.line.is_none()) else { continue };
        let Some(module) = frame.module.as_deref() else {
            causes.extend(frame.file.is_none().then(|| (Cause::NoModule, BTreeSet::new())));
            continue;
        };
        let is_own = own_modules.contains(module);
        let cause = match model.modules.get(module) {
            _ if !is_own && has_lines => Cause::Elsewhere,
            _ if !is_own && site.lacks_python_frames() => Cause::NoPythonFrames,
            None => Cause::NotRecorded,
            Some(entry) => match &entry.fault {
                Some(fault) => Cause::Fault(no_source_lines(module, fault).to_string()),
                None if !is_own => Cause::Installed,
                None if entry.rust => Cause::RustRelease,
                None => Cause::NoDebugInfo,
            },
        };
        causes.entry(cause).or_default().insert(file_name(module));
    }
    causes.into_iter().map(|(cause, modules)| printable(&sentence(cause, &modules))).collect()
}

/// The same for the places of a trace's commands and waits. A module's fault is left to the
/// trace's own notes, and a library's odd call at exit is not worth one.
pub(super) fn why_work_has_no_lines(model: &Model) -> Vec<String> {
    let mut counts = vec![0; model.sites.len()];
    let calls = model.commands.iter().map(|it| it.call).chain(model.waits.iter().map(|it| it.call));
    calls.for_each(|call| counts[model.calls[call].site.index()] += 1);
    let used = model.sites.iter().zip(&counts).filter(|(_, count)| **count > 0);
    let foreign = used.clone().filter(|(site, _)| !site.is_users()).map(|(_, count)| count);
    let are_many = 10 * foreign.sum::<usize>() > counts.iter().sum::<usize>();
    let is_sound = |site: &&Site| {
        let module = site.user_frame().and_then(|frame| frame.module.as_deref());
        module.is_none_or(|it| model.modules.get(it).is_some_and(|entry| entry.fault.is_none()))
    };
    let sites = used.map(|(site, _)| site).filter(|site| are_many || site.is_users());
    why_no_lines(model, sites.filter(is_sound))
}

fn sentence(cause: Cause, modules: &BTreeSet<&str>) -> String {
    let more = (modules.len() > MODULES).then_some("others");
    let modules = Vec::from_iter(modules.iter().copied().take(MODULES).chain(more)).join(", ");
    let unlined = format!("Places in {modules} have no debug information");
    match cause {
        Cause::Fault(sentence) => sentence + ".",
        Cause::NoDebugInfo => format!("{unlined}: build with -g, and record again."),
        Cause::RustRelease => format!(
            "{unlined}: put debug = \"line-tables-only\" under [profile.release] in Cargo.toml, \
             take out any strip there, and record again."
        ),
        Cause::Installed => format!(
            "Places in {modules} have no source lines, and no code of yours is on their stacks: \
             install the debug symbols and record again, or name your code with --mine."
        ),
        Cause::Elsewhere => format!(
            "Places in {modules} are calls with no line of yours on their stacks, as on a \
             library's own thread or at exit."
        ),
        Cause::NoPythonFrames => format!(
            "Places in {modules} have no Python lines, because no Python frames were recorded for \
             those calls. clweave reads the frames of CPython 3.9 to 3.14."
        ),
        Cause::NoModule => "Some calls come from code with no module, such as a JIT compiler's, \
                            which has addresses but no source lines."
            .into(),
        Cause::NotRecorded => format!(
            "Places in {modules} have no source lines, and this trace does not say why; record again."
        ),
    }
}
