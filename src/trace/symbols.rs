//! Turns modules and offsets into functions, files and lines, on the machine that ran the program.

use super::{Frame, Site, file_name};
use object::{Object, ObjectSymbol};
use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

/// An executable or library, as the shim saw it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct ModuleFile {
    path: PathBuf,
    build_id: Vec<u8>,
}

impl ModuleFile {
    pub fn new(path: &[u8], build_id: &[u8]) -> Self {
        #[cfg(unix)]
        let path = <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(path).into();
        #[cfg(not(unix))]
        let path = String::from_utf8_lossy(path).into_owned().into();
        Self { path, build_id: build_id.into() }
    }
}

/// What one module's file says.
struct Names {
    lines: Option<addr2line::Loader>,
    #[cfg(windows)]
    pdb: Option<super::pdb::Pdb>,
    /// What to add to an offset to get the address that the file uses.
    base: u64,
    /// Mangled names, sorted by address.
    functions: Vec<(Range<u64>, String)>,
}

#[derive(Default)]
pub struct Symbols {
    modules: HashMap<ModuleFile, Option<Names>>,
    /// What could not be resolved, and why.
    pub notes: Vec<String>,
}

impl Symbols {
    /// Resolves return addresses, innermost first.
    pub fn resolve<'a>(
        &mut self,
        stack: impl Iterator<Item = (Option<&'a ModuleFile>, u64)>,
    ) -> Site {
        let mut frames = Vec::new();
        for (module, offset) in stack {
            let bare = Frame {
                module: module.map(|module| module.path.to_string_lossy().into()),
                offset,
                ..Frame::default()
            };
            match module.and_then(|module| self.names(module)) {
                Some(names) => frames.extend(names.frames(bare)),
                None => frames.push(bare),
            }
        }
        Site { frames }
    }

    fn names(&mut self, module: &ModuleFile) -> Option<&Names> {
        let load = || {
            let note =
                |cause| format!("Call sites in {} have no names: {cause}.", module.path.display());
            Names::load(module).map_err(|cause| self.notes.push(note(cause))).ok()
        };
        self.modules.entry(module.clone()).or_insert_with(load).as_ref()
    }
}

impl Names {
    fn load(module: &ModuleFile) -> Result<Self, String> {
        // A log names any path, and opening a pipe would hang.
        if !module.path.is_file() {
            return Err("the file is gone; keep it until the trace is packed".into());
        }
        let bytes = super::frames::Source::map(&module.path).map_err(|error| error.to_string())?;
        let file = object::File::parse(bytes.bytes()).map_err(|error| error.to_string())?;
        let build_id = match file.format() {
            object::BinaryFormat::Pe => Some(crate::wire::pe_build_id(bytes.bytes())),
            _ => file.build_id().ok().flatten().map(Vec::from),
        };
        if build_id.is_some_and(|id| id != module.build_id) {
            return Err("the file has changed since the run; record again".into());
        }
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
            pdb: super::pdb::Pdb::of(&module.path, &file)?,
            base: file.relative_address_base(),
            functions,
        })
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
                let function =
                    frame.function.and_then(|name| Some(name.demangle().ok()?.into_owned()));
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
        if let (Some(outermost), Some((_, name))) = (frames.last_mut(), symbol) {
            // Line tables alone give short names; the symbol has the whole path.
            if outermost
                .function
                .as_ref()
                .is_none_or(|known| !known.contains("::") && name.starts_with("_Z"))
            {
                outermost.function = Some(addr2line::demangle_auto(name.into(), None).into_owned());
            }
        }
        frames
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
