//! Writes a trace file, as `packed` reads it. It fails rather than write what would be refused.

use super::blocks::MAX_COMPRESSED_PLAIN;
use super::packed::{End, FileHeader};
use super::parts::ALLOWANCE;
use super::{Progress, Trace, stream};
use crate::wire::{ANY_TIME, BlockHeader, BlockKind, FORMAT_VERSION, MAX_BLOCK};
use std::io::{self, Write};
use zerocopy::IntoBytes;
use zstd::bulk::Compressor;

impl Trace {
    /// Writes the trace as one file.
    pub fn pack(&self, out: impl Write, progress: Progress) -> io::Result<()> {
        let mut packer = Packer::new(out, &serde_json::to_vec(&self.manifest)?)?;
        let total = self.chunk_count();
        for (chunk, done) in self.chunks.values().flatten().zip(0..) {
            if let Some(records) = chunk.plain(&self.files) {
                packer.add(chunk.header, &records)?;
            }
            progress(done, total);
        }
        packer.finish()
    }
}

/// A trace file that is being written.
pub struct Packer<W> {
    out: W,
    compressor: Compressor<'static>,
    /// Its blocks, which are written twice.
    manifest: Vec<u8>,
    index: Vec<BlockHeader>,
}

impl<W: Write> Packer<W> {
    /// Begins a file with this manifest.
    pub fn new(mut out: W, json: &[u8]) -> io::Result<Self> {
        // The times in records are noise that higher levels spend long on for little.
        let mut compressor = Compressor::new(1)?;
        let manifest = parts(BlockKind::Manifest, json, &mut compressor)?;
        out.write_all(FileHeader::new(FORMAT_VERSION.into()).as_bytes())?;
        out.write_all(&manifest)?;
        Ok(Self { out, compressor, manifest, index: Vec::new() })
    }

    /// Adds a chunk, with the process, thread and sequence that the header gives.
    pub fn add(&mut self, mut header: BlockHeader, records: &[u8]) -> io::Result<()> {
        refuse_above(MAX_BLOCK, records, "one chunk")?;
        if header.ticks == ANY_TIME {
            header.ticks = stream::time_range(records);
        }
        let packed =
            (records.len() <= MAX_COMPRESSED_PLAIN).then(|| self.compressor.compress(records));
        let written = write_block(&mut self.out, header, records, packed.transpose()?.as_deref());
        self.index.push(written?);
        Ok(())
    }

    /// Writes what follows the chunks.
    pub fn finish(mut self) -> io::Result<()> {
        let index = parts(BlockKind::Index, self.index.as_bytes(), &mut self.compressor)?;
        let chunks = self.index.iter().map(|header| BlockHeader::SIZE + header.length as usize);
        let chunks_start = size_of::<FileHeader>() + self.manifest.len();
        let chunks_end = chunks_start + chunks.sum::<usize>();
        let own_start = chunks_end + self.manifest.len() + index.len();
        let [chunks_start, chunks_end, own_start] =
            [chunks_start, chunks_end, own_start].map(|offset| offset as u64);
        self.out.write_all(&self.manifest)?;
        self.out.write_all(&index)?;
        let end = End { chunks_start, chunks_end, own_start };
        write_block(&mut self.out, BlockHeader::new(BlockKind::End), end.as_bytes(), None)?;
        self.out.flush()
    }
}

fn refuse_above(limit: usize, bytes: &[u8], what: &str) -> io::Result<()> {
    if bytes.len() <= limit {
        return Ok(());
    }
    let (size, limit) = (bytes.len().div_ceil(1 << 20), limit >> 20);
    Err(io::Error::other(format!("{what} takes {size} MiB, and a trace file allows {limit} MiB")))
}

/// Writes a payload, in its compressed form if one is given. Gives the header as it was written.
fn write_block(
    out: &mut impl Write,
    header: BlockHeader,
    plain: &[u8],
    packed: Option<&[u8]>,
) -> io::Result<BlockHeader> {
    let (stored, compressed) = (packed.unwrap_or(plain), packed.is_some().into());
    let header =
        BlockHeader { compressed, plain_length: plain.len() as u32, ..header }.sealed(stored);
    out.write_all(header.as_bytes())?;
    out.write_all(stored)?;
    Ok(header)
}

/// The blocks for a long payload. If it packs too well for the reader, some are left as they are.
fn parts(kind: BlockKind, whole: &[u8], compressor: &mut Compressor) -> io::Result<Vec<u8>> {
    refuse_above(ALLOWANCE.most, whole, "the description of the run")?;
    let mut plain = Vec::from_iter(whole.chunks(MAX_COMPRESSED_PLAIN));
    // An empty payload is still there to be found.
    plain.resize(plain.len().max(1), &[]);
    let packed = plain.iter().map(|part| compressor.compress(part));
    let packed = packed.collect::<io::Result<Vec<_>>>()?;
    let mut stored = packed.iter().map(Vec::len).sum();
    let mut blocks = Vec::new();
    for ((plain, packed), sequence) in plain.into_iter().zip(&packed).zip(0..) {
        let admitted = ALLOWANCE.admits(stored, whole.len());
        if !admitted {
            stored = stored - packed.len() + plain.len();
        }
        let header = BlockHeader { sequence, ..BlockHeader::new(kind) };
        write_block(&mut blocks, header, plain, admitted.then_some(packed))?;
    }
    Ok(blocks)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Above what any manifest may take, and packs far better than a real one.
    fn padded_manifest() -> Vec<u8> {
        let mut json = vec![b' '; ALLOWANCE.least + 1];
        json[..2].copy_from_slice(b"{}");
        json
    }

    #[test]
    fn what_would_be_refused_for_packing_too_well_is_written_less_packed() {
        let (json, mut file) = (padded_manifest(), Vec::new());
        Packer::new(&mut file, &json).unwrap().finish().unwrap();
        assert!(file.len() < json.len());
        assert!(Trace::from_bytes(file).unwrap().diagnostics().is_empty());

        let mut file = FileHeader::new(FORMAT_VERSION.into()).as_bytes().to_vec();
        for (part, sequence) in json.chunks(MAX_COMPRESSED_PLAIN).zip(0..) {
            let header = BlockHeader { sequence, ..BlockHeader::new(BlockKind::Manifest) };
            let packed = zstd::bulk::compress(part, 1).unwrap();
            write_block(&mut file, header, part, Some(&packed)).unwrap();
        }
        let refusal = Trace::from_bytes(file).err().unwrap().to_string();
        assert!(refusal.contains("claims more memory"), "{refusal}");
    }

    #[test]
    fn what_would_be_refused_for_its_size_is_not_written() {
        // Zeroed pages that are never touched take no memory.
        assert!(Packer::new(io::sink(), &vec![0; ALLOWANCE.most + 1]).is_err());
        let mut packer = Packer::new(io::sink(), b"{}").unwrap();
        assert!(packer.add(BlockHeader::chunk(0, 0), &vec![0; MAX_BLOCK + 1]).is_err());
    }
}
