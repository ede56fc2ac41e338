//! The current thread's machine frames, from the call-frame information that C++ exceptions use.

use std::ffi::{c_int, c_void};
use std::ops::ControlFlow;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CFrame {
    /// An address inside the frame's current instruction, ready for [`super::locate`].
    pub address: usize,
    /// The frame's stack pointer.
    pub stack: usize,
    /// Whether a signal interrupted this frame.
    pub is_interrupted: bool,
}

unsafe extern "C" {
    fn _Unwind_Backtrace(step: unsafe extern "C" fn(*mut c_void, *mut c_void) -> c_int, data: *mut c_void) -> c_int;
    fn _Unwind_GetIPInfo(context: *mut c_void, is_interrupted: *mut c_int) -> usize;
    fn _Unwind_GetCFA(context: *mut c_void) -> usize;
}

/// Visits the frames, innermost first and Sunda's own included, up to the first code that has no call-frame
/// information. It does not allocate.
pub fn walk<F: FnMut(CFrame) -> ControlFlow<()>>(mut visit: F) {
    unsafe extern "C" fn step<F: FnMut(CFrame) -> ControlFlow<()>>(context: *mut c_void, visit: *mut c_void) -> c_int {
        let mut is_interrupted = 0;
        // SAFETY: the unwinder passes its context, and the pointer that it was given below.
        let (address, stack, visit) = unsafe {
            (_Unwind_GetIPInfo(context, &mut is_interrupted), _Unwind_GetCFA(context), &mut *visit.cast::<F>())
        };
        let is_interrupted = is_interrupted != 0;
        // A return address is just past its call. The outermost frame has none.
        let address = address.checked_sub(usize::from(!is_interrupted));
        address.is_none_or(|address| visit(CFrame { address, stack, is_interrupted }).is_break()).into()
    }
    // SAFETY: `step` takes the pointer for what it is.
    unsafe { _Unwind_Backtrace(step::<F>, (&raw mut visit).cast()) };
}
