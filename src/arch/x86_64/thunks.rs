//! Numbered thunks: C functions that all jump to one [`Entry`]. They are made in blocks, which are never freed.

use crate::arch::executable;
use dynasmrt::x64::X64Relocation;
use dynasmrt::{DynasmApi, VecAssembler, dynasm};
use std::io;

/// How many thunks a block has.
pub const BLOCK: usize = 1024;
pub const MAX_THUNKS: usize = 1 << 20;
/// The distance between thunks, in bytes.
pub const STRIDE: usize = 16;

pub trait Entry {
    /// # Safety
    /// A thunk jumps here, with its number in `r10` and the rest as C left it.
    unsafe extern "C" fn enter();
}

/// The address of the first thunk in the block with that index. Only block 0 needs no executable memory.
pub fn make_block<E: Entry>(index: usize) -> io::Result<usize> {
    if index == 0 {
        return Ok((first_block::<E> as *const ()).addr().next_multiple_of(STRIDE));
    }
    let mut code = VecAssembler::<X64Relocation>::new(0);
    for place in 0..BLOCK {
        let to_end = (BLOCK - place) * STRIDE - 12;
        dynasm!(code; .arch x64; mov r10d, DWORD (index * BLOCK + place) as i32; jmp QWORD [rip + to_end as i32]);
        code.align(STRIDE, 0xcc);
    }
    code.push_u64((E::enter as *const ()).addr() as u64);
    executable::install(&code.finalize().map_err(io::Error::other)?)
}

#[unsafe(naked)]
unsafe extern "C" fn first_block<E: Entry>() {
    std::arch::naked_asm!(
        ".cfi_startproc",
        ".set sunda_number, 0",
        ".rept {count}",
        ".balign {stride}",
        "mov r10d, offset sunda_number",
        "jmp {take}",
        ".set sunda_number, sunda_number + 1",
        ".endr",
        ".cfi_endproc",
        count = const BLOCK,
        stride = const STRIDE,
        take = sym E::enter,
    )
}
