//! Turns modules and offsets into functions, files and lines, on the machine that ran the program.

use super::module::{ModuleEntry, ModuleFile};
use super::source::{Marks, SourceState};
use super::{Frame, file_name};
use crate::diagnostic::ModuleFault;
use object::{Object, ObjectSection, ObjectSymbol};
use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::fs::Metadata;
use std::ops::Range;
use std::path::{Path, PathBuf};

/// The code within this many bytes of a call is held against its source file.
const AROUND_CALL: u64 = 512;

/// What one module's file says.
struct Names {
    lines: Option<addr2line::Loader>,
    #[cfg(windows)]
    pdb: Option<super::pdb::Pdb>,
    /// What to add to an offset to get the address that the file uses.
    base: u64,
    /// Mangled names, sorted by address.
    functions: Vec<(Range<u64>, String)>,
    file: Metadata,
    rust: bool,
    /// By offset. Thousands of stacks may share a frame, and demangling is slow.
    resolved: HashMap<u64, Vec<Frame>>,
    /// By source file.
    marks: BTreeMap<String, Marks>,
}

#[derive(Default)]
pub struct Symbols {
    modules: HashMap<ModuleFile, Result<Names, ModuleFault>>,
}

impl Symbols {
    /// The frames at a return address, innermost first.
    pub fn resolve(&mut self, module: Option<&ModuleFile>, offset: u64) -> Cow<'_, [Frame]> {
        let bare = Frame { module: module.map(|it| it.name().into()), offset, ..Frame::default() };
        let names = module.map(|module| {
            self.modules.entry(module.clone()).or_insert_with(|| Names::load(module))
        });
        match names {
            Some(Ok(names)) => names.resolve(bare).into(),
            _ => vec![bare].into(),
        }
    }

    /// What was found of each module, and of its source files.
    pub fn finish(self) -> BTreeMap<String, ModuleEntry> {
        let mut entries = BTreeMap::<_, ModuleEntry>::new();
        for (module, names) in self.modules {
            let entry = entries.entry(module.name()).or_default();
            entry.note_environment(&module.path);
            entry.note_package(&module.name());
            match names {
                Ok(names) => {
                    entry.rust = names.rust;
                    if names.lines.is_none() && module.has_shrunk(&names.file) {
                        entry.fault = Some(ModuleFault::Changed);
                    }
                    for (file, marks) in names.marks {
                        entry.note_environment(Path::new(&file));
                        // Of two builds that ran from one path, a doubt about either holds.
                        if let None | Some(SourceState::Built { .. }) = entry.sources.get(&file) {
                            let state = SourceState::judge(&file, &marks, &module, &names.file);
                            entry.sources.insert(file, state);
                        }
                    }
                }
                Err(fault) => entry.fault = Some(fault),
            }
        }
        entries
    }
}

impl Names {
    fn load(module: &ModuleFile) -> Result<Self, ModuleFault> {
        let found = module.find()?;
        let bytes = super::file::FileBytes::map(&module.path).map_err(ModuleFault::unreadable)?;
        let file = module.parse(&bytes, &found)?;
        let symbols = file.symbols().chain(file.dynamic_symbols());
        let mut functions: Vec<_> = symbols
            .filter(|symbol| symbol.kind() == object::SymbolKind::Text && symbol.is_definition())
            .filter_map(|symbol| {
                Some((
                    symbol.address()..symbol.address().saturating_add(symbol.size()),
                    symbol.name().ok()?.to_owned(),
                ))
            })
            .collect();
        functions.sort_by_key(|(range, _)| (range.start, range.end));
        let debug = if file.has_debug_symbols() {
            Some(module.path.clone())
        } else {
            separate_debug_file(module, &file)
        };
        let lines = debug.and_then(|path| addr2line::Loader::new(path).ok());
        Ok(Self {
            lines,
            #[cfg(windows)]
            pdb: super::pdb::Pdb::of(&module.path, &file).map_err(ModuleFault::unreadable)?,
            base: file.relative_address_base(),
            functions,
            file: found,
            rust: is_rust(&file),
            resolved: HashMap::new(),
            marks: BTreeMap::new(),
        })
    }

    fn resolve(&mut self, bare: Frame) -> &[Frame] {
        let offset = bare.offset;
        if !self.resolved.contains_key(&offset) {
            let frames = self.frames(bare);
            self.mark(offset, &frames);
            self.resolved.insert(offset, frames);
        }
        &self.resolved[&offset]
    }

    /// Notes where the debug information says that these frames' files have code.
    fn mark(&mut self, offset: u64, frames: &[Frame]) {
        for (file, line) in frames.iter().filter_map(Frame::source_line) {
            self.marks.entry(file.into()).or_default().insert((line, 0));
        }
        let address = self.base.wrapping_add(offset);
        let (low, high) =
            (address.saturating_sub(AROUND_CALL), address.saturating_add(AROUND_CALL));
        let rows = self.lines.as_ref().and_then(|lines| lines.find_location_range(low, high).ok());
        for (.., row) in rows.into_iter().flatten() {
            if let Some(marks) = row.file.and_then(|file| self.marks.get_mut(file)) {
                marks.extend(row.line.zip(row.column));
            }
        }
    }

    /// The frames at one return address: more than one where calls were inlined.
    fn frames(&self, bare: Frame) -> Vec<Frame> {
        // The call itself is just before the address that it returns to.
        let address = self.base.wrapping_add(bare.offset).saturating_sub(1);
        #[cfg(windows)]
        if let Some(frames) = self.pdb.as_ref().and_then(|pdb| pdb.frames(&bare)) {
            return frames;
        }
        let mut frames = Vec::new();
        if let Some(Ok(mut found)) = self.lines.as_ref().map(|lines| lines.find_frames(address)) {
            while let Ok(Some(frame)) = found.next() {
                let function = frame.function.and_then(|name| Some(name.demangle().ok()?.into()));
                let (file, line) =
                    frame.location.map_or((None, None), |place| (place.file, place.line));
                frames.push(Frame { function, file: file.map(Into::into), line, ..bare.clone() });
            }
        }
        if frames.is_empty() {
            frames.push(bare);
        }
        // Without the size, a stripped function would take the name of an exported one before it.
        let before = self.functions.partition_point(|(range, _)| range.start <= address);
        let symbol = self.functions[..before].last().filter(|(range, _)| range.contains(&address));
        if let (Some(outermost), Some((range, name))) = (frames.last_mut(), symbol) {
            if outermost.source_line().is_none() {
                outermost.function_start = range.start.checked_sub(self.base);
            }
            // Line tables alone give short names; the symbol has the whole path.
            if outermost
                .function
                .as_ref()
                .is_none_or(|known| !known.contains("::") && name.starts_with("_Z"))
            {
                outermost.function = Some(addr2line::demangle_auto(name.into(), None).into());
            }
        }
        frames
    }
}

/// Compilers sign an ELF file, and `strip` leaves that. Elsewhere only a symbol tells.
fn is_rust(file: &object::File) -> bool {
    match file.section_by_name(".comment").and_then(|it| it.data().ok()) {
        Some(signatures) => memchr::memmem::find(signatures, b"rustc version").is_some(),
        None => file.symbols().any(|symbol| symbol.name() == Ok("rust_eh_personality")),
    }
}

/// Debug information that was split off: by build id as distributions do, or by a debug link.
fn separate_debug_file(module: &ModuleFile, file: &object::File) -> Option<PathBuf> {
    // It is at the foot of every whole stack, takes long to unpack and explains nothing.
    if file_name(&module.path.to_string_lossy()).starts_with("libc.so") {
        return None;
    }
    let id: String = module.build_id.iter().map(|byte| format!("{byte:02x}")).collect();
    let by_id = id
        .split_at_checked(2)
        .map(|(head, rest)| PathBuf::from(format!("/usr/lib/debug/.build-id/{head}/{rest}.debug")));
    let linked = file.gnu_debuglink().ok().flatten().and_then(|(name, checksum)| {
        let path =
            module.path.with_file_name(Path::new(&*String::from_utf8_lossy(name)).file_name()?);
        (path.is_file() && crc32fast::hash(&std::fs::read(&path).ok()?) == checksum).then_some(path)
    });
    by_id.filter(|path| path.is_file()).or(linked)
}
