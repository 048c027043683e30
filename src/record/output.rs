//! The trace's name, and putting the trace in place. A finished trace never replaces anything: if
//! its name has been taken during the run, it gets another.

use super::earlier::{self, folder_of};
use super::logs::Logs;
use super::ranks::rank;
use super::{Error, system};
use crate::trace::{Launch, Progress, Trace};
use std::io::{self, BufWriter, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use tempfile::{NamedTempFile, TempPath};

fn expand(path: &Path, name: &str, value: &str) -> PathBuf {
    path.to_str().map_or_else(|| path.into(), |text| text.replace(name, value).into())
}

fn mentions(path: &Path, name: &str) -> bool {
    path.to_string_lossy().contains(name)
}

/// `run.clweave` as `run.TAG.clweave`.
fn tagged(path: &Path, tag: &str) -> PathBuf {
    path.with_extension(tag).with_added_extension(path.extension().unwrap_or_default())
}

/// The name of one run of a series: `run.2.clweave`.
pub fn numbered(path: &Path, number: u32) -> PathBuf {
    tagged(path, &number.to_string())
}

/// A name with all but `{pid}` expanded.
fn expanded(template: &Path, rank: Option<u32>) -> Result<PathBuf, Error> {
    let path = expand(template, "{host}", &system::host_name());
    Ok(match mentions(&path, "{rank}") {
        true => expand(&path, "{rank}", &rank.ok_or(Error::NoRank)?.to_string()),
        false => path,
    })
}

/// Fails if something that is not ours has a trace's name.
pub fn check_name(template: &Path) -> Result<(), Error> {
    let path = expanded(template, rank())?;
    earlier::check(&path).map_err(|cause| Error::Output { path, cause })
}

fn ranked(path: &Path, rank: u32) -> PathBuf {
    tagged(path, &format!("rank-{rank}"))
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.symlink_metadata().ok()?.modified().ok()
}

/// Moves a file to `path`, or else to the first free one of `run-2`, `run-3` and so on.
fn place(mut file: TempPath, path: &Path) -> io::Result<PathBuf> {
    let (mut name, mut number) = (path.to_owned(), 1);
    loop {
        match file.persist_noclobber(&name) {
            Ok(()) => return Ok(name),
            Err(taken) if taken.error.kind() == ErrorKind::AlreadyExists => file = taken.path,
            Err(failed) => return Err(failed.error),
        }
        number += 1;
        name = tagged(path, &format!("run-{number}"));
    }
}

pub struct Output {
    /// The name that was asked for. It has `{pid}` in it until the program has started.
    pub path: PathBuf,
    /// Where the trace that had that name has gone.
    pub earlier: Option<PathBuf>,
    pub logs: Logs,
    /// This run's rank, if other ranks may have been given the same name.
    rank: Option<u32>,
    /// A file that is no newer than this was there before the run.
    began: SystemTime,
}

impl Output {
    /// Fails now, not after the run, if the trace could not be written.
    pub fn prepare(template: &Path, launch: &Launch) -> Result<Self, Error> {
        let path = expanded(template, launch.rank)?;
        let is_own = mentions(template, "{rank}") || mentions(template, "{pid}");
        let rank = launch.rank.filter(|_| !is_own);
        let prepare = || {
            if path.to_string_lossy().ends_with('/') || path.file_name().is_none() {
                return Err(io::Error::other("it is not a regular file"));
            }
            earlier::check(&path)?;
            let absolute = std::path::absolute(&path)?;
            let mut folders = absolute.ancestors().skip(1);
            let beside = folders.find(|folder| !mentions(folder, "{pid}")).unwrap_or(&absolute);
            // A copied trace may be dated in the future.
            let copied = modified(&path).max(rank.and_then(|rank| modified(&ranked(&path, rank))));
            let logs = Logs::create(beside, &path, launch)?;
            let began = logs.began()?.max(copied.unwrap_or(SystemTime::UNIX_EPOCH));
            Ok(Self { path: path.clone(), earlier: None, logs, rank, began })
        };
        prepare().map_err(|cause| Error::Output { path: path.clone(), cause })
    }

    /// Frees the names that this run may take. One that cannot be freed is not taken.
    pub fn claim(&mut self, pid: u32) {
        self.path = expand(&self.path, "{pid}", &pid.to_string());
        let of_rank = self.rank.and_then(|rank| self.set_aside(&ranked(&self.path, rank)));
        let plain = match self.other_rank_in_place() {
            // That rank may belong to this job, and have ended before this one began.
            Some(other) => self.move_to_rank(other),
            None => self.set_aside(&self.path),
        };
        self.earlier = of_rank.or(plain);
    }

    /// Frees the names of the runs that follow this first one, and those of a longer series before
    /// it. Gives the number of traces that moved.
    pub fn set_aside_series(&self, template: &Path, count: u32) -> usize {
        let names = (2..).map_while(|number| {
            let mut name = expanded(&numbered(template, number), rank()).ok()?;
            name = self.rank.map(|it| ranked(&name, it)).filter(|it| it.exists()).unwrap_or(name);
            (number <= count || name.exists()).then_some(name)
        });
        names.filter_map(|name| self.set_aside(&name)).count()
    }

    fn is_earlier(&self, path: &Path) -> bool {
        modified(path).is_some_and(|time| time <= self.began)
    }

    fn set_aside(&self, path: &Path) -> Option<PathBuf> {
        let moved = self.is_earlier(path).then(|| earlier::set_aside(path))?;
        moved.inspect_err(|error| log::warn!("{} stays: {error}", path.display())).ok()?
    }

    fn other_rank_in_place(&self) -> Option<u32> {
        let own =
            self.rank.filter(|_| self.path.symlink_metadata().is_ok_and(|it| it.is_file()))?;
        Trace::open(&self.path).ok()?.manifest.rank.filter(|&other| other != own)
    }

    fn move_to_rank(&self, rank: u32) -> Option<PathBuf> {
        self.is_earlier(&self.path).then_some(())?;
        let taken = earlier::take(&self.path).ok()??;
        let name = ranked(&self.path, rank);
        self.set_aside(&name);
        place(taken, &name).ok()
    }

    /// Whether other ranks want the name too. A rank puts its trace in place before it gives up its
    /// logs, so in this order none is missed.
    fn is_shared(&self, rank: u32) -> bool {
        let is_new_rank = |entry: std::fs::DirEntry| {
            let name = PathBuf::from(entry.file_name());
            let other =
                name.to_string_lossy().rsplit_once(".rank-")?.1.split('.').next()?.parse().ok()?;
            Some(ranked(&self.path, other).ends_with(name) && modified(&entry.path())? > self.began)
        };
        let beside = || folder_of(&self.path).read_dir().into_iter().flatten().flatten();
        self.logs.other_rank_runs(&self.path, rank)
            || beside().filter_map(is_new_rank).any(|new| new)
            || self.other_rank_in_place().is_some()
    }

    /// Packs the trace into a file that is known to open, and that only its owner can read.
    pub fn pack(&self, trace: &Trace, progress: Progress) -> io::Result<TempPath> {
        let file = NamedTempFile::with_prefix_in("packed", self.logs.path())?;
        trace.pack(BufWriter::with_capacity(1 << 18, file.as_file()), progress)?;
        // Network file systems report a full disk only now, and the logs are about to go.
        file.as_file().sync_all()?;
        let whole = |packed: Trace| {
            packed.chunk_count() == trace.chunk_count()
                && packed.is_intact()
                && packed.manifest.diagnostics == trace.manifest.diagnostics
        };
        if !Trace::open(file.path()).is_ok_and(whole) {
            return Err(io::Error::other("what was written does not read back whole"));
        }
        Ok(file.into_temp_path())
    }

    /// Gives the trace its name.
    pub fn place(&mut self, packed: TempPath, has_commands: bool) -> io::Result<PathBuf> {
        std::fs::create_dir_all(folder_of(&self.path))?;
        let mut wanted = self.path.clone();
        if let Some(rank) = self.rank.filter(|&rank| self.is_shared(rank)) {
            wanted = ranked(&self.path, rank);
            self.earlier = self.set_aside(&wanted).or(self.earlier.take());
        }
        let path = place(packed, &wanted)?;
        if has_commands {
            earlier::drop_oldest(&path);
        }
        Ok(path)
    }
}
