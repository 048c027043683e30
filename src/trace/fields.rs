//! Decodes records and their fields, as `wire::record` describes them.

use crate::wire::{HandleType, LONG, Tag};

/// Splits off the first record: its tag, its fields, and its whole length.
#[inline(always)]
pub fn split_record(bytes: &[u8]) -> Option<(u8, &[u8], usize)> {
    let (tag, short) = (*bytes.first()?, *bytes.get(1)?);
    let (head, length) = match tag & LONG {
        0 => (2, short.into()),
        _ => (5, u32::from_le_bytes(*bytes[1..].first_chunk()?) as usize),
    };
    Some((tag & !LONG, bytes.get(head..head + length)?, head + length))
}

/// What a chunk's fields are relative to.
#[derive(Clone, Default)]
pub struct Bases {
    handles: [u64; HandleType::COUNT],
    device_time: u64,
}

/// The fields of one record. Past its end every field reads as 0.
pub struct Fields<'a> {
    bytes: &'a [u8],
    bases: &'a mut Bases,
}

/// The records inside another. They have no times.
#[derive(Clone)]
pub struct Nested<'a> {
    bytes: &'a [u8],
    bases: Bases,
}

impl Nested<'_> {
    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    /// The next of a kind that is known.
    pub fn take(&mut self) -> Option<(Tag, Fields<'_>)> {
        loop {
            let (tag, fields, length) = split_record(self.bytes)?;
            self.bytes = &self.bytes[length..];
            if let Some(tag) = Tag::numbered(tag) {
                return Some((tag, Fields::new(fields, &mut self.bases)));
            }
        }
    }
}

/// Takes a number off the front.
#[inline(always)]
pub fn take_number(bytes: &mut &[u8]) -> u64 {
    let (mut number, mut shift) = (0, 0_u32);
    while let Some(&byte) = bytes.split_off_first() {
        number |= u64::from(byte & 0x7f).wrapping_shl(shift);
        if byte < 0x80 {
            break;
        }
        shift = shift.wrapping_add(7);
    }
    number
}

/// Takes a signed number off the front.
#[inline(always)]
pub fn take_signed(bytes: &mut &[u8]) -> i64 {
    let number = take_number(bytes);
    (number >> 1) as i64 ^ -((number & 1) as i64)
}

/// Takes a time, as ticks since the last one, off the front.
#[inline(always)]
pub fn take_time(bytes: &mut &[u8]) -> u64 {
    let Some((&step, rest)) = bytes.split_first_chunk() else { return 0 };
    *bytes = rest;
    match u16::from_le_bytes(step) {
        0xffff => take_number(bytes),
        step => step.into(),
    }
}

impl<'a> Fields<'a> {
    pub fn new(bytes: &'a [u8], bases: &'a mut Bases) -> Self {
        Self { bytes, bases }
    }

    /// Reads a copy, and leaves these fields and what later ones count from as they are.
    pub fn peek(&self, read: impl FnOnce(&mut Fields)) {
        read(&mut Fields::new(self.bytes, &mut self.bases.clone()))
    }

    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    #[inline(always)]
    pub fn byte(&mut self) -> u8 {
        self.bytes.split_off_first().copied().unwrap_or(0)
    }

    #[inline(always)]
    pub fn number(&mut self) -> u64 {
        take_number(&mut self.bytes)
    }

    /// A row of the function table.
    #[inline(always)]
    pub fn function(&mut self) -> u16 {
        match self.byte() {
            0xff => u16::from_le_bytes([self.byte(), self.byte()]),
            row => row.into(),
        }
    }

    /// The next `N` numbers.
    pub fn numbers<const N: usize>(&mut self) -> [u64; N] {
        std::array::from_fn(|_| self.number())
    }

    /// The numbers up to the record's end.
    pub fn rest(&mut self) -> Vec<u64> {
        std::iter::from_fn(|| (!self.is_empty()).then(|| self.number())).collect()
    }

    #[inline(always)]
    pub fn signed(&mut self) -> i64 {
        take_signed(&mut self.bytes)
    }

    #[inline(always)]
    pub fn handle(&mut self, kind: HandleType) -> u64 {
        let step = self.signed();
        let last = &mut self.bases.handles[kind.index()];
        *last = last.wrapping_add_signed(step);
        *last
    }

    /// A list's length, which cannot pass the bytes that are left; `None` for a NULL pointer.
    #[inline(always)]
    pub fn length(&mut self) -> Option<usize> {
        self.number().checked_sub(1).map(|length| length.min(self.bytes.len() as u64) as usize)
    }

    pub fn bytes(&mut self) -> Option<&'a [u8]> {
        let length = self.length()?;
        self.bytes.split_off(..length)
    }

    pub fn nested(&mut self) -> Nested<'a> {
        Nested { bytes: self.bytes().unwrap_or_default(), bases: Bases::default() }
    }

    pub fn text(&mut self) -> Option<String> {
        self.bytes().map(|bytes| String::from_utf8_lossy(bytes).into_owned())
    }

    /// A command, as its thread's number and that thread's count of enqueues.
    pub fn command(&mut self) -> (u32, u64) {
        (self.number() as u32, self.handle(HandleType::ENQUEUE))
    }

    pub fn device_times(&mut self) -> [u64; 4] {
        let mut last = self.bases.device_time;
        let times = std::array::from_fn(|_| {
            last = last.wrapping_add_signed(self.signed());
            last
        });
        self.bases.device_time = times[0];
        times
    }
}
