//! The `sunda` launcher.
//!
//! Rust's own entry point would ignore `SIGPIPE`, which child processes inherit, and install a `SIGSEGV` handler,
//! for which it reads `/proc/self/maps`. A VM wants neither.
#![no_main]

use std::env;
use std::ffi::{OsStr, c_int};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::process::Command;

#[global_allocator]
static ALLOCATOR: sunda::internal::Allocator = sunda::internal::Allocator;

#[unsafe(no_mangle)]
extern "C" fn main() -> c_int {
    if let Some(sanitizers) = env::var_os(sunda::internal::SANITIZERS) {
        // SAFETY: the process has only just started.
        unsafe { keep_to_this_process(&sanitizers) };
    }
    std::process::exit(
        sunda::internal::own_libjvm::run().unwrap_or_else(|| sunda::internal::main(env::args_os().collect())),
    )
}

/// Removes `sanitizers` from `LD_PRELOAD`, so that child processes do not inherit them. If they are not there, a test
/// has started this process, and it re-executes itself with them.
///
/// # Safety
/// The process has one thread.
unsafe fn keep_to_this_process(sanitizers: &OsStr) {
    const PRELOAD: &str = "LD_PRELOAD";
    let preload = env::var_os(PRELOAD).unwrap_or_default();
    // SAFETY: no other thread reads the environment.
    unsafe {
        match preload.as_bytes().strip_prefix(sanitizers.as_bytes()) {
            Some([] | [b':']) => env::remove_var(PRELOAD),
            Some([b':', rest @ ..]) => env::set_var(PRELOAD, OsStr::from_bytes(rest)),
            // The loader drops the variable for a privileged program.
            _ if libc::getauxval(libc::AT_SECURE) != 0 => {}
            _ => {
                let mut words = env::args_os();
                let all = [sanitizers, &preload].join(OsStr::new(":"));
                let mut again = Command::new(env::current_exe().unwrap_or_default());
                let error = again.arg0(words.next().unwrap_or_default()).args(words).env(PRELOAD, all).exec();
                eprintln!("warning: cannot start again with {}: {error}", sanitizers.display());
            }
        }
    }
}
