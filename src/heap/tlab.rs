//! Thread-local allocation buffers: zeroed pieces of Eden that a thread bumps a pointer through.

use std::cell::Cell;
use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

#[derive(Default)]
pub struct Tlab {
    top: Cell<usize>,
    end: Cell<usize>,
    /// How many buffers the thread has had since the last collection. Busy threads get larger ones.
    refills: Cell<u32>,
    /// The bytes that the thread has allocated, plus what is left of this buffer.
    taken: Cell<u64>,
}

static OF_ENDED_THREADS: AtomicU64 = AtomicU64::new(0);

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
        self.taken.set(self.allocated() + addresses.len() as u64);
        self.top.set(addresses.start);
        self.end.set(addresses.end);
        self.refills.set(self.refills.get().saturating_add(1));
    }

    /// Gives up all but `bytes` of what is left of the buffer.
    pub fn limit(&self, bytes: usize) {
        let top = self.top.get();
        if bytes < self.end.get() - top {
            self.refill(top..top + (bytes & !7));
            self.refills.set(0);
        }
    }

    /// Gives the buffer up, as every thread must before a collection.
    pub fn retire(&self) {
        self.refill(0..0);
        self.refills.set(0);
    }

    /// As [`Tlab::retire`], for a thread that ends. The next one to have its block counts from 0.
    pub fn release(&self) {
        self.retire();
        OF_ENDED_THREADS.fetch_add(self.taken.take(), Relaxed);
    }

    /// Counts an object that is not taken from the buffer.
    pub(super) fn count(&self, bytes: usize) {
        self.taken.set(self.taken.get() + bytes as u64);
    }

    /// The bytes of all the objects that the thread has allocated.
    pub fn allocated(&self) -> u64 {
        self.taken.get() - (self.end.get() - self.top.get()) as u64
    }

    pub fn allocated_by_ended_threads() -> u64 {
        OF_ENDED_THREADS.load(Relaxed)
    }
}
