//! The bytes of one file, without reading them until they are used.

use super::packed::MAGIC;
use std::io::{self, Read};
use std::path::Path;

pub enum FileBytes {
    Mapped(memmap2::Mmap),
    Owned(Vec<u8>),
}

impl FileBytes {
    pub fn map(path: &Path) -> io::Result<Self> {
        let mut file = std::fs::File::open(path)?;
        if file.metadata()?.is_file() {
            // SAFETY: logs are only appended to, and a trace is replaced by renaming, not rewritten.
            return unsafe { memmap2::Mmap::map(&file) }.map(Self::Mapped);
        }
        // A pipe. Its start is enough to refuse an endless one that is no trace.
        let mut bytes = Vec::new();
        file.by_ref().take(MAGIC.len() as u64).read_to_end(&mut bytes)?;
        if bytes == MAGIC {
            file.read_to_end(&mut bytes)?;
        }
        Ok(Self::Owned(bytes))
    }

    /// Takes the pages that have been read out of this process's memory.
    pub fn release_pages(&self) {
        #[cfg(unix)]
        if let Self::Mapped(map) = self {
            // SAFETY: the mapping is of a file and read-only, so its pages come back unchanged.
            let _ = unsafe { map.unchecked_advise(memmap2::UncheckedAdvice::DontNeed) };
        }
    }
}

impl std::ops::Deref for FileBytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Mapped(bytes) => bytes,
            Self::Owned(bytes) => bytes,
        }
    }
}
