//! The card table: the remembered set of places where the old generation may point at the young one.
//!
//! A card is one byte for 512 bytes of heap. The table sits just below the heap's base, so that marking a
//! card needs no second base register. Cards of young objects are written too, and never read.

use super::Base;
use super::side_table::SideTable;
use crate::metadata::{Ref, Slot};
use std::ops::Range;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

pub const CARD_BYTES: usize = 512;
/// Enough for the largest heap.
pub const TABLE_BYTES: usize = (32 << 30) / CARD_BYTES;
pub const DIRTY: u8 = 1;

#[inline(always)]
fn card(base: Base, address: usize) -> *mut u8 {
    (base.0 - TABLE_BYTES + (address - base.0) / CARD_BYTES) as *mut u8
}

/// The range of the card table that covers a part of the heap.
pub(super) fn covering(addresses: &Range<usize>) -> Range<usize> {
    card(Base::get(), addresses.start).addr()..card(Base::get(), addresses.end).addr() + 1
}

/// The write barrier. `slot` is in the heap.
#[inline(always)]
pub fn mark_card(base: Base, slot: &Slot) {
    // SAFETY: every address in the heap has a card. Racing threads all write the same value.
    unsafe { card(base, slot.address()).write_volatile(DIRTY) };
}

#[inline(always)]
pub fn mark_range(addresses: Range<usize>) {
    if !addresses.is_empty() {
        let (first, last) = (card(Base::get(), addresses.start), card(Base::get(), addresses.end - 1));
        // SAFETY: as in `mark_card`.
        unsafe {
            first.write_volatile(DIRTY);
            last.write_volatile(DIRTY);
            if last.addr() - first.addr() > 1 {
                first.write_bytes(DIRTY, last.addr() - first.addr() + 1);
            }
        }
    }
}

pub(super) fn is_dirty(slot: &Slot) -> bool {
    // SAFETY: as in `mark_card`.
    unsafe { card(Base::get(), slot.address()).read() == DIRTY }
}

/// Cleans the next run of dirty cards in `addresses`, which starts at a card boundary, and returns the heap addresses
/// that the run covers. The world must be stopped.
fn take_dirty_run(addresses: Range<usize>) -> Option<Range<usize>> {
    let count = addresses.len().div_ceil(CARD_BYTES);
    // SAFETY: these are the range's cards, and no other thread is running.
    let cards = unsafe { std::slice::from_raw_parts_mut(card(Base::get(), addresses.start), count) };
    let first = memchr::memchr(DIRTY, cards)?;
    let end = memchr::memchr(0, &cards[first..]).map_or(count, |length| first + length);
    cards[first..end].fill(0);
    Some(addresses.start + first * CARD_BYTES..(addresses.start + end * CARD_BYTES).min(addresses.end))
}

/// Cleans the cards of `addresses`, and returns the words that the dirty ones covered, in runs short enough to be one
/// worker's task. The world must be stopped.
pub(super) fn take_dirty(mut addresses: Range<usize>) -> Vec<Range<u32>> {
    const LONGEST: usize = 8 * CARD_BYTES;
    let word = |address| Base::get().compress(address).0;
    let mut runs = Vec::new();
    while let Some(run) = take_dirty_run(addresses.clone()) {
        addresses.start = run.end;
        runs.extend(run.clone().step_by(LONGEST).map(|start| word(start)..word(run.end.min(start + LONGEST))));
    }
    runs
}

/// Cleans all the cards of `addresses`. The world must be stopped.
pub(super) fn clean(mut addresses: Range<usize>) {
    while let Some(run) = take_dirty_run(addresses.clone()) {
        addresses.start = run.end;
    }
}

/// For each card of the old generation, the object or filler that covers its first byte.
pub(super) struct ObjectStarts(SideTable<AtomicU32, { CARD_BYTES / 8 }>);

impl ObjectStarts {
    pub fn new(old_end: usize) -> std::io::Result<ObjectStarts> {
        SideTable::new(old_end).map(ObjectStarts)
    }

    /// Commits the entries for a part of the old generation.
    pub fn commit(&self, addresses: &Range<usize>) -> std::io::Result<()> {
        self.0.commit(addresses)
    }

    #[inline(always)]
    pub fn record(&self, base: Base, object: Range<usize>) {
        let mut card = (object.start - base.0).next_multiple_of(CARD_BYTES);
        while card < object.end - base.0 {
            self.0.entries()[card / CARD_BYTES].store(base.compress(object.start).0, Relaxed);
            card += CARD_BYTES;
        }
    }

    /// The address of what covers the first byte of `address`'s card, which is in the used part of the old generation.
    pub fn covering(&self, base: Base, address: usize) -> usize {
        base.address(Ref(self.0.entries()[(address - base.0) / CARD_BYTES].load(Relaxed)))
    }
}
