//! Tables with one entry for each fixed-size piece of the heap, which are committed as the heap is.

use super::Base;
use crate::arch::{self, PAGE, Reservation};
use std::io;
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::atomic::{AtomicU16, AtomicU32, AtomicU64};

/// # Safety
/// All zeroes is a value of the type.
pub(super) unsafe trait Entry: Sync {}

// SAFETY: these are integers.
unsafe impl Entry for AtomicU16 {}
// SAFETY: as above.
unsafe impl Entry for AtomicU32 {}
// SAFETY: as above.
unsafe impl Entry for AtomicU64 {}

/// Has a `T` for every `WORDS` words of the heap.
pub(super) struct SideTable<T, const WORDS: usize>(Reservation, PhantomData<T>);

impl<T: Entry, const WORDS: usize> SideTable<T, WORDS> {
    pub fn new(heap_bytes: usize) -> io::Result<Self> {
        Ok(SideTable(Reservation::new((heap_bytes / 8 / WORDS + 2) * size_of::<T>())?, PhantomData))
    }

    /// All of the table. Reading the entry of a part of the heap that is not committed faults.
    #[inline(always)]
    pub fn entries(&self) -> &[T] {
        let table = self.0.addresses();
        // SAFETY: the reservation is aligned and lives as long, and its memory starts as zeroes.
        unsafe { std::slice::from_raw_parts(table.start as *const T, table.len() / size_of::<T>()) }
    }

    /// The bytes of the entries for a part of the heap, and of the entry after them.
    fn covering(&self, addresses: &Range<usize>) -> Range<usize> {
        let entry = |index: usize| self.0.addresses().start + index * size_of::<T>();
        let word = |address: usize| (address - Base::get().0) / 8;
        entry(word(addresses.start) / WORDS)..entry(word(addresses.end).div_ceil(WORDS) + 1)
    }

    pub fn commit(&self, addresses: &Range<usize>) -> io::Result<()> {
        self.0.commit(self.covering(addresses))
    }

    pub fn prefer_huge_pages(&self, addresses: &Range<usize>) {
        let entries = self.covering(addresses);
        self.0.prefer_huge_pages(entries.start.next_multiple_of(PAGE)..entries.end);
    }

    /// Zeroes the entries for a committed part of the heap, and perhaps others on their pages. If they are many, their
    /// memory goes back to the system.
    pub fn clear(&mut self, addresses: &Range<usize>) {
        const WORTH_RELEASING: usize = 128 << 10;
        let entries = self.covering(addresses);
        // SAFETY: the pages are committed, and nothing borrows the table.
        unsafe {
            if entries.len() < WORTH_RELEASING {
                (entries.start as *mut u8).write_bytes(0, entries.len());
            } else {
                arch::release(entries.start / PAGE * PAGE..entries.end.next_multiple_of(PAGE));
            }
        }
    }
}
