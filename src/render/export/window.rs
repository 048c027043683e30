//! What `--from`, `--to` and `--range` leave in an export: all that reaches into the window, uncut.

use crate::model::{ALL_TIME, Ns, Stretch};
use crate::render::timeline::{Item, Items};

/// Whether something that began in a window, or before it, has a part in it.
pub(super) fn reaches_into((from, to): Stretch, start: Ns, end: Option<Ns>) -> bool {
    (start < to || to == Ns::MAX) && (start >= from || end.is_none_or(|end| end > from))
}

/// A command is in it from its enqueue to its end, and brings its call along.
pub(super) fn is_in_window(items: Items, item: Item) -> bool {
    let (model, window) = (items.model, items.model.part.window);
    if window == ALL_TIME {
        return true;
    }
    let shape = items.shape(item);
    match item {
        Item::Command(id) => {
            !model.commands[id].is_past
                && reaches_into(window, model.call_of(id).start, Some(shape.end))
        }
        Item::Call(id) => {
            reaches_into(window, shape.start, Some(shape.end))
                || model.command_of(id).is_some_and(|it| is_in_window(items, Item::Command(it)))
        }
        _ => reaches_into(window, shape.start, Some(shape.end)),
    }
}
