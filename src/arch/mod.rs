//! Machine code and operating-system calls: x86-64 Linux.

#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
compile_error!("Sunda runs on x86-64 Linux only");

pub mod code_space;
mod executable;
pub mod limits;
pub mod membarrier;
pub mod memcheck;
mod memory;
mod plain_thread;
pub mod stack;
mod unwind;
mod x86_64;

pub use memory::{PAGE, Region, Reservation, populate, populate_ahead, prepare_malloc, release};
pub use plain_thread::start_plain_thread;
pub use unwind::{personality, stop_cpp_exceptions};
pub use x86_64::*;

/// Keeps the branch around it from becoming a conditional move, which would make what follows wait for the condition.
#[inline(always)]
pub fn keep_branch() {
    // SAFETY: no instructions.
    unsafe { std::arch::asm!("", options(nomem, nostack, preserves_flags)) };
}

/// Hides a value from the optimizer. `black_box` would put it on the stack, which prevents tail calls.
#[inline(always)]
pub fn opaque(mut value: usize) -> usize {
    // SAFETY: no instructions.
    unsafe { std::arch::asm!("/* {} */", inout(reg) value, options(pure, nomem, nostack, preserves_flags)) };
    value
}
