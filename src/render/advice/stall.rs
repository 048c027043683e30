//! The cures for waits. Each says what to do, and then all that the waits may be needed for.

use crate::advise::{Cure, Line, Maker, Pile, Stall};
use crate::check::{Needs, Purpose, Reliance, Search};
use crate::model::{CallId, Model, wait_name};
use crate::render::terminal::place;
use crate::render::waits;
use crate::render::words::{counted, listed};
use crate::wire::Action;
use indexmap::IndexMap;

pub fn text(model: &Model, cure: Cure, stall: &Stall) -> String {
    let (needs, lines) = (&stall.needs, &stall.lines);
    let mut sentences = Vec::new();
    if let (Cure::WaitLater, Some(line)) = (cure, lone_transfer(model, stall)) {
        sentences.push(format!(
            "make {} at {} ({}) non-blocking, and wait for its event where the data is first used.",
            line.function.name(),
            place(&model.sites[line.site]),
            counted(line.count, "wait"),
        ));
    } else if cure != Cure::KeepEvent {
        sentences.push(lead(model, cure, stall));
        sentences.extend(
            (written(stall).count() > 1)
                .then(|| "These waits back each other up, so change them all.".to_owned()),
        );
        sentences.extend(waits::reasons(model, needs));
    }
    sentences.extend(dropped_events(model, cure, stall));
    if cure == Cure::KeepEvent {
        sentences.extend(waits::reasons(model, &beyond_own_arrays(model, stall)));
    }
    sentences
        .extend(waits::other_callers(model, &Vec::from_iter(written(stall).map(|it| it.site))));
    if lines.iter().any(|line| line.maker == Maker::Library) {
        sentences
            .push("A library does the waiting: look for a form of its call that does not.".into());
    }
    if needs.purpose() == Purpose::Needless && stall.pile.is_none() {
        sentences.push(waits::NEEDLESS.into());
    }
    sentences.extend(waits::unchecked_rest(needs, true));
    if let Some(pile) = stall.pile {
        sentences.push(match pile {
            Pile::Before(function, site) => format!(
                "With no wait at all, commands would pile up before {} at {}.",
                wait_name(function),
                place(&model.sites[site])
            ),
            Pile::Memory(site) => format!(
                "With no wait at all, commands would pile up, and so would the memory that is made \
                 for them at {}.",
                place(&model.sites[site])
            ),
        });
    } else if stall.holds_host_back && matches!(cure, Cure::RemoveWait | Cure::UseEvents) {
        sentences.push(
            "Beware: the device is slower than the host, so commands will pile up, and the next \
             wait will block behind them all. To keep a bound, wait for the round before instead."
                .into(),
        );
    }
    let delivers = needs.reliances.iter().any(|it| it.0 == Reliance::Result);
    if let (Cure::RunTogether, Some(relay)) = (cure, stall.relay) {
        sentences.push(format!(
            "If what is sent at {} is made from that data, the queues must take turns.",
            place(&model.sites[relay])
        ));
    } else if delivers && needs.covered_again.is_empty() && cure != Cure::KeepEvent {
        sentences.push("If the host needs that data to go on, the wait must stay.".into());
    }
    // The cure for a dropped event has its own flush.
    sentences.join(" ") + if cure == Cure::KeepEvent { "" } else { waits::flush(needs) }
}

/// The user has no event, array or flush to change there.
pub fn in_library(model: &Model, stall: &Stall) -> String {
    // One call of a library may wait in several ways.
    let mut places = IndexMap::<_, usize>::new();
    for line in &stall.lines {
        let count = places.entry(place(&model.sites[line.site])).or_default();
        *count = line.count.max(*count);
    }
    format!(
        "wait less often at {}. The library blocks there {}, so host and device take turns, and \
         it may have to. Look for a form of its call that does not block, or keep the data on the \
         device for longer.",
        listed(places.keys().cloned()),
        counted(places.values().sum(), "time"),
    )
}

fn written(stall: &Stall) -> impl Iterator<Item = &Line> {
    stall.lines.iter().filter(|it| it.is_written())
}

/// What the waits of dropped events do besides protecting their own copies' host arrays.
fn beyond_own_arrays(model: &Model, Stall { lines, needs, .. }: &Stall) -> Needs {
    let is_own =
        |&call: &CallId| lines.iter().any(|it| it.maker == Maker::Destructor(model.line_of(call)));
    let mut reliances = needs.reliances.clone();
    for (reliance, calls) in &mut reliances {
        let is_array = matches!(reliance, Reliance::Result | Reliance::WriteSource);
        calls.retain(|call| !(is_array && is_own(call)));
    }
    reliances.retain(|it| !it.1.is_empty());
    Needs { reliances, covered_again: Vec::new(), ..needs.clone() }
}

/// The one blocking read or map of a stall, if the host relies on nothing but its data.
fn lone_transfer<'a>(model: &Model, stall: &'a Stall) -> Option<&'a Line> {
    let (mut written, needs) = (written(stall), &stall.needs);
    let line = written.next().filter(|_| written.next().is_none())?;
    let is_own = |&call: &CallId| model.line_of(call) == line.site;
    let only_data =
        matches!(&needs.reliances[..], [(Reliance::Result, calls)] if calls.iter().all(is_own));
    let is_transfer = matches!(line.function.action(), Action::Enqueue(_));
    (is_transfer && only_data && needs.races.is_empty() && needs.search == Search::Whole)
        .then_some(line)
}

fn lead(model: &Model, cure: Cure, stall: &Stall) -> String {
    let lines = Vec::from_iter(written(stall));
    let calls = listed(
        lines
            .iter()
            .map(|it| format!("{} at {}", wait_name(it.function), place(&model.sites[it.site]))),
    );
    let calls = format!("{calls} ({})", counted(lines.iter().map(|it| it.count).sum(), "wait"));
    let only_waits = |it: &&Line| !matches!(it.function.action(), Action::Enqueue(_));
    let removable = lines.iter().all(|it| only_waits(it) && it.maker == Maker::User);
    match cure {
        Cure::WaitLater if stall.needs.purpose() == Purpose::Needless => {
            format!(
                "wait for the round before, in place of {calls}. While the other waits stay, it \
                 protects no host memory and prevents no race; keep it if the host times that work."
            )
        }
        Cure::WaitLater if stall.needs.seen_purpose() == Purpose::Needless => {
            format!("see whether a wait for the round before can take the place of {calls}.")
        }
        Cure::RemoveWait if stall.needs.purpose() != Purpose::Needless => {
            format!("see whether the program can do without {calls}.")
        }
        Cure::RemoveWait if removable => format!("remove {calls}."),
        Cure::RemoveWait => format!("stop blocking in {calls}."),
        Cure::UseEvents => format!("order the commands with events, and stop blocking in {calls}."),
        Cure::DoubleBuffer => {
            format!("send from two host arrays in turn, and then stop blocking in {calls}.")
        }
        Cure::RunTogether => format!(
            "give every queue its work first, and wait afterwards. They take turns because the \
             host blocks in {calls}."
        ),
        _ if !stall.needs.covered_again.is_empty() => {
            format!("check whether a later wait can do the work of {calls}.")
        }
        _ if stall.needs.seen_purpose() == Purpose::Unchecked => {
            format!("move the waiting in {calls} later, if you can. It may be needed.")
        }
        _ => format!("move the waiting in {calls} later, but do not just remove it."),
    }
}

/// What to do about the waits that the program never wrote.
fn dropped_events(model: &Model, cure: Cure, stall: &Stall) -> Option<String> {
    let mut transfers = Vec::from_iter(stall.lines.iter().filter_map(|line| match line.maker {
        Maker::Destructor(transfer) => Some(place(&model.sites[transfer])),
        _ => None,
    }));
    transfers.dedup();
    let keep = if cure == Cure::KeepEvent { "keep" } else { "With `is_blocking=False`, also keep" };
    (!transfers.is_empty()).then(|| {
        format!(
            "{keep} the event of the copy at {}, in a list for example, and flush its queue. The \
             binding waits for a copy when its event is destroyed, so even a non-blocking copy blocks. \
             Wait for the event before you touch the copy's host array again.",
            listed(transfers.into_iter())
        )
    })
}
