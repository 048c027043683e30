//! The file that a page or an export goes to. It never replaces what clweave did not write, and
//! never leaves a part in place of a whole.

use super::{export, page};
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use tempfile::TempPath;

/// Enough of a file to tell whose it is: a Perfetto file begins with a whole command line.
const HEAD: u64 = 4 << 20;
/// The most links that Linux follows.
const MOST_LINKS: usize = 40;

/// An output that is being written. Unless [`finish`](Self::finish) is called, a file stays as it was.
#[derive(Debug)]
#[must_use]
pub struct Destination {
    file: File,
    mode: WriteMode,
}

#[derive(Debug)]
enum WriteMode {
    /// A pipe, a device or an open descriptor: nothing can be taken back.
    Stream,
    /// An empty file, which whoever made it may still hold open.
    Fill,
    /// A new file, which takes the target's name once it is whole.
    Rename { part: TempPath, target: PathBuf },
}

impl Destination {
    /// Prepares to write to `path`. A file there must be empty, or a page or an export.
    pub fn open(path: &Path) -> io::Result<Self> {
        Self::replacing(path, |head| page::is_page(head) || export::is_export(head))
    }

    /// The same, for a file whose first bytes `is_ours` accepts.
    pub(super) fn replacing(path: &Path, is_ours: impl Fn(&[u8]) -> bool) -> io::Result<Self> {
        let Some(target) = follow_links(path) else {
            return Ok(Self {
                file: File::options().append(true).open(path)?,
                mode: WriteMode::Stream,
            });
        };
        let earlier = match File::options().write(true).open(&target) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Self::beside(target),
            earlier => earlier?,
        };
        let about = match earlier.metadata().ok().filter(|about| about.is_file()) {
            None => return Ok(Self { file: earlier, mode: WriteMode::Stream }),
            Some(about) if about.len() == 0 => {
                return Ok(Self { file: earlier, mode: WriteMode::Fill });
            }
            Some(about) => about,
        };
        let mut head = Vec::new();
        File::open(&target)?.take(HEAD).read_to_end(&mut head)?;
        if !is_ours(&head) {
            let what = match head.starts_with(crate::trace::MAGIC) {
                true => "it is a trace",
                false => "it is not an earlier output of clweave's",
            };
            let refusal = format!("{what}, so it is left alone; move it, or give -o another name");
            return Err(io::Error::new(ErrorKind::AlreadyExists, refusal));
        }
        let fresh = Self::beside(target)?;
        fresh.file.set_permissions(about.permissions())?;
        Ok(fresh)
    }

    fn beside(target: PathBuf) -> io::Result<Self> {
        let folder = target.parent().ok_or(ErrorKind::IsADirectory)?;
        let made = tempfile::Builder::new()
            .prefix("clweave-")
            .suffix(".part")
            .make_in(folder, |path| File::create_new(path));
        let (file, part) = made?.into_parts();
        Ok(Self { file, mode: WriteMode::Rename { part, target } })
    }

    /// Puts the output in place.
    pub fn finish(mut self) -> io::Result<()> {
        if !matches!(self.mode, WriteMode::Stream) {
            // A network file system may report a full disk only now.
            self.file.sync_data()?;
        }
        match std::mem::replace(&mut self.mode, WriteMode::Stream) {
            WriteMode::Rename { part, target } => Ok(part.persist(target)?),
            WriteMode::Stream | WriteMode::Fill => Ok(()),
        }
    }
}

/// The name that a path leads to, whether or not a file has it. `None` for an open descriptor such
/// as `/dev/stdout`, whose holder would not see a new file.
fn follow_links(path: &Path) -> Option<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..MOST_LINKS {
        let (Ok(next), Some(folder)) = (path.read_link(), path.parent()) else { break };
        if folder.canonicalize().is_ok_and(|folder| folder.starts_with("/proc")) {
            return None;
        }
        path = folder.join(next);
    }
    Some(path)
}

impl Write for Destination {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl Drop for Destination {
    fn drop(&mut self) {
        if let WriteMode::Fill = self.mode {
            let _ = self.file.set_len(0);
        }
    }
}
