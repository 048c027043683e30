//! Writes a call's `Enter` record from the roles in the API table.

use super::{Chunk, Fields, Nested};
use crate::arguments::Arguments;
use crate::call::ANY;
use crate::wire::{Coding, Function, Role, Tag};

/// Runs the body for each argument: unrolled, with constant roles, if the function is a constant.
macro_rules! each_argument {
    ($function:ident, $arguments:ident, |$index:ident, $role:ident| $body:expr) => {
        if const { $function == ANY } {
            for ($index, &$role) in $arguments.function().signature().roles.iter().enumerate() {
                $body;
            }
        }
        each_argument!($function, $arguments, $index, $role, $body, 0 1 2 3 4 5 6 7 8 9 10 11 12 13)
    };
    ($function:ident, $arguments:ident, $index:ident, $role:ident, $body:expr, $($number:literal)*) => {$(
        if const { !matches!(role_at($function, $number).coding(), Coding::Nothing) } {
            let ($index, $role) = ($number, const { role_at($function, $number) });
            $body;
        }
    )*};
}

const fn role_at(function: usize, index: usize) -> Role {
    let roles = if function == ANY { &[] } else { Function::ALL[function].signature().roles };
    if index < roles.len() { roles[index] } else { Role::Skip }
}

/// How many items a list argument has, or bytes a text.
#[inline(always)]
fn length(arguments: &Arguments, index: usize, role: Role) -> usize {
    match role.coding() {
        Coding::Handles(_) | Coding::Numbers => arguments.words_at(index).len(),
        Coding::Text => arguments.text_at(index).map_or(0, <[u8]>::len),
        _ => 0,
    }
}

#[inline(always)]
fn write(
    fields: &mut Fields,
    arguments: &Arguments,
    registration: u64,
    index: usize,
    role: Role,
    length: usize,
) {
    let (value, words) = (arguments.at(index), arguments.words_at(index));
    match role.coding() {
        Coding::Nothing => {}
        Coding::Narrow => fields.number((value as u32).into()),
        Coding::Wide if matches!(role, Role::Notify(_)) => fields.number(registration),
        Coding::Wide => fields.number(value),
        Coding::Presence => fields.byte((value != 0).into()),
        Coding::Handle(kind) => fields.handle(kind, value),
        Coding::Handles(kind) => {
            fields.number(length as u64 + u64::from(value != 0));
            words.take(length).for_each(|handle| fields.handle(kind, handle));
        }
        Coding::Numbers => {
            fields.number(length as u64 + u64::from(value != 0));
            words.take(length).for_each(|number| fields.number(number));
        }
        Coding::Text => {
            fields.text(arguments.text_at(index).map(|text| &text[..length.min(text.len())]))
        }
    }
}

impl Chunk {
    /// Records the start of a call of function number `F`, or `ANY`, before it is forwarded.
    #[inline(always)]
    pub fn enter<const F: usize>(&mut self, arguments: &Arguments, registration: u64, site: u32) {
        // A copy that no write can alias, so that the compiler keeps sight of its function.
        let copy = *arguments;
        if const { F != ANY } {
            copy.recall(const { Function::ALL[F % Function::COUNT] });
        }
        let arguments = &copy;
        let mut lengths = [0; crate::wire::MAX_ARGUMENTS];
        let mut count = 3;
        each_argument!(F, arguments, |index, role| {
            lengths[index] = length(arguments, index, role);
            // A constant bound spares a setter most checks of it.
            count += 1 + if role == Role::ArgValue { 1 } else { lengths[index] };
        });
        self.write(
            Tag::Enter,
            Fields::bound(count, 0),
            #[inline(always)]
            |fields| {
                fields.time(crate::clock::tick());
                fields.function(arguments.function() as u16);
                fields.number(site.into());
                each_argument!(F, arguments, |index, role| write(
                    fields,
                    arguments,
                    registration,
                    index,
                    role,
                    lengths[index]
                ));
            },
        );
    }
}

impl Nested {
    /// Appends the start of a call, without its callback.
    pub fn enter(&mut self, arguments: &Arguments, site: u32) {
        let roles = arguments.function().signature().roles.iter().enumerate();
        let all = Vec::from_iter(roles.map(|(at, &role)| (at, role, length(arguments, at, role))));
        let count = 2 + all.iter().map(|&(.., length)| 1 + length).sum::<usize>();
        self.write(Tag::Enter, Fields::bound(count, 0), |fields| {
            fields.function(arguments.function() as u16);
            fields.number(site.into());
            all.iter()
                .for_each(|&(at, role, length)| write(fields, arguments, 0, at, role, length));
        });
    }
}
