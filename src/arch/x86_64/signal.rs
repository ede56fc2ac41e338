//! The registers of a thread that a signal has interrupted.

use libc::{REG_ERR, REG_RBP, REG_RIP, REG_RSP, ucontext_t};
use std::ffi::c_int;
use yaxpeax_x86::amd64::InstDecoder;

fn register(context: &ucontext_t, index: c_int) -> usize {
    context.uc_mcontext.gregs[index as usize] as usize
}

pub fn pc(context: &ucontext_t) -> usize {
    register(context, REG_RIP)
}

pub fn stack_pointer(context: &ucontext_t) -> usize {
    register(context, REG_RSP)
}

pub fn frame_pointer(context: &ucontext_t) -> usize {
    register(context, REG_RBP)
}

/// Whether the access that caused a page fault was a write.
pub fn is_write(context: &ucontext_t) -> bool {
    const WRITE: usize = 2;
    register(context, REG_ERR) & WRITE != 0
}

/// Where the interrupted function returns to, if it has no frame.
///
/// # Safety
/// The word at the stack pointer can be read, or the caller recovers from the fault.
pub unsafe fn return_address(context: &ucontext_t) -> usize {
    // SAFETY: the caller's promise.
    unsafe { (stack_pointer(context) as *const usize).read() }
}

/// Pops the return address of a function that has no frame, and resumes at `address`.
pub fn return_to(context: &mut ucontext_t, address: usize) {
    context.uc_mcontext.gregs[REG_RIP as usize] = address as i64;
    context.uc_mcontext.gregs[REG_RSP as usize] += 8;
}

/// Steps over the current instruction. False if that cannot be decoded.
///
/// # Safety
/// The processor has read the instruction.
pub unsafe fn skip_instruction(context: &mut ucontext_t) -> bool {
    const LONGEST_INSTRUCTION: usize = 15;
    let pc = pc(context);
    // SAFETY: the search ends at the last byte of an instruction that the processor has read.
    let bytes = |length| unsafe { std::slice::from_raw_parts(pc as *const u8, length) };
    let length = (1..=LONGEST_INSTRUCTION).find(|&length| InstDecoder::default().decode_slice(bytes(length)).is_ok());
    let Some(length) = length else { return false };
    context.uc_mcontext.gregs[REG_RIP as usize] += length as i64;
    true
}
