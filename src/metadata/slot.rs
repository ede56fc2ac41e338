//! References as they are stored.

use std::marker::PhantomData;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Release, SeqCst};

/// A compressed reference: an offset from the heap's base in units of 8 bytes, or 0 for null.
/// The collector does not know of one that is outside a [`Slot`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct Ref(pub u32);

/// A place that holds a reference: a field, an element, a frame's register or a root.
#[derive(Default)]
#[repr(transparent)]
pub struct Slot(AtomicU32);

/// While this is borrowed, its thread cannot reach a safepoint, so objects stay where they are.
pub struct NoSafepoint(PhantomData<*const ()>);

impl Ref {
    pub const NULL: Ref = Ref(0);

    #[inline(always)]
    pub fn is_null(self) -> bool {
        self.0 == 0
    }
}

impl Slot {
    pub const fn null() -> Slot {
        Slot(AtomicU32::new(0))
    }

    /// # Safety
    /// `address` is aligned, and holds a reference for as long as the result is used.
    #[inline(always)]
    pub unsafe fn at<'a>(address: usize) -> &'a Slot {
        // SAFETY: the caller's promise.
        unsafe { &*(address as *const Slot) }
    }

    #[inline(always)]
    pub fn address(&self) -> usize {
        std::ptr::from_ref(self).expose_provenance()
    }

    #[inline(always)]
    pub fn load(&self) -> Ref {
        Ref(self.0.load(Acquire))
    }

    /// Marks no card: a slot inside an object is written through the heap's interface.
    #[inline(always)]
    pub fn store(&self, value: Ref) {
        self.0.store(value.0, Release);
    }

    /// Returns the previous value.
    #[inline(always)]
    pub fn compare_exchange(&self, expected: Ref, value: Ref) -> Ref {
        Ref(self.0.compare_exchange(expected.0, value.0, SeqCst, SeqCst).unwrap_or_else(|found| found))
    }
}

impl NoSafepoint {
    /// # Safety
    /// No other collection may run while the token is borrowed.
    pub const unsafe fn new() -> NoSafepoint {
        NoSafepoint(PhantomData)
    }
}
