//! A payload that spans several blocks, as the manifest and the index do.

use super::Error;
use super::blocks::Block;
use super::file::FileBytes;
use crate::wire::BlockKind;
use std::collections::BTreeMap;
use std::path::Path;

/// How far such a payload may unpack, so that a small file cannot ask for much memory.
pub struct Allowance {
    /// What any may unpack to.
    pub least: usize,
    /// Past that, how many times its size in the file.
    pub ratio: usize,
    pub most: usize,
}

pub const ALLOWANCE: Allowance = Allowance { least: 4 << 20, ratio: 64, most: 2 << 30 };

impl Allowance {
    pub fn admits(&self, stored: usize, plain: usize) -> bool {
        plain <= stored.saturating_mul(self.ratio).clamp(self.least, self.most)
    }
}

/// One copy of each part, in order.
pub struct Parts<'a>(pub Vec<&'a Block>);

impl<'a> Parts<'a> {
    /// `None` if one is missing from among them, or there are none.
    pub fn find(blocks: &'a [Block], kind: BlockKind) -> Option<Self> {
        let parts = blocks.iter().filter(|block| block.header.is(kind));
        let parts = BTreeMap::from_iter(parts.map(|part| (part.header.sequence, part)));
        let (&last, _) = parts.last_key_value()?;
        (last as usize + 1 == parts.len()).then(|| Self(parts.into_values().collect()))
    }

    pub fn fit(&self, allowance: &Allowance) -> bool {
        let stored = self.0.iter().map(|part| part.header.length as usize).sum();
        allowance.admits(stored, self.0.iter().map(|part| part.plain_length()).sum())
    }

    pub fn join(&self, files: &[FileBytes]) -> Option<Vec<u8>> {
        self.0.iter().try_fold(Vec::new(), |mut whole, part| {
            whole.extend_from_slice(&part.plain(files)?);
            Some(whole)
        })
    }

    /// The manifest among some blocks, as `parse` reads it.
    pub fn manifest<T>(
        path: &Path,
        blocks: &'a [Block],
        allowance: &Allowance,
        parse: impl FnOnce(Self) -> Option<T>,
    ) -> Result<T, Error> {
        let ruined = |what| Error::Ruined { path: path.into(), what };
        let parts = Self::find(blocks, BlockKind::Manifest);
        if parts.as_ref().is_some_and(|parts| !parts.fit(allowance)) {
            return Err(ruined(
                "its description of the run claims more memory than a file of its size may",
            ));
        }
        parts
            .and_then(parse)
            .ok_or_else(|| ruined("its description of the run is lost at both ends"))
    }
}
