//! Calls of C that change stacks in place, with no stub. That saves a third of `foreign/downcall`.
//!
//! Cranelift cannot move the stack pointer. So the call is followed by two marked stores, which never run: their bytes
//! make room for the instructions that move it. What lies between is moves of registers, which can be anywhere.

use crate::thread::offsets;
use yaxpeax_x86::amd64::InstDecoder;

/// What the marked stores store, and how far from a stack slot, which gives each a displacement of 4 bytes.
pub const MARK: u32 = 0x5c5c_a11e;
pub const DISTANCE: i32 = 0x1000;
pub const MARKS: usize = 2;

/// `mov dword ptr [rsp + disp32], imm32`.
const STORE: [u8; 3] = [0xc7, 0x84, 0x24];
const STORE_BYTES: usize = 11;
const NOPS: [&[u8]; 7] = [
    &[],
    &[0x90],
    &[0x66, 0x90],
    &[0x0f, 0x1f, 0x00],
    &[0x0f, 0x1f, 0x40, 0x00],
    &[0x0f, 0x1f, 0x44, 0x00, 0x00],
    &[0x66, 0x0f, 0x1f, 0x44, 0x00, 0x00],
];

/// Rewrites the call that ends at `after`, in a frame of that size, and gives its new end. An instruction starts at `known`.
pub fn switch_stacks_around(bytes: &mut [u8], known: usize, after: usize, frame_bytes: u32) -> Option<usize> {
    const CALL_RAX: &[u8] = &[0xff, 0xd0];
    let next = |&at: &usize| (at + 1..=after).find(|&end| InstDecoder::default().decode_slice(&bytes[at..end]).is_ok());
    let start = std::iter::successors(Some(known), next).take_while(|&at| at < after).last()?;
    // mov rsp, [r15 + native pointer]
    let mut code = [&[0x49, 0x8b, 0xa7], &(offsets::NATIVE_POINTER as u32).to_le_bytes()[..]].concat();
    // A variadic function reads `al` as a bound on the float registers in use.
    match &bytes[start..after] {
        // mov r11, rax; mov al, 8; call r11
        CALL_RAX => code.extend([0x49, 0x89, 0xc3, 0xb0, 8, 0x41, 0xff, 0xd3]),
        call @ ([0xff, 0xd0..0xd8] | [0x41, 0xff, 0xd0..0xd8]) => code.extend([&[0xb0, 8], call].concat()),
        _ => return None,
    }
    let returns_to = start + code.len();
    // lea rsp, [rbp - frame]
    code.extend([&[0x48, 0x8d, 0xa5], &frame_bytes.wrapping_neg().to_le_bytes()[..]].concat());
    let mut end = after;
    for _ in 0..MARKS {
        let is_marked = |it: &[u8]| it.starts_with(&STORE) && it.ends_with(&MARK.to_le_bytes());
        let moves = bytes[end..].windows(STORE_BYTES).position(is_marked)?;
        code.extend(&bytes[end..end + moves]);
        end += moves + STORE_BYTES;
    }
    code.extend(*NOPS.get(end - start - code.len())?);
    bytes[start..end].copy_from_slice(&code);
    Some(returns_to)
}
