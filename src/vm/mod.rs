//! Boot, and the wiring of the VM's parts, for the launcher, for hosts of `libjvm.so` and for Rust programs.

mod boot;
pub mod cache;
mod host;
mod launch;
pub mod own_libjvm;
mod request;
mod watch;

pub use boot::{StartError, start};
pub use host::serve_as_libjvm;
pub use launch::launch;
pub use request::{Mode, Program, Request, Stream, Task};
