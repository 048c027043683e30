//! The stacks of all threads as one prefix tree, each node of which is logged once.

use super::modules::Modules;
use super::python::{self, Codes, Python};
use crate::log::{Fields, Sink};
use crate::process::Process;
use crate::wire::Tag;
use crate::{lock, os};
use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// The number of a module or of Python code plus one, or 0 for neither, and an offset there.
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

/// A frame, and where its function begins.
struct Located {
    location: Location,
    function: Location,
}

/// Recursion would give every path through it a stack of its own. So each function keeps only its
/// two innermost frames and its outermost.
fn fold_recursion(stack: &mut Vec<Located>) {
    let mut counts = BTreeMap::<Location, [usize; 2]>::new();
    stack.iter().for_each(|frame| counts.entry(frame.function).or_default()[1] += 1);
    stack.retain(|frame| {
        let [passed, all] = counts.entry(frame.function).or_default();
        *passed += 1;
        *passed <= 2 || passed == all
    });
}

/// What the threads of a process share.
#[derive(Default)]
pub struct Sites {
    /// Outlives a generation, so that unloading a library does not log every site again.
    tree: Mutex<Tree>,
    modules: Modules,
    pub(super) python: Python,
    pub(super) codes: Codes,
    numbered: AtomicU32,
}

impl Sites {
    /// Modules and Python's code objects are counted together.
    pub(super) fn next_code_number(&self) -> u32 {
        self.numbered.fetch_add(1, Relaxed)
    }

    pub(super) fn is_in_wrapper(&self, address: usize, process: &Process) -> bool {
        self.modules.holding(address, process).is_some_and(|module| module.is_wrapper(address))
    }

    pub(super) fn log_modules(&self, addresses: &[usize], process: &Process) {
        addresses.iter().for_each(|&address| drop(self.modules.holding(address, process)));
    }

    /// The site for these return addresses, called from these Python frames; both innermost first.
    pub(super) fn number(&self, native: &[usize], python: &[usize], process: &Process) -> u32 {
        // The shim's own frames stand between a callback and the call that runs it.
        let native = native.iter().filter(|&&address| !os::is_ours(address)).map(|&address| {
            let location = match self.modules.holding(address, process) {
                Some(logged) => [u64::from(logged.number) + 1, logged.module.offset(address)],
                None => [0, address as u64],
            };
            let function = os::function_at(address.wrapping_sub(1)).map_or(address, |it| it.start);
            Located { location, function: [0, function as u64] }
        });
        let python = python.iter().map(|&word| {
            let (code, offset) = python::unpack(word);
            Located { location: [code + 1, offset], function: [code + 1, 0] }
        });
        let mut stack = Vec::from_iter(native.chain(python));
        if !process.settings.full_stacks {
            fold_recursion(&mut stack);
        }
        let locations = Vec::from_iter(stack.iter().rev().map(|frame| frame.location));
        lock(&self.tree).site(&locations, &process.sink)
    }
}
