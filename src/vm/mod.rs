//! Boot, shutdown, and the wiring of the VM's parts.

mod request;

pub use request::{Mode, Program, Request, Stream, Task};

use crate::options::Options;

/// Starts a VM, carries out `request`, and returns the process's exit status.
pub fn launch(_options: Options, _request: Request) -> i32 {
    eprintln!("Error: Sunda's VM is not built");
    1
}
