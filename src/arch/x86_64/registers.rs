//! The current thread's registers, and single instructions that portable Rust cannot ask for.

use std::arch::x86_64::{_pdep_u64, _pext_u64};
use std::ffi::c_int;

/// How many registers compiled code keeps for its caller: `rbx` and `r12` to `r14`.
pub const CALLEE_SAVED: usize = 4;

/// DWARF's number for `rbp`.
pub const DWARF_FRAME_POINTER: c_int = 6;

#[inline(always)]
pub fn stack_pointer() -> usize {
    let pointer;
    // SAFETY: only reads a register.
    unsafe { std::arch::asm!("mov {}, rsp", out(reg) pointer, options(nomem, nostack, preserves_flags)) };
    pointer
}

/// The thread pointer, which identifies the current thread.
#[inline(always)]
pub fn thread_pointer() -> usize {
    let pointer: usize;
    // SAFETY: the first word of a thread's control block is its own address.
    unsafe { std::arch::asm!("mov {}, fs:[0]", out(reg) pointer, options(nostack, readonly, preserves_flags)) };
    pointer
}

/// The address of the second entry in the current thread's vector of thread-local blocks.
#[inline(always)]
pub fn thread_vector() -> usize {
    let second_entry: usize;
    // SAFETY: the second word of a thread's control block is that pointer.
    unsafe { std::arch::asm!("mov {}, fs:[8]", out(reg) second_entry, options(nostack, readonly, preserves_flags)) };
    second_entry
}

/// Makes a valgrind client request. It returns 0 when the process is not under valgrind.
pub fn valgrind_request(request: usize, first: usize, second: usize) -> usize {
    let words = [request, first, second, 0, 0, 0];
    let mut answer = 0;
    // SAFETY: the rotations add up to two whole turns, and the exchange changes nothing.
    unsafe {
        std::arch::asm!(
            "rol rdi, 3", "rol rdi, 13", "rol rdi, 61", "rol rdi, 51", "xchg rbx, rbx",
            in("rax") words.as_ptr(), inout("rdx") answer, options(nostack),
        );
    }
    answer
}

/// The address of a function that the process may not have, or null.
macro_rules! weak_symbol {
    ($name:literal) => {{
        let address: *const ();
        // SAFETY: the loader fills the entry of a weak symbol with null or its address.
        unsafe {
            std::arch::asm!(
                concat!(".weak ", $name), concat!("mov {}, [rip + ", $name, "@GOTPCREL]"),
                out(reg) address, options(pure, nomem, nostack, preserves_flags),
            );
        }
        address
    }};
}
pub(crate) use weak_symbol;

/// The bits of `x` under `mask`, packed together. `None` if the processor has no instruction for it.
#[inline]
pub fn compress_bits(x: i64, mask: i64) -> Option<i64> {
    // SAFETY: the processor has the instruction.
    is_x86_feature_detected!("bmi2").then(|| unsafe { _pext_u64(x as u64, mask as u64) } as i64)
}

/// The inverse of [`compress_bits`].
#[inline]
pub fn expand_bits(x: i64, mask: i64) -> Option<i64> {
    // SAFETY: as above.
    is_x86_feature_detected!("bmi2").then(|| unsafe { _pdep_u64(x as u64, mask as u64) } as i64)
}
