//! A call's arguments, decoded as the trace's function table says and found by their roles.

use super::{Fields, Row};
use crate::wire::{Coding, Function, MAX_ARGUMENTS, Role, is_list_property};

/// The arguments of one call. One value is filled again for each call, to spare allocations.
pub struct Arguments {
    pub function: Function,
    /// The site's number in its process.
    pub site: u64,
    /// For a list or a text, 0 if it was NULL.
    values: [u64; MAX_ARGUMENTS],
    spans: [(usize, usize); MAX_ARGUMENTS],
    items: Vec<u64>,
    pub text: String,
}

impl Default for Arguments {
    fn default() -> Self {
        let (values, spans) = Default::default();
        Self {
            function: Function::ALL[0],
            site: 0,
            values,
            spans,
            items: Vec::new(),
            text: String::new(),
        }
    }
}

impl Arguments {
    /// Reads an `Enter` record, past its function. False if this build does not know that.
    #[inline]
    pub fn read(&mut self, row: &Row, fields: &mut Fields) -> bool {
        self.site = fields.number();
        self.items.clear();
        self.text.clear();
        let Some(function) = row.function else {
            self.pass_over(row, fields);
            return false;
        };
        self.function = function;
        for (index, &coding) in row.codings.iter().enumerate() {
            self.read_one(index, coding, fields);
        }
        true
    }

    /// Later records count their handles from these.
    #[cold]
    fn pass_over(&mut self, row: &Row, fields: &mut Fields) {
        for &coding in row.codings.iter() {
            self.read_one(0, coding, fields);
        }
    }

    #[inline(always)]
    fn read_one(&mut self, index: usize, coding: Coding, fields: &mut Fields) {
        let first = self.items.len();
        self.values[index] = match coding {
            Coding::Nothing => 0,
            Coding::Narrow | Coding::Wide | Coding::Presence => fields.number(),
            Coding::Handle(kind) => fields.handle(kind),
            Coding::Handles(kind) => self.read_list(fields, |fields| fields.handle(kind)),
            Coding::Numbers => self.read_list(fields, |fields| fields.number()),
            Coding::Text => {
                let text = fields.text();
                let given = text.is_some();
                if self.function.position(Role::Text) == Some(index) {
                    self.text = text.unwrap_or_default();
                }
                given.into()
            }
        };
        self.spans[index] = (first, self.items.len());
    }

    #[inline]
    fn read_list(&mut self, fields: &mut Fields, item: impl Fn(&mut Fields) -> u64) -> u64 {
        let length = fields.length();
        self.items.extend((0..length.unwrap_or(0)).map(|_| item(fields)));
        length.is_some().into()
    }

    /// The argument at an index.
    pub fn at(&self, index: usize) -> u64 {
        self.values[index]
    }

    /// The items of the list at an index.
    pub fn list_at(&self, index: usize) -> &[u64] {
        &self.items[self.spans[index].0..self.spans[index].1]
    }

    /// The first argument with a role.
    #[inline]
    pub fn find(&self, role: Role) -> Option<u64> {
        self.function.position(role).map(|index| self.values[index])
    }

    /// The same; 0 if there is none.
    #[inline]
    pub fn get(&self, role: Role) -> u64 {
        self.find(role).unwrap_or(0)
    }

    /// The items of the first list with a role; none if there is none.
    #[inline]
    pub fn list(&self, role: Role) -> &[u64] {
        self.function.position(role).map_or(&[], |index| self.list_at(index))
    }

    /// Each property's name with its value, or with the values of its list.
    pub fn properties(&self) -> impl Iterator<Item = (u64, &[u64])> {
        let mut rest = self.list(Role::Properties);
        std::iter::from_fn(move || {
            let (&name, values) = rest.split_first().filter(|it| *it.0 != 0)?;
            let is_list = is_list_property(name);
            let count = if is_list { values.iter().take_while(|&&it| it != 0).count() } else { 1 };
            rest = values.get(count + usize::from(is_list)..).unwrap_or_default();
            Some((name, values.get(..count)?))
        })
    }

    /// A property's value.
    pub fn property(&self, name: impl Into<u64>) -> Option<u64> {
        let name = name.into();
        self.properties().find(|it| it.0 == name)?.1.first().copied()
    }

    /// A list of up to three numbers, filled up with zeros.
    pub fn triple(&self, role: Role) -> [u64; 3] {
        let list = self.list(role);
        std::array::from_fn(|index| list.get(index).copied().unwrap_or(0))
    }
}
