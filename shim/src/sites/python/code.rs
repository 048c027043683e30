//! Logs each distinct code object once.

use super::interpreter::{Characters, Source};
use crate::lock;
use crate::log::Fields;
use crate::process::Process;
use crate::wire::Tag;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

type Copied = Source<Box<[u8]>>;

pub struct Code {
    pub number: u32,
    source: Arc<Copied>,
}

impl Code {
    #[inline(always)]
    pub fn is(&self, other: &Source<&[u8]>) -> bool {
        let Source { first_line, file, name, line_table } = &*self.source;
        let (file, name) = ((file.0, &*file.1), (name.0, &*name.1));
        *other == Source { first_line: *first_line, file, name, line_table: &**line_table }
    }
}

/// The code objects that have been logged.
#[derive(Default)]
pub struct Codes(Mutex<BTreeMap<Arc<Copied>, Arc<Code>>>);

impl Codes {
    pub(super) fn log(&self, source: &Source<&[u8]>, minor: u8, process: &Process) -> Arc<Code> {
        let &Source { first_line, file, name, line_table } = source;
        let copy = |(width, bytes): Characters<&[u8]>| (width, bytes.into());
        let (file, name) = (copy(file), copy(name));
        let source = Arc::new(Source { first_line, file, name, line_table: line_table.into() });
        let log = || {
            let number = process.sites.next_code_number();
            let (file, name) = (absolute(utf8(&source.file)), utf8(&source.name));
            let bound = Fields::bound(6, file.len() + name.len() + line_table.len());
            process.sink.note(Tag::PythonCode, bound, |fields| {
                fields.number(number.into());
                fields.number(minor.into());
                fields.signed(first_line.into());
                [file.as_bytes(), name.as_bytes(), line_table]
                    .into_iter()
                    .for_each(|text| fields.text(Some(text)));
            });
            Arc::new(Code { number, source: source.clone() })
        };
        lock(&self.0).entry(source.clone()).or_insert_with(log).clone()
    }
}

fn utf8((width, bytes): &Characters<Box<[u8]>>) -> String {
    let character = |bytes: &[u8]| {
        let number = bytes.iter().rfold(0, |high, &byte| high << 8 | u32::from(byte));
        char::from_u32(number).unwrap_or(char::REPLACEMENT_CHARACTER)
    };
    bytes.chunks_exact(usize::from(*width).max(1)).map(character).collect()
}

static START_FOLDER: OnceLock<PathBuf> = OnceLock::new();

/// To be called at load.
pub fn note_start_folder() {
    let _ = std::env::current_dir().map(|folder| START_FOLDER.set(folder));
}

/// A relative name counts from wherever the program was when it compiled the file. It stays as it
/// is unless just one of the folder that the program began in and its present one has that file.
fn absolute(file: String) -> String {
    if file.starts_with('<') || Path::new(&file).is_absolute() {
        return file;
    }
    let folders = [START_FOLDER.get().cloned(), std::env::current_dir().ok()];
    let paths = folders.into_iter().filter_map(|folder| folder?.join(&file).canonicalize().ok());
    let mut paths = Vec::from_iter(paths.filter(|path| path.is_file()));
    paths.dedup();
    match &paths[..] {
        [only] => only.to_string_lossy().into(),
        _ => file,
    }
}
