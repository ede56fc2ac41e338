//! Thread-local allocation buffers: zeroed pieces of Eden that a thread bumps a pointer through.

use std::cell::Cell;
use std::ops::Range;

#[derive(Default)]
pub struct Tlab {
    top: Cell<usize>,
    end: Cell<usize>,
    /// How many buffers the thread has had since the last collection. Busy threads get larger ones.
    refills: Cell<u32>,
}

impl Tlab {
    /// For compiled code, which allocates as [`Tlab::allocate`] does.
    pub const TOP: usize = std::mem::offset_of!(Tlab, top);
    pub const END: usize = std::mem::offset_of!(Tlab, end);

    /// The address of `bytes` zeroed bytes.
    #[inline(always)]
    pub fn allocate(&self, bytes: usize) -> Option<usize> {
        let top = self.top.get();
        (top + bytes <= self.end.get()).then(|| {
            self.top.set(top + bytes);
            top
        })
    }

    /// The size of the next buffer. It stays small enough to be in the L1 cache after zeroing.
    pub(super) fn next_size(&self) -> usize {
        1024 << self.refills.get().min(4)
    }

    pub(super) fn refill(&self, addresses: Range<usize>) {
        self.top.set(addresses.start);
        self.end.set(addresses.end);
        self.refills.set(self.refills.get().saturating_add(1));
    }

    /// Gives the buffer up, as every thread must before a collection.
    pub fn retire(&self) {
        self.refill(0..0);
        self.refills.set(0);
    }
}
