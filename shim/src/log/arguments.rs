//! Writes a call's `Enter` record from the roles in the API table.

use super::{Chunk, Fields};
use crate::call::{ANY, Call};
use crate::wire::{Coding, Function, Role, Tag};

/// Runs the body for each argument: unrolled, with constant roles, if the function is a constant.
macro_rules! each_argument {
    ($function:ident, $call:ident, |$place:ident, $role:ident| $body:expr) => {
        if const { $function == ANY } {
            for ($place, &$role) in $call.function().signature().roles.iter().enumerate() {
                $body;
            }
        }
        each_argument!($function, $place, $role, $body, 0 1 2 3 4 5 6 7 8 9 10 11 12 13)
    };
    ($function:ident, $place:ident, $role:ident, $body:expr, $($index:literal)*) => {$(
        if const { !matches!(role_at($function, $index).coding(), Coding::Nothing) } {
            let ($place, $role) = ($index, const { role_at($function, $index) });
            $body;
        }
    )*};
}

const fn role_at(function: usize, place: usize) -> Role {
    let roles = if function == ANY { &[] } else { Function::ALL[function].signature().roles };
    if place < roles.len() { roles[place] } else { Role::Skip }
}

/// How many items a list argument has, or bytes a text.
#[inline(always)]
fn length(call: &Call, place: usize, role: Role) -> usize {
    match role.coding() {
        Coding::Handles(_) | Coding::Numbers => call.arguments.words_at(place).len(),
        Coding::Text => call.arguments.text_at(place).map_or(0, <[u8]>::len),
        _ => 0,
    }
}

#[inline(always)]
fn write(fields: &mut Fields, call: &Call, place: usize, role: Role, length: usize) {
    let value = call.arguments.at(place);
    match role.coding() {
        Coding::Nothing => {}
        Coding::Narrow => fields.number((value as u32).into()),
        Coding::Wide if matches!(role, Role::Notify(_)) => fields.number(call.registration),
        Coding::Wide => fields.number(value),
        Coding::Presence => fields.byte((value != 0).into()),
        Coding::Handle(kind) => fields.handle(kind, value),
        Coding::Handles(kind) => {
            fields.number(length as u64 + u64::from(value != 0));
            call.arguments
                .words_at(place)
                .take(length)
                .for_each(|handle| fields.handle(kind, handle));
        }
        Coding::Numbers => {
            fields.number(length as u64 + u64::from(value != 0));
            call.arguments.words_at(place).take(length).for_each(|number| fields.number(number));
        }
        Coding::Text => {
            fields.text(call.arguments.text_at(place).map(|text| &text[..length.min(text.len())]))
        }
    }
}

impl Chunk {
    /// Records the start of a call of function number `F`, or `ANY`, before it is forwarded.
    #[inline(always)]
    pub fn enter<const F: usize>(&mut self, call: &Call, site: u32) {
        let mut lengths = [0; crate::wire::MAX_ARGUMENTS];
        let mut count = 3;
        each_argument!(F, call, |place, role| {
            lengths[place] = length(call, place, role);
            count += 1 + lengths[place];
        });
        self.write(
            Tag::Enter,
            Fields::bound(count, 0),
            #[inline(always)]
            |fields| {
                fields.time(crate::clock::tick());
                fields.function(call.function() as u16);
                fields.number(site.into());
                each_argument!(F, call, |place, role| write(
                    fields,
                    call,
                    place,
                    role,
                    lengths[place]
                ));
            },
        );
    }
}
