//! One thread's records, in order, across its chunks and any gaps between them.

use super::blocks::Block;
use super::fields::{Bases, Fields, split_record, take_number, take_signed, take_time};
use super::file::FileBytes;
use super::{FunctionTable, Trace};
use crate::wire::{BlockHeader, Tag};
use std::borrow::Cow;
use std::collections::VecDeque;

/// The most calls and callbacks that count as open on a thread. Past this many, the oldest are
/// taken never to return.
pub const MAX_DEPTH: usize = 64;

pub enum Item<'a> {
    /// A record, less its time.
    Record(Tag, Fields<'a>),
    /// Records are missing here, so no call that is open will be seen to return.
    Gap,
}

/// How a call that has just begun will end.
pub struct Return {
    pub result: i32,
    pub tick: u64,
    /// Whether a callback runs inside it.
    pub is_nested: bool,
    /// For some status queries, the thread's CPU time at their start.
    pub cpu_time: Option<u64>,
}

struct Loaded<'a> {
    bytes: Cow<'a, [u8]>,
    after_gap: bool,
}

pub struct Stream<'a> {
    pub process: u32,
    pub thread: u32,
    pub functions: &'a FunctionTable,
    /// The time of the last item.
    pub tick: u64,
    /// What the last chunk's start said of the thread's enqueues so far; the reader counts on.
    pub enqueues: u64,
    /// How many chunks it has begun.
    pub chunks_read: u64,
    /// How many bytes were found damaged only now that they were needed.
    pub damaged: usize,
    files: &'a [FileBytes],
    unloaded: &'a [Block],
    next_sequence: u32,
    expected_chunks: u32,
    stop_tick: u64,
    current: Loaded<'a>,
    at: usize,
    /// Chunks loaded early, to see how a call ends.
    ahead: VecDeque<Loaded<'a>>,
    bases: Bases,
}

/// Tags below this begin with a time.
const FIRST_UNTIMED: u8 = Tag::Stack as u8;

/// The time of a record that follows one at `last`.
#[inline(always)]
fn take_tick(last: u64, tag: u8, fields: &mut &[u8]) -> u64 {
    match tag {
        _ if tag == Tag::Begin as u8 => last.max(take_number(fields)),
        ..FIRST_UNTIMED => last.saturating_add(take_time(fields)),
        _ => last,
    }
}

/// The ticks of a chunk's first and last records.
pub fn time_range(mut records: &[u8]) -> [u64; 2] {
    let (mut first, mut last) = (None, 0);
    while let Some((tag, mut fields, length)) = split_record(records) {
        last = take_tick(last, tag, &mut fields);
        first.get_or_insert(last);
        records = &records[length..];
    }
    [first.unwrap_or(0), last]
}

impl<'a> Stream<'a> {
    pub(super) fn new(trace: &'a Trace, process: u32, thread: u32) -> Self {
        let entry = &trace.manifest.processes[process as usize];
        Self {
            process,
            thread,
            functions: trace.functions.get(entry.function_table).unwrap_or(FunctionTable::EMPTY),
            tick: 0,
            enqueues: 0,
            chunks_read: 0,
            damaged: 0,
            files: &trace.files,
            unloaded: trace.chunks.get(&(process, thread)).map_or(&[], Vec::as_slice),
            next_sequence: 0,
            expected_chunks: entry.threads[&thread].chunks,
            stop_tick: entry.stop_tick.unwrap_or(u64::MAX),
            current: Loaded { bytes: Cow::default(), after_gap: false },
            at: 0,
            ahead: VecDeque::new(),
            bases: Bases::default(),
        }
    }

    /// Adds a chunk to `ahead`: the next, or an empty one that stands for lost ones at the end.
    fn load(&mut self) -> Option<()> {
        let (sequence, bytes) = match self.unloaded.split_off_first() {
            Some(chunk) => {
                let bytes = chunk.plain(self.files);
                if bytes.is_none() {
                    self.damaged += BlockHeader::SIZE + chunk.header.length as usize;
                }
                (Some(chunk.header.sequence), bytes)
            }
            None if self.next_sequence < self.expected_chunks => (None, None),
            None => return None,
        };
        let after_gap = sequence != Some(self.next_sequence) || bytes.is_none();
        self.next_sequence = sequence.map_or(u32::MAX, |sequence| sequence.saturating_add(1));
        self.ahead.push_back(Loaded { bytes: bytes.unwrap_or_default(), after_gap });
        Some(())
    }

    /// The time of the next item; `None` at the end.
    #[inline]
    pub fn next_tick(&mut self) -> Option<u64> {
        loop {
            if self.current.after_gap {
                return Some(self.tick);
            }
            match split_record(&self.current.bytes[self.at..]) {
                Some((tag, mut fields, length)) if tag == Tag::Begin as u8 => {
                    self.tick = self.tick.max(take_number(&mut fields));
                    self.enqueues = take_number(&mut fields);
                    self.bases = Bases::default();
                    self.at += length;
                }
                Some((tag, mut fields, _)) => {
                    let step = if tag < FIRST_UNTIMED { take_time(&mut fields) } else { 0 };
                    return Some(self.tick.saturating_add(step))
                        .filter(|&tick| tick <= self.stop_tick);
                }
                None => self.next_chunk()?,
            }
        }
    }

    #[cold]
    fn next_chunk(&mut self) -> Option<()> {
        // Only a live file has no checksum to catch this.
        if self.at < self.current.bytes.len() {
            self.at = self.current.bytes.len();
            self.current.after_gap = true;
            return Some(());
        }
        if self.ahead.is_empty() {
            self.load()?;
        }
        (self.current, self.at) = (self.ahead.pop_front()?, 0);
        self.chunks_read += 1;
        Some(())
    }

    /// Takes the item whose time `next_tick` just gave. `None` is one of an unknown kind.
    #[inline]
    pub fn take(&mut self) -> Option<Item<'_>> {
        if std::mem::take(&mut self.current.after_gap) {
            return Some(Item::Gap);
        }
        let (tag, mut fields, length) = split_record(&self.current.bytes[self.at..])?;
        self.at += length;
        if tag < FIRST_UNTIMED {
            self.tick = self.tick.saturating_add(take_time(&mut fields));
        }
        Some(Item::Record(Tag::numbered(tag)?, Fields::new(fields, &mut self.bases)))
    }

    /// The result of the call whose `Enter` was just taken; `None` if it is not seen to return.
    #[inline]
    pub fn coming_result(&mut self) -> Option<i32> {
        self.coming_return().map(|it| it.result)
    }

    /// The same with all that is known of the return.
    #[inline]
    pub fn coming_return(&mut self) -> Option<Return> {
        let (mut is_nested, mut cpu_time) = (false, None);
        let (mut chunk, mut at, mut tick, mut depth) = (0_usize, self.at, self.tick, 0);
        loop {
            let bytes =
                chunk.checked_sub(1).map_or(&self.current.bytes, |later| &self.ahead[later].bytes);
            let Some((tag, mut fields, length)) = split_record(&bytes[at..]) else {
                (at == bytes.len()).then_some(())?;
                if chunk == self.ahead.len() {
                    self.load()?;
                }
                (!self.ahead[chunk].after_gap).then_some(())?;
                (chunk, at) = (chunk + 1, 0);
                continue;
            };
            at += length;
            tick = take_tick(tick, tag, &mut fields);
            match Tag::numbered(tag) {
                _ if tick > self.stop_tick || depth >= MAX_DEPTH => return None,
                Some(Tag::Exit) if depth == 0 => {
                    let result = take_signed(&mut fields) as i32;
                    return Some(Return { result, tick, is_nested, cpu_time });
                }
                Some(Tag::PollCpuTime) if depth == 0 => cpu_time = Some(take_number(&mut fields)),
                Some(Tag::Enter | Tag::CallbackEnter) => (depth, is_nested) = (depth + 1, true),
                Some(Tag::Exit | Tag::CallbackExit | Tag::Abandoned) => {
                    depth = depth.checked_sub(1)?
                }
                _ => {}
            }
        }
    }
}
