//! Watching a program run: `sunda step` and `sunda trace`. `docs/data-areas.md` is the user's view.
//!
//! - A tool is installed before the VM starts, and finished once Java has stopped.
//! - It runs on the program's threads, and reaches no safepoint. So it may hold a lock and raw references.
//! - It allocates nothing in the heap, and keeps no object or class alive.
#![forbid(unsafe_code)]

mod destination;
mod output;
pub mod step;
mod text;
pub mod trace;

pub use destination::Destination;
pub use output::Output;

use crate::metadata::Class;

fn is_of_jdk(class: &Class) -> bool {
    class.is_trusted || class.is_privileged
}
