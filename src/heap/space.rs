//! One space of the heap: a range that is filled from the bottom up, around any pinned arrays.
//!
//! Below `top`, objects and *fillers* lie back to back. A filler is a class ID of 0 followed by its length in words,
//! where 0 counts as 1, so that zeroed memory is a row of fillers. Above `top` there are only pinned arrays.

use super::cards::ObjectStarts;
use super::{Base, ObjRef};
use crate::arch::{self, PAGE};
use std::collections::VecDeque;
use std::ops::Range;

pub(super) struct Space {
    pub start: usize,
    pub top: usize,
    /// Memory from here on has not been written, and is zero.
    pub untouched: usize,
    /// The end of the committed memory. See `commit`.
    pub committed: usize,
    pub end: usize,
    /// The arrays above `top` that the last collection left in place, in the order of their addresses.
    pinned: VecDeque<Range<usize>>,
    pinned_bytes: usize,
    /// The bytes of the gaps below `top`, before pinned arrays.
    skipped: usize,
    /// Only the old generation has this.
    starts: Option<&'static ObjectStarts>,
}

impl Space {
    pub fn new(Range { start, end }: Range<usize>, starts: Option<&'static ObjectStarts>) -> Space {
        let pinned = VecDeque::new();
        Space {
            start,
            top: start,
            untouched: start,
            committed: start,
            end,
            pinned,
            pinned_bytes: 0,
            skipped: 0,
            starts,
        }
    }

    pub fn bounds(&self) -> Range<usize> {
        self.start..self.end
    }

    pub fn used(&self) -> usize {
        self.top - self.start - self.skipped + self.pinned_bytes
    }

    /// Everything from here to the end is free.
    pub fn frontier(&self) -> usize {
        self.pinned.back().map_or(self.top, |array| array.end)
    }

    /// The ranges that hold objects, in order.
    pub fn occupied(&self) -> impl Iterator<Item = Range<usize>> {
        std::iter::once(self.start..self.top).chain(self.pinned.iter().cloned())
    }

    /// How many pinned arrays are above `top`.
    pub fn pinned_count(&self) -> usize {
        self.pinned.len()
    }

    /// How much can be taken without passing a pinned array.
    pub fn free_run(&self) -> usize {
        self.pinned.front().map_or(self.committed, |array| array.start) - self.top
    }

    /// The free ranges from `top` to `limit`: one before each pinned array, and one after the last. Some may be empty.
    fn gaps(&self, limit: usize) -> impl Iterator<Item = Range<usize>> {
        let starts = std::iter::once(self.top).chain(self.pinned.iter().map(|array| array.end));
        let ends = self.pinned.iter().map(move |array| array.start.min(limit)).chain([limit]);
        starts.zip(ends).map(|(start, end)| start..end)
    }

    /// Frees everything but those of the `pinned` arrays, which are sorted, that are in this space.
    pub fn empty_except(&mut self, pinned: &[Range<usize>]) {
        self.pinned = pinned.iter().filter(|array| self.bounds().contains(&array.start)).cloned().collect();
        self.pinned_bytes = self.pinned.iter().map(Range::len).sum();
        self.top = self.start;
        self.skipped = 0;
    }

    /// Takes from `least` to `most` bytes of the first gap below `limit` that is large enough. The gaps before it
    /// become fillers.
    pub fn take(&mut self, least: usize, most: usize, limit: usize) -> Option<Range<usize>> {
        let starts = self.starts;
        // SAFETY: the gap is free.
        self.take_leaving_gaps(least, most, limit, |gap| unsafe { close_gap(gap, starts) })
    }

    /// As [`Space::take`], but it writes nothing in the heap. The caller calls [`close_gap`] for each that is passed.
    pub fn take_leaving_gaps(
        &mut self,
        least: usize,
        most: usize,
        limit: usize,
        mut passed: impl FnMut(Range<usize>),
    ) -> Option<Range<usize>> {
        let (count, gap) = self.gaps(limit).enumerate().find(|(_, gap)| gap.len() >= least)?;
        for array in self.pinned.drain(..count) {
            passed(self.top..array.start);
            self.skipped += array.start - self.top;
            self.pinned_bytes -= array.len();
            self.top = array.end;
            if let Some(starts) = self.starts {
                starts.record(Base::get(), array);
            }
        }
        self.top = gap.start + gap.len().min(most);
        Some(gap.start..self.top)
    }

    /// Frees the end of a range that was taken. Unless that is at the top, it becomes a filler that counts as used.
    ///
    /// # Safety
    /// Nothing uses `unused`, or will.
    pub unsafe fn give_back(&mut self, unused: Range<usize>) {
        if unused.end == self.top {
            self.top = unused.start;
        } else {
            // SAFETY: the caller's promise.
            unsafe { write_filler(unused, self.starts) };
        }
    }

    /// Notes that all that has been taken may have been written.
    pub fn note_written(&mut self) {
        self.untouched = self.untouched.max(self.top);
    }

    /// Gives the free pages back to the system, but for the first `kept` bytes of them.
    pub fn release_free(&mut self, mut kept: usize) {
        let mut untouched = self.untouched;
        for gap in self.gaps(self.untouched.next_multiple_of(PAGE)) {
            let unused = whole_pages(gap.start + kept.min(gap.len())..gap.end);
            kept = kept.saturating_sub(gap.len());
            if !unused.is_empty() {
                // SAFETY: the gap is free.
                unsafe { arch::release(unused.clone()) };
                if gap.start == self.frontier() {
                    untouched = unused.start;
                }
            }
        }
        self.untouched = untouched;
    }
}

fn whole_pages(addresses: Range<usize>) -> Range<usize> {
    addresses.start.next_multiple_of(PAGE)..addresses.end / PAGE * PAGE
}

/// Makes a gap below a pinned array a filler. One in the old generation stays unused until a full collection, so its
/// memory goes back to the system.
///
/// # Safety
/// As for [`write_filler`].
pub(super) unsafe fn close_gap(gap: Range<usize>, starts: Option<&ObjectStarts>) {
    let pages = whole_pages(gap.clone());
    // SAFETY: the caller's promise.
    unsafe {
        if starts.is_some() && !pages.is_empty() {
            arch::release(pages);
        }
        write_filler(gap, starts);
    }
}

/// # Safety
/// `gap` is committed heap memory that nothing uses.
#[inline]
pub(super) unsafe fn write_filler(gap: Range<usize>, starts: Option<&ObjectStarts>) {
    if gap.is_empty() {
        return;
    }
    // SAFETY: the caller's promise. The whole heap has fewer than 2^32 words.
    unsafe { (gap.start as *mut [u32; 2]).write([0, (gap.len() / 8) as u32]) };
    if let Some(starts) = starts {
        starts.record(Base::get(), gap);
    }
}

/// The objects that start in `addresses`.
///
/// # Safety
/// An object or a filler starts at the first address, they lie back to back, and none moves for `'t`.
#[inline(always)]
pub(super) unsafe fn objects_in<'t>(mut addresses: Range<usize>) -> impl Iterator<Item = ObjRef<'t>> {
    std::iter::from_fn(move || {
        while !addresses.is_empty() {
            // SAFETY: the caller's promise.
            let [class, words] = unsafe { (addresses.start as *const [u32; 2]).read() };
            if class != 0 {
                // SAFETY: as above.
                let object = unsafe { ObjRef::at(addresses.start) };
                addresses.start += object.bytes();
                return Some(object);
            }
            addresses.start += 8 * words.max(1) as usize;
        }
        None
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whatever is taken overlaps no pinned array, and the space accounts for every byte.
    #[test]
    fn allocation_flows_around_pinned_arrays() {
        for seed in 0..200 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut space = Space::new(4096..1 << 16, None);
            let mut pinned = Vec::new();
            let mut end = space.start;
            for _ in 0..random.usize(..20) {
                let start = end + 8 * random.usize(..200);
                end = start + 8 * random.usize(2..100);
                pinned.push(start..end);
            }
            space.empty_except(&pinned);
            let mut used: usize = pinned.iter().map(Range::len).sum();
            let mut pieces = pinned;
            for _ in 0..100 {
                let least = 8 * random.usize(1..150);
                let most = least + 8 * random.usize(..50);
                let top = space.top;
                match space.take_leaving_gaps(least, most, 1 << 16, |gap| pieces.push(gap)) {
                    Some(taken) => {
                        assert!((least..=most).contains(&taken.len()), "seed {seed}");
                        used += taken.len();
                        pieces.push(taken);
                    }
                    None => assert!(space.top == top && space.end - space.frontier() < least, "seed {seed}"),
                }
                assert_eq!(space.used(), used, "seed {seed}");
            }
            pieces.retain(|piece| !piece.is_empty() && piece.start < space.top);
            pieces.sort_by_key(|piece| piece.start);
            let end = pieces.iter().try_fold(space.start, |end, piece| (piece.start == end).then_some(piece.end));
            assert_eq!(end, Some(space.top), "seed {seed}");
        }
    }
}
