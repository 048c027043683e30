//! Where calls go. A route is one loader's functions; a binding ties a thunk to one of them.
//! Both are only ever added to and take no lock, so they stay sound in a forked child.

use crate::arch::{self, THUNKS};
use crate::os;
use crate::wire::{Function, Notice};
use std::ptr::null_mut;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use std::sync::atomic::{AtomicPtr, AtomicUsize};

/// The address of each function in one loader; 0 where it has none.
#[derive(PartialEq)]
pub struct Route([usize; Function::COUNT]);

struct Node {
    route: Route,
    older: *const Node,
}

static ROUTES: AtomicPtr<Node> = AtomicPtr::new(null_mut());

impl Route {
    /// The route whose functions `find` gives. Their libraries stay loaded from now on, since
    /// events are still queried through them after the program has closed its loader.
    pub fn new(mut find: impl FnMut(Function) -> usize) -> &'static Self {
        let route = Self(std::array::from_fn(|index| {
            let function = Function::ALL[index];
            if function.signature().in_dispatch_table { find(function) } else { 0 }
        }));
        if let Some(same) = Self::all().find(|other| **other == route) {
            return same;
        }
        os::keep_loaded(route.0.iter().copied().filter(|&address| address != 0));
        let node = Box::leak(Box::new(Node { route, older: null_mut() }));
        let _ = ROUTES.fetch_update(AcqRel, Acquire, |newest| {
            node.older = newest;
            Some(&raw mut *node)
        });
        &node.route
    }

    /// Every route so far, newest first.
    pub fn all() -> impl Iterator<Item = &'static Self> {
        // SAFETY: entries are leaked, and complete before they are published.
        let follow = |node: *const Node| unsafe { node.as_ref() };
        std::iter::successors(follow(ROUTES.load(Acquire)), move |node| follow(node.older))
            .map(|node| &node.route)
    }

    #[inline(always)]
    pub fn target(&self, function: Function) -> Option<usize> {
        Some(self.0[function as usize]).filter(|&address| address != 0)
    }
}

#[derive(Clone, Copy)]
pub struct Binding {
    pub function: Function,
    /// The real function.
    pub target: usize,
    /// What our own queries about the call's objects go through.
    pub route: &'static Route,
}

/// The first `Function::COUNT` are the exports', and stay empty while each caller has its own.
static BINDINGS: [AtomicPtr<Binding>; THUNKS] = [const { AtomicPtr::new(null_mut()) }; THUNKS];
static USED: AtomicUsize = AtomicUsize::new(Function::COUNT);

impl Binding {
    #[inline(always)]
    pub fn numbered(number: usize) -> Option<&'static Self> {
        // SAFETY: entries are leaked, and complete before they are published.
        unsafe { BINDINGS[number % THUNKS].load(Acquire).as_ref() }
    }

    /// Sends every later call of a thunk here.
    pub fn install(self, number: usize) {
        BINDINGS[number].store(crate::leak_reachable(self), Release);
    }
}

/// The number of a thunk that has no binding yet, if any is left.
pub fn reserve() -> Option<usize> {
    Some(USED.fetch_add(1, AcqRel)).filter(|&number| number < THUNKS)
}

/// An address that records a call and forwards it to `target`.
pub fn bind(function: Function, target: usize, route: &'static Route) -> usize {
    if target == 0 || (arch::thunk(0)..arch::thunk(THUNKS)).contains(&target) {
        return target;
    }
    let same = |number: &usize| {
        Binding::numbered(*number).is_some_and(|other| {
            other.function == function && other.target == target && std::ptr::eq(other.route, route)
        })
    };
    if let Some(number) = (Function::COUNT..USED.load(Acquire).min(THUNKS)).find(same) {
        return arch::thunk(number);
    }
    let Some(number) = reserve() else {
        crate::process::get().notice(Notice::TooManyEntryPoints, &[&function.name(), &THUNKS]);
        return target;
    };
    Binding { function, target, route }.install(number);
    arch::thunk(number)
}
