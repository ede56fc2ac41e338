//! The `sunda` launcher.
//!
//! Rust's own entry point would ignore `SIGPIPE`, which child processes inherit, and install a `SIGSEGV` handler,
//! for which it reads `/proc/self/maps`. A VM wants neither.
#![no_main]

use std::env;
use std::ffi::c_int;

#[global_allocator]
static ALLOCATOR: sunda::internal::Allocator = sunda::internal::Allocator;

#[unsafe(no_mangle)]
extern "C" fn main() -> c_int {
    if let Some(preload) = env::var_os(sunda::internal::PRELOAD_FOR_CHILDREN) {
        // SAFETY: the process has only just started, and has one thread.
        unsafe {
            env::remove_var(sunda::internal::PRELOAD_FOR_CHILDREN);
            if preload.is_empty() { env::remove_var("LD_PRELOAD") } else { env::set_var("LD_PRELOAD", preload) }
        }
    }
    std::process::exit(sunda::internal::twin::run().unwrap_or_else(|| sunda::internal::main(env::args_os().collect())))
}
