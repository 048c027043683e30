//! A folder of Parquet tables, partitioned by rank as Hive does it: `commands/rank=3/part-0.parquet`.

use super::cells::Column;
use super::folder::{Folder, Table, in_file};
use super::parquet::{ParquetTable, is_ours};
use crate::trace::Source;
use std::collections::hash_map::{Entry, HashMap};
use std::collections::{BTreeSet, HashSet};
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

/// How Hive names the partition of null.
const NO_RANK: &str = "__HIVE_DEFAULT_PARTITION__";

/// Each trace has a file in each table.
pub struct ParquetFolder {
    path: PathBuf,
    /// The files of the current trace.
    open: HashMap<&'static str, ParquetTable>,
    /// Holds the new files until all are whole. Spark passes over it, for its leading dot.
    staging: tempfile::TempDir,
    /// Where each of those will go. Its index is its name until then.
    targets: Vec<PathBuf>,
    /// The current trace's path, and its file's path within a table.
    current: (String, PathBuf),
    /// How many traces each rank has had.
    counts: HashMap<Option<u32>, usize>,
    tables: BTreeSet<&'static str>,
}

impl ParquetFolder {
    /// Creates the folder if need be. Earlier tables in it will be replaced, and no other file.
    pub fn create(path: impl Into<PathBuf>) -> io::Result<Self> {
        let path = path.into();
        fs::create_dir_all(&path)?;
        let staging =
            tempfile::Builder::new().prefix(".clweave-").suffix(".part").tempdir_in(&path)?;
        let (open, targets, current, counts, tables) = Default::default();
        Ok(Self { path, open, staging, targets, current, counts, tables })
    }

    fn close_files(&mut self) -> io::Result<()> {
        self.open.drain().try_for_each(|(_, table)| table.finish())
    }
}

impl Folder for ParquetFolder {
    fn begin(&mut self, trace: &Source) -> io::Result<()> {
        self.close_files()?;
        let rank = trace.rank.map_or(NO_RANK.into(), |rank| rank.to_string());
        let count = self.counts.entry(trace.rank).or_default();
        let file = Path::new(&format!("rank={rank}")).join(format!("part-{count}.parquet"));
        (self.current, *count) = ((trace.path.clone(), file), *count + 1);
        Ok(())
    }

    fn table(&mut self, name: &'static str, columns: &[Column]) -> io::Result<&mut dyn Table> {
        Ok(match self.open.entry(name) {
            Entry::Occupied(table) => table.into_mut(),
            Entry::Vacant(table) => {
                let target = Path::new(name).join(&self.current.1);
                refuse_others(&self.path, &target)?;
                let file =
                    File::create_new(self.staging.path().join(self.targets.len().to_string()))?;
                self.targets.push(self.path.join(target));
                self.tables.insert(name);
                table.insert(ParquetTable::new(file, columns, &self.current.0)?)
            }
        })
    }

    fn finish(mut self: Box<Self>) -> io::Result<()> {
        self.close_files()?;
        self.targets.iter().filter_map(|it| it.parent()).try_for_each(fs::create_dir_all)?;
        for (index, target) in self.targets.iter().enumerate() {
            let staged = self.staging.path().join(index.to_string());
            if let Ok(earlier) = target.metadata() {
                fs::set_permissions(&staged, earlier.permissions())?;
            }
            fs::rename(staged, target)?;
        }
        let fresh = HashSet::from_iter(self.targets.iter().map(PathBuf::as_path));
        self.tables.iter().try_for_each(|table| remove_stale(&self.path.join(table), &fresh))
    }
}

/// Fails if a file that is not an earlier output stands at a target, or in place of its folders.
fn refuse_others(root: &Path, target: &Path) -> io::Result<()> {
    let is_other = |&it: &&Path| {
        let path = root.join(it);
        path.symlink_metadata().is_ok()
            && !if it == target { is_ours(&path) } else { path.is_dir() }
    };
    let Some(other) = target.ancestors().find(is_other) else { return Ok(()) };
    let refusal = "it is not an earlier output of clweave's, so it is left alone; move it, or give \
                   -o another name";
    Err(in_file(other.display(), io::Error::new(ErrorKind::AlreadyExists, refusal)))
}

/// Removes a table's files from earlier exports, which every query would take for part of this one.
fn remove_stale(table: &Path, fresh: &HashSet<&Path>) -> io::Result<()> {
    for partition in entries(table, |name| name.starts_with("rank="))? {
        let is_part = |name: &str| {
            let number = name.strip_prefix("part-").and_then(|it| it.strip_suffix(".parquet"));
            number.is_some_and(|number| number.parse::<usize>().is_ok())
        };
        // A link leads to files that someone keeps elsewhere.
        if !partition.symlink_metadata()?.is_dir() {
            continue;
        }
        for file in entries(&partition, is_part)? {
            if !fresh.contains(&*file) && is_ours(&file) {
                fs::remove_file(&file).map_err(|error| in_file(file.display(), error))?;
                // It fails, as it should, if anything is left there.
                _ = fs::remove_dir(&partition);
            }
        }
    }
    Ok(())
}

fn entries(folder: &Path, is_wanted: impl Fn(&str) -> bool) -> io::Result<Vec<PathBuf>> {
    let all = folder.read_dir()?.collect::<io::Result<Vec<_>>>()?;
    let wanted = all.iter().filter(|it| it.file_name().to_str().is_some_and(&is_wanted));
    Ok(wanted.map(fs::DirEntry::path).collect())
}
