//! The native transition: how a thread changes state when it calls C, and when C returns or calls back.
//!
//! - To enter C, the thread stores the `Native` state. From then on a collection may run.
//! - To leave C, it stores the `Java` state and then tests its requests. If there are any, it fences and polls before
//!   it touches the heap. `safepoint` says why no fence is needed otherwise.
//!
//! Rust does that through the functions here. All machine code is assembled from `arch::transition`, with the operands
//! here.

use super::Thread;
use super::safepoint::State;
use std::sync::atomic::Ordering::{Acquire, Relaxed, SeqCst};
use std::sync::atomic::{compiler_fence, fence};

impl Thread {
    /// Whether the thread was in C when last seen.
    pub fn is_in_native(&self) -> bool {
        self.shared.state.load(Relaxed) == State::Native as u32
    }

    /// Lets the collector run while this thread is in C. No raw reference may be live.
    #[inline(always)]
    pub fn enter_native(&mut self) {
        self.set_state(State::Native);
    }

    #[inline(always)]
    pub fn leave_native(&mut self) {
        if !self.try_leave_native() {
            self.finish_leaving_native();
        }
    }

    /// The fast path of [`Thread::leave_native`]. If false, [`Thread::finish_leaving_native`] must come next.
    #[inline(always)]
    pub fn try_leave_native(&mut self) -> bool {
        self.shared.state.store(State::Java as u32, Relaxed);
        compiler_fence(SeqCst);
        self.shared.requests.load(Acquire) == 0
    }

    #[cold]
    #[inline(never)]
    pub fn finish_leaving_native(&mut self) {
        fence(SeqCst);
        self.poll();
    }
}

/// Expands an assembly macro of `arch`, with the operands of `arch::transition` besides those given.
macro_rules! with_operands {
    ($($macro:ident)::+!($($operand:tt)*)) => {
        $($macro)::+!(
            state = const $crate::thread::offsets::STATE,
            requests = const $crate::thread::offsets::REQUESTS,
            in_native = const $crate::thread::safepoint::State::Native as u32,
            in_java = const $crate::thread::safepoint::State::Java as u32,
            $($operand)*
        )
    };
}
pub(super) use with_operands;
