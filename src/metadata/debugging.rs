//! What a debugger has asked of all code.
//!
//! A VM is *debuggable* if an agent has asked, before any Java ran, for breakpoints, steps, locals or the like. Then the
//! interpreter has a *probe* before each instruction, and compiled code keeps every local variable. A method runs
//! interpreted only while it is *probed*, or its thread is being stepped.

use super::Method;
use super::assumptions::raise_broken_flag;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

static IS_DEBUGGABLE: AtomicBool = AtomicBool::new(false);
static ARE_EXCEPTIONS_OBSERVED: AtomicBool = AtomicBool::new(false);

#[inline(always)]
pub fn is_debuggable() -> bool {
    IS_DEBUGGABLE.load(Relaxed)
}

/// Called before any method is translated.
pub fn make_debuggable() {
    IS_DEBUGGABLE.store(true, Relaxed);
}

/// Whether every exception must pass through the interpreter, which reports where it is thrown and caught.
#[inline]
pub fn are_exceptions_observed() -> bool {
    ARE_EXCEPTIONS_OBSERVED.load(SeqCst)
}

/// Turning it on breaks an assumption.
pub fn observe_exceptions(is_on: bool) {
    if !ARE_EXCEPTIONS_OBSERVED.swap(is_on, SeqCst) && is_on {
        raise_broken_flag();
    }
}

impl Method {
    /// Whether every probe in any of the method's bodies reports, as for a breakpoint or a watched field.
    pub fn is_probed(&'static self) -> bool {
        self.original().is_probed.load(SeqCst)
    }

    /// Turning it on breaks an assumption.
    pub fn set_probed(&'static self, is_on: bool) {
        if !self.original().is_probed.swap(is_on, SeqCst) && is_on {
            raise_broken_flag();
        }
    }

    /// What [`Method::is_probed`] reads.
    pub fn probed_flag(&'static self) -> &'static AtomicBool {
        &self.original().is_probed
    }
}
