//! Downcall stubs: a few instructions per signature that move arguments from a frame to where C expects them.
//!
//! A stub has no frame of its own. It ends in a jump, so the C function returns straight to Rust and
//! debuggers never see generated code in a backtrace.

use crate::arch::executable;
use dynasmrt::x64::{Rq, X64Relocation};
use dynasmrt::{DynasmApi, VecAssembler, dynasm};
use std::ffi::c_void;
use std::io;

/// Where one of the C function's arguments comes from: an offset from the frame pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    Integer(i32),
    Float(i32),
    /// The address of the slot, or null if the slot holds null.
    Handle(i32),
    /// The address of a slot that is never null.
    Address(i32),
}

/// Both of the registers that a C function can return a scalar in.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Returned {
    pub integer: u64,
    pub float: f64,
}

type StubFunction = unsafe extern "C" fn(first: *mut c_void, frame: *mut u64, target: usize) -> Returned;

#[derive(Clone, Copy)]
pub struct Stub {
    entry: StubFunction,
    /// The room for arguments that the registers do not hold.
    stack_bytes: usize,
}

/// The first integer register, `rdi`, is passed through.
const INTEGER_REGISTERS: [Rq; 5] = [Rq::RSI, Rq::RDX, Rq::RCX, Rq::R8, Rq::R9];
const FLOAT_REGISTERS: u8 = 8;

impl Stub {
    /// Fails where the system denies executable memory.
    #[expect(clippy::useless_conversion, reason = "in what `dynasm!` expands to")]
    pub fn generate(sources: &[Source]) -> io::Result<Stub> {
        let mut code = VecAssembler::<X64Relocation>::new(0);
        let mut integers = INTEGER_REGISTERS.into_iter();
        let mut floats = 0..FLOAT_REGISTERS;
        let mut stack_bytes = 0;
        dynasm!(code; .arch x64; mov r10, rsi; mov r11, rdx);
        for &source in sources {
            if let Source::Float(offset) = source {
                if let Some(register) = floats.next() {
                    dynasm!(code; .arch x64; movq Rx(register), QWORD [r10 + offset]);
                    continue;
                }
            } else if let Some(register) = integers.next() {
                load(&mut code, register, source);
                continue;
            }
            load(&mut code, Rq::RAX, source);
            stack_bytes += 8;
            dynasm!(code; .arch x64; mov [rsp + stack_bytes], rax);
        }
        // A variadic target reads `al` as a bound on the float registers in use.
        dynasm!(code; .arch x64; mov eax, i32::from(floats.start); jmp r11);
        let address = executable::install(&code.finalize().map_err(io::Error::other)?)?;
        // SAFETY: the code above follows `StubFunction`'s convention.
        let entry = unsafe { std::mem::transmute::<usize, StubFunction>(address) };
        Ok(Stub { entry, stack_bytes: (stack_bytes as usize).next_multiple_of(16) })
    }

    pub fn uses_stack(&self) -> bool {
        self.stack_bytes != 0
    }

    /// Calls `target(first, sources...)`.
    ///
    /// # Safety
    /// `target` has that signature, the sources are readable from `frame`, and `STACK` is [`Self::uses_stack`].
    #[inline(always)]
    pub unsafe fn call<const STACK: bool>(&self, first: *mut c_void, frame: *mut u64, target: usize) -> Returned {
        // SAFETY: the caller's promise.
        unsafe {
            if STACK {
                call_with_stack_arguments(first, frame, target, self.entry, self.stack_bytes)
            } else {
                (self.entry)(first, frame, target)
            }
        }
    }
}

fn load(code: &mut VecAssembler<X64Relocation>, to: Rq, source: Source) {
    match source {
        Source::Integer(offset) | Source::Float(offset) => dynasm!(code; .arch x64; mov Rq(to), [r10 + offset]),
        Source::Address(offset) => dynasm!(code; .arch x64; lea Rq(to), [r10 + offset]),
        Source::Handle(offset) => dynasm!(code; .arch x64
            ; lea Rq(to), [r10 + offset]
            ; cmp QWORD [r10 + offset], 0
            ; cmovz Rq(to), [r10 + offset]),
    }
}

/// Calls `entry` with `bytes` free above its return address.
#[unsafe(naked)]
unsafe extern "C" fn call_with_stack_arguments(
    _: *mut c_void,
    _: *mut u64,
    _: usize,
    entry: StubFunction,
    bytes: usize,
) -> Returned {
    std::arch::naked_asm!(
        ".cfi_startproc",
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        "sub rsp, r8",
        "call rcx",
        "leave",
        ".cfi_def_cfa rsp, 8",
        "ret",
        ".cfi_endproc",
    )
}
