//! `linkToNative`: a downcall. Its last argument is a `NativeEntryPoint`, whose *moves* say which machine register or
//! stack slot each argument and result goes in.

use crate::arch::FloatMode;
use crate::arch::image::{Image, Word};
use crate::classfile::Type;
use crate::heap::{Base, ObjRef};
use crate::interpreter::{Answer, Closure};
use crate::metadata::{ARRAY_ELEMENTS, CodeParts, MethodRef, Moves};
use crate::mirror::foreign;
use crate::native::call::{self, Target, widen};
use crate::native::hooks;
use crate::settings::options;
use crate::thread::{FramePointer, Register, Thread, Throws};

pub fn assemble(method: MethodRef) -> CodeParts {
    let is_watched = super::is_watched();
    let restores = options().restore_float_mode;
    let body = match (is_watched, restores) {
        (true, true) => restoring_float_mode::<true>,
        (true, false) => link_to_native::<true>,
        (false, true) => restoring_float_mode::<false>,
        (false, false) => link_to_native::<false>,
    };
    let data = std::ptr::without_provenance(method.argument_slots().count() - 1);
    let mut parts = call::assemble(method, None, Target::Rust(Closure { body, data }));
    parts.frame.calls_c = !is_watched && !restores;
    parts
}

unsafe extern "C" fn restoring_float_mode<const WATCHED: bool>(
    thread: &mut Thread,
    frame: FramePointer,
    last: *const (),
) -> Answer {
    let mode = FloatMode::current();
    // SAFETY: the two functions have the same contract.
    let answer = unsafe { link_to_native::<WATCHED>(thread, frame, last) };
    mode.set();
    answer
}

/// `last` is the index of the last argument's register, which holds the `NativeEntryPoint`.
unsafe extern "C" fn link_to_native<const WATCHED: bool>(
    thread: &mut Thread,
    frame: FramePointer,
    last: *const (),
) -> Answer {
    // SAFETY: the JDK passes an entry point last, and before it the arguments that its moves are for.
    unsafe {
        let entry_point = Base::get().decode(frame.reference(Register::new(last.addr() as u16)));
        let moves = thread.non_null(entry_point.and_then(foreign::moves_of));
        moves.and_then(|moves| {
            if WATCHED { (hooks::watch().downcall)(thread, frame, moves) } else { call(thread, frame, moves) }
        })
    }
    .ok()
    .into()
}

/// The 64-bit value of each argument, read from the frame in the order of `moves.arguments`.
///
/// # Safety
/// The frame has the arguments that the moves are for. An address in an array is good until the next safepoint.
#[inline(always)]
pub unsafe fn words(frame: FramePointer, moves: &Moves) -> impl Iterator<Item = u64> {
    moves.arguments.iter().scan(0, move |next, argument| {
        let slot = std::mem::replace(next, *next + argument.slots() as u16);
        // SAFETY: the caller's promise.
        Some(unsafe {
            match argument.ty {
                Type::Reference => {
                    let array = Base::get().decode(frame.reference(Register::new(slot)));
                    frame.get(Register::new(slot + 1)).wrapping_add(array.map_or(0, |array| array.address() as u64))
                }
                Type::Int => frame.get(Register::new(slot)) as i32 as u64,
                _ => frame.get(Register::new(slot)),
            }
        })
    })
}

/// Visits the arrays among the arguments.
///
/// # Safety
/// The frame has the arguments that the moves are for, and `visit` reaches no safepoint.
#[inline(always)]
unsafe fn for_each_array(frame: FramePointer, moves: &Moves, mut visit: impl FnMut(ObjRef)) {
    let mut register = 0;
    for argument in &moves.arguments {
        if argument.ty == Type::Reference
            // SAFETY: the caller's promise.
            && let Some(array) = unsafe { Base::get().decode(frame.reference(Register::new(register))) }
        {
            visit(array);
        }
        register += argument.slots() as u16;
    }
}

/// # Safety
/// The frame has the arguments that the moves are for.
#[inline(always)]
pub unsafe fn call(thread: &mut Thread, frame: FramePointer, moves: &Moves) -> Throws<u64> {
    // SAFETY: the caller's promise. The JDK guarantees that the buffers exist, and the program that the function
    // matches the descriptor. The arrays that are passed are pinned.
    let result = Image::with(|image| unsafe {
        image.set(Word::STATE_BUFFER, 0);
        for (argument, bits) in moves.arguments.iter().zip(words(frame, moves)) {
            image.set(argument.word, bits);
        }
        for_each_array(frame, moves, |array| thread.pin(array));
        if !moves.is_critical {
            thread.enter_native();
        }
        image.call(moves.stack_words());
        // Capture `errno` before the transition, whose slow path may change it.
        if let state @ 1.. = image.get(Word::STATE_BUFFER) {
            (state as *mut i32).write_unaligned(*libc::__errno_location());
        }
        if !moves.is_critical {
            thread.leave_native();
        }
        for_each_array(frame, moves, |array| _ = thread.unpin(array.address() + ARRAY_ELEMENTS));
        // A single result is returned. A struct that comes back in several registers goes to the JDK's buffer.
        if let [(word, _)] = *moves.results {
            return widen(moves.result, image.get(word));
        }
        for &(word, offset) in &moves.results {
            (image.get(Word::RESULT_BUFFER) as *mut u64).byte_add(offset).write_unaligned(image.get(word));
        }
        0
    });
    thread.check_exception().map(|()| result)
}
