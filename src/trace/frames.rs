//! Finds the sound frames in bytes that may be damaged anywhere.

use crate::wire::{FRAME_MAGIC, FrameHeader, MAX_FRAME};
use std::borrow::Cow;
use std::io::{self, Read};
use std::path::Path;

/// The most that a compressed frame may unpack to. Larger payloads are stored as they are, so
/// that a small file cannot ask for much memory.
pub const MAX_COMPRESSED_PLAIN: usize = 1 << 20;

/// The bytes of one file.
pub enum Source {
    Mapped(memmap2::Mmap),
    Owned(Vec<u8>),
}

impl Source {
    pub fn map(path: &Path) -> io::Result<Self> {
        let mut file = std::fs::File::open(path)?;
        if file.metadata()?.is_file() {
            // SAFETY: logs are only appended to, and a trace is replaced by renaming, not rewritten.
            return unsafe { memmap2::Mmap::map(&file) }.map(Self::Mapped);
        }
        // A pipe. Its start is enough to refuse an endless one that is no trace.
        let mut bytes = Vec::new();
        file.by_ref().take(super::packed::MAGIC.len() as u64).read_to_end(&mut bytes)?;
        if bytes == super::packed::MAGIC {
            file.read_to_end(&mut bytes)?;
        }
        Ok(Self::Owned(bytes))
    }

    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Mapped(bytes) => bytes,
            Self::Owned(bytes) => bytes,
        }
    }
}

/// A frame whose checksums hold.
#[derive(Clone, Copy)]
pub struct Chunk {
    pub header: FrameHeader,
    pub source: usize,
    /// Where its payload begins there.
    pub at: usize,
}

impl Chunk {
    /// The payload, decompressed; `None` if that fails.
    pub fn plain<'a>(&self, sources: &'a [Source]) -> Option<Cow<'a, [u8]>> {
        thread_local! {
            static UNPACKER: std::cell::RefCell<zstd::bulk::Decompressor<'static>> = Default::default();
        }
        let stored = &sources[self.source].bytes()[self.at..][..self.header.length as usize];
        if !self.header.compressed {
            return Some(stored.into());
        }
        let room =
            Some(self.header.plain_length as usize).filter(|&room| room <= MAX_COMPRESSED_PLAIN)?;
        UNPACKER.with_borrow_mut(|unpacker| unpacker.decompress(stored, room)).ok().map(Cow::from)
    }
}

/// The frames from `at` on, and how many bytes belong to none.
pub fn scan(bytes: &[u8], source: usize, mut at: usize) -> (Vec<Chunk>, usize) {
    let (mut frames, mut damaged) = (Vec::new(), 0);
    while at < bytes.len() {
        let header =
            FrameHeader::decode(&bytes[at..]).filter(|header| header.length as usize <= MAX_FRAME);
        let next = match header {
            Some(header) => {
                let start = at + FrameHeader::SIZE;
                let end = start + header.length as usize;
                if bytes
                    .get(start..end)
                    .is_some_and(|payload| crc32fast::hash(payload) == header.checksum)
                {
                    frames.push(Chunk { header, source, at: start });
                    at = end;
                    continue;
                }
                // Looking inside it for frames could take quadratic time.
                end.min(bytes.len())
            }
            None => memchr::memmem::find(&bytes[at + 1..], &FRAME_MAGIC)
                .map_or(bytes.len(), |found| at + 1 + found),
        };
        damaged += next - at;
        at = next;
    }
    (frames, damaged)
}
