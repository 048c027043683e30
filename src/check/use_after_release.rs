//! `use-after-release`: a call names an object after the program gave up its last reference.
//!
//! OpenCL calls such an object inaccessible, even while the driver still keeps it for a command
//! or for another object.

use super::facts::{Facts, Tally};
use super::{Finding, FindingKind, Severity};
use crate::model::decode::error_name;
use crate::model::{CallId, Function, LateUse, Model, Object};
use crate::wire::{Action, Role};

pub fn find(facts: &Facts) -> Vec<Finding> {
    let model = facts.model;
    let mut tally = Tally::new();
    let mut counted = None;
    for late in
        model.misuses.late_uses.iter().filter(|late| model.owns(late.call) && is_after(facts, late))
    {
        // All the uses of one object have one cure.
        let sites = [late.created, late.released].map(|call| model.stack_of(call));
        let key = (sites, late.object, may_be_host_memory(facts, late));
        let is_new = counted.replace((late.call, key)) != Some((late.call, key));
        tally.add(key, is_new.into(), || describe(facts, late));
    }
    tally.findings
}

/// Whether a call is reported here, so that its error needs no finding of its own.
pub fn reports(facts: &Facts, call: CallId) -> bool {
    uses_by(facts.model, call).any(|late| is_after(facts, late))
}

/// Whether a finding still holds at the end. A later batch may have shown that objects go unseen.
pub fn stands(model: &Model, finding: &Finding) -> bool {
    uses_by(model, finding.places[0].call).next().is_some()
}

fn uses_by(model: &Model, call: CallId) -> impl Iterator<Item = &LateUse> {
    let uses = &model.misuses.late_uses;
    uses[uses.partition_point(|late| late.call < call)..]
        .iter()
        .take_while(move |it| it.call == call)
}

/// A free that is enqueued happens later. `freed-in-use` judges the commands that may precede it.
fn is_after(facts: &Facts, late: &LateUse) -> bool {
    let model = facts.model;
    let Some(free) = model.command_of(late.released) else { return true };
    let follows_on_queue = model.command_of(late.call).is_some_and(|id| {
        model.commands[id].queue == model.commands[free].queue && !model.commands[id].out_of_order
    });
    follows_on_queue
        || gives_up(facts, late.call)
        || facts.known_done(free) <= model.calls[late.call].start
}

fn gives_up(facts: &Facts, call: CallId) -> bool {
    use Function::*;
    let function = facts.model.calls[call].function;
    matches!(function.action(), Action::Release | Action::Free)
        || function.position(Role::List(Object::Shared)).is_some()
        || matches!(function, clReleaseDevice | clReleaseDeviceEXT)
}

/// Some devices take any address of the host's, and `malloc` may have handed this one out since.
fn may_be_host_memory(facts: &Facts, late: &LateUse) -> bool {
    let call = &facts.model.calls[late.call];
    late.object == Object::Shared
        && late.argument.is_none_or(|(_, set)| set > late.released)
        && !gives_up(facts, late.call)
        && call.result() == Some(0)
}

fn describe(facts: &Facts, late: &LateUse) -> Finding {
    let model = facts.model;
    let (function, command) = (facts.function(late.call), model.command_of(late.call));
    let (noun, gone, release) = match late.object {
        Object::Shared => ("shared allocation", "freed", "free"),
        object => (object.name(), "released", "release"),
    };
    let article =
        if matches!(late.object, Object::Event | Object::Accelerator) { "an" } else { "a" };
    let is_possible = may_be_host_memory(facts, late);
    let possibly = if is_possible { "possibly " } else { "" };
    let is_second = gives_up(facts, late.call) && late.argument.is_none();
    let (message, label, help) = match late.argument {
        Some((index, _)) => (
            format!(
                "{} is {possibly}launched with {article} {noun} that had been {gone}, as argument \
                 {index}",
                command.map_or("a kernel".into(), |it| facts.describe(it))
            ),
            "launched here".into(),
            format!(
                "{release} the {noun} only after the last launch that uses it, or set argument \
                 {index} again; a kernel does not keep its arguments alive"
            ),
        ),
        None if is_second => (
            format!("{function} {release}s {article} {noun} that had been {gone} already"),
            format!("{gone} again here"),
            match late.object {
                Object::Shared => "free it once, after its last use".into(),
                _ => format!(
                    "remove this release; or, if the {noun} has two owners, retain it where the \
                     second gets it"
                ),
            },
        ),
        None => (
            format!("{function} {possibly}uses {article} {noun} that had been {gone}"),
            format!("used here after its {release}"),
            format!("{release} the {noun} only after its last use"),
        ),
    };
    let help = facts.cure_at(if is_second { late.call } else { late.released }, help);
    let last = match late.object {
        Object::Shared => "freed here",
        _ => "this release gave up the program's last reference",
    };
    let mut finding = Finding::new(FindingKind::UseAfterRelease, message, help)
        .at(late.call, label)
        .at(late.released, last)
        .at(late.created, "created here")
        .about(command)
        .noting(outcome(facts, late, is_possible));
    if let Some((index, set)) = late.argument {
        finding = finding.at(set, format!("set as argument {index} here"));
    }
    if is_possible {
        finding.severity = Severity::Warning;
    }
    finding
}

fn outcome(facts: &Facts, late: &LateUse, is_possible: bool) -> Option<String> {
    Some(match facts.model.calls[late.call].result()? {
        0 if is_possible => "it is no fault if the address is by now the host's own memory, on a \
                             device with system SVM"
            .into(),
        0 => {
            "the driver gave no error, but may crash or reach another object at that address".into()
        }
        error => format!("the call failed with {}", error_name(error)),
    })
}
