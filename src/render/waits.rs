//! What a program may need a wait for, in the same words for the report, the page and `whatif`.
//! Names in them are not yet escaped.

use super::terminal::{brief, moment, place};
use super::words::{counted, listed};
use crate::check::{Extent, Finding, FindingKind, Needs, Purpose, Reliance, Search};
use crate::model::{CallId, Kind, Model, SiteId};

/// What stands behind "needless", and what no trace shows.
pub const NEEDLESS: &str = "While the other waits stay, the waiting protects no host memory and \
                            prevents no race. Keep it only if the host times that work, or must \
                            not run ahead of the device.";

/// A sentence for each thing that speaks against removal, with its cure. None if nothing does.
pub fn reasons(model: &Model, needs: &Needs) -> Vec<String> {
    let mut sentences = Vec::new();
    let (mut memories, mut others): (Vec<_>, Vec<_>) =
        needs.reliances.iter().partition(|it| is_host_memory(it.0));
    if memories.len() == 1 {
        others.insert(0, memories.remove(0));
    }
    let said = |(reliance, calls): &(_, Vec<_>)| fact_and_cure(model, *reliance, calls);
    // They have one cure, which is said once.
    let joint = (!memories.is_empty()).then(|| {
        let facts = memories.into_iter().map(|it| said(it).0.replacen("The wait ", "", 1));
        let cure =
            "keep those commands' events, and wait for each before you touch its host memory";
        (format!("The wait {}", listed(facts)), cure)
    });
    for (fact, cure) in joint.into_iter().chain(others.into_iter().map(said)) {
        sentences.push(match needs.covered_again[..] {
            [] => format!("{fact}: {cure}."),
            _ => format!("{fact}."),
        });
    }
    let then = match needs.races.is_empty() && needs.search == Search::Whole {
        true => "this one can go",
        false => "the host does not need this one, but other commands may",
    };
    sentences.extend(needs.covered_again.first().map(|_| {
        format!(
            "The later wait at {} covers the same transfers: if the host leaves their memory alone \
             until then, {then}.",
            places(model, &needs.covered_again)
        )
    }));
    sentences
        .extend(needs.races.first().map(|race| race_sentence(model, race, needs.races.len() - 1)));
    let unsearched = match needs.search {
        Search::Whole => None,
        Search::CutShort => Some(
            "The search for races that the wait prevents ran out of its budget: mend those that \
             `clweave check` finds, or try a shorter run.",
        ),
    };
    sentences.extend(unsearched.map(String::from));
    sentences
}

/// Goes with waits that were judged in less than the run. `is_all` unless other batches add needs.
pub fn unchecked_rest(needs: &Needs, is_all: bool) -> Option<String> {
    let ((from, to), is_free) = match needs.extent {
        Extent::Run => return None,
        Extent::Only(stretch) => (stretch, is_all && needs.seen_purpose() == Purpose::Needless),
        Extent::Batches => {
            return Some(
                "The trace was read in batches, and the waiting was judged in each by itself: see \
                 that no much later command relies on it."
                    .into(),
            );
        }
    };
    let span = format!("from {} to {}", moment(from), moment(to));
    let seen = match is_free {
        true => format!(
            "The waiting protected no host memory and prevented no race {span}, and only that was checked"
        ),
        false => format!("What the waiting protects was checked only {span}"),
    };
    Some(format!(
        "{seen}: see that the rest of the run does not rely on it, and that a wait still follows \
         the last command."
    ))
}

fn is_host_memory(reliance: Reliance) -> bool {
    use Reliance::*;
    matches!(reliance, Result | HostPointer | SharedMemory | MappedMemory | WriteSource)
}

/// Goes with any advice to take waits out. Some drivers start nothing without a flush.
pub fn flush(needs: &Needs) -> &'static str {
    if needs.flushes { " It also flushes: if it goes, call clFlush in its place." } else { "" }
}

/// Goes with any change to waits on a line that several callers reach: only theirs were judged.
pub fn other_callers(model: &Model, lines: &[SiteId]) -> Option<String> {
    let others = model.waits_of_other_callers(lines);
    let more = (others.len() > 1).then(|| format!(" and {}", counted(others.len() - 1, "other")));
    Some(format!(
        "Make the change only for the caller that is named, since others may need the wait: {}{}.",
        place(&model.sites[*others.first()?]),
        more.unwrap_or_default()
    ))
}

fn race_sentence(model: &Model, race: &Finding, others: usize) -> String {
    let [first, second] = [0, 1].map(|side| {
        let call = race.places[side].call;
        format!("{} at {}", made_by(model, call), place(model.site_of(call)))
    });
    let possible = if race.kind == FindingKind::Race { "" } else { "possible " };
    let others = (others > 0).then(|| format!(" (and at {})", counted(others, "other pair")));
    format!(
        "The wait prevented a {possible}race between {first} and {second}{}: put the first's \
         event in the second's wait list, and flush its queue.",
        others.unwrap_or_default()
    )
}

/// `the write`, `kernel blur`, or the function's name.
fn made_by(model: &Model, call: CallId) -> String {
    match model.command_of(call).map(|id| (id, model.commands[id].kind)) {
        Some((id, Kind::Kernel)) if model.commands[id].work_size.is_some() => {
            format!("kernel {}", model.kernel_name(model.commands[id].name))
        }
        None | Some((_, Kind::Kernel | Kind::Migrate | Kind::Other)) => {
            model.calls[call].function.name().into()
        }
        Some((_, kind)) => format!("the {}", kind.name()),
    }
}

/// The first call's place, and how many others there are.
fn places(model: &Model, calls: &[CallId]) -> String {
    let others =
        (calls.len() > 1).then(|| format!(" (and at {})", counted(calls.len() - 1, "other place")));
    place(model.site_of(calls[0])) + &others.unwrap_or_default()
}

/// What the wait does, and what to do about that.
fn fact_and_cure(model: &Model, reliance: Reliance, calls: &[CallId]) -> (String, &'static str) {
    let at = places(model, calls);
    let what = format!("{} at {at}", made_by(model, calls[0]));
    let shares = |memory| {
        let fact = format!("The wait protects the {memory} that {what} uses");
        (fact, "wait for that command before touching or freeing the memory")
    };
    let unknown = |fact| (fact, "check by hand that nothing relies on the wait");
    match reliance {
        Reliance::Result => (
            format!("The wait delivers the data of {what}"),
            "to block later, keep that command's event and wait for it where the data is first used",
        ),
        Reliance::HostPointer => shares("CL_MEM_USE_HOST_PTR memory"),
        Reliance::SharedMemory => shares("SVM or USM"),
        Reliance::MappedMemory => shares("mapped memory"),
        Reliance::WriteSource => (
            format!("The wait protects the host memory that {what} sends"),
            "keep that command's event, and wait for it before refilling or freeing the memory; \
             with a second array the host can go on meanwhile",
        ),
        Reliance::Times => (
            format!("The program reads a command's times after the wait, at {at}"),
            "keep the events, and read their times after a later wait",
        ),
        Reliance::Status => (
            format!("The program reads a command's status after the wait, at {at}"),
            "keep the events, and read their status after a later wait",
        ),
        Reliance::Callback => (
            format!("The wait covers a command with a callback, registered at {at}"),
            "make sure that nothing after the wait expects the callback to have run",
        ),
        Reliance::UserEvent => (
            format!("The wait covers the user event at {at}"),
            "it may be what keeps this thread behind the one that sets the event",
        ),
        Reliance::Failure if model.polls_in_vain(calls[0]) => {
            unknown(format!("The loop at {at} ended before its event was done"))
        }
        Reliance::Failure => {
            (format!("The wait at {at} reported an error or never returned"), "see `clweave check`")
        }
        Reliance::Free => (
            format!("The wait is part of {what}, which frees the memory"),
            "keep the allocation and use it again, or free it after a later wait",
        ),
        Reliance::LastWait => (
            format!("No later wait of that thread covers {what}"),
            "wait once, after the last command",
        ),
        Reliance::UnknownMemory => {
            unknown(format!("The wait covers {what}, and clweave cannot see all that it touches"))
        }
        Reliance::ProgramVariables => (
            format!(
                "The wait covers {what}, whose program may have program-scope variables, and \
                 has launches that no one queue keeps in order"
            ),
            "if they share such a variable, order them with events",
        ),
        Reliance::UnknownEvent => {
            unknown(format!("The wait covers an event from outside the trace, first seen at {at}"))
        }
        Reliance::UnrecordedCall => {
            let name = model.unseen.functions.iter().find(|it| it.lookup == calls[0]);
            let name = brief(name.map_or("", |it| &it.name));
            unknown(format!("The program may have called {name}, which clweave does not record"))
        }
        Reliance::LostRecords => (
            "Records are missing, so the wait may cover more than the trace shows".into(),
            "record the whole run",
        ),
    }
}
