//! The door of linked programs and plug-ins: the preloaded shim exports the loader's names.
//! They carry no version, since only unversioned exports interpose versioned ones.

use super::attach::is_attached;
use super::dlsym::find;
use super::modules::{Opened, module_of};
use crate::route::{Binding, Route};
use crate::wire::{self, Function};
use crate::{arch, os, sites};
use std::cell::Cell;

macro_rules! export {
    (slot $name:ident) => {
        #[unsafe(no_mangle)]
        #[unsafe(naked)]
        unsafe extern "C" fn $name() {
            arch::enter_binding!(Function::$name as usize)
        }
    };
    ($linkage:ident $name:ident) => {};
}

macro_rules! exports {
    ($($linkage:ident $name:ident: $action:ident $([$what:ident])? $(+ $mark:ident)? ($($arguments:tt)*);)*) => {
        $(export!($linkage $name);)*
    };
}
wire::api!(exports);

/// What the dynamic linker would have given `caller` for a name, had the shim not been there:
/// the next global definition, else one among the caller's own dependencies.
pub(super) fn without_us(caller: Option<&Opened>, function: Function) -> usize {
    // A shim that was opened late has the global definitions before it.
    let others = if is_attached() { libc::RTLD_DEFAULT } else { libc::RTLD_NEXT };
    match (find(others, function), caller) {
        (0, Some(caller)) => find(caller.0, function),
        (global, _) => global,
    }
}

/// A calling module's addresses, the generation in which they meant it, and its loader.
type Recent = Option<(usize, usize, u32, &'static Route)>;

thread_local! {
    static RECENT: [Cell<Recent>; 4] = const { [const { Cell::new(None) }; 4] };
}

fn binding_in(route: &'static Route, function: Function) -> Option<Binding> {
    Some(Binding { function, target: route.target(function)?, route })
}

/// Where an exported function leads, for the module that called it. Each call of a plug-in asks.
#[inline(always)]
pub fn export_binding(function: Function, caller: usize) -> Option<Binding> {
    let generation = sites::unload_count();
    let covers = |&(start, end, then, _): &(_, _, _, _)| {
        (start..end).contains(&caller) && then == generation
    };
    let known = RECENT.with(|recent| recent.iter().find_map(|it| it.get().filter(covers)));
    let binding = known.and_then(|entry| binding_in(entry.3, function));
    binding.or_else(|| find_binding(function, caller, generation))
}

#[cold]
#[inline(never)]
fn find_binding(function: Function, caller: usize, generation: u32) -> Option<Binding> {
    let through = |route| binding_in(route, function);
    let _errno = os::Errno::keep();
    let opened = Opened::holding(caller, 0);
    let own = Route::new(|function| without_us(opened.as_ref(), function));
    // After a tail call, the return address is in a module that may know no loader.
    let binding = through(own).or_else(|| Route::all().find_map(through))?;
    if find(libc::RTLD_NEXT, Function::clGetEventInfo) != 0 {
        // A global loader serves every caller alike.
        for &function in
            Function::ALL.iter().filter(|&&function| find(libc::RTLD_NEXT, function) != 0)
        {
            own.target(function).inspect(|&target| {
                Binding { function, target, route: own }.install(function as usize)
            });
        }
    } else if let Some(module) = module_of(caller) {
        let newest =
            Some((module.addresses.start, module.addresses.end, generation, binding.route));
        RECENT.with(|recent| recent.iter().fold(newest, |entry, place| place.replace(entry)));
    }
    Some(binding)
}
