//! What compiled code takes for granted, with no guard.
//!
//! Whoever breaks an assumption raises a flag here. `Thread::invalidate_broken_code` must run before the change becomes
//! visible: before a new class is linked, or before rebinding or redefinition returns.

use super::{Code, Method, MethodRef, debugging};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Assumption {
    /// This is still its method's body, and is not probed. The code was compiled from it, inlines it, or makes its native call.
    Body(&'static Code),
    /// No loaded class overrides the method.
    NotOverridden(MethodRef),
    /// No debugger wants to see exceptions, so the code may catch and propagate them itself.
    ExceptionsUnobserved,
}

/// Cleared only while the world is stopped, so a thread that finds it clear knows that no invalid code is running.
static IS_BROKEN: AtomicBool = AtomicBool::new(false);

/// Whether some code may have to be invalidated.
#[inline]
pub fn has_broken_assumptions() -> bool {
    IS_BROKEN.load(SeqCst)
}

pub(super) fn raise_broken_flag() {
    IS_BROKEN.store(true, SeqCst);
}

pub(super) fn take_broken_flag() -> bool {
    IS_BROKEN.swap(false, SeqCst)
}

impl Assumption {
    pub(super) fn holds(self) -> bool {
        match self {
            Assumption::Body(code) => code.method.original().running_code() == Some(code) && !code.method.is_probed(),
            Assumption::ExceptionsUnobserved => !debugging::are_exceptions_observed(),
            Assumption::NotOverridden(method) => !method.is_overridden(),
        }
    }

    /// Registers the assumption, so that breaking it raises the flag. Returns whether it holds now.
    pub(super) fn watch(self) -> bool {
        if let Assumption::NotOverridden(method) = self
            && self.holds()
        {
            method.is_assumed_final.store(true, SeqCst);
        }
        self.holds()
    }

    /// For a broken one, once the code that made it has been invalidated.
    pub(super) fn unwatch(self) {
        if let Assumption::NotOverridden(method) = self {
            method.is_assumed_final.store(false, SeqCst);
        }
    }
}

impl Method {
    pub fn is_overridden(&self) -> bool {
        self.is_overridden.load(SeqCst)
    }

    /// Called for a class that is being defined. This and [`Assumption::watch`] each store their own flag and then load
    /// the other's, so at least one of them sees the other.
    pub(super) fn mark_overridden(&self) {
        if !self.is_overridden() {
            self.is_overridden.store(true, SeqCst);
        }
        if self.is_assumed_final.load(SeqCst) {
            raise_broken_flag();
        }
    }
}
