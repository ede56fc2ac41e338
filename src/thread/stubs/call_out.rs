//! The stubs through which compiled code calls Rust and C. They run the function on the native stack, where the last
//! switch left it, and their call-frame information leads straight to that switch, so debuggers see every C frame.

use super::bridge::{FLOOR, RECORD};
use crate::thread::safepoint::State;
use crate::thread::{Thread, offsets};
use std::arch::naked_asm;
use std::ffi::c_void;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::fence;

/// A stub has many copies, since a processor is quicker with an indirect jump that has only ever had one target.
/// Sharing one would double the time of `crossing/static-void`.
#[derive(Clone, Copy)]
pub struct Stub {
    first: unsafe extern "C" fn(),
    copies: usize,
}

const STRIDE: usize = 256;

impl Stub {
    /// The address of some copy.
    pub fn copy(self, number: usize) -> usize {
        (self.first as usize).next_multiple_of(STRIDE) + number % self.copies * STRIDE
    }
}

/// Defines a stub that runs `$call` on the native stack, with the function in `r11` and the thread in `rdi`. `$rare` is
/// out of line. The stub takes the function first, and passes its other arguments on.
///
/// A stub that is `jumped` to finds its return address just below the stack pointer, and jumps back. That saves a fifth
/// of `crossing/static-void`.
macro_rules! call_out {
    ($(#[$doc:meta])* called $name:ident, $($rest:tt)*) => {
        call_out!($(#[$doc])* "", "ret", $name, $($rest)*);
    };
    ($(#[$doc:meta])* jumped $name:ident, $($rest:tt)*) => {
        call_out!($(#[$doc])* "sub rsp, 8", "pop rcx; jmp rcx", $name, $($rest)*);
    };
    ($(#[$doc:meta])* $arrive:literal, $return:literal, $name:ident, $function:ident * $copies:literal, [$($call:literal),*], [$($rare:literal),*] $($operand:tt)*) => {
        $(#[$doc])*
        pub const $name: Stub = Stub { first: $function, copies: $copies };

        #[unsafe(naked)]
        unsafe extern "C" fn $function() {
            naked_asm!(
                ".rept {copies}",
                ".balign {stride}",
                ".cfi_startproc",
                ".cfi_personality 0x1b, {personality}",
                ".cfi_undefined rip",
                $arrive,
                "push rbp",
                "mov rbp, rsp",
                "mov qword ptr [rbp - 8], 0",
                "mov [r15 + {top}], rbp",
                "mov rsp, [r15 + {native}]",
                ".cfi_def_cfa rsp, {record}",
                ".cfi_offset rbp, -8",
                ".cfi_offset rbx, -16",
                ".cfi_offset rip, -24",
                $($call,)*
                ".cfi_remember_state",
                "leave",
                ".cfi_undefined rip",
                $return,
                ".cfi_restore_state",
                $($rare,)*
                ".cfi_endproc",
                ".endr",
                copies = const $copies,
                stride = const STRIDE,
                top = const offsets::TOP_FRAME,
                native = const offsets::NATIVE_POINTER,
                record = const RECORD,
                personality = sym crate::arch::personality,
                $($operand)*
            )
        }
    };
}

call_out! {
    /// Calls a C function, in the native state. Its stack arguments are at the native pointer already.
    jumped C, jump_to_c * 256, [
        "mov r11, rdi",
        "mov rdi, r15",
        "mov eax, 8",
        "mov dword ptr [r15 + {state}], {in_native}",
        "call r11",
        "mov dword ptr [r15 + {state}], {in_java}",
        "cmp dword ptr [r15 + {requests}], 0",
        "jne 3f",
        "2:",
        "mov rcx, [r15 + {locals_top}]",
        "cmp rcx, [r15 + {locals_floor}]",
        "jne 5f",
        "4:"
    ], [
        "3:",
        "mov [rsp], rax",
        "movq [rsp + 8], xmm0",
        "mov rdi, r15",
        "call {finish}",
        "mov rax, [rsp]",
        "movq xmm0, [rsp + 8]",
        "jmp 2b",
        "5:",
        "mov rcx, [rsp + {floor}]",
        "mov [r15 + {locals_top}], rcx",
        "mov [r15 + {locals_floor}], rcx",
        "jmp 4b"
    ]
    state = const offsets::STATE,
    in_native = const State::Native as u32,
    in_java = const State::Java as u32,
    requests = const offsets::REQUESTS,
    locals_top = const offsets::LOCALS_TOP,
    locals_floor = const offsets::LOCALS_FLOOR,
    floor = const FLOOR,
    finish = sym poll_after_c,
}

/// It does all that a poll does, so a loop that calls C needs none. The caller looks for an exception.
extern "C" fn poll_after_c(thread: &mut Thread) {
    fence(SeqCst);
    let _ = thread.scope(Thread::poll_in_java);
}

/// The states, for compiled code that calls C in place.
pub const IN_NATIVE: u32 = State::Native as u32;
pub const IN_JAVA: u32 = State::Java as u32;

/// The rare cases of the stub [`C`], for such code to call as a slow path. That may go on to read `errno`.
///
/// # Safety
/// Compiled code has just come back from C.
pub unsafe extern "C" fn finish_inline_call(thread: &mut Thread, _: u64, _: u64) -> u64 {
    // SAFETY: `errno` is this thread's own, and the record of the last switch is at the native pointer.
    unsafe {
        let errno = *libc::__errno_location();
        poll_after_c(thread);
        let floor = std::ptr::read((thread.bridge.native_pointer + FLOOR) as *const _);
        thread.locals.top.set(floor);
        thread.locals.floor.set(floor);
        *libc::__errno_location() = errno;
    }
    0
}

/// Runs `visit(data)` in a frame whose call-frame information leads to a switch. That takes an unwinder past compiled
/// code which has called C in place, and has no such information.
///
/// # Safety
/// `record` is the stack pointer that such code has called C with, in a call of this thread's that has not returned.
#[unsafe(naked)]
pub unsafe extern "C" fn as_if_called_out(data: *mut c_void, visit: unsafe extern "C" fn(*mut c_void), record: usize) {
    naked_asm!(
        ".cfi_startproc",
        "push rbx",
        "mov rbx, rdx",
        ".cfi_def_cfa rbx, {record}",
        ".cfi_offset rbp, -8",
        ".cfi_offset rbx, -16",
        ".cfi_offset rip, -24",
        "call rsi",
        "pop rbx",
        ".cfi_undefined rip",
        "ret",
        ".cfi_endproc",
        record = const RECORD,
    )
}

call_out! {
    /// Calls a Rust function, and drops the locals that it made.
    jumped RUST, jump_to_rust * 256, [
        "mov r11, rdi",
        "mov rdi, r15",
        "call r11",
        "mov rcx, [r15 + {locals_top}]",
        "cmp rcx, [r15 + {locals_floor}]",
        "jne 3f",
        "2:"
    ], [
        "3:",
        "mov rcx, [rsp + {floor}]",
        "mov [r15 + {locals_top}], rcx",
        "mov [r15 + {locals_floor}], rcx",
        "jmp 2b"
    ]
    locals_top = const offsets::LOCALS_TOP,
    locals_floor = const offsets::LOCALS_FLOOR,
    floor = const FLOOR,
}

call_out! {
    /// Calls a Rust function that makes no locals.
    called LEAF, call_leaf * 256, ["mov r11, rdi", "mov rdi, r15", "call r11"], []
}

call_out! {
    /// Calls a Rust function that makes no locals, and changes no register, so that a rare path costs the common one
    /// nothing. The result is in the bridge's operand.
    called SLOW_PATH, call_slow_path * 1, [
        "sub rsp, 208",
        ".cfi_adjust_cfa_offset 208",
        ".set sunda_offset, 0",
        ".irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11",
        "mov [rsp + 128 + sunda_offset], \\register",
        ".set sunda_offset, sunda_offset + 8",
        ".endr",
        ".irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15",
        "movq [rsp + 8 * \\number], xmm\\number",
        ".endr",
        "mov r11, rdi",
        "mov rdi, r15",
        "call r11",
        "mov [r15 + {operand}], rax",
        ".set sunda_offset, 0",
        ".irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11",
        "mov \\register, [rsp + 128 + sunda_offset]",
        ".set sunda_offset, sunda_offset + 8",
        ".endr",
        ".irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15",
        "movq xmm\\number, [rsp + 8 * \\number]",
        ".endr"
    ], []
    operand = const offsets::OPERAND,
}
