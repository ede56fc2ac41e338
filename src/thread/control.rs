//! Asynchronous requests, which a thread acts on at its next poll: an exception to throw (`Thread.stop`) or a
//! suspension, from an agent or from JDK 17's `Thread`; and a fault in `Unsafe`.

use super::{Local, Thread, ThreadHandle, Throws, throw};
use crate::heap::{ObjRef, Root};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::compiler_fence;

impl ThreadHandle {
    pub fn is_suspended(self) -> bool {
        self.is_suspended.load(Relaxed)
            || self.is_suspended_by_agent.load(Relaxed) && !self.defers_suspension.load(Relaxed)
    }

    /// Waits until the thread is resumed. Only that thread may call it, and not in the Java state.
    pub fn wait_until_resumed(self) {
        while self.is_suspended() {
            self.resumed.wait(None);
        }
    }
}

impl Thread {
    /// Makes `target` throw `throwable` at its next poll in Java code.
    pub fn stop(&mut self, target: ThreadHandle, throwable: Local) {
        self.handshake(|me, handshake| {
            if let Some(target) = handshake.stop(target) {
                target.stop_with(throwable.get(me));
            }
        });
    }

    /// As [`Thread::stop`], for this thread. It must be the current one, or stopped.
    pub fn stop_with(&self, throwable: ObjRef) {
        self.stop_with.set(Some(throwable));
        self.request_attention();
    }

    pub fn set_suspended(&mut self, target: ThreadHandle, is_suspended: bool) {
        // The end of the handshake recomputes the target's poll requests.
        self.handshake(|_, handshake| {
            if handshake.stop(target).is_some() {
                target.is_suspended.store(is_suspended, Relaxed);
            }
        });
        target.resumed.set();
        self.poll();
    }

    /// Makes the current thread throw `InternalError` at its next poll in Java code. Async-signal-safe.
    pub fn note_unsafe_fault(&self) {
        self.shared.has_faulted.store(true, Relaxed);
        self.request_attention();
    }

    /// For a leaf that has accessed memory outside the heap. If the access faulted this returns `None`, so that the
    /// leaf declines and the error is thrown promptly.
    #[inline(always)]
    pub fn unless_faulted<T>(&self, result: T) -> Option<T> {
        // The signal handler sets the flag.
        compiler_fence(SeqCst);
        (!self.shared.has_faulted.load(Relaxed)).then_some(result)
    }

    pub fn is_suspended(&self) -> bool {
        self.handle().is_suspended()
    }

    /// Suspends or resumes this thread for an agent. It must be the current one, or the world must be stopped.
    pub fn set_suspended_by_agent(&self, is_suspended_by_agent: bool) {
        let was_suspended = self.shared.is_suspended_by_agent.swap(is_suspended_by_agent, Relaxed);
        if is_suspended_by_agent {
            self.request_attention();
        } else if was_suspended {
            self.shared.resumed.set();
        }
    }

    /// While this is on, an agent's suspension of the current thread waits. The JDK asks for that while it holds locks
    /// that the agent's own calls may need.
    pub fn defer_suspension(&self, is_on: bool) {
        self.shared.defers_suspension.store(is_on, Relaxed);
    }

    pub(super) fn needs_attention(&self) -> bool {
        self.is_suspended()
            || self.shared.is_suspended_by_agent.load(Relaxed)
            || self.shared.has_faulted.load(Relaxed)
            || !self.stop_with.load().is_null()
    }

    pub fn wait_while_suspended(&mut self) {
        let me = self.handle();
        while me.is_suspended() {
            self.blocking(|| me.wait_until_resumed());
        }
    }

    /// A safepoint between two instructions. Asynchronous exceptions (`Thread.stop`,
    /// a fault in `Unsafe`) are thrown here.
    pub fn poll_in_java(&mut self) -> Throws<()> {
        self.poll();
        if self.shared.has_faulted.swap(false, Relaxed) {
            self.renew_requests();
            return throw!(self, Internal, "a fault occurred in an unsafe memory access operation");
        }
        let Some(throwable) = self.stop_with.get(self) else { return Ok(()) };
        let thrown = self.throw(throwable);
        self.stop_with.set(None);
        self.renew_requests();
        Err(thrown)
    }
}
