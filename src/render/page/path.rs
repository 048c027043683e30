//! The lane of the critical path, in the report's words.

use super::appearance::Appearance;
use crate::explain::{Cause, Explain, Part, Span};
use crate::model::{CallId, Ns, WaitId};
use crate::render::timeline::{Item, Items};

/// Shorter pieces of the host's time in a row read better as one.
const SHORT: Ns = 1_000;
/// So do pieces under this part of a trace with more calls than this, which keeps the file small.
const MOST_PIECES: usize = 100_000;

pub struct Stretch {
    /// `None` for several short ones of the host.
    cause: Option<Cause>,
    /// The item in whose row it runs.
    pub item: Item,
    pub span: Span,
    /// Whether it holds only short pieces of the host's time.
    is_short: bool,
}

/// In order.
pub fn stretches(items: Items, explain: &Explain) -> Vec<Stretch> {
    let (model, mut all) = (items.model, Vec::<Stretch>::new());
    let short = match model.calls.len() > MOST_PIECES {
        true => SHORT.max(explain.span().length() / MOST_PIECES as Ns),
        false => SHORT,
    };
    let thread = |item| items.call(item).map(|call| model.calls[call].thread);
    explain.walk_causes(|part, cause, call, span| {
        let item = item_of(items, part, call);
        let is_short = matches!(part, Part::Host { .. }) && span.length() < short;
        match all.last_mut() {
            Some(later) if (later.cause, later.item) == (Some(cause), item) => {
                (later.span.start, later.is_short) = (span.start, later.is_short && is_short);
            }
            Some(later) if later.is_short && is_short && thread(later.item) == thread(item) => {
                (later.span.start, later.cause) = (span.start, None);
            }
            _ => all.push(Stretch { cause: Some(cause), item, span, is_short }),
        }
    });
    all.reverse();
    all
}

fn item_of(items: Items, part: Part, call: CallId) -> Item {
    let waiting = |wait: WaitId| Item::Call(items.model.waits[wait].call);
    match part {
        Part::Command(id) | Part::FirstLaunch(id) | Part::Unflushed(id) | Part::Launch(id) => {
            Item::Command(id)
        }
        Part::DeviceBusy { command, .. } => Item::Command(command),
        Part::Wake(wait) | Part::Polling(wait) | Part::Untimed(wait) => waiting(wait),
        Part::Notify(id) => Item::Callback(id),
        _ => Item::Call(call),
    }
}

impl Stretch {
    pub fn appearance<'a>(&self, items: Items<'a>) -> Appearance<'a> {
        match self.cause {
            Some(Cause::Commands(..)) => {
                Appearance::of_item(items, self.item, items.shape(self.item).state)
            }
            Some(cause) => Appearance::of_cause(items.model, cause),
            None => Appearance::plain("host code and short calls", "host"),
        }
    }
}
