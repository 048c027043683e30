//! Linux, with glibc.

mod deepbind;
mod dlsym;
mod ends;
mod exports;
mod files;
mod frame_rule;
mod layers;
mod lifecycle;
mod loader_tables;
mod machine;
mod memory;
mod modules;
mod origin;
mod privilege;
mod stack;
mod stat;
mod system;
mod tables;
mod tail;
mod transfers;
mod unfollowed;
mod unwind;

pub use exports::export_binding;
pub use files::*;
pub use frame_rule::function_at;
pub use layers::restore_layer_list;
pub use lifecycle::*;
pub use machine::*;
pub use memory::Memory;
pub use modules::{keep_loaded, loaded_file, module_of, symbol};
pub use origin::origin;
pub use stack::*;
pub use system::*;
pub use tail::Tail;
pub use transfers::*;
pub use unwind::{Trail, Unwinder};
