//! The stubs through which compiled code calls Rust and C. They run the function on the native stack, where the last
//! switch left it, and their call-frame information leads straight to that switch, so debuggers see every C frame.

use super::bridge::{FLOOR, RECORD};
use crate::arch;
use crate::arch::transition::InlineTemplate;
use crate::thread::transition::with_operands;
use crate::thread::{Thread, offsets};
use std::ffi::c_void;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::fence;

/// A stub is assembled in many copies, over which the call sites are spread, since a processor predicts an indirect
/// jump best if it has only ever had one target. Sharing one would double the time of the benchmark
/// `crossing/static-void`.
#[derive(Clone, Copy)]
pub struct Stub {
    first: unsafe extern "C" fn(),
    copies: usize,
}

const STRIDE: usize = 256;

impl Stub {
    /// The address of the copy with this number, modulo the count of copies.
    pub fn copy(self, number: usize) -> usize {
        (self.first as usize).next_multiple_of(STRIDE) + number % self.copies * STRIDE
    }
}

/// Defines a stub whose instructions are the assembly macro `$code`. The stub takes the function first, and passes its
/// other arguments on.
macro_rules! call_out {
    ($(#[$doc:meta])* $name:ident, $function:ident * $copies:literal, $($code:ident)::+, $($operand:tt)*) => {
        $(#[$doc])*
        pub const $name: Stub = Stub { first: $function, copies: $copies };

        #[unsafe(naked)]
        unsafe extern "C" fn $function() {
            $($code)::+!(
                copies = const $copies,
                stride = const STRIDE,
                top = const offsets::TOP_FRAME,
                native = const offsets::NATIVE_POINTER,
                record = const RECORD,
                personality = sym arch::personality,
                $($operand)*
            )
        }
    };
}

macro_rules! c_with_transition {
    ($($operand:tt)*) => {
        with_operands!(arch::call_out::c!($($operand)*))
    };
}

call_out! {
    /// Calls a C function, in the native state. Its stack arguments are at the native pointer already.
    C, jump_to_c * 256, c_with_transition,
    locals_top = const offsets::LOCALS_TOP,
    locals_floor = const offsets::LOCALS_FLOOR,
    floor = const FLOOR,
    finish = sym poll_after_c,
}

/// The slow path of the transition back from C. It is a full poll, so a loop that calls C needs no other. The caller
/// checks for an exception.
extern "C" fn poll_after_c(thread: &mut Thread) {
    fence(SeqCst);
    let _ = thread.scope(Thread::poll_in_java);
}

/// The instructions of the stub [`C`] that compiled code copies to make an inline native call.
pub fn inline_template() -> InlineTemplate {
    #[unsafe(naked)]
    unsafe extern "C" fn template() {
        with_operands!(arch::transition::inline_template!(
            top = const offsets::TOP_FRAME,
            native = const offsets::NATIVE_POINTER,
        ))
    }
    // SAFETY: that is the function's body.
    unsafe { InlineTemplate::read(template) }
}

/// The slow path after an inline native call: polls, and drops the locals that C has made. It preserves `errno`, which
/// the caller may read next.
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

/// Runs `visit(data)` in a frame whose call-frame information leads to the record of a stack switch. That takes an
/// unwinder past compiled code which has made an inline native call, and has no such information itself.
///
/// # Safety
/// `record` is the stack pointer that such code has called C with, in a call of this thread's that has not returned.
#[unsafe(naked)]
pub unsafe extern "C" fn as_if_called_out(data: *mut c_void, visit: unsafe extern "C" fn(*mut c_void), record: usize) {
    arch::call_out::as_if_called_out!(record = const RECORD)
}

call_out! {
    /// Calls a Rust function, and drops the locals that it made.
    RUST, jump_to_rust * 256, arch::call_out::rust,
    locals_top = const offsets::LOCALS_TOP,
    locals_floor = const offsets::LOCALS_FLOOR,
    floor = const FLOOR,
}

call_out! {
    /// Calls a Rust function that makes no locals.
    LEAF, call_leaf * 256, arch::call_out::leaf,
}

call_out! {
    /// Calls a Rust function that makes no locals, and preserves every register, so that the fast path need
    /// spill none. The result is in the bridge's operand.
    SLOW_PATH, call_slow_path * 1, arch::call_out::slow_path,
    operand = const offsets::OPERAND,
}
