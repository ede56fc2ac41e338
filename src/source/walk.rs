//! The current thread's machine frames, from the call-frame information that C++ exceptions use.

use crate::arch::code_space;
use crate::arch::registers::DWARF_FRAME_POINTER;
use crate::thread::call_out;
use std::ffi::{c_int, c_void};
use std::ops::ControlFlow;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CFrame {
    /// An address inside the frame's current instruction, ready for [`super::locate_inlined`].
    pub address: usize,
    /// The frame's stack pointer.
    pub stack: usize,
    /// Whether a signal interrupted this frame.
    pub is_interrupted: bool,
    /// The frame pointer, if this is a frame of compiled Java that has called C directly.
    pub in_java: Option<usize>,
}

unsafe extern "C" {
    fn _Unwind_Backtrace(step: unsafe extern "C" fn(*mut c_void, *mut c_void) -> c_int, data: *mut c_void) -> c_int;
    fn _Unwind_GetIPInfo(context: *mut c_void, is_interrupted: *mut c_int) -> usize;
    fn _Unwind_GetCFA(context: *mut c_void) -> usize;
    fn _Unwind_GetGR(context: *mut c_void, register: c_int) -> usize;
}

struct Walk<F> {
    visit: F,
    /// The stack pointer of the compiled Java that the unwinder has stopped at.
    stopped_at: Option<usize>,
}

/// Visits the frames, innermost first and Sunda's own included, up to the first code that has no call-frame
/// information. It does not allocate.
pub fn walk<F: FnMut(CFrame) -> ControlFlow<()>>(visit: F) {
    unsafe extern "C" fn step<F: FnMut(CFrame) -> ControlFlow<()>>(context: *mut c_void, walk: *mut c_void) -> c_int {
        let mut is_interrupted = 0;
        // SAFETY: the unwinder passes its context, and the pointer that it was given below.
        let (address, stack, walk) = unsafe {
            (_Unwind_GetIPInfo(context, &mut is_interrupted), _Unwind_GetCFA(context), &mut *walk.cast::<Walk<F>>())
        };
        let is_interrupted = is_interrupted != 0;
        // A return address is just past its call. The outermost frame has none.
        let Some(address) = address.checked_sub(usize::from(!is_interrupted)) else { return 1 };
        let is_java = !is_interrupted && code_space::offset_of(address).is_some();
        // SAFETY: as above. The frame pointer is callee-saved, so the unwinder knows its value.
        let in_java = is_java.then(|| unsafe { _Unwind_GetGR(context, DWARF_FRAME_POINTER) });
        let has_ended = (walk.visit)(CFrame { address, stack, is_interrupted, in_java }).is_break();
        walk.stopped_at = (is_java && !has_ended).then_some(stack);
        (has_ended || is_java).into()
    }
    unsafe extern "C" fn unwind<F: FnMut(CFrame) -> ControlFlow<()>>(walk: *mut c_void) {
        // SAFETY: `step::<F>` casts the pointer back to `Walk<F>`, which is what it points at.
        unsafe { _Unwind_Backtrace(step::<F>, walk) };
    }
    let mut walk = Walk { visit, stopped_at: None };
    // SAFETY: as above. Only a direct call from compiled code leaves a return address into that code on the native
    // stack.
    unsafe {
        unwind::<F>((&raw mut walk).cast());
        while let Some(record) = walk.stopped_at.take() {
            call_out::as_if_called_out((&raw mut walk).cast(), unwind::<F>, record);
        }
    }
}
