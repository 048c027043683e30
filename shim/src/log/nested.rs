//! Records that are kept in memory, to be written later inside another. They have no times.

use super::Fields;
use super::fields::Bases;
use crate::wire::{HandleType, Tag};

#[derive(Clone, Default)]
pub struct Nested {
    pub bytes: Vec<u8>,
    bases: Bases,
}

impl Nested {
    /// Appends a record of at most `bound` bytes.
    pub fn write(&mut self, tag: Tag, bound: usize, fill: impl FnOnce(&mut Fields)) {
        let start = self.bytes.len();
        self.bytes.resize(start + bound, 0);
        let length = Fields::record(&mut self.bytes[start..], &mut self.bases, tag, fill);
        self.bytes.truncate(start + length);
    }

    /// Appends a record of some numbers, and then other records as one text.
    pub fn wrap(&mut self, tag: Tag, numbers: &[u64], records: &[u8]) {
        self.write(tag, Fields::bound(numbers.len() + 1, records.len()), |fields| {
            numbers.iter().for_each(|&number| fields.number(number));
            fields.text(Some(records));
        });
    }

    /// Appends the return of a call that succeeded.
    pub fn exit(&mut self, output: Option<(HandleType, u64)>) {
        self.write(Tag::Exit, Fields::bound(3, 0), |fields| {
            fields.signed(0);
            if let Some((kind, handle)) = output {
                fields.byte(kind.0);
                fields.handle(kind, handle);
            }
        });
    }
}
