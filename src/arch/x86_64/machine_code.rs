//! All that reads or edits Cranelift's machine code. Each edit first checks the instructions that it finds, and the method
//! stays interpreted if they are not as expected. Cranelift's version is pinned for this module's sake.
//!
//! - An *inline native call* changes stacks with no stub, which saves a third of `foreign/downcall`. Cranelift cannot move
//!   the stack pointer. So the call is followed by marked stores, which never run: their bytes make room for the
//!   instructions that move it. What lies between them is moves of registers, which can go anywhere.
//! - A call of a stub that jumps back becomes a jump.
//! - The landing pad for lazy deoptimization is appended.

use super::registers::CALLEE_SAVED;
use super::transition::InlineTemplate;
use cranelift_codegen::ir::{ExternalName, Function};
use cranelift_codegen::isa::unwind::UnwindInst;
use cranelift_codegen::{CompiledCode, FinalizedRelocTarget};
use dynasmrt::x64::X64Relocation;
use dynasmrt::{DynasmApi, VecAssembler, dynasm};
use std::fmt::Write;
use yaxpeax_x86::amd64::InstDecoder;

/// What the marked stores store, and how far from a stack slot, which gives each a displacement of 4 bytes.
pub const MARK: u32 = 0x5c5c_a11e;
pub const DISTANCE: i32 = 0x1000;

#[derive(Clone, Copy)]
pub struct InlineCall {
    /// The call's number.
    pub call: u32,
    pub is_critical: bool,
    /// The function, if it is known and near. Cranelift is then given a call of null.
    pub direct: Option<usize>,
    /// How often its block runs.
    pub frequency: f32,
}

/// `mov dword ptr [rsp + disp32], imm32`.
const STORE: [u8; 3] = [0xc7, 0x84, 0x24];
const STORE_BYTES: usize = 11;
/// A prefix that does nothing, and unlike a `nop` takes no time. Each instruction that is padded has room for eight.
const PADDING: u8 = 0x3e;
const MAX_PADDING: usize = 8;

fn assemble(write: impl FnOnce(&mut VecAssembler<X64Relocation>)) -> Vec<u8> {
    let mut code = VecAssembler::new(0);
    write(&mut code);
    code.finalize().expect("it has no labels")
}

impl InlineCall {
    pub fn marks(self) -> usize {
        if self.is_critical { 2 } else { 8 }
    }

    /// Rewrites the call that ends at `after`, in a frame of that size, and gives its new end. An instruction starts at
    /// `known`. A direct call is left with a displacement to fill in.
    pub fn switch_stacks(
        self,
        template: InlineTemplate,
        bytes: &mut [u8],
        known: usize,
        after: usize,
        frame_bytes: u32,
    ) -> Option<usize> {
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
        // A critical call stays in the Java state.
        let (to_native, to_java) =
            if self.is_critical { (&[][..], &[][..]) } else { (template.to_native, template.to_java) };
        let enter = [save, to_native].concat();
        let go = template.to_native_stack.to_vec();
        let mut back = assemble(|code| dynasm!(code; .arch x64; lea rsp, [rbp + -(frame_bytes as i32)]));
        back.extend(to_java);
        let mut end = after;
        for _ in 0..self.marks() {
            let is_marked = |it: &[u8]| it.starts_with(&STORE) && it.ends_with(&MARK.to_le_bytes());
            let moves = bytes[end..].windows(STORE_BYTES).position(is_marked)?;
            back.extend(&bytes[end..end + moves]);
            end += moves + STORE_BYTES;
        }
        let spare = (end - start).checked_sub(enter.len() + go.len() + call.len() + back.len())?;
        let padding = |count: usize| [PADDING; MAX_PADDING].get(..count).map(<[u8]>::to_vec);
        let late = if self.is_critical { spare } else { spare / 2 };
        let code = [enter, padding(spare - late)?, go, call.to_vec(), padding(late)?].concat();
        bytes[start..end].copy_from_slice(&[&code[..], &back].concat());
        Some(start + code.len() - late)
    }
}

/// Where the instructions of the call with that number start, and where it returns to.
pub fn locate_call(code: &CompiledCode, call: u32) -> Option<(u32, u32)> {
    let located = code.buffer.get_srclocs_sorted().iter().find(|located| located.loc.bits() == call)?;
    Some((located.start, code.buffer.call_sites().map(|call| call.ret_addr).find(|&after| after > located.start)?))
}

/// Each relocation asks for the return address of a call, which becomes a jump.
pub fn make_jumps(code: &CompiledCode, function: &Function, bytes: &mut [u8]) -> Option<()> {
    const CALL_REGISTER: u8 = 0xd0;
    const JUMP_REGISTER: u8 = 0xe0;
    for relocation in code.buffer.relocs() {
        let FinalizedRelocTarget::ExternalName(ExternalName::User(name)) = relocation.target else { return None };
        let name = &function.params.user_named_funcs()[name];
        let (_, after) = locate_call(code, name.index)?;
        let distance = (i64::from(after) + relocation.addend - i64::from(relocation.offset)) as i32;
        bytes[relocation.offset as usize..][..4].copy_from_slice(&distance.to_le_bytes());
        let [0xff, operand @ CALL_REGISTER..0xd8] = &mut bytes[after as usize - 2..after as usize] else { return None };
        *operand += JUMP_REGISTER - CALL_REGISTER;
    }
    Some(())
}

/// Instructions that call the stub for lazy deoptimization, and change no register that holds a result.
pub fn landing_pad(stub: unsafe extern "C" fn()) -> Vec<u8> {
    let stub = stub as *const () as i64;
    // The trap keeps the return address inside the code.
    assemble(|code| dynasm!(code; .arch x64; mov r11, QWORD stub; call r11; int3))
}

/// How far below the frame pointer the prologue stores each callee-saved register. `None` if it stores any other.
pub fn saved_registers(code: &CompiledCode) -> Option<[u16; CALLEE_SAVED]> {
    // The encodings of `rbx` and `r12` to `r14`, in the order in which an entry frame has them.
    const REGISTERS: [u8; CALLEE_SAVED] = [3, 12, 13, 14];
    let (mut distances, mut area) = ([0; CALLEE_SAVED], 0);
    for (_, step) in &code.buffer.unwind_info {
        match *step {
            UnwindInst::DefineNewFrame { offset_downward_to_clobbers, .. } => area = offset_downward_to_clobbers,
            UnwindInst::SaveReg { clobber_offset, reg } => {
                let index = REGISTERS.iter().position(|&register| register == reg.hw_enc())?;
                distances[index] = u16::try_from(area.checked_sub(clobber_offset)?).ok()?;
            }
            _ => {}
        }
    }
    Some(distances)
}

/// One instruction on each line. Jump tables and constants lie among the instructions, and come out as nonsense.
pub fn disassemble(bytes: &[u8]) -> String {
    const LONGEST: usize = 15;
    let (mut text, mut offset) = (String::new(), 0);
    while offset < bytes.len() {
        let decode = |end| Some((InstDecoder::default().decode_slice(bytes.get(offset..end)?).ok()?.to_string(), end));
        let (line, end) =
            (offset + 1..=offset + LONGEST).find_map(decode).unwrap_or_else(|| ("(data)".into(), offset + 1));
        let _ = writeln!(text, "{offset:6x}: {line}");
        offset = end;
    }
    text
}
