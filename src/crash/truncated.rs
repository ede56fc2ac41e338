//! `SIGBUS` in Java code: `Unsafe` has touched a mapped file past its end.
//!
//! The access is stepped over, and the thread throws `InternalError` at its next poll. That needs no record of where
//! such accesses are, and leaves the mapping as it is for other threads.

use crate::settings::jdk;
use crate::source::Loaded;
use crate::thread::Thread;
use libc::{REG_RIP, REG_RSP, siginfo_t, ucontext_t};
use yaxpeax_x86::amd64::InstDecoder;

/// Whether the fault was one of those, and `context` now goes on after it.
pub fn recover(thread: &Thread, info: &siginfo_t, context: &mut ucontext_t) -> bool {
    const LONGEST_INSTRUCTION: usize = 15;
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
    let registers = &mut context.uc_mcontext.gregs;
    let (pc, own) = (registers[REG_RIP as usize] as usize, (recover as *const ()).addr());
    // SAFETY: the word at the stack pointer is in the stack.
    let caller = unsafe { (registers[REG_RSP as usize] as *const usize).read() };
    if Loaded::holds(pc) && !Loaded::is_same(pc, own) && Loaded::is_same(caller, own) {
        // `memmove` and its like have no frame. Returning from one saves a fault for each word that is left.
        registers[REG_RIP as usize] = caller as i64;
        registers[REG_RSP as usize] += 8;
    } else {
        // SAFETY: the search ends at the last byte of an instruction that the processor has read.
        let bytes = |length| unsafe { std::slice::from_raw_parts(pc as *const u8, length) };
        let length =
            (1..=LONGEST_INSTRUCTION).find(|&length| InstDecoder::default().decode_slice(bytes(length)).is_ok());
        let Some(length) = length else { return false };
        registers[REG_RIP as usize] += length as i64;
    }
    thread.note_unsafe_fault();
    true
}
