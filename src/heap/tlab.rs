//! Thread-local allocation buffers: pieces of Eden that a thread bumps a pointer through.
//!
//! ```text
//! | objects | zeroes       | one filler |
//! ^ start   ^ top    ^ end ^ zeroed     ^ limit
//! ```
//!
//! A buffer is sized by its thread's rate of allocation, so that threads seldom meet in Eden. It is zeroed a step at a
//! time, so that new objects are in the L1 cache. `end` is `zeroed`, unless allocations are being sampled.

use super::allocation::{Fill, Memory};
use super::space::write_filler;
use std::cell::Cell;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

const ZEROING_STEP: usize = 16 << 10;
const SMALLEST: usize = 1 << 10;
const LARGEST: usize = 1 << 20;

#[derive(Default)]
pub struct Tlab {
    top: Cell<usize>,
    end: Cell<usize>,
    start: Cell<usize>,
    zeroed: Cell<usize>,
    limit: Cell<usize>,
    /// The buffer's memory from here on is zero already.
    untouched: Cell<usize>,
    /// The bytes that the thread has allocated outside this buffer.
    elsewhere: Cell<u64>,
    /// [`Tlab::allocated`] at the last collection, and at the one before.
    at_collections: Cell<[u64; 2]>,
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

    /// Allocates an object that reaches past `end`, and zeroes the next step of the buffer.
    pub(super) fn extend(&self, bytes: usize, fill: Fill) -> Option<usize> {
        let (address, limit) = (self.top.get(), self.limit.get());
        let top = Some(address + bytes).filter(|&top| top <= limit)?;
        let zeroed = (top + ZEROING_STEP).min(limit).max(self.zeroed.get());
        let memory = |addresses| Memory { addresses, untouched: self.untouched.get() };
        // SAFETY: all of this is in the part of the buffer that has no objects yet.
        unsafe {
            if fill == Fill::NotElements && top > self.zeroed.get() {
                memory(address..top).prepare(fill);
                memory(top..zeroed).prepare(Fill::Zeros);
            } else {
                memory(self.zeroed.get()..zeroed).prepare(Fill::Zeros);
            }
            write_filler(zeroed..limit, None);
        }
        self.untouched.set(self.untouched.get().max(zeroed + 8));
        self.top.set(top);
        self.end.set(zeroed);
        self.zeroed.set(zeroed);
        Some(address)
    }

    /// Whether the thread has taken a buffer since the last collection.
    pub fn is_in_use(&self) -> bool {
        self.limit.get() != 0
    }

    /// What is left of the buffer.
    pub(super) fn free(&self) -> usize {
        self.limit.get() - self.top.get()
    }

    /// The size of the next buffer, up to `most`. It is a small share of what the thread allocates between two
    /// collections, since what is left of it at the next one is wasted.
    pub(super) fn next_size(&self, most: usize) -> usize {
        let [last, before] = self.at_collections.get();
        let by_rate = ((self.allocated() - last) / 8).max((last - before) / 64);
        (by_rate as usize).min(most).clamp(SMALLEST, LARGEST) & !7
    }

    /// Replaces the buffer. [`Tlab::extend`] must come next, unless the new one is empty.
    pub(super) fn refill(&self, Memory { addresses, untouched }: Memory) {
        self.elsewhere.set(self.allocated());
        for pointer in [&self.start, &self.top, &self.end, &self.zeroed] {
            pointer.set(addresses.start);
        }
        self.limit.set(addresses.end);
        self.untouched.set(untouched);
    }

    /// Makes [`Tlab::allocate`] fail after at most `bytes` more.
    pub fn stop_after(&self, bytes: usize) {
        self.end.set(self.end.get().min(self.top.get().saturating_add(bytes)));
    }

    /// Gives the buffer up, as every thread must before a collection.
    pub fn retire(&self) {
        self.refill(Memory { addresses: 0..0, untouched: 0 });
        self.at_collections.set([self.allocated(), self.at_collections.get()[0]]);
    }

    /// As [`Tlab::retire`], for a thread that ends. The next one to have its block counts from 0.
    pub fn release(&self) {
        self.retire();
        self.at_collections.take();
        OF_ENDED_THREADS.fetch_add(self.elsewhere.take(), Relaxed);
    }

    /// Counts an object that is not taken from the buffer.
    pub(super) fn count(&self, bytes: usize) {
        self.elsewhere.set(self.elsewhere.get() + bytes as u64);
    }

    /// The bytes of all the objects that the thread has allocated.
    pub fn allocated(&self) -> u64 {
        self.elsewhere.get() + (self.top.get() - self.start.get()) as u64
    }

    pub fn allocated_by_ended_threads() -> u64 {
        OF_ENDED_THREADS.load(Relaxed)
    }
}
