//! Where the logs go on while the process can open no file: it has run out of descriptors, or has
//! given up the right. They go into the status file, which is mapped already.

use crate::wire::{LIVE_SIZE, SPARE_BLOCKS, SPARE_LIVES, Status};
use crate::{lock, os};
use std::io;
use std::ptr::NonNull;
use std::sync::Mutex;
use std::sync::atomic::Ordering::{Relaxed, Release};

pub struct Spare {
    tail: Mutex<os::Tail>,
    status: &'static Status,
}

impl Spare {
    pub fn new(tail: os::Tail, status: &'static Status) -> Self {
        Self { tail: Mutex::new(tail), status }
    }

    /// Makes room for this many bytes of blocks, while the process still has the right to.
    pub fn reserve(&self, bytes: u64) -> io::Result<()> {
        lock(&self.tail).lengthen(bytes.saturating_add(SPARE_BLOCKS as u64))
    }

    pub fn append(&self, block: &[u8]) -> io::Result<()> {
        let mut tail = lock(&self.tail);
        tail.write(SPARE_BLOCKS + self.status.spare_bytes.load(Relaxed) as usize, block)?;
        self.status.spare_bytes.fetch_add(block.len() as u64, Release);
        Ok(())
    }

    /// `LIVE_SIZE` new bytes that stay mapped.
    pub fn new_live(&self) -> io::Result<NonNull<u8>> {
        let mut tail = lock(&self.tail);
        let offset = SPARE_LIVES + self.status.spare_lives.load(Relaxed) as usize * LIVE_SIZE;
        if offset == SPARE_BLOCKS {
            return Err(io::ErrorKind::Unsupported.into());
        }
        let memory = tail.map_live(offset)?;
        self.status.spare_lives.fetch_add(1, Release);
        Ok(memory)
    }
}
