//! The operation that calls a C function under an observer.

use super::{Crossing, Datum, INNERMOST, observer};
use crate::check::Site;
use crate::classfile::Type;
use crate::interpreter::{Handler, Machine, Step, handler};
use crate::metadata::MethodRef;
use crate::native::binding;
use crate::native::call::{begin, end, result_bits, unwrap};
use crate::native::signature::Downcall;
use crate::thread::{Thread, Throws};
use std::sync::atomic::Ordering::Acquire;

pub fn downcall_handler(is_synchronized: bool) -> Handler {
    if is_synchronized { handler(call_traced::<true>) } else { handler(call_traced::<false>) }
}

/// Word 3 points at the [`Downcall`].
#[inline(always)]
fn call_traced<const SYNCHRONIZED: bool>(mut m: Machine) -> Step {
    begin::<SYNCHRONIZED>(&mut m);
    let result = call_and_report(m.code().method, m.pc.pointer(3), m.thread);
    end::<SYNCHRONIZED>(m, result)
}

#[inline(never)]
fn call_and_report(method: MethodRef, downcall: &Downcall, thread: &mut Thread) -> Throws<u64> {
    let function = match method.native_function().load(Acquire) {
        0 => binding::bind(thread, method)?,
        function => function,
    };
    let frame = thread.jvm_stack.top();
    let segment = thread.begin_segment();
    let ty = method.descriptor().result().erased();
    thread.enter_native();
    let site = Site::of_native(function, std::ptr::from_ref(method).addr());
    thread.leave_native();
    let outer = INNERMOST.get();
    let crossing =
        Crossing { method, downcall: None, frame, site, calling: None.into(), is_shown: false.into(), outer };
    INNERMOST.set(&raw const crossing);
    crossing.is_shown.set(observer().enter(thread, &crossing));

    crate::arch::stop_cpp_exceptions();
    thread.enter_native();
    // SAFETY: the downcall is for this method's signature. That the function has it too is the library's promise.
    let returned = unsafe { downcall.call(thread.env(), frame.address() as *mut u64, function) };
    thread.leave_native();

    let bits = result_bits(ty, returned);
    // SAFETY: JNI requires a native method to return null or a valid reference, unless it has thrown.
    let result_bits = |()| if ty == Type::Reference { unsafe { unwrap(thread, bits) } } else { bits };
    let result = thread.check_exception().map(result_bits);
    if crossing.is_shown.get() {
        observer().leave(thread, &crossing, if result.is_ok() { Datum::of(thread, ty, bits) } else { Datum::Nothing });
    }
    INNERMOST.set(outer);
    thread.end_segment(segment);
    result
}
