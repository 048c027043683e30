//! A call's arguments, decoded by their roles in the API table.

use super::Fields;
use crate::wire::{Coding, Function, MAX_ARGUMENTS, Role};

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
    /// Reads an `Enter` record. False if it names no known function.
    #[inline]
    pub fn read(&mut self, fields: &mut Fields) -> bool {
        let Some(&function) = Function::ALL.get(usize::from(fields.byte())) else { return false };
        (self.function, self.site) = (function, fields.number());
        self.items.clear();
        for (place, role) in function.signature().roles.iter().enumerate() {
            self.values[place] = match role.coding() {
                Coding::Nothing => 0,
                Coding::Narrow | Coding::Wide | Coding::Presence => fields.number(),
                Coding::Handle(lane) => fields.handle(lane),
                Coding::Handles(lane) => {
                    self.read_list(place, fields, |fields| fields.handle(lane))
                }
                Coding::Numbers => self.read_list(place, fields, |fields| fields.number()),
                Coding::Text => {
                    let text = fields.text();
                    let given = text.is_some();
                    self.text = text.unwrap_or_default();
                    given.into()
                }
            };
        }
        true
    }

    #[inline]
    fn read_list(
        &mut self,
        place: usize,
        fields: &mut Fields,
        item: impl Fn(&mut Fields) -> u64,
    ) -> u64 {
        let (start, length) = (self.items.len(), fields.length());
        self.items.extend((0..length.unwrap_or(0)).map(|_| item(fields)));
        self.spans[place] = (start, self.items.len());
        length.is_some().into()
    }

    /// The argument in a place.
    pub fn at(&self, place: usize) -> u64 {
        self.values[place]
    }

    /// The items of the list in a place.
    pub fn list_at(&self, place: usize) -> &[u64] {
        &self.items[self.spans[place].0..self.spans[place].1]
    }

    /// The first argument with a role.
    #[inline]
    pub fn find(&self, role: Role) -> Option<u64> {
        self.function.position(role).map(|place| self.values[place])
    }

    /// The same; 0 if there is none.
    #[inline]
    pub fn get(&self, role: Role) -> u64 {
        self.find(role).unwrap_or(0)
    }

    /// The items of the first list with a role; none if there is none.
    #[inline]
    pub fn list(&self, role: Role) -> &[u64] {
        self.function.position(role).map_or(&[], |place| self.list_at(place))
    }

    /// A list of up to three numbers, filled up with zeros.
    pub fn triple(&self, role: Role) -> [u64; 3] {
        let list = self.list(role);
        std::array::from_fn(|place| list.get(place).copied().unwrap_or(0))
    }
}
