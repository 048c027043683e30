//! Windows. The launcher makes the shim the program's first import, so it starts before any other
//! library, and hooks the functions of each `OpenCL.dll` in place as that is loaded.

mod children;
mod debugger;
mod files;
mod hook;
mod inject;
mod libraries;
mod lifecycle;
mod loaders;
mod machine;
mod modules;
mod payload;
mod stack;
mod system;

pub use files::*;
pub use lifecycle::*;
pub use machine::*;
pub use modules::{keep_loaded, loaded_file, module_of, separate_symbols, symbol};
pub use stack::*;
pub use system::*;

use crate::route::Binding;
use crate::wire::Function;

/// The DLL exports no OpenCL function, so every thunk has its binding.
pub fn export_binding(_: Function, _: usize) -> Option<Binding> {
    None
}

/// Not asked on Windows.
pub fn absent_pages(_start: u64, _bytes: u64) -> Option<[u64; 2]> {
    None
}

/// Not asked on Windows.
pub fn link_rate(_address: [u32; 4]) -> Option<u64> {
    None
}
