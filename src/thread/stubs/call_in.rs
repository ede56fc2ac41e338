//! The upcall fast path: from an upcall stub's thunk to compiled code, for a call whose values are all in registers.
//!
//! It leaves both stacks just as `interpreter::Call` and [`Thread::enter_compiled`] would, in a third of the
//! instructions: see `foreign/upcall-qsort`. In any case but the common one it does nothing, and goes the general way.

use super::bridge::{self, FLOOR, RESUME, ROOM, Switch};
use crate::arch::image::{Receiver, Word, take_call};
use crate::arch::thunks::{Entry, MOST_THUNKS};
use crate::arch::{self, FloatMode};
use crate::classfile::Type;
use crate::heap::Global;
use crate::metadata::{Code, Method, MethodRef, Moves};
use crate::thread::safepoint::State;
use crate::thread::{FramePointer, Thread, offsets};
use std::marker::PhantomData;
use std::mem::offset_of;
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU8, AtomicUsize};

/// What one thunk calls.
#[derive(Default)]
#[repr(C)]
pub struct UpcallFastPath {
    method: AtomicUsize,
    /// The address of the slot that has the first argument.
    handle: AtomicUsize,
    /// What an entry frame's callee returns to in the interpreter.
    return_address: AtomicUsize,
    /// For each of C's argument registers, the slot of its parameter or 0.
    slots: [AtomicU8; Word::INTEGERS + Word::FLOATS],
    /// Whether any register but the first two is in use.
    has_many: AtomicU8,
    is_void: AtomicU8,
}

/// By the number of a thunk.
static FAST_PATHS: [AtomicPtr<UpcallFastPath>; MOST_THUNKS] = [const { AtomicPtr::new(std::ptr::null_mut()) }; _];

/// Thread blocks, by a hash of their thread pointers. It is quicker than a library's thread-local variables.
static RECENT: [AtomicUsize; 1 << RECENT_BITS] = [const { AtomicUsize::new(0) }; _];
const RECENT_BITS: u32 = 8;
const HASH: i32 = 0x61c8_8647;

impl UpcallFastPath {
    /// Sends calls through the thunk with that number to `method`, if the moves allow.
    ///
    /// # Safety
    /// Until [`UpcallFastPath::close`], the method stays loaded, and takes the object in `handle` and then what the moves are for.
    pub unsafe fn open(
        &'static self,
        number: usize,
        (method, handle): (MethodRef, Global),
        moves: &Moves,
        return_address: usize,
    ) {
        let is_whole = |ty| matches!(ty, Type::Int | Type::Long | Type::Float | Type::Double);
        if moves.results.len() > 1 || !moves.arguments.iter().all(|it| it.word.register().is_some() && is_whole(it.ty))
        {
            return;
        }
        let (mut slots, mut next) = ([0; Word::INTEGERS + Word::FLOATS], 1);
        for (argument, register) in moves.arguments.iter().filter_map(|it| Some((it, it.word.register()?))) {
            slots[register] = next;
            next += argument.slots() as u8;
        }
        self.slots.iter().zip(slots).for_each(|(cell, slot)| cell.store(slot, Relaxed));
        self.has_many.store(slots[2..].iter().any(|&slot| slot != 0).into(), Relaxed);
        self.is_void.store(moves.results.is_empty().into(), Relaxed);
        self.method.store(std::ptr::from_ref(method).expose_provenance(), Relaxed);
        self.handle.store(handle.address(), Relaxed);
        self.return_address.store(return_address, Relaxed);
        FAST_PATHS[number].store(std::ptr::from_ref(self).cast_mut(), Release);
    }

    pub fn close(number: usize) {
        FAST_PATHS[number].store(std::ptr::null_mut(), Release);
    }
}

impl Thread {
    /// Lets the current thread take the fast path, until [`Thread::forbid_fast_upcalls`]. That must come before it ends, since
    /// a later thread may have the same thread pointer.
    #[inline]
    pub fn allow_fast_upcalls(&self) {
        let pointer = arch::registers::thread_pointer();
        self.bridge.thread_pointer.store(pointer, Relaxed);
        let recent = &RECENT[((pointer as u32).wrapping_mul(HASH as u32) >> (32 - RECENT_BITS)) as usize];
        if recent.load(Relaxed) != self.handle().address() {
            recent.store(self.handle().address(), Release);
        }
    }

    pub fn forbid_fast_upcalls(&self) {
        self.bridge.thread_pointer.store(0, Relaxed);
    }

    #[inline]
    pub fn allows_fast_upcalls(&self) -> bool {
        self.bridge.thread_pointer.load(Relaxed) != 0
    }
}

pub trait Finisher {
    /// Runs the rest of a call that has left compiled code or has thrown, and gives its result.
    ///
    /// # Safety
    /// `entry` is the call's entry frame, and the other three are what it switched back with.
    unsafe extern "C" fn finish(
        thread: &mut Thread,
        entry: FramePointer,
        switch: Switch,
        frame: FramePointer,
        value: u64,
    ) -> u64;
}

macro_rules! epilogue {
    () => {
        r"add rsp, 40
        .cfi_adjust_cfa_offset -40
        .irp register, r12, r13, r14, r15
        pop \register
        .cfi_adjust_cfa_offset -8
        .cfi_restore \register
        .endr"
    };
}

/// Tries the fast path before it gives a call to `R`.
pub struct WithFastPath<R>(PhantomData<R>);

impl<R: Receiver + Finisher> Entry for WithFastPath<R> {
    #[unsafe(naked)]
    unsafe extern "C" fn enter() {
        // Its own frame has the floor of the locals, the entry frame, the fast path's record, `rdi` and the floating-point mode.
        std::arch::naked_asm!(
            ".cfi_startproc",
            "lea rax, [rip + {fast_paths}]",
            "mov rax, [rax + 8 * r10]",
            "test rax, rax",
            "jz {general}",
            ".irp register, r15, r14, r13, r12",
            "push \\register",
            ".cfi_adjust_cfa_offset 8",
            ".cfi_rel_offset \\register, 0",
            ".endr",
            "sub rsp, 40",
            ".cfi_adjust_cfa_offset 40",

            "mov r12, fs:[0]",
            "imul r13d, r12d, {hash}",
            "shr r13d, 32 - {recent_bits}",
            "lea r15, [rip + {recent}]",
            "mov r15, [r15 + 8 * r13]",
            "test r15, r15",
            "jz 8f",
            "cmp r12, [r15 + {thread_pointer}]",
            "jne 8f",
            "cmp dword ptr [r15 + {state}], {in_native}",
            "jne 8f",
            "cmp rsp, [r15 + {native_limit}]",
            "jb 8f",
            "mov dword ptr [r15 + {state}], {in_java}",
            "mov r11d, [r15 + {requests}]",
            "or r11d, [r15 + {pending}]",
            "jnz 7f",
            "mov r12, [rax + {method}]",
            "mov r11, [r12 + {method_entry}]",
            "lea r13, [rip + {uncompiled}]",
            "cmp r11, r13",
            "je 7f",
            "cmp byte ptr [r12 + {minds_float_mode}], 0",
            "jne 26f",
            "27:",
            "mov r12, [r15 + {top}]",
            "mov r13, [r12 - 8]",
            "lea r14, [r12 - {entry_bytes}]",
            "test r13, r13",
            "jnz 5f",
            "2:",
            "cmp r14, [r15 + {frame_limit}]",
            "jb 7f",

            // The arguments go by slot through the bridge.
            "mov [rsp + 8], r14",
            "mov [rsp + 16], rax",
            "mov [rsp + 24], rdi",
            "movzx r10d, byte ptr [rax + {slots}]",
            "mov [r15 + {values} + 8 * r10], rdi",
            "movzx r10d, byte ptr [rax + {slots} + 1]",
            "mov [r15 + {values} + 8 * r10], rsi",
            "cmp byte ptr [rax + {has_many}], 0",
            "jne 6f",
            "3:",
            "mov rdi, [rax + {handle}]",
            "mov edi, [rdi]",
            "mov rsi, [r15 + {values} + 8]",
            "mov rdx, [r15 + {values} + 16]",
            "mov rcx, [r15 + {values} + 24]",
            "mov r8, [r15 + {values} + 32]",
            "mov r9, [r15 + {values} + 40]",

            // An entry frame, an adapter frame, a segment of locals, and the record of a switch.
            "mov r10, [r15 + {pc}]",
            "mov [r14], r12",
            "mov [r14 + 8], r10",
            "mov qword ptr [r14 - 8], 0",
            "mov rax, [rax + {return_address}]",
            "mov [r14 - {entry_bytes}], r14",
            "mov [r14 - {entry_bytes} + 8], rax",
            "mov qword ptr [r14 - {entry_bytes} - 8], {adapter}",
            "mov qword ptr [r15 + {pc}], 0",
            "mov rax, [r15 + {locals_floor}]",
            "mov [rsp], rax",
            "mov rax, [r15 + {locals_top}]",
            "mov [r15 + {locals_floor}], rax",
            "lea r10, [rip + 4f]",
            "push rbp",
            "push rbx",
            "push r10",
            "push qword ptr [r15 + {native}]",
            "push rax",
            "sub rsp, {room}",
            "mov [r15 + {native}], rsp",
            "lea rbp, [r14 - {entry_bytes}]",
            "lea rsp, [rbp - 16]",
            "call r11",
            "xor ecx, ecx",
            "mov rsp, [r15 + {native}]",
            // If the code has called the interpreter, a later switch has resumed it.
            "lea r10, [rip + 4f]",
            "cmp r10, [rsp + {resume}]",
            "jne 25f",
            "4:",
            "mov r8, rbp",
            "mov rdx, [rsp + {floor}]",
            "mov [r15 + {locals_top}], rdx",
            "mov rdx, [rsp + {floor} + 8]",
            "mov [r15 + {native}], rdx",
            "add rsp, {resume} + 8",
            "pop rbx",
            "pop rbp",
            "mov rdx, [rsp]",
            "mov [r15 + {locals_floor}], rdx",
            "mov rsi, [rsp + 8]",
            "mov edx, [r15 + {pending}]",
            "or edx, ecx",
            "jnz 9f",
            "mov rdx, [rsi]",
            "mov [r15 + {top}], rdx",
            "mov rdx, [rsi + 8]",
            "mov [r15 + {pc}], rdx",
            "22:",
            "mov dword ptr [r15 + {state}], {in_native}",
            // A function that returns a struct in memory gives that memory's address back.
            "mov rdx, [rsp + 16]",
            "cmp byte ptr [rdx + {is_void}], 0",
            "jne 24f",
            "movq xmm0, rax",
            "23:",
            ".cfi_remember_state",
            epilogue!(),
            "ret",
            ".cfi_restore_state",

            "25:",
            "jmp [rsp + {resume}]",
            "24:",
            "mov rax, [rsp + 24]",
            "jmp 23b",
            "26:",
            "stmxcsr [rsp + 32]",
            "mov r12d, [rsp + 32]",
            "and r12d, {float_mask}",
            "cmp r12d, {float_mode}",
            "je 27b",
            "jmp 7f",
            // The top frame is the interpreter's.
            "5:",
            "mov r13d, [r13 + {frame_bytes}]",
            "mov r14, r12",
            "sub r14, r13",
            "jmp 2b",
            "6:",
            ".set sunda_place, 2",
            ".irp register, rdx, rcx, r8, r9",
            "movzx r10d, byte ptr [rax + {slots} + sunda_place]",
            "mov [r15 + {values} + 8 * r10], \\register",
            ".set sunda_place, sunda_place + 1",
            ".endr",
            "cmp byte ptr [rax + {slots} + 6], 0",
            "je 3b",
            ".irp number, 0, 1, 2, 3, 4, 5, 6, 7",
            "movzx r10d, byte ptr [rax + {slots} + 6 + \\number]",
            "movq [r15 + {values} + 8 * r10], xmm\\number",
            ".endr",
            "jmp 3b",
            "9:",
            "mov rdi, r15",
            "mov edx, ecx",
            "mov rcx, r8",
            "mov r8, rax",
            "call {finish}",
            "jmp 22b",
            "7:",
            "mov dword ptr [r15 + {state}], {in_native}",
            "8:",
            epilogue!(),
            "jmp {general}",
            ".cfi_endproc",
            fast_paths = sym FAST_PATHS,
            recent = sym RECENT,
            general = sym take_call::<R>,
            finish = sym R::finish,
            uncompiled = sym bridge::call_interpreted,
            float_mask = const FloatMode::MASK,
            float_mode = const FloatMode::STANDARD_BITS,
            minds_float_mode = const Method::MINDS_FLOAT_MODE,
            hash = const HASH,
            recent_bits = const RECENT_BITS,
            method = const offset_of!(UpcallFastPath, method),
            handle = const offset_of!(UpcallFastPath, handle),
            return_address = const offset_of!(UpcallFastPath, return_address),
            slots = const offset_of!(UpcallFastPath, slots),
            has_many = const offset_of!(UpcallFastPath, has_many),
            is_void = const offset_of!(UpcallFastPath, is_void),
            method_entry = const Method::ENTRY,
            frame_bytes = const offset_of!(Code, frame.bytes),
            entry_bytes = const FramePointer::ENTRY_BYTES,
            adapter = const FramePointer::ADAPTER,
            in_native = const State::Native as u32,
            in_java = const State::Java as u32,
            thread_pointer = const offset_of!(Thread, bridge.thread_pointer),
            native_limit = const offset_of!(Thread, native_stack.limit),
            pc = const offset_of!(Thread, pc),
            state = const offsets::STATE,
            requests = const offsets::REQUESTS,
            pending = const offsets::PENDING,
            top = const offsets::TOP_FRAME,
            frame_limit = const offsets::FRAME_LIMIT,
            values = const offsets::VALUES,
            native = const offsets::NATIVE_POINTER,
            locals_top = const offsets::LOCALS_TOP,
            locals_floor = const offsets::LOCALS_FLOOR,
            room = const ROOM,
            floor = const FLOOR,
            resume = const RESUME,
        )
    }
}
