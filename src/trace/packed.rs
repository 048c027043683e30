//! The trace file: a header, the manifest, every thread's chunks, and the manifest again, so that
//! damage to either end leaves one. docs/trace-format.md has the layout.

use super::frames::{self, Chunk, MAX_COMPRESSED_PLAIN, Source};
use super::manifest::Manifest;
use super::{Error, Progress, Trace};
use crate::diagnostic::TraceNote;
use crate::wire::{FORMAT_VERSION, FrameHeader, FrameKind, u32_at};
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;
use zstd::bulk::Compressor;

pub const MAGIC: &[u8; 8] = b"CLWEAVE\0";
const HEADER_SIZE: usize = 16;
const MAX_MANIFEST: usize = 2 << 30;

/// How long a manifest may be that takes this many bytes in the file, so that a small file cannot
/// ask for much memory. Deep stacks of long names pack some hundreds to one.
fn manifest_room(stored: usize) -> usize {
    stored.saturating_mul(1024).clamp(256 << 20, MAX_MANIFEST)
}

/// The magic, the version, and the CRC-32 of both.
fn file_header(version: u32) -> Vec<u8> {
    let start = [&MAGIC[..], &version.to_le_bytes()].concat();
    [&start[..], &crc32fast::hash(&start).to_le_bytes()].concat()
}

/// A frame's payload as the file holds it.
struct Payload<'a> {
    plain: &'a [u8],
    packed: Option<Vec<u8>>,
}

impl<'a> Payload<'a> {
    fn new(plain: &'a [u8], packer: &mut Compressor) -> io::Result<Self> {
        let packed = (plain.len() <= MAX_COMPRESSED_PLAIN).then(|| packer.compress(plain));
        Ok(Self { plain, packed: packed.transpose()? })
    }

    fn stored(&self) -> &[u8] {
        self.packed.as_deref().unwrap_or(self.plain)
    }

    fn write(
        &self,
        out: &mut impl Write,
        kind: FrameKind,
        (process, thread): (u32, u32),
        sequence: u32,
    ) -> io::Result<()> {
        let header = FrameHeader {
            process,
            compressed: self.packed.is_some(),
            plain_length: self.plain.len() as u32,
            ..FrameHeader::new(kind, thread, sequence, self.stored())
        };
        out.write_all(&header.encode())?;
        out.write_all(self.stored())
    }
}

/// The manifest in parts that a reader will take: one that packs too well is stored as it is.
fn manifest_parts<'a>(json: &'a [u8], packer: &mut Compressor) -> io::Result<Vec<Payload<'a>>> {
    if json.len() > MAX_MANIFEST {
        return Err(io::Error::other(format!(
            "its call stacks take {} MiB, and a trace file holds {} MiB",
            json.len() >> 20,
            MAX_MANIFEST >> 20
        )));
    }
    let parts = json.chunks(MAX_COMPRESSED_PLAIN).map(|part| Payload::new(part, packer));
    let mut parts = parts.collect::<io::Result<Vec<_>>>()?;
    for index in 0..parts.len() {
        if json.len() <= manifest_room(parts.iter().map(|part| part.stored().len()).sum()) {
            break;
        }
        parts[index].packed = None;
    }
    Ok(parts)
}

impl Trace {
    /// Writes the trace as one file. It fails rather than write one that cannot be read.
    pub fn pack(&self, mut out: impl Write, progress: Progress) -> io::Result<()> {
        // The times in records are noise that higher levels spend long on for little.
        let mut packer = Compressor::new(1)?;
        let json = serde_json::to_vec(&self.manifest)?;
        let parts = manifest_parts(&json, &mut packer)?;
        let write_manifest = |out: &mut _| {
            let mut numbered = parts.iter().zip(0..);
            numbered
                .try_for_each(|(part, number)| part.write(out, FrameKind::Manifest, (0, 0), number))
        };
        out.write_all(&file_header(FORMAT_VERSION.into()))?;
        write_manifest(&mut out)?;
        let chunks = self
            .chunks
            .iter()
            .flat_map(|(&key, chunks)| chunks.iter().map(move |chunk| (key, chunk)));
        let total = self.chunk_count();
        for ((key, chunk), done) in chunks.zip(0..) {
            if let Some(plain) = chunk.plain(&self.sources) {
                let payload = Payload::new(&plain, &mut packer)?;
                payload.write(&mut out, FrameKind::Chunk, key, chunk.header.sequence)?;
            }
            progress(done, total);
        }
        write_manifest(&mut out)?;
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
    let sum = |of: fn(&FrameHeader) -> u32| parts.values().map(|it| of(&it.header) as usize).sum();
    let plain: usize = sum(|it| if it.compressed { it.plain_length } else { it.length });
    if plain > manifest_room(sum(|it| it.length)) {
        let what = "its description of the run claims more memory than a file of its size may";
        return Err(Error::Ruined { path: path.into(), what });
    }
    let mut manifest = read_manifest(&parts, &sources).ok_or(Error::Ruined {
        path: path.into(),
        what: "its description of the run is lost at both ends",
    })?;
    manifest.diagnostics.extend(manifest.warnings.drain(..).map(super::sentences::warning));
    manifest.diagnostics.extend(manifest.notes.drain(..).map(super::sentences::note));
    let cut = of_kind(FrameKind::Manifest).count() != 2 * parts.len();
    if damaged > 0 || cut || !sound_header {
        manifest.diagnostics.push(TraceNote::FileDamaged { bytes: damaged });
    }
    let mut chunks = BTreeMap::<_, Vec<_>>::new();
    for chunk in of_kind(FrameKind::Chunk) {
        chunks.entry((chunk.header.process, chunk.header.thread)).or_default().push(*chunk);
    }
    let mut trace = Trace { manifest, stacks: Default::default(), sources, chunks };
    trace.complete();
    Ok(trace)
}

fn read_manifest(parts: &BTreeMap<u32, &Chunk>, sources: &[Source]) -> Option<Manifest> {
    let mut json = Vec::new();
    for ((&number, part), expected) in parts.iter().zip(0..) {
        (number == expected).then_some(())?;
        json.extend_from_slice(&part.plain(sources)?);
    }
    serde_json::from_slice(&json).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Above the room that any manifest has, and packs far better than a real one.
    fn padded_manifest() -> Vec<u8> {
        let mut json = vec![b' '; manifest_room(0) + 1];
        json[..2].copy_from_slice(b"{}");
        json
    }

    fn open(parts: &[Payload]) -> Result<Trace, Error> {
        let mut file = file_header(FORMAT_VERSION.into());
        for (part, number) in parts.iter().zip(0..) {
            part.write(&mut file, FrameKind::Manifest, (0, 0), number).unwrap();
        }
        Trace::from_bytes(file)
    }

    #[test]
    fn what_would_be_refused_for_packing_too_well_is_written_less_packed() {
        let (json, packer) = (padded_manifest(), &mut Compressor::new(1).unwrap());
        let mut parts = manifest_parts(&json, packer).unwrap();
        assert_eq!(parts.iter().filter(|part| part.packed.is_none()).count(), 1);
        assert!(open(&parts).is_ok());
        parts[0] = Payload::new(parts[0].plain, packer).unwrap();
        let refusal = open(&parts).err().unwrap().to_string();
        assert!(refusal.contains("claims more memory"), "{refusal}");
    }

    #[test]
    fn what_would_be_refused_for_its_size_is_not_written() {
        // Zeroed pages that are never touched take no memory.
        let json = vec![0; MAX_MANIFEST + 1];
        assert!(manifest_parts(&json, &mut Compressor::new(1).unwrap()).is_err());
    }
}
