//! Lists that are too long to hold in memory.

use serde::{Serialize, Serializer};
use std::cell::RefCell;

/// A list whose entries are made as they are written. It can be written only once.
pub struct Stream<'a, T>(RefCell<Box<dyn Iterator<Item = T> + 'a>>);

impl<'a, T> Stream<'a, T> {
    pub fn new(entries: impl Iterator<Item = T> + 'a) -> Self {
        Self(RefCell::new(Box::new(entries)))
    }

    pub fn into_entries(self) -> impl Iterator<Item = T> {
        self.0.into_inner()
    }
}

impl<T: Serialize> Serialize for Stream<'_, T> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_seq(&mut *self.0.borrow_mut())
    }
}

#[cfg(test)]
crate::schemas::described_as!(<T> Stream<'_, T> => Vec<T>);

/// A value that is made only once all before it is written. Without one, the document breaks off.
pub struct Later<'a, T>(pub Box<dyn Fn() -> Option<T> + 'a>);

impl<T: Serialize> Serialize for Later<'_, T> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        (self.0)()
            .ok_or_else(|| serde::ser::Error::custom("the document is cut short"))?
            .serialize(out)
    }
}

#[cfg(test)]
crate::schemas::described_as!(<T> Later<'_, T> => T);
