//! The trace file: a header, the manifest, every thread's chunks, and the manifest again, so that
//! damage to either end leaves one. docs/trace-format.md has the layout.

use super::frames::{self, Chunk, MAX_COMPRESSED_PLAIN, Source};
use super::manifest::Manifest;
use super::{Error, Progress, Trace};
use crate::wire::{FORMAT_VERSION, FrameHeader, FrameKind, u32_at};
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;

pub const MAGIC: &[u8; 8] = b"CLWEAVE\0";
const HEADER_SIZE: usize = 16;
const MAX_MANIFEST: usize = 256 << 20;

/// The magic, the version, and the CRC-32 of both.
fn file_header(version: u32) -> Vec<u8> {
    let start = [&MAGIC[..], &version.to_le_bytes()].concat();
    [&start[..], &crc32fast::hash(&start).to_le_bytes()].concat()
}

impl Trace {
    /// Writes the trace as one file.
    pub fn pack(&self, mut out: impl Write, progress: Progress) -> io::Result<()> {
        // The times in records are noise that higher levels spend long on for little.
        let mut packer = zstd::bulk::Compressor::new(1)?;
        out.write_all(&file_header(FORMAT_VERSION.into()))?;
        let mut write = |kind, process, thread, sequence, plain: &[u8]| {
            let packed = (plain.len() <= MAX_COMPRESSED_PLAIN)
                .then(|| packer.compress(plain))
                .transpose()?;
            let stored = packed.as_deref().unwrap_or(plain);
            let header = FrameHeader::new(kind, thread, sequence, stored);
            let header = FrameHeader {
                process,
                compressed: packed.is_some(),
                plain_length: plain.len() as u32,
                ..header
            };
            out.write_all(&header.encode())?;
            out.write_all(stored)
        };
        let manifest = serde_json::to_vec(&self.manifest)?;
        let parts = || manifest.chunks(MAX_COMPRESSED_PLAIN).zip(0..);
        parts().try_for_each(|(part, number)| write(FrameKind::Manifest, 0, 0, number, part))?;
        let chunks = self
            .chunks
            .iter()
            .flat_map(|(&key, chunks)| chunks.iter().map(move |chunk| (key, chunk)));
        let total = self.chunk_count();
        for (((process, thread), chunk), done) in chunks.zip(0..) {
            if let Some(plain) = chunk.plain(&self.sources) {
                write(FrameKind::Chunk, process, thread, chunk.header.sequence, &plain)?;
            }
            progress(done, total);
        }
        parts().try_for_each(|(part, number)| write(FrameKind::Manifest, 0, 0, number, part))?;
        out.flush()
    }
}

pub fn read(path: &Path, source: Source) -> Result<Trace, Error> {
    let bytes = source.bytes();
    if !bytes.starts_with(MAGIC) {
        return Err(Error::NotATrace { path: path.into() });
    }
    let version = u32_at(bytes, MAGIC.len());
    let sound_header = bytes.starts_with(&file_header(version));
    let (frames, damaged) = frames::scan(bytes, 0, HEADER_SIZE);
    let versions = frames.iter().map(|frame| frame.header.version);
    // With neither a sound header nor a sound frame, the number at face value is the best guess.
    let claimed =
        (sound_header || frames.is_empty()).then(|| version.try_into().unwrap_or(u16::MAX));
    if let Some(found) = versions.chain(claimed).find(|&found| found > FORMAT_VERSION) {
        return Err(Error::Newer { path: path.into(), found });
    }

    let sources = vec![source];
    let of_kind =
        |kind: FrameKind| frames.iter().filter(move |frame| frame.header.kind == kind as u8);
    let parts: BTreeMap<_, _> =
        of_kind(FrameKind::Manifest).map(|part| (part.header.sequence, part)).collect();
    let mut manifest = read_manifest(&parts, &sources).ok_or(Error::Ruined {
        path: path.into(),
        what: "its description of the run is lost at both ends",
    })?;
    let cut = of_kind(FrameKind::Manifest).count() != 2 * parts.len();
    if damaged > 0 || cut || !sound_header {
        manifest.warnings.push(format!(
            "The trace is damaged or cut short ({damaged} bytes cannot be read); what could be saved is shown."
        ));
    }
    let mut chunks = BTreeMap::<_, Vec<_>>::new();
    for chunk in of_kind(FrameKind::Chunk) {
        chunks.entry((chunk.header.process, chunk.header.thread)).or_default().push(*chunk);
    }
    let mut trace = Trace { manifest, sources, chunks };
    trace.complete();
    Ok(trace)
}

fn read_manifest(parts: &BTreeMap<u32, &Chunk>, sources: &[Source]) -> Option<Manifest> {
    let mut json = Vec::new();
    for ((&number, part), expected) in parts.iter().zip(0..) {
        (number == expected && json.len() < MAX_MANIFEST).then_some(())?;
        json.extend_from_slice(&part.plain(sources)?);
    }
    serde_json::from_slice(&json).ok()
}
