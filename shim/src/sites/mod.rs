//! Gives each distinct call stack a number. A thread that has seen a stack before takes no lock.

mod modules;
mod python;
mod shortcuts;
mod tree;
mod unloads;

pub use python::note_start_folder;
pub use tree::Sites;
#[cfg(windows)]
pub use unloads::library_unloaded;
#[cfg(unix)]
pub use unloads::{forget_unloading, unload_count, while_unloading};

use crate::arch::Frame;
use crate::os;
use crate::thread::Thread;
use crate::word_map::{WordMap, hash, scatter};
use shortcuts::{Shortcuts, Vacancy};
use std::ops::Range;
use unloads::generation;

/// Enough to get from the deepest known wrapper to the user's line.
const PAST_WRAPPERS: usize = 8;
/// The most native frames of a stack, and the most Python frames.
const WHOLE_STACK: usize = 512;
/// A thread forgets its stacks when they take more words than this.
const MOST_CACHED: usize = 1 << 18;

#[derive(Clone, Copy, Default)]
struct CachedAddress {
    address: usize,
    generation: u32,
    site: u32,
    /// How many frames to unwind for each call from here; 0 if the address is enough.
    unwind: u16,
}

/// The stacks that a thread has seen. Each is its Python frames, a 0, and its return addresses.
#[derive(Default)]
struct CachedStacks {
    generation: u32,
    words: Vec<usize>,
    /// Each stack's part of the words, and its site.
    by_hash: WordMap<(Range<usize>, u32)>,
}

/// What a thread knows of its own calls' places.
pub struct Cache {
    addresses: Box<[CachedAddress]>,
    stacks: CachedStacks,
    shortcuts: Shortcuts,
    /// The stack of the call at hand.
    current: Vec<usize>,
    unwinder: os::Unwinder,
    codes: python::RecentCodes,
}

impl Default for Cache {
    fn default() -> Self {
        // Made on the heap, since the thread's stack may be tiny.
        let addresses = vec![CachedAddress::default(); 256].into();
        let (stacks, shortcuts, current, unwinder, codes) = Default::default();
        Self { addresses, stacks, shortcuts, current, unwinder, codes }
    }
}

impl Thread {
    /// The site of a call for which the return address is usually enough.
    #[inline(always)]
    pub fn site(&mut self, call: Frame) -> u32 {
        let address = call.return_address();
        let slot = scatter(address) >> 56;
        let cached = &self.sites.addresses[slot];
        if cached.address == address && cached.generation == generation() && cached.unwind == 0 {
            return cached.site;
        }
        self.uncached_site(slot, call)
    }

    #[cold]
    #[inline(never)]
    fn uncached_site(&mut self, slot: usize, call: Frame) -> u32 {
        let _errno = os::Errno::keep();
        let (process, generation, address) = (self.process, generation(), call.return_address());
        let cached = &mut self.sites.addresses[slot];
        if cached.address != address || cached.generation != generation {
            let (site, unwind) = if process.settings.full_stacks {
                (0, WHOLE_STACK)
            } else if process.sites.is_in_wrapper(address, process) {
                (0, PAST_WRAPPERS)
            } else {
                (process.sites.number(&[address], &[], process), 0)
            };
            *cached = CachedAddress { address, generation, site, unwind: unwind as u16 };
        }
        match cached.unwind.into() {
            0 => cached.site,
            frames => self.unwound_site(call, frames),
        }
    }

    /// The site with the whole stack of a call.
    #[inline(always)]
    pub fn whole_site(&mut self, call: Frame) -> u32 {
        self.unwound_site(call, WHOLE_STACK)
    }

    #[inline(never)]
    fn unwound_site(&mut self, call: Frame, most: usize) -> u32 {
        let _errno = os::Errno::keep();
        let (process, generation) = (self.process, generation());
        let Cache { stacks, shortcuts, current, unwinder, codes, .. } = &mut self.sites;
        if stacks.generation != generation {
            *stacks = CachedStacks { generation, ..Default::default() };
            *shortcuts = Shortcuts::default();
            unwinder.forget_code();
        }
        let knew_python = process.sites.python.is_found();
        current.clear();
        let interpreter = match most {
            WHOLE_STACK => codes.read_frames(process, self.memory, current).unwrap_or_default(),
            _ => 0..0,
        };
        let origin = [most, call.return_address(), call.stack_address()];
        current.extend(origin);
        let vacancy = match shortcuts.find(current, call) {
            Ok(site) => return site,
            Err(vacancy) => vacancy,
        };
        current.truncate(current.len() - origin.len());
        self.walked_site(call, origin, interpreter, vacancy, knew_python)
    }

    /// The same for a stack that has no shortcut. `current` holds its Python frames.
    #[inline(never)]
    fn walked_site(
        &mut self,
        call: Frame,
        origin @ [most, ..]: [usize; 3],
        interpreter: Range<usize>,
        vacancy: Option<Vacancy>,
        knew_python: bool,
    ) -> u32 {
        let process = self.process;
        let Cache { stacks, shortcuts, current, unwinder, .. } = &mut self.sites;
        let python_frames = current.len();
        current.push(0);
        let limit = current.len() + most;
        unwinder.walk(call, self.memory, |address| {
            !interpreter.contains(&address) && {
                current.push(address);
                current.len() < limit
            }
        });

        let (python, native) = (&current[..python_frames], &current[python_frames + 1..]);
        let hash = hash(current);
        if let Some(&(ref words, site)) = stacks.by_hash.get(hash)
            && stacks.words[words.clone()] == **current
        {
            // Only now, since many a stack comes just once.
            if let Some(vacancy) = vacancy
                && let Some(trail) = unwinder.trail()
            {
                shortcuts.insert(vacancy, &[python, &origin].concat(), trail, site);
            }
            return site;
        }
        if !knew_python {
            // This may be the first stack that passes through an interpreter.
            process.sites.log_modules(native, process);
            if process.sites.python.is_found() {
                return self.unwound_site(call, most);
            }
        }
        let site = process.sites.number(native, python, process);
        stacks.insert(hash, current, site);
        site
    }
}

impl CachedStacks {
    fn insert(&mut self, hash: usize, stack: &[usize], site: u32) {
        if self.words.len() + stack.len() > MOST_CACHED {
            *self = Self { generation: self.generation, ..Self::default() };
        }
        let start = self.words.len();
        self.words.extend(stack);
        self.by_hash.insert(hash, (start..self.words.len(), site));
    }
}
