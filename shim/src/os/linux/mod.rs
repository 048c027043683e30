//! Linux, with glibc.

mod deepbind;
mod dlsym;
mod ends;
mod exports;
mod files;
mod lifecycle;
mod modules;
mod system;
mod tables;

pub use exports::export_binding;
pub use files::*;
pub use lifecycle::*;
pub use modules::{keep_loaded, loaded_file, module_of, unwind_from};
pub use system::*;
