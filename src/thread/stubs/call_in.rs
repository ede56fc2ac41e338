//! The upcall fast path: from an upcall stub's thunk to compiled code, for a call whose values are all in registers.
//!
//! It leaves both stacks just as `interpreter::Call` and [`Thread::enter_compiled`] would, in a third of the
//! instructions: see the benchmark `foreign/upcall-qsort`. If any of its checks fails, it falls back to the general
//! path, `native::foreign::upcall`, before any Java has run.

use super::bridge::{self, FLOOR, RESUME, ROOM, Switch};
use crate::arch::image::{Receiver, Word, take_call};
use crate::arch::thunks::{Entry, MAX_THUNKS};
use crate::arch::{self, FloatMode};
use crate::classfile::Type;
use crate::heap::Global;
use crate::metadata::{Code, Method, MethodRef, Moves};
use crate::thread::transition::with_operands;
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
    /// The address of the global reference to the method handle, which is the method's first argument.
    handle: AtomicUsize,
    /// What an entry frame's callee returns to in the interpreter.
    return_address: AtomicUsize,
    /// For each of C's argument registers, the local-variable slot of its parameter. 0, the handle's, if it is unused.
    slots: [AtomicU8; Word::INTEGERS + Word::FLOATS],
    /// Whether any register but the first two is in use.
    has_many: AtomicU8,
    is_void: AtomicU8,
}

/// By the number of a thunk.
static FAST_PATHS: [AtomicPtr<UpcallFastPath>; MAX_THUNKS] = [const { AtomicPtr::new(std::ptr::null_mut()) }; _];

/// A direct-mapped cache from the thread pointer (the base of thread-local storage) to the thread block. It is quicker
/// than a thread-local variable in a shared library. The stub confirms a hit against `Bridge::thread_pointer`.
static RECENT: [AtomicUsize; 1 << RECENT_BITS] = [const { AtomicUsize::new(0) }; _];
const RECENT_BITS: u32 = 8;
const HASH: i32 = 0x61c8_8647;

impl UpcallFastPath {
    /// Sends calls through the thunk with that number to `method`, if the moves allow.
    ///
    /// # Safety
    /// Until [`UpcallFastPath::close`], the method stays loaded, and takes the object in `handle` and then what the
    /// moves are for.
    pub unsafe fn open(
        &'static self,
        number: usize,
        (method, handle): (MethodRef, Global),
        moves: &Moves,
        return_address: usize,
    ) {
        // The stub copies registers as they are, so it cannot take a type that needs extending to an `int`.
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
    /// Lets the current thread take the fast path, until [`Thread::forbid_fast_upcalls`]. That must come before it
    /// ends, since a later thread may have the same thread pointer.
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
    /// Completes a fast-path call that has switched to the interpreter or has thrown, and gives its result.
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

/// Tries the fast path before it gives a call to `R`.
pub struct WithFastPath<R>(PhantomData<R>);

impl<R: Receiver + Finisher> Entry for WithFastPath<R> {
    #[unsafe(naked)]
    unsafe extern "C" fn enter() {
        with_operands!(arch::call_in::fast_path!(
            fast_paths = sym FAST_PATHS,
            recent = sym RECENT,
            general = sym take_call::<R>,
            finish = sym R::finish,
            uncompiled = sym bridge::call_interpreted,
            float_mask = const FloatMode::MASK,
            float_mode = const FloatMode::STANDARD_BITS,
            needs_standard_floats = const Method::NEEDS_STANDARD_FLOATS,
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
            thread_pointer = const offset_of!(Thread, bridge.thread_pointer),
            native_limit = const offset_of!(Thread, native_stack.limit),
            pc = const offset_of!(Thread, pc),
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
        ))
    }
}
