//! Logs each module once, and knows which of its functions belong to a binding.

use super::generation;
use crate::lock;
use crate::log::Fields;
use crate::os::{self, Module};
use crate::process::Process;
use crate::wire::{self, Tag};
use object::{Object, ObjectSymbol};
use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock};

pub struct LoggedModule {
    pub module: Module,
    pub number: u32,
    /// The offsets of the functions that belong to known bindings, read when first needed.
    wrappers: OnceLock<Vec<Range<u64>>>,
}

impl LoggedModule {
    pub fn is_wrapper(&self, address: usize) -> bool {
        let offset = self.module.offset(address);
        wire::is_loader(&self.module.path.to_string_lossy())
            || self
                .wrappers
                .get_or_init(|| wrapper_ranges(&self.module))
                .iter()
                .any(|range| range.contains(&offset))
    }
}

fn wrapper_ranges(module: &Module) -> Vec<Range<u64>> {
    let Some(bytes) = module.file() else { return Vec::new() };
    let Ok(file) = object::File::parse(&*bytes) else { return Vec::new() };
    let base = file.relative_address_base();
    let functions = file
        .symbols()
        .chain(file.dynamic_symbols())
        .filter(|symbol| symbol.kind() == object::SymbolKind::Text && !symbol.is_undefined());
    let mut starts: Vec<_> = functions
        .map(|symbol| {
            (
                symbol.address().wrapping_sub(base),
                symbol.size(),
                symbol.name().is_ok_and(wire::is_wrapper_symbol),
            )
        })
        .collect();
    #[cfg(windows)]
    os::separate_symbols(module, &file, |start, name| {
        starts.push((start, 0, wire::is_wrapper_symbol(name)));
    });
    starts.sort_unstable();
    let wrappers = starts.iter().enumerate().filter(|(_, symbol)| symbol.2);
    wrappers
        .map(|(index, &(start, size, _))| match (size, starts.get(index + 1)) {
            // COFF symbols have no size.
            (0, Some(next)) => start..next.0,
            _ => start..start + size,
        })
        .collect()
}

/// Each module that has been logged, with the latest generation in which it was seen loaded.
#[derive(Default)]
pub struct Modules(Mutex<Vec<(Arc<LoggedModule>, u32)>>);

impl Modules {
    /// The module that holds an address. Code that was made at run time has none.
    pub fn holding(&self, address: usize, process: &Process) -> Option<Arc<LoggedModule>> {
        let generation = generation();
        let all = lock(&self.0);
        let mut loaded = all.iter().filter(|(_, seen)| *seen == generation);
        if let Some((logged, _)) = loaded.find(|it| it.0.module.addresses.contains(&address)) {
            return Some(logged.clone());
        }
        // The system's loader has a lock of its own, and holds it while constructors call OpenCL.
        let is_first = all.is_empty();
        drop(all);
        let module = os::module_of(address)?;
        process.sites.python.look_for(&module, is_first, process);

        let mut all = lock(&self.0);
        if let Some((logged, seen)) = all.iter_mut().find(|it| it.0.module == module) {
            *seen = generation;
            return Some(logged.clone());
        }
        let number = process.sites.next_code_number();
        let (path, stamp) = os::loaded_file(&module);
        let path = path.as_os_str().as_encoded_bytes();
        let bound = Fields::bound(5, path.len() + module.build_id.len());
        process.sink.note(Tag::Module, bound, |fields| {
            fields.number(number.into());
            fields.text(Some(path));
            fields.text(Some(&module.build_id));
            stamp.into_iter().flatten().for_each(|number| fields.number(number));
        });
        let logged = Arc::new(LoggedModule { module, number, wrappers: OnceLock::new() });
        all.push((logged.clone(), generation));
        Some(logged)
    }
}
