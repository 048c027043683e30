//! A thread's live chunk: a small shared mapping that is written out when full and used again.

use super::fields::Bases;
use super::parts::Part;
use super::{Fields, Sink};
use crate::os;
use crate::wire::*;
use std::ptr::NonNull;
use std::sync::atomic::Ordering::{Relaxed, Release};

/// `LIVE_SIZE` bytes that are never freed, and belong to one thread at a time.
pub struct Live(NonNull<u8>);

// SAFETY: the memory is not tied to the thread that mapped it.
unsafe impl Send for Live {}

impl Live {
    /// # Safety
    /// `memory` is `LIVE_SIZE` aligned bytes that stay valid and that nothing else writes.
    pub unsafe fn new(memory: NonNull<u8>) -> Self {
        Self(memory)
    }

    /// A chunk that reaches no file, so that the wrappers work alike when nothing is recorded.
    pub fn unrecorded() -> Self {
        Self(NonNull::from(vec![0_u64; LIVE_SIZE / 8].leak()).cast())
    }

    #[inline(always)]
    pub fn header(&self) -> &'static LiveHeader {
        // SAFETY: the memory is aligned and stays valid, and the header is only atomics.
        unsafe { self.0.cast().as_ref() }
    }

    /// Room for a block header, then the records.
    #[inline(always)]
    fn block(&mut self) -> &mut [u8; LIVE_SIZE - BLOCK_START] {
        // SAFETY: these bytes are past the header, and `self` is their only owner.
        unsafe { self.0.add(BLOCK_START).cast().as_mut() }
    }
}

const BLOCK_START: usize = LIVE_RECORDS - BlockHeader::SIZE;
const ROOM: usize = LIVE_SIZE - LIVE_RECORDS;
const BEGIN_BOUND: usize = Fields::bound(3, 0);
/// Set in [`Chunk::used`], it makes the chunk look full, so that the hot path needs no test for it.
const MUTED: usize = 1 << 40;

pub struct Chunk {
    live: Live,
    sink: &'static Sink,
    part: Part,
    used: usize,
    bases: Bases,
    /// Set once a write-out has failed: the file then keeps the last records that fitted.
    frozen: bool,
    /// A block for one record that no chunk could hold, such as a long wait list.
    long_block: Vec<u8>,
    /// The tick that its times count from.
    first_tick: u64,
    pub thread: u32,
    pub sequence: u32,
    /// The thread's enqueues so far. With `thread` it names a command in later records.
    pub enqueues: u64,
    /// The ticks that writing chunks out has taken, until someone takes note of them.
    pub ticks_writing: u64,
    depth: u32,
}

impl Chunk {
    pub fn new(live: Live, sink: &'static Sink, thread: u32, sequence: u32, enqueues: u64) -> Self {
        let bases = Bases::default();
        let mut chunk = Self {
            live,
            sink,
            part: sink.newest_part(),
            used: 0,
            bases,
            frozen: false,
            long_block: Vec::new(),
            first_tick: 0,
            thread,
            sequence,
            enqueues,
            ticks_writing: 0,
            depth: 0,
        };
        chunk.begin();
        chunk
    }

    /// Appends a record of at most `bound` bytes.
    #[inline(always)]
    pub fn write(&mut self, tag: Tag, bound: usize, fill: impl FnOnce(&mut Fields)) {
        if self.used > ROOM.saturating_sub(bound) && !self.make_room(bound) {
            return;
        }
        let (alone, used) = (bound > ROOM - BEGIN_BOUND, self.used);
        let header = self.live.header();
        let block = if alone { &mut self.long_block[..] } else { self.live.block() };
        let room = &mut block[BlockHeader::SIZE..][used..][..bound];
        self.used = used + Fields::record(room, &mut self.bases, tag, fill);
        if alone {
            return self.write_out_long_block();
        }
        header.committed.store(self.used as u32, Release);
    }

    /// Has records dropped from now on, or kept again. Gives whether they were being dropped.
    #[inline(always)]
    pub fn mute(&mut self, on: bool) -> bool {
        let was_muted = self.is_muted();
        self.used = self.used & !MUTED | if on { MUTED } else { 0 };
        was_muted
    }

    #[inline(always)]
    pub fn is_muted(&self) -> bool {
        self.used & MUTED != 0
    }

    /// Goes on in the log's newest part.
    #[inline(always)]
    pub fn follow_parts(&mut self) {
        if self.part.number != self.sink.part() {
            let _errno = os::Errno::keep();
            self.write_out_and_go_on(Some(self.sink.newest_part()));
        }
    }

    /// Counts a call or callback as open (1) or closed (-1).
    #[inline(always)]
    pub fn nest(&mut self, step: i32) {
        self.depth = self.depth.saturating_add_signed(step);
        self.live.header().depth.store(self.depth, Relaxed);
    }

    /// Counts a status query that found its event not done, in the thread's loop of this number.
    pub fn count_poll(&mut self, poll_loop: u32) {
        let header = self.live.header();
        header.poll_loop.store(poll_loop, Relaxed);
        header.polls.store(header.polls.load(Relaxed).wrapping_add(1), Relaxed);
    }

    /// The time of the last record.
    #[inline(always)]
    pub fn tick(&self) -> u64 {
        self.bases.tick
    }

    /// How many calls and callbacks are open.
    pub fn depth(&self) -> u32 {
        self.depth
    }

    fn begin(&mut self) {
        // In this order, a reader never takes the old records for the new chunk's.
        let header = self.live.header();
        header.committed.store(0, Release);
        header.thread.store(self.thread, Release);
        header.sequence.store(self.sequence, Release);
        header.part.store(self.part.number, Release);
        // A call's end is read before its record is written, so time goes on from the last one.
        let (tick, enqueues, depth) = (self.bases.tick, self.enqueues, self.depth);
        self.bases = Bases::default();
        (self.bases.tick, self.first_tick) = (tick, tick);
        let room = &mut self.live.block()[BlockHeader::SIZE..][..BEGIN_BOUND];
        self.used = Fields::record(room, &mut self.bases, Tag::Begin, |fields| {
            [tick, enqueues, depth.into()].into_iter().for_each(|number| fields.number(number));
        });
        header.committed.store(self.used as u32, Release);
    }

    fn block_header(&self) -> BlockHeader {
        let ticks = [self.first_tick, self.bases.tick];
        BlockHeader {
            ticks,
            part: self.part.number,
            ..BlockHeader::chunk(self.thread, self.sequence)
        }
    }

    pub fn write_out(&mut self) {
        self.write_out_and_go_on(None);
    }

    #[cold]
    #[inline(never)]
    fn write_out_and_go_on(&mut self, next: Option<Part>) {
        let (_errno, was_muted) = (os::Errno::keep(), self.mute(false));
        let (header, began) = (self.block_header(), crate::clock::tick());
        let block = &mut self.live.block()[..BlockHeader::SIZE + self.used];
        if !self.sink.append(&self.part, header, block) && !self.frozen {
            (self.live, self.frozen) = (Live::unrecorded(), true);
        }
        self.sequence = self.sequence.wrapping_add(1);
        next.into_iter().for_each(|part| self.part = part);
        self.begin();
        self.mute(was_muted);
        self.ticks_writing += crate::clock::tick().saturating_sub(began);
    }

    /// False if the record is to be dropped, or not even a block of its own could hold it.
    #[cold]
    #[inline(never)]
    fn make_room(&mut self, bound: usize) -> bool {
        if self.is_muted() {
            return false;
        }
        let _errno = os::Errno::keep();
        self.write_out();
        if bound > MAX_BLOCK - BEGIN_BOUND {
            self.sink.stop(STOPPED_AT_HUGE_CALL, self.bases.tick);
            return false;
        }
        if bound > ROOM - BEGIN_BOUND {
            let begun = BlockHeader::SIZE + self.used;
            self.long_block = vec![0; begun + bound];
            self.long_block[..begun].copy_from_slice(&self.live.block()[..begun]);
        }
        true
    }

    #[cold]
    #[inline(never)]
    fn write_out_long_block(&mut self) {
        let _errno = os::Errno::keep();
        let block = &mut std::mem::take(&mut self.long_block)[..BlockHeader::SIZE + self.used];
        if self.sink.append(&self.part, self.block_header(), block) {
            self.sequence = self.sequence.wrapping_add(1);
        } else {
            // No live file holds this record, so the loss begins before it.
            self.sink.stop_at(self.first_tick);
        }
        self.begin();
    }

    /// Writes out what is left. Gives the next sequence number, and the memory for another thread.
    pub fn close(mut self) -> (u32, Live) {
        self.write_out();
        self.live.header().committed.store(0, Release);
        self.live.header().depth.store(0, Release);
        (self.sequence, self.live)
    }
}
