//! Gives each distinct call stack a number, and logs each node of their prefix tree once.

use crate::lock;
use crate::log::{Fields, Sink};
use crate::os::{self, Module};
use crate::thread::Thread;
use crate::wire::{self, Action, Function, Role, Tag};
use object::{Object, ObjectSymbol};
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

/// Enough to get from the deepest known wrapper to the user's line.
const PAST_WRAPPERS: usize = 8;
const WHOLE_STACK: usize = 64;

/// Counts unloaded libraries: after one, an address may mean something else.
static GENERATION: AtomicU32 = AtomicU32::new(0);

pub fn library_unloaded() {
    GENERATION.fetch_add(1, Relaxed);
}

#[inline(always)]
pub fn generation() -> u32 {
    GENERATION.load(Relaxed)
}

/// Whether a function's calls get their whole stacks even if they succeed. Queries, setters and
/// counts of references are too cheap and too many for that.
#[inline(always)]
pub fn has_whole_stack(function: Function) -> bool {
    match function.action() {
        // Some drivers compile when they are asked for a program's binaries.
        Action::Query => function == Function::clGetProgramInfo,
        Action::Lookup | Action::Retain | Action::Release => false,
        Action::Other => {
            function.position(Role::Index).is_none() && function != Function::clSetKernelExecInfo
        }
        _ => true,
    }
}

#[derive(Clone, Copy, Default)]
struct Cached {
    address: usize,
    generation: u32,
    site: u32,
    /// How many frames to unwind for each call from here; 0 if the address is enough.
    unwind: u8,
}

/// A thread's recent return addresses.
pub struct Cache(Box<[Cached]>);

impl Default for Cache {
    fn default() -> Self {
        // Made on the heap, since the thread's stack may be tiny.
        Self(vec![Cached::default(); 256].into())
    }
}

impl Thread {
    /// The site of a call that returns to `address`.
    #[inline(always)]
    pub fn site(&mut self, address: usize) -> u32 {
        let slot = address.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56;
        let cached = &self.sites.0[slot];
        if cached.address == address && cached.generation == generation() && cached.unwind == 0 {
            return cached.site;
        }
        self.uncached_site(slot, address)
    }

    #[cold]
    #[inline(never)]
    fn uncached_site(&mut self, slot: usize, address: usize) -> u32 {
        let _errno = os::Errno::keep();
        let (process, generation) = (self.process, generation());
        let cached = &mut self.sites.0[slot];
        if cached.address != address || cached.generation != generation {
            let known = process.sites.number(&[address], &process.sink);
            let unwind = match known.in_wrapper {
                _ if process.settings.full_stacks => WHOLE_STACK,
                true => PAST_WRAPPERS,
                false => 0,
            };
            *cached = Cached { address, generation, site: known.site, unwind: unwind as u8 };
        }
        match cached.unwind.into() {
            0 => cached.site,
            frames => self.unwound_site(address, frames),
        }
    }

    /// The site with the whole stack of a call that returns to `address`.
    #[cold]
    pub fn whole_site(&mut self, address: usize) -> u32 {
        let _errno = os::Errno::keep();
        self.unwound_site(address, WHOLE_STACK)
    }

    fn unwound_site(&mut self, address: usize, frames: usize) -> u32 {
        let mut stack = [address; WHOLE_STACK];
        let found = os::unwind_from(address, &mut stack[..frames]).max(1);
        self.process.sites.number(&stack[..found], &self.process.sink).site
    }
}

struct LoggedModule {
    module: Module,
    number: u64,
    /// The offsets of the functions that belong to known bindings, read when first needed.
    wrappers: std::sync::OnceLock<Vec<Range<u64>>>,
}

impl LoggedModule {
    fn is_wrapper(&self, address: usize) -> bool {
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

#[derive(Clone, Copy)]
struct KnownSite {
    site: u32,
    in_wrapper: bool,
}

/// A module's number plus one, or 0 for none, and a return address there.
type Location = [u64; 2];

/// The stacks that have been logged.
#[derive(Default)]
struct Tree {
    /// Each node's number, by its caller's and its location. The root is 0.
    nodes: BTreeMap<(u32, Location), u32>,
    /// By node. They count apart from the nodes, so that they stay short in records.
    sites: BTreeMap<u32, u32>,
}

impl Tree {
    /// The site with this stack, outermost first.
    fn site(&mut self, mut stack: &[Location], sink: &Sink) -> u32 {
        let mut known = 0;
        while let Some(&callee) = stack.first().and_then(|&it| self.nodes.get(&(known, it))) {
            (known, stack) = (callee, &stack[1..]);
        }
        let first_new = self.nodes.len() as u32 + 1;
        let innermost = stack.iter().zip(first_new..).fold(known, |caller, (&location, node)| {
            self.nodes.insert((caller, location), node);
            node
        });
        let site = self.sites.len() as u32;
        *self.sites.entry(innermost).or_insert_with(|| {
            sink.note(Tag::Site, Fields::bound(3 + 2 * stack.len(), 0), |fields| {
                let head = [site, known, first_new].map(u64::from);
                head.iter().chain(stack.as_flattened()).for_each(|&number| fields.number(number));
            });
            site
        })
    }
}

#[derive(Default)]
struct Tables {
    generation: u32,
    by_address: BTreeMap<Vec<usize>, KnownSite>,
    /// Outlives a generation, so that unloading a library does not log every site again.
    tree: Tree,
    modules: Vec<Arc<LoggedModule>>,
}

#[derive(Default)]
pub struct Sites(Mutex<Tables>);

impl Sites {
    fn number(&self, stack: &[usize], sink: &Sink) -> KnownSite {
        let generation = generation();
        let mut tables = lock(&self.0);
        if std::mem::replace(&mut tables.generation, generation) != generation {
            tables.by_address.clear();
        }
        if let Some(&known) = tables.by_address.get(stack) {
            return known;
        }
        // The system's loader has a lock of its own, and holds it while constructors call OpenCL.
        drop(tables);
        let modules: Vec<_> = stack
            .iter()
            .map(|&address| Some(self.log_module(os::module_of(address)?, sink)))
            .collect();
        let in_wrapper = matches!(&modules[..], [Some(only)] if only.is_wrapper(stack[0]));
        let locations = stack.iter().zip(&modules).map(|(&address, logged)| match logged {
            Some(logged) => [logged.number + 1, logged.module.offset(address)],
            None => [0, address as u64],
        });
        let locations = Vec::from_iter(locations.rev());

        let mut tables = lock(&self.0);
        let site = tables.tree.site(&locations, sink);
        let known = KnownSite { site, in_wrapper };
        tables.by_address.insert(stack.into(), known);
        known
    }

    fn log_module(&self, module: Module, sink: &Sink) -> Arc<LoggedModule> {
        let modules = &mut lock(&self.0).modules;
        if let Some(logged) = modules.iter().find(|logged| logged.module == module) {
            return logged.clone();
        }
        let number = modules.len() as u64;
        let (path, stamp) = os::loaded_file(&module);
        let path = path.as_os_str().as_encoded_bytes();
        sink.note(Tag::Module, Fields::bound(5, path.len() + module.build_id.len()), |fields| {
            fields.number(number);
            fields.text(Some(path));
            fields.text(Some(&module.build_id));
            stamp.into_iter().flatten().for_each(|number| fields.number(number));
        });
        let logged = Arc::new(LoggedModule { module, number, wrappers: Default::default() });
        modules.push(logged.clone());
        logged
    }
}
