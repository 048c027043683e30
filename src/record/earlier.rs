//! What is under a trace's name before a run, and keeping it.
//!
//! When a run begins, `NAME` becomes `NAME.old`, so that whatever befalls the run, nobody takes an
//! earlier trace for its own. `NAME.old` waits as `NAME.old.old` until a run has recorded commands.
//! So the last two traces with commands always survive. Only traces are ever moved or removed.

use crate::trace::Trace;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use tempfile::{NamedTempFile, TempPath};

/// A larger trace is worth keeping whatever it holds, and takes long to count.
const SMALL: u64 = 1 << 20;

#[derive(PartialEq)]
enum Found {
    Nothing,
    /// A trace without commands, or an empty file such as `mktemp` makes.
    Idle,
    /// Any other trace, even a damaged one.
    Valuable,
}

/// Fails for what is not ours.
fn look(path: &Path) -> io::Result<Found> {
    let refuse = |why: &str| Err(io::Error::other(format!("{} {why}", path.display())));
    let found = match path.symlink_metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Found::Nothing),
        found => found?,
    };
    if found.is_symlink() {
        return refuse("is a symbolic link, and clweave replaces only its own traces");
    } else if !found.is_file() {
        return refuse("is not a regular file");
    }
    let mut start = Vec::new();
    match File::open(path).and_then(|file| file.take(16).read_to_end(&mut start)) {
        // Another rank has just moved it.
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Found::Nothing),
        Err(error) => return refuse(&format!("is there, and cannot be read ({error})")),
        Ok(0) => return Ok(Found::Idle),
        Ok(_) if !start.starts_with(crate::trace::MAGIC) => {
            return refuse("is not a clweave trace, and clweave replaces only its own traces");
        }
        Ok(_) => {}
    }
    let idle = |trace: Trace| trace.census().commands == 0;
    let idle = found.len() <= SMALL && Trace::open(path).is_ok_and(idle);
    Ok(if idle { Found::Idle } else { Found::Valuable })
}

fn old(path: &Path) -> PathBuf {
    path.with_added_extension("old")
}

enum Plan {
    Nothing,
    /// An idle trace does not displace a valuable one.
    Remove,
    Move,
    MoveBoth,
}

fn plan(path: &Path) -> io::Result<Plan> {
    let found = look(path)?;
    Ok(if found == Found::Nothing {
        Plan::Nothing
    } else if look(&old(path))? != Found::Valuable {
        Plan::Move
    } else if found == Found::Idle {
        Plan::Remove
    } else {
        look(&old(&old(path)))?;
        Plan::MoveBoth
    })
}

/// Fails if [`set_aside`] would.
pub fn check(path: &Path) -> io::Result<()> {
    plan(path).map(drop)
}

/// Moves a file to a name of this run's own, where it stays if dropped. Of several runs that begin
/// at once, only one gets it.
pub fn take(path: &Path) -> io::Result<Option<TempPath>> {
    let mut taken = NamedTempFile::new_in(folder_of(path))?.into_temp_path();
    match fs::rename(path, &taken) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        renamed => renamed?,
    }
    taken.disable_cleanup(true);
    Ok(Some(taken))
}

/// Frees a name, and says where its trace has gone.
pub fn set_aside(path: &Path) -> io::Result<Option<PathBuf>> {
    let (plan, old_path) = (plan(path)?, old(path));
    if matches!(plan, Plan::Nothing) {
        return Ok(None);
    }
    let Some(taken) = take(path)? else { return Ok(None) };
    let moved = match plan {
        // The name may have changed hands since it was looked at.
        Plan::Remove if look(&taken).is_ok_and(|found| found == Found::Idle) => {
            return taken.close().map(|()| None);
        }
        Plan::Remove | Plan::Nothing => Err(io::Error::other("it has just been replaced")),
        Plan::Move => Ok(()),
        Plan::MoveBoth => fs::rename(&old_path, old(&old_path)),
    };
    match moved.and_then(|()| fs::rename(&taken, &old_path)) {
        Ok(()) => Ok(Some(old_path)),
        Err(error) => {
            let _ = taken.persist_noclobber(path);
            Err(error)
        }
    }
}

/// For when a trace with commands has taken its place under `path`.
pub fn drop_oldest(path: &Path) {
    let oldest = old(&old(path));
    if [&old(path), &oldest].iter().all(|it| look(it).is_ok_and(|it| it == Found::Valuable)) {
        let _ = fs::remove_file(oldest);
    }
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
