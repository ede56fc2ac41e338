//! Handing out memory to threads whose TLAB cannot hold an object.
//!
//! Threads take TLABs and larger objects from Eden's [`Window`], with one compare-and-swap. The heap's lock is needed
//! only to move the window: after a collection, past a pinned array, and when Eden needs more memory committed.

use super::spaces::Spaces;
use super::{Base, Heap, Tlab};
use crate::metadata::{ARRAY_ELEMENTS, Ref};
use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Placement {
    Young,
    Old,
    /// In the old generation, past the usual limits: for a thread that cannot wait for a collection.
    Reserve,
}

/// How much of a new object has to be zero.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fill {
    Zeros,
    /// Only an array's header and its padding.
    NotElements,
}

/// Memory that has just been taken from a space.
pub(super) struct Memory {
    pub addresses: Range<usize>,
    /// From this address on, it is zero already.
    pub untouched: usize,
}

impl Memory {
    /// Zeroes as much as `fill` says, and returns the first address.
    ///
    /// # Safety
    /// The memory is this thread's alone.
    #[inline]
    pub unsafe fn prepare(self, fill: Fill) -> usize {
        let Range { start, end } = self.addresses;
        // SAFETY: the caller's promise.
        let zero = |part: Range<usize>| unsafe { (part.start as *mut u8).write_bytes(0, part.len()) };
        match fill {
            Fill::Zeros => zero(start..end.min(self.untouched)),
            Fill::NotElements => {
                zero(start..start + ARRAY_ELEMENTS);
                zero(end - 8..end);
            }
        }
        start
    }
}

/// A free run of Eden that threads take from without a lock. While it is open, Eden counts all of it as taken.
/// It has a cache line of its own.
#[derive(Default)]
#[repr(align(128))]
pub(super) struct Window {
    /// The start and the end of what is left, as two [`Ref`]s. 0 when closed.
    free: AtomicU64,
    /// Eden's `untouched`. It only rises between two safepoints, so a later value is as safe as the window's own.
    untouched: AtomicUsize,
    /// Objects above this size go to the old generation.
    largest: AtomicUsize,
}

impl Window {
    fn pack(free: Range<usize>) -> u64 {
        let base = Base::get();
        u64::from(base.compress(free.start).0) | u64::from(base.compress(free.end).0) << 32
    }

    fn unpack(free: u64) -> Range<usize> {
        let base = Base::get();
        base.address(Ref(free as u32))..base.address(Ref((free >> 32) as u32))
    }

    fn open(&self, memory: Memory, largest: usize) {
        self.untouched.store(memory.untouched, Relaxed);
        self.largest.store(largest, Relaxed);
        self.free.store(Window::pack(memory.addresses), Release);
    }

    /// Returns what was left, if it was open. The caller holds the heap's lock.
    pub fn close(&self) -> Option<Range<usize>> {
        Some(self.free.swap(0, Relaxed)).filter(|&free| free != 0).map(Window::unpack)
    }

    fn take(&self, least: usize, most: usize) -> Option<Memory> {
        let mut taken = 0..0;
        let advance = |free| {
            let free = Window::unpack(free);
            taken = free.start..free.start + free.len().min(most);
            (free.len() >= least).then(|| Window::pack(taken.end..free.end))
        };
        self.free.fetch_update(Acquire, Relaxed, advance).ok()?;
        Some(Memory { addresses: taken, untouched: self.untouched.load(Relaxed) })
    }
}

impl Heap {
    /// The address of `bytes` bytes, zeroed as `fill` says, or `None` if a collection has to come first.
    /// The caller makes it an object before its next safepoint.
    pub fn allocate(&self, tlab: &Tlab, bytes: usize, placement: Placement, fill: Fill) -> Option<usize> {
        let is_young = placement == Placement::Young;
        let memory = loop {
            if is_young && let Some(address) = tlab.extend(bytes, fill).or_else(|| self.take_young(tlab, bytes, fill)) {
                return Some(address);
            }
            let mut spaces = self.lock();
            let largest = spaces.largest_young();
            match placement {
                Placement::Young if bytes <= largest => self.window.open(spaces.take_eden(bytes)?, largest),
                Placement::Reserve => break spaces.take_old(bytes, self.options.max)?,
                _ if spaces.would_outgrow_old(bytes) => return None,
                _ => {
                    let usable = spaces.sizes.usable();
                    break spaces.take_old(bytes, usable)?;
                }
            }
        };
        tlab.count(bytes);
        // SAFETY: it has just been taken, and no collection can start until this thread reaches a safepoint.
        Some(unsafe { memory.prepare(fill) })
    }

    /// Allocates from the window, in a new TLAB if the old one is nearly used up.
    fn take_young(&self, tlab: &Tlab, bytes: usize, fill: Fill) -> Option<usize> {
        let largest = Some(self.window.largest.load(Relaxed)).filter(|&largest| bytes <= largest)?;
        let buffer = self.options.tlab_size.map_or_else(|| tlab.next_size(largest / 32), |size| size & !7);
        if self.options.use_tlab && self.options.stress.is_none() && bytes <= buffer / 2 && tlab.free() <= buffer / 8 {
            tlab.refill(self.window.take(bytes, buffer)?);
            return tlab.extend(bytes, fill);
        }
        let memory = self.window.take(bytes, bytes)?;
        tlab.count(bytes);
        // SAFETY: as in `allocate`.
        Some(unsafe { memory.prepare(fill) })
    }

    /// Whether an object of this size could fit in an empty heap.
    pub fn could_hold(&self, bytes: usize) -> bool {
        bytes <= self.options.max
    }
}

impl Spaces {
    /// The size of the largest object that goes to Eden, in which such an object fits after a collection.
    fn largest_young(&self) -> usize {
        let (arrays, bytes) = self.pinned_in_eden;
        let free = self.eden.bounds().len() - bytes;
        // If pinned arrays all but fill Eden, collecting it again and again would gain nothing.
        // And with a pinned array at the very end of the old generation, there is no room to promote to.
        let is_old_blocked = self.old.pinned_count() > 0 && self.old.end - self.old.frontier() < self.sizes.eden() / 8;
        if free < self.sizes.eden() / 8 || is_old_blocked { 0 } else { self.sizes.eden().min(free / (arrays + 1)) / 2 }
    }

    /// Takes at least `bytes` of Eden, and as much more as needs neither a collection nor more memory committed.
    fn take_eden(&mut self, bytes: usize) -> Option<Memory> {
        let in_eden = (self.sizes.eden() + self.pinned_in_eden.1).saturating_sub(self.eden.used());
        let room = in_eden.min(self.sizes.usable().saturating_sub(self.used()));
        if room < bytes {
            return None;
        }
        self.commit_young(bytes).ok()?;
        let promotable = self.old.committed - self.promotion_end();
        let addresses = self.eden.take(bytes, room.min(promotable) & !7, self.eden.committed)?;
        Some(Memory { addresses, untouched: self.eden.untouched })
    }

    /// While the old generation's target size is below its maximum, exceeding it triggers a collection. After that, the
    /// only limit is the whole heap.
    fn would_outgrow_old(&self, bytes: usize) -> bool {
        self.old.used() + bytes > self.sizes.old && self.sizes.old < self.sizes.old_max()
    }

    fn take_old(&mut self, bytes: usize, limit: usize) -> Option<Memory> {
        if self.used() + bytes > limit {
            return None;
        }
        // With no more memory to be had, the object may still fit below a pinned array.
        let end = if self.commit_old(bytes).is_ok() { self.old.committed } else { self.old.frontier() };
        let addresses = self.old.take(bytes, bytes, end)?;
        self.starts.record(Base::get(), addresses.clone());
        let untouched = self.old.untouched;
        self.old.note_written();
        Some(Memory { addresses, untouched })
    }

    /// Allocates `bytes` in the old generation, within its target size. The caller divides them into objects, and
    /// records those in `starts`.
    pub fn take_old_within_size(&mut self, bytes: usize) -> Option<usize> {
        let memory = (self.old.used() + bytes <= self.sizes.old).then(|| self.take_old(bytes, usize::MAX))?;
        memory.map(|memory| memory.addresses.start)
    }
}
