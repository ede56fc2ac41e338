//! Calls of C that change stacks in place, with no stub. That saves a third of `foreign/downcall`.
//!
//! Cranelift cannot move the stack pointer. So the call is followed by marked stores, which never run: their bytes
//! make room for the instructions that move it. What lies between is moves of registers, which can be anywhere.

use crate::thread::{call_out, offsets};
use dynasmrt::x64::X64Relocation;
use dynasmrt::{DynasmApi, VecAssembler, dynasm};
use yaxpeax_x86::amd64::InstDecoder;

/// What the marked stores store, and how far from a stack slot, which gives each a displacement of 4 bytes.
pub const MARK: u32 = 0x5c5c_a11e;
pub const DISTANCE: i32 = 0x1000;

#[derive(Clone, Copy)]
pub struct Site {
    /// The call's number.
    pub call: u32,
    pub is_critical: bool,
    /// The function, if it is known and near. Cranelift is then given a call of null.
    pub direct: Option<usize>,
    /// That of its block.
    pub frequency: f32,
}

/// `mov dword ptr [rsp + disp32], imm32`.
const STORE: [u8; 3] = [0xc7, 0x84, 0x24];
const STORE_BYTES: usize = 11;
/// A prefix that does nothing, and unlike a `nop` takes no time. Each instruction that is padded has room for eight.
const PADDING: u8 = 0x3e;
const MOST_PADDING: usize = 8;

fn assemble(write: impl FnOnce(&mut VecAssembler<X64Relocation>)) -> Vec<u8> {
    let mut code = VecAssembler::new(0);
    write(&mut code);
    code.finalize().expect("it has no labels")
}

impl Site {
    pub fn marks(self) -> usize {
        if self.is_critical { 2 } else { 7 }
    }

    /// Leaves the frame that a stub in `call_out` would, just below the stack pointer. Any address within the call stands
    /// for the one that it returns to.
    fn enter_native(self) -> Vec<u8> {
        assemble(|code| {
            if !self.is_critical {
                dynasm!(code; .arch x64
                    ; lea rax, [rip]
                    ; mov [rsp - 8], rax
                    ; mov [rsp - 16], rbp
                    ; mov QWORD [rsp - 24], 0
                    ; lea rax, [rsp - 16]
                    ; mov [r15 + offsets::TOP_FRAME as i32], rax
                    ; mov DWORD [r15 + offsets::STATE as i32], call_out::IN_NATIVE as i32
                );
            }
        })
    }

    /// Rewrites the call that ends at `after`, in a frame of that size, and gives its new end. An instruction starts at
    /// `known`. A direct call is left with a displacement to fill in.
    pub fn switch_stacks(self, bytes: &mut [u8], known: usize, after: usize, frame_bytes: u32) -> Option<usize> {
        let is_whole = |at: usize, end: usize| InstDecoder::default().decode_slice(&bytes[at..end]).is_ok();
        let next = |&at: &usize| (at + 1..=after).find(|&end| is_whole(at, end));
        let start = std::iter::successors(Some(known), next).take_while(|&at| at < after).last()?;
        let (save, call): (&[u8], &[u8]) = match &bytes[start..after] {
            // call rel32
            _ if self.direct.is_some() => (&[], &[0xe8, 0, 0, 0, 0]),
            // call rax becomes mov r11, rax and call r11.
            [0xff, 0xd0] => (&[0x49, 0x89, 0xc3], &[0x41, 0xff, 0xd3]),
            call @ ([0xff, 0xd0..0xd8] | [0x41, 0xff, 0xd0..0xd8]) => (&[], call),
            _ => return None,
        };
        let enter = [save, &self.enter_native()].concat();
        // A variadic function reads `al` as a bound on the float registers in use.
        let go = assemble(|code| dynasm!(code; .arch x64; mov rsp, [r15 + offsets::NATIVE_POINTER as i32]; mov al, 8));
        let mut back = assemble(|code| dynasm!(code; .arch x64; lea rsp, [rbp + -(frame_bytes as i32)]));
        let mut end = after;
        for _ in 0..self.marks() {
            let is_marked = |it: &[u8]| it.starts_with(&STORE) && it.ends_with(&MARK.to_le_bytes());
            let moves = bytes[end..].windows(STORE_BYTES).position(is_marked)?;
            back.extend(&bytes[end..end + moves]);
            end += moves + STORE_BYTES;
        }
        let spare = (end - start).checked_sub(enter.len() + go.len() + call.len() + back.len())?;
        let padding = |count: usize| [PADDING; MOST_PADDING].get(..count).map(<[u8]>::to_vec);
        let late = if self.is_critical { spare } else { spare / 2 };
        let code = [enter, padding(spare - late)?, go, call.to_vec(), padding(late)?].concat();
        bytes[start..end].copy_from_slice(&[&code[..], &back].concat());
        Some(start + code.len() - late)
    }
}
