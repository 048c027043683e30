//! Encodes the fields of one record, as `wire::record` describes them.

use crate::wire::{HandleType, LONG, MAX_FIELD, Tag};

/// What the next record's fields are written relative to. Each chunk starts from zero.
#[derive(Clone, Default)]
pub struct Bases {
    pub tick: u64,
    handles: [u64; HandleType::COUNT],
    device_time: u64,
}

/// One record's room. Writing past it is a bug that aborts, never an overrun.
pub struct Fields<'a> {
    room: &'a mut [u8],
    used: usize,
    bases: &'a mut Bases,
}

impl Fields<'_> {
    /// The most bytes that a record of `count` fields and `text` bytes of text takes.
    #[inline(always)]
    pub const fn bound(count: usize, text: usize) -> usize {
        5 + count * MAX_FIELD + text
    }

    /// Writes a record at the start of `room`, whose length is its bound, and gives its length.
    #[inline(always)]
    pub fn record(
        room: &mut [u8],
        bases: &mut Bases,
        tag: Tag,
        fill: impl FnOnce(&mut Fields),
    ) -> usize {
        let long = room.len() > 0xff;
        let head = if long { 5 } else { 2 };
        let mut fields = Fields { room, used: head, bases };
        fill(&mut fields);
        let length = fields.used - head;
        if long {
            fields.room[0] = tag as u8 | LONG;
            fields.room[1..5].copy_from_slice(&(length as u32).to_le_bytes());
        } else {
            fields.room[..2].copy_from_slice(&[tag as u8, length as u8]);
        }
        fields.used
    }

    #[inline(always)]
    fn bytes(&mut self, bytes: &[u8]) {
        self.room[self.used..self.used + bytes.len()].copy_from_slice(bytes);
        self.used += bytes.len();
    }

    #[inline(always)]
    pub fn byte(&mut self, byte: u8) {
        self.room[self.used] = byte;
        self.used += 1;
    }

    #[inline(always)]
    pub fn number(&mut self, mut number: u64) {
        while number >= 0x80 {
            self.byte(number as u8 | 0x80);
            number >>= 7;
        }
        self.byte(number as u8);
    }

    #[inline(always)]
    pub fn signed(&mut self, number: i64) {
        self.number((number << 1 ^ number >> 63) as u64);
    }

    /// Two fixed bytes spare the hot path a branch that it could not predict.
    #[inline(always)]
    pub fn time(&mut self, tick: u64) {
        let step = tick.saturating_sub(self.bases.tick);
        self.bases.tick += step;
        if step < 0xffff {
            self.bytes(&(step as u16).to_le_bytes());
        } else {
            self.bytes(&[0xff; 2]);
            self.number(step);
        }
    }

    #[inline(always)]
    pub fn handle(&mut self, kind: HandleType, handle: u64) {
        let last = std::mem::replace(&mut self.bases.handles[kind.index()], handle);
        self.signed(handle.wrapping_sub(last) as i64);
    }

    /// A row of the function table.
    #[inline(always)]
    pub fn function(&mut self, row: u16) {
        self.byte(row.min(0xff) as u8);
        if row >= 0xff {
            self.bytes(&row.to_le_bytes());
        }
    }

    /// Names a command by its thread and that thread's count of enqueues.
    #[inline(always)]
    pub fn command(&mut self, thread: u32, enqueue: u64) {
        self.number(thread.into());
        self.handle(HandleType::ENQUEUE, enqueue);
    }

    /// Queued, submitted, start and end: the first from the last command's, the rest in turn.
    #[inline(always)]
    pub fn device_times(&mut self, times: [u64; 4]) {
        let mut last = std::mem::replace(&mut self.bases.device_time, times[0]);
        for time in times {
            self.signed(time.wrapping_sub(last) as i64);
            last = time;
        }
    }

    pub fn text(&mut self, text: Option<&[u8]>) {
        self.number(text.map_or(0, |text| text.len() as u64 + 1));
        self.bytes(text.unwrap_or_default());
    }
}
