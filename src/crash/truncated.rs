//! `SIGBUS` in Java code: `Unsafe` has touched a mapped file past its end.
//!
//! The faulting instruction is skipped, and the thread throws `InternalError` at its next poll. That needs no table of
//! such accesses, and leaves the mapping as it is for other threads.

use crate::arch::signal;
use crate::settings::jdk;
use crate::source::Loaded;
use crate::thread::Thread;
use libc::{siginfo_t, ucontext_t};

/// If the fault is of that kind, advances `context` past it and returns true.
pub fn recover(thread: &Thread, info: &siginfo_t, context: &mut ucontext_t) -> bool {
    // SAFETY: it is a plain number, whichever the signal.
    let address = unsafe { info.si_addr() }.addr();
    let is_programs_memory =
        || !Loaded::holds(address) && !jdk().image.bytes().as_ptr_range().contains(&(address as *const u8));
    if (info.si_signo, info.si_code) != (libc::SIGBUS, libc::BUS_ADRERR)
        || thread.is_in_native()
        || !is_programs_memory()
    {
        return false;
    }
    let pc = signal::pc(context);
    let own = (recover as *const ()).addr();
    // SAFETY: the word at the stack pointer is in the stack.
    let caller = unsafe { signal::return_address(context) };
    if Loaded::holds(pc) && !Loaded::is_same(pc, own) && Loaded::is_same(caller, own) {
        // `memmove` and its like have no frame, so simulate a return from it.
        // That saves a fault for each remaining word.
        signal::return_to(context, caller);
    } else {
        // SAFETY: the instruction has faulted on its data, so the processor has read it.
        if !unsafe { signal::skip_instruction(context) } {
            return false;
        }
    }
    thread.note_unsafe_fault();
    true
}
