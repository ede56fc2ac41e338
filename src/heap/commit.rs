//! Committing memory as the heap grows, together with its part of each side table.
//!
//! A collection cannot fail, so allocation commits ahead for it: the old generation always has memory for every object in
//! the heap. Where the system refuses more, the heap is full.

use super::space::Space;
use super::spaces::Spaces;
use super::{Base, cards};
use crate::arch::{PAGE, Region};
use std::io;

/// A space is committed in multiples of this, which is itself a multiple of the huge page size.
const STEP: usize = 8 << 20;
/// What the heap leaves for `malloc` and for stacks, so that an `OutOfMemoryError` can still be thrown and printed.
const HEADROOM: usize = 48 << 20;

/// Past this size of a space, its marks are worth huge pages.
const HUGE_TABLES: usize = 128 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Which {
    Old,
    Eden,
    EmptySurvivor,
}

impl Spaces {
    /// Commits the null page, which a null reference decodes to, and as much as a short program uses.
    pub fn commit_first_pages(&mut self) -> io::Result<()> {
        self.region.commit(Base::get().0..self.old.start)?;
        self.grow(Which::Old, self.old.start + STEP / 2)?;
        self.grow(Which::Eden, self.eden.start + STEP / 2)
    }

    /// How far the old generation would reach at most, if all young objects were promoted with no waste.
    pub fn promotion_end(&self) -> usize {
        self.old.frontier() + self.young_used()
    }

    /// Prepares for `bytes` more in the old generation.
    pub fn commit_old(&mut self, bytes: usize) -> io::Result<()> {
        self.commit(Which::Old, self.promotion_end() + bytes)
    }

    /// Prepares for `bytes` more in Eden, and for their promotion.
    pub fn commit_young(&mut self, bytes: usize) -> io::Result<()> {
        self.commit(Which::Eden, self.eden.end.min(self.eden.frontier() + bytes))?;
        self.commit_old(bytes)
    }

    /// Gives the address up to which a minor collection may fill the empty survivor space. It promotes the rest.
    pub fn commit_empty_survivor(&mut self) -> usize {
        let wanted = self.space(Which::EmptySurvivor).start + self.sizes.survivor();
        match self.commit(Which::EmptySurvivor, wanted) {
            Ok(()) => wanted,
            Err(_) => self.space(Which::EmptySurvivor).committed,
        }
    }

    fn space(&mut self, which: Which) -> &mut Space {
        match which {
            Which::Old => &mut self.old,
            Which::Eden => &mut self.eden,
            Which::EmptySurvivor => &mut self.survivors[1 - self.from],
        }
    }

    #[inline]
    fn commit(&mut self, which: Which, top: usize) -> io::Result<()> {
        if top <= self.space(which).committed {
            return Ok(());
        }
        if top > self.space(which).end {
            return Err(io::ErrorKind::OutOfMemory.into());
        }
        let _headroom = Region::reserve(HEADROOM)?;
        self.grow(which, top)
    }

    #[cold]
    fn grow(&mut self, which: Which, top: usize) -> io::Result<()> {
        let space = self.space(which);
        let added = space.committed..top.next_multiple_of(STEP).min(space.end);
        if (added.start + 1..=added.end).contains(&(space.start + HUGE_TABLES)) {
            let rest = space.start + HUGE_TABLES..space.end;
            self.marks.prefer_huge_pages(&rest);
        }
        // One page more: compiled code may load a length before it knows that it has an array,
        // and so read just past the last object.
        self.region.commit(added.start..added.end + PAGE)?;
        self.region.commit(cards::covering(&added))?;
        self.marks.commit(&added)?;
        if which == Which::Old {
            self.starts.commit(&added)?;
        }
        self.space(which).committed = added.end;
        Ok(())
    }
}
