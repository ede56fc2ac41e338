//! A closure over primitives as a C function, which compiled code calls directly (benchmark: "Java calls a closure" in
//! `benches/embed`). The function takes the closure, and then each argument as the bits of a register.

use super::catching;
use crate::arch::image::Word;
use crate::classfile::Type;
use crate::embed::error::{Attempt, Failure};
use crate::metadata::{MethodRef, Moves};
use crate::native::binding::{Answer, Direct};
use crate::thread::{FramePointer, Register, Thread};

/// The result, or a failure. Throwing needs the Java state and may reach a safepoint, so it is left to [`raise`].
#[repr(C)]
pub struct Returned {
    bits: u64,
    failure: Option<Box<Failure>>,
}

#[inline(always)]
pub fn run(body: impl FnOnce() -> Attempt<u64>) -> Returned {
    #[cold]
    #[inline(never)]
    fn failed(failure: Failure) -> Returned {
        Returned { bits: 0, failure: Some(Box::new(failure)) }
    }
    catching(body).map_or_else(failed, |bits| Returned { bits, failure: None })
}

/// Describes the direct call for the compiler. `method` has the same parameters and result as the closure at `data`.
pub fn describe(method: MethodRef, function: *const (), data: *const (), is_leaf: bool) -> Option<Direct> {
    let parameters = [Type::Long].into_iter().chain(method.descriptor().parameters().map(|ty| ty.erased()));
    let moves = Moves {
        result: method.descriptor().result().erased(),
        results: [(Word::RESULTS[0], 0), (Word::RESULTS[1], 8)].into(),
        is_brief: is_leaf,
        ..Moves::to_rust(parameters, is_leaf)?
    };
    Some(Direct { function, data, moves: moves.intern(), raise })
}

/// Its one argument is the failure that [`run`] has returned.
unsafe extern "C" fn raise(thread: &mut Thread, frame: FramePointer, _: *const ()) -> Answer {
    // SAFETY: compiled code passes each such box once.
    let failure: Box<Failure> =
        unsafe { Box::from_raw(std::ptr::with_exposed_provenance_mut(frame.get(Register::new(0)) as usize)) };
    // The closure may have thrown through the raw `JNIEnv`.
    if thread.check_exception().is_ok() {
        let _ = failure.throw(thread);
    }
    None.into()
}
