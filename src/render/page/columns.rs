//! Columns of numbers as chunks of the page: zigzag varints, deflated, in base64.
//!
//! Base64 also keeps the traced program's text out of the markup.

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::{Compression, write::ZlibEncoder};
use prost::encoding::encode_varint;
use std::io::{self, Write};

/// Values in a chunk; browsers limit the length of a string.
const CHUNK: usize = 1 << 20;

/// How a column's values are stored.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Coding {
    /// As they are, in up to 52 bits.
    Plain,
    /// In 32 bits, each as its distance from the one before.
    Delta,
}

pub struct Columns<W> {
    out: W,
    /// The part of the page that the next columns belong to.
    pub part: usize,
}

impl<W: Write> Columns<W> {
    pub fn new(out: W) -> Self {
        Self { out, part: 0 }
    }

    pub fn column(
        &mut self,
        name: &str,
        coding: Coding,
        mut values: impl ExactSizeIterator<Item = i64>,
    ) -> io::Result<()> {
        let length = values.len();
        let flag = if coding == Coding::Delta { " data-delta=1" } else { "" };
        let mut bytes = Vec::new();
        for at in (0..length).step_by(CHUNK) {
            bytes.clear();
            let mut previous = 0;
            for value in values.by_ref().take(CHUNK) {
                let stored = value - previous;
                encode_varint(((stored << 1) ^ (stored >> 63)) as u64, &mut bytes);
                previous = if coding == Coding::Delta { value } else { 0 };
            }
            let count = CHUNK.min(length - at);
            let part = self.part;
            self.chunk(&format!("data-column={part}.{name} data-count={count}{flag}"), &bytes)?;
        }
        Ok(())
    }

    /// Writes all that is not a column, as JSON.
    pub fn meta(&mut self, meta: &impl serde::Serialize) -> io::Result<()> {
        serde_json::to_vec(meta)?
            .chunks(4 * CHUNK)
            .try_for_each(|part| self.chunk("data-meta", part))
    }

    fn chunk(&mut self, attributes: &str, bytes: &[u8]) -> io::Result<()> {
        let mut deflater = ZlibEncoder::new(Vec::new(), Compression::new(3));
        deflater.write_all(bytes)?;
        let text = BASE64_STANDARD.encode(deflater.finish()?);
        writeln!(self.out, "<script type=text/plain {attributes}>{text}</script>")
    }
}
