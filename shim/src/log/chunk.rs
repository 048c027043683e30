//! A thread's live chunk: a small shared mapping that is written out when full and used again.

use super::fields::Bases;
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

    /// Room for a frame header, then the records.
    #[inline(always)]
    fn frame(&mut self) -> &mut [u8; LIVE_SIZE - FRAME_START] {
        // SAFETY: these bytes are past the header, and `self` is their only owner.
        unsafe { self.0.add(FRAME_START).cast().as_mut() }
    }
}

const FRAME_START: usize = LIVE_RECORDS - FrameHeader::SIZE;
const ROOM: usize = LIVE_SIZE - LIVE_RECORDS;
const BEGIN_BOUND: usize = Fields::bound(3, 0);

pub struct Chunk {
    live: Live,
    sink: &'static Sink,
    used: usize,
    bases: Bases,
    /// Set once a write-out has failed: the file then keeps the last records that fitted.
    frozen: Option<Live>,
    /// A frame for one record that no chunk could hold, such as a long wait list.
    long_frame: Vec<u8>,
    before_long_frame: u64,
    pub thread: u32,
    pub sequence: u32,
    /// The thread's enqueues so far. With `thread` it names a command in later records.
    pub enqueues: u64,
    depth: u32,
}

impl Chunk {
    pub fn new(live: Live, sink: &'static Sink, thread: u32, sequence: u32, enqueues: u64) -> Self {
        let bases = Bases::default();
        let mut chunk = Self {
            live,
            sink,
            used: 0,
            bases,
            frozen: None,
            long_frame: Vec::new(),
            before_long_frame: 0,
            thread,
            sequence,
            enqueues,
            depth: 0,
        };
        chunk.begin();
        chunk
    }

    /// Appends a record of at most `bound` bytes.
    #[inline(always)]
    pub fn write(&mut self, tag: Tag, bound: usize, fill: impl FnOnce(&mut Fields)) {
        if self.used + bound > ROOM && !self.make_room(bound) {
            return;
        }
        let alone = bound > ROOM - BEGIN_BOUND;
        let frame = if alone { &mut self.long_frame[..] } else { self.live.frame() };
        let room = &mut frame[FrameHeader::SIZE + self.used..][..bound];
        self.used += Fields::record(room, &mut self.bases, tag, fill);
        if alone {
            return self.write_out_long_frame();
        }
        self.live.header().committed.store(self.used as u32, Release);
    }

    /// Counts a call or callback as open (1) or closed (-1).
    #[inline(always)]
    pub fn nest(&mut self, step: i32) {
        self.depth = self.depth.saturating_add_signed(step);
        self.live.header().depth.store(self.depth, Relaxed);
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
        // A call's end is read before its record is written, so time goes on from the last one.
        let (tick, enqueues, depth) = (self.bases.tick, self.enqueues, self.depth);
        self.bases = Bases::default();
        self.bases.tick = tick;
        let room = &mut self.live.frame()[FrameHeader::SIZE..][..BEGIN_BOUND];
        self.used = Fields::record(room, &mut self.bases, Tag::Begin, |fields| {
            [tick, enqueues, depth.into()].into_iter().for_each(|number| fields.number(number));
        });
        header.committed.store(self.used as u32, Release);
    }

    #[cold]
    #[inline(never)]
    pub fn write_out(&mut self) {
        let _errno = os::Errno::keep();
        let frame = &mut self.live.frame()[..FrameHeader::SIZE + self.used];
        if !self.sink.append(FrameKind::Chunk, self.thread, self.sequence, frame)
            && self.frozen.is_none()
        {
            self.frozen = Some(std::mem::replace(&mut self.live, Live::unrecorded()));
        }
        self.sequence = self.sequence.wrapping_add(1);
        self.begin();
    }

    /// False if not even a frame of its own could hold the record.
    #[cold]
    #[inline(never)]
    fn make_room(&mut self, bound: usize) -> bool {
        let _errno = os::Errno::keep();
        self.write_out();
        if bound > MAX_FRAME - BEGIN_BOUND {
            self.sink.stop(STOPPED_AT_HUGE_CALL, self.bases.tick);
            return false;
        }
        if bound > ROOM - BEGIN_BOUND {
            let begun = FrameHeader::SIZE + self.used;
            self.long_frame = vec![0; begun + bound];
            self.long_frame[..begun].copy_from_slice(&self.live.frame()[..begun]);
            self.before_long_frame = self.bases.tick;
        }
        true
    }

    #[cold]
    #[inline(never)]
    fn write_out_long_frame(&mut self) {
        let _errno = os::Errno::keep();
        let frame = &mut std::mem::take(&mut self.long_frame)[..FrameHeader::SIZE + self.used];
        if self.sink.append(FrameKind::Chunk, self.thread, self.sequence, frame) {
            self.sequence = self.sequence.wrapping_add(1);
        } else {
            self.sink.stop(STOPPED_AT_HUGE_CALL, self.before_long_frame);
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
