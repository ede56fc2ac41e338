//! The `sunda` launcher.
//!
//! Rust's own entry point would ignore `SIGPIPE`, which child processes inherit, and install a `SIGSEGV` handler,
//! for which it reads `/proc/self/maps`. A VM wants neither.
#![no_main]

use std::ffi::c_int;

#[global_allocator]
static ALLOCATOR: sunda::internal::Allocator = sunda::internal::Allocator;

#[unsafe(no_mangle)]
extern "C" fn main() -> c_int {
    std::process::exit(
        sunda::internal::twin::run().unwrap_or_else(|| sunda::internal::main(std::env::args_os().collect())),
    )
}
