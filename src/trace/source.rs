//! Whether a source file is the one that a module was built from.
//!
//! That is judged once, when call sites are resolved. The trace keeps a checksum of a file that
//! passed, never its text, and a line is quoted only from a file with that checksum.

use super::module::ModuleFile;
use super::path::{components, is_relative};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::fs::Metadata;
use std::path::{Path, PathBuf};

/// A trace can name any path, so only plain files of a source file's size are read.
const LARGEST_FILE: u64 = 16 << 20;
/// A file that was searched for must agree with the debug information in this many columns.
const LEAST_COLUMNS: usize = 4;

/// The lines and columns that debug information gives for some code; column 0 is none.
pub type Marks = BTreeSet<(u32, u32)>;

/// What was found of a source file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum SourceState {
    /// The module was built from it.
    Built { path: PathBuf, lines: usize, checksum: u32 },
    /// It could not be read.
    Missing,
    /// It was written after the module.
    Newer,
    /// The debug information points where it has no code.
    Unlike,
    /// Its path is relative, and no file around the module passes for it.
    Unlocated,
    /// It is a script, and was written after the program began.
    Edited,
    /// It is a script, and the system did not say when the program began.
    Undated,
    /// An interpreter was handed the code as a string.
    Generated,
    /// The trace does not say.
    #[serde(other)]
    Unknown,
}

/// A file's lines, without their endings, which differ between checkouts.
fn read_lines(path: &Path) -> Option<Vec<String>> {
    path.metadata().ok().filter(|it| it.is_file() && (1..=LARGEST_FILE).contains(&it.len()))?;
    let bytes = std::fs::read(path).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    Some(text.trim_start_matches('\u{feff}').lines().map(String::from).collect())
}

fn checksum(lines: &[String]) -> u32 {
    crc32fast::hash(lines.join("\n").as_bytes())
}

fn is_older(source: &Metadata, module: &Metadata) -> bool {
    // `mv` and `cp -p` bring an old time with them, but cannot set this one.
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        if (source.ctime(), source.ctime_nsec()) >= (module.ctime(), module.ctime_nsec()) {
            return false;
        }
    }
    matches!((source.modified(), module.modified()), (Ok(source), Ok(module)) if source < module)
}

/// In ns since 1970.
fn last_changed(file: &Metadata) -> u64 {
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        (file.ctime() as u64).saturating_mul(1_000_000_000).saturating_add(file.ctime_nsec() as u64)
    }
    #[cfg(not(unix))]
    crate::wire::file_stamp(file)[1]
}

/// Whether a line exists, and has the edge of a word or a sign at the column.
fn has_code_at(lines: &[String], (line, column): (u32, u32)) -> bool {
    let Some(text) = (line as usize).checked_sub(1).and_then(|index| lines.get(index)) else {
        return false;
    };
    // Compilers count the columns of other characters in different ways.
    if column == 0 || !text.is_ascii() {
        return true;
    }
    let at = |back| (column as usize).checked_sub(back).and_then(|at| text.as_bytes().get(at));
    let around = [2, 1, 0].map(|back| *at(back).unwrap_or(&b' '));
    !around[..2].iter().all(u8::is_ascii_whitespace)
        && !around.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

impl SourceState {
    /// Judges the file that a module's debug information names, with the marks around its calls.
    pub(super) fn judge(file: &str, marks: &Marks, module: &ModuleFile, built: &Metadata) -> Self {
        if !is_relative(file) {
            return Self::of(file.into(), marks, module, built);
        }
        // Not the working directory, which may be another project's.
        let found = module.path.ancestors().skip(1).map(|folder| folder.join(file));
        let telling = marks.iter().filter(|&&(_, column)| column > 0).count() >= LEAST_COLUMNS;
        let mut states = found.filter(|_| telling).map(|path| Self::of(path, marks, module, built));
        let nearest = states.find(|state| *state != Self::Missing);
        nearest.filter(|state| matches!(state, Self::Built { .. })).unwrap_or(Self::Unlocated)
    }

    fn of(path: PathBuf, marks: &Marks, module: &ModuleFile, built: &Metadata) -> Self {
        let (Some(lines), Ok(about), Some(_)) = (read_lines(&path), path.metadata(), path.to_str())
        else {
            return Self::Missing;
        };
        if !is_older(&about, built) || !module.ran_after(&about) {
            return Self::Newer;
        }
        // A module that was copied, or linked from a stale object, is newer than its code.
        if let Some(mark) = marks.iter().find(|&&mark| !has_code_at(&lines, mark)) {
            log::debug!("{} has no code at {mark:?}", path.display());
            return Self::Unlike;
        }
        Self::Built { path, lines: lines.len(), checksum: checksum(&lines) }
    }

    /// Judges a file that an interpreter read at some time after `began`, in ns since 1970.
    pub(super) fn of_script(file: &str, last_line: u32, began: Option<u64>) -> Self {
        if is_relative(file) {
            return if file.starts_with('<') { Self::Generated } else { Self::Unlocated };
        }
        let path = PathBuf::from(file);
        let (Some(lines), Ok(about)) = (read_lines(&path), path.metadata()) else {
            return Self::Missing;
        };
        match began {
            None => Self::Undated,
            Some(began) if last_changed(&about) >= began => Self::Edited,
            Some(_) if lines.len() < last_line as usize => Self::Generated,
            Some(_) => Self::Built { path, lines: lines.len(), checksum: checksum(&lines) },
        }
    }

    /// A file into which the interpreter itself has written the text that it ran.
    pub(super) fn of_copy(path: PathBuf) -> Self {
        let lines = read_lines(&path);
        lines.map_or(Self::Missing, |it| Self::Built {
            path,
            lines: it.len(),
            checksum: checksum(&it),
        })
    }

    /// The lines that ran, or why they cannot be had. A file that has moved is looked for under
    /// the working directory, by the ends of its path.
    pub fn lines(&self) -> Result<Vec<String>, &'static str> {
        let (path, wanted) = match self {
            Self::Built { path, lines, checksum } => (path, (*lines, *checksum)),
            Self::Missing => return Err("the file was not there when the program was recorded"),
            Self::Newer => return Err("the file was newer than the program; rebuild and record"),
            Self::Unlike => return Err("the file did not fit the program; rebuild and record"),
            Self::Unlocated => {
                return Err("its path is relative, and no file is known to be the one built");
            }
            Self::Edited => return Err("the file was written after the program began"),
            Self::Undated => return Err("the file may have been written after the program began"),
            Self::Generated => return Err("the code did not come from a file"),
            Self::Unknown => return Err("this trace cannot tell which text ran; record again"),
        };
        let name = path.to_string_lossy();
        let parts = components(&name);
        let ends = (1..parts.len()).map(|first| PathBuf::from_iter(&parts[first..]));
        let mut found = [path.clone()].into_iter().chain(ends).filter_map(|it| read_lines(&it));
        found.find(|lines| (lines.len(), checksum(lines)) == wanted).ok_or(match path.exists() {
            true => "the file has changed since the recording",
            false => "the file is not here; run this from the folder of its project",
        })
    }
}
