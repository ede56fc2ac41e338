//! Keeps a C++ exception from unwinding through Java.

use std::ffi::c_int;

/// Sets the personality routine of the function that this is inlined into, at no run-time cost. The search for a C++
/// handler then fails at that function, so the exception is reported as uncaught while the frames that threw it still
/// exist. As a side effect, a panic does not drop that function's locals.
#[inline(always)]
pub fn stop_cpp_exceptions() {
    // SAFETY: no instructions. The directive names the routine in the function's call-frame information.
    unsafe { std::arch::asm!(".cfi_personality 0x1b, {}", sym personality, options(nomem, nostack, preserves_flags)) };
}

/// The personality routine. A function in assembly names it with `.cfi_personality`.
pub extern "C" fn personality(_version: c_int, actions: c_int, class: u64) -> c_int {
    const SEARCH_PHASE: c_int = 1;
    const FATAL_PHASE1_ERROR: c_int = 3;
    const CONTINUE_UNWIND: c_int = 8;
    let is_cpp = class.to_be_bytes()[4..7] == *b"C++";
    if actions & SEARCH_PHASE != 0 && is_cpp { FATAL_PHASE1_ERROR } else { CONTINUE_UNWIND }
}
