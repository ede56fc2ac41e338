//! Where each live object goes: to the old generation, in the order of the addresses, and around the pinned arrays.
//!
//! The objects that start in a chunk usually stay together, and one offset maps their ranks to their new places. A
//! chunk that has a pinned array, or whose objects go to both sides of one, is *split*: it has several offsets.

use super::bitmap::{CHUNK, Marks};
use crate::heap::parallel::{self, Tasks};
use crate::heap::space::Space;
use crate::heap::{Base, ObjRef};
use crate::metadata::{Ref, Slot};
use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

/// A split chunk's offset. No other has it, since offsets are below the heap's size.
const SPLIT: u32 = u32::MAX;

/// The live objects that start in one chunk. All ranges are of words.
pub struct Group {
    /// They start in here.
    pub starts: Range<usize>,
    /// The last ends here at the latest.
    pub end: usize,
    /// Those that are not pinned go somewhere in here.
    pub destination: Range<usize>,
}

pub struct Plan<'a> {
    pub marks: Marks<'a>,
    pub groups: Vec<Group>,
    /// The addresses of the old generation that stay free, below a pinned array.
    pub gaps: Vec<Range<usize>>,
    /// For the split chunks: a word, and the offset from there on. Sorted.
    splits: Vec<(usize, u32)>,
}

fn word_at(address: usize) -> usize {
    Base::get().compress(address).0 as usize
}

impl<'a> Plan<'a> {
    /// `occupied` has the addresses of each space that may hold objects, each from the start of a chunk. `old` holds
    /// only pinned arrays, and is given the rest. Nothing is written in the heap.
    pub fn new(
        marks: Marks<'a>,
        occupied: &[Range<usize>],
        old: &mut Space,
        pinned: &[Range<usize>],
        workers: usize,
    ) -> Plan<'a> {
        let split = |space: &Range<usize>| {
            let end = word_at(space.end);
            (word_at(space.start)..end).step_by(CHUNK).map(move |start| (start..end.min(start + CHUNK), 0.into()))
        };
        let chunks: Vec<(Range<usize>, AtomicUsize)> = occupied.iter().flat_map(split).collect();
        let tasks = Tasks::in_batches(chunks.len(), workers);
        parallel::run(workers, || count_live(marks, &chunks, &tasks));

        let mut plan = Plan { marks, groups: Vec::new(), gaps: Vec::new(), splits: Vec::new() };
        for (words, live) in chunks {
            plan.add_chunk(words, live.into_inner(), old, pinned);
        }
        plan
    }

    fn add_chunk(&mut self, words: Range<usize>, live: usize, old: &mut Space, pinned: &[Range<usize>]) {
        let index = words.start / CHUNK;
        let overlap_end = |index: usize| self.marks.chunks[index].overlap_end.load(Relaxed) as usize;
        let starts = words.start.max(overlap_end(index))..words.end;
        let overlap = starts.start - words.start;
        if starts.is_empty() || live == overlap {
            return;
        }
        let end = words.end.max(overlap_end(index + 1));
        let bytes = 8 * (live - overlap + end - words.end);
        let next_pinned = pinned.get(pinned.partition_point(|array| word_at(array.start) < starts.start));
        let has_pinned = next_pinned.is_some_and(|array| word_at(array.start) < starts.end);
        let (destination, offset) = if has_pinned || bytes > old.free_run() {
            (self.split(words.start, starts.clone(), old, pinned), SPLIT)
        } else {
            let destination = self.place(bytes, old);
            // The object that overlaps lies before the destination, unless it is pinned or young.
            match destination.start.checked_sub(overlap) {
                Some(offset) => (destination, offset as u32),
                None => {
                    self.splits.push((words.start, destination.start.wrapping_sub(overlap) as u32));
                    (destination, SPLIT)
                }
            }
        };
        self.marks.chunks[index].offset.store(offset, Relaxed);
        self.groups.push(Group { starts, end, destination });
    }

    fn place(&mut self, bytes: usize, old: &mut Space) -> Range<usize> {
        let taken = old.take_leaving_gaps(bytes, bytes, old.committed, |gap| self.gaps.push(gap));
        let taken = taken.expect("allocation has committed room for every object");
        word_at(taken.start)..word_at(taken.end)
    }

    /// Places the objects of a chunk one by one. Returns the words that they span afterwards.
    fn split(&mut self, chunk: usize, starts: Range<usize>, old: &mut Space, pinned: &[Range<usize>]) -> Range<usize> {
        let first = word_at(old.top);
        // Null is at the start of the first chunk, and stays there.
        self.splits.push((chunk, 0));
        let marks = self.marks;
        let place_object = |word, object: ObjRef, bytes| {
            let is_pinned = pinned.binary_search_by_key(&object.address(), |array| array.start).is_ok();
            let to = if is_pinned { word } else { self.place(bytes, old).start };
            let offset = (to as u32).wrapping_sub(self.marks.rank(word));
            if self.splits.last().is_none_or(|&(_, last)| last != offset) {
                self.splits.push((word, offset));
            }
        };
        // SAFETY: nothing has moved yet.
        unsafe { for_each_live(marks, starts, place_object) };
        first..word_at(old.top)
    }

    /// The new place of a live object, or of null.
    #[inline(always)]
    pub fn destination(&self, Ref(word): Ref) -> Ref {
        let word = word as usize;
        let offset = match self.marks.chunks[word / CHUNK].offset.load(Relaxed) {
            SPLIT => self.offset_in_split(word),
            offset => offset,
        };
        Ref(offset.wrapping_add(self.marks.rank(word)))
    }

    #[cold]
    #[inline(never)]
    fn offset_in_split(&self, word: usize) -> u32 {
        self.splits[self.splits.partition_point(|&(start, _)| start <= word) - 1].1
    }

    /// Updates a slot, and returns its new value.
    #[inline(always)]
    pub fn forward(&self, slot: &Slot) -> Ref {
        let destination = self.destination(slot.load());
        slot.store(destination);
        destination
    }
}

#[multiversion::multiversion(targets("x86_64+popcnt"))]
fn count_live(marks: Marks, chunks: &[(Range<usize>, AtomicUsize)], tasks: &Tasks) {
    for index in tasks.own() {
        let (words, live) = &chunks[index];
        live.store(marks.count(words.clone()), Relaxed);
    }
}

/// Visits the live objects that start in `words`, each with its first word and its size.
///
/// # Safety
/// `words` does not start inside an object, and the objects have not moved.
#[inline(always)]
pub unsafe fn for_each_live(marks: Marks, words: Range<usize>, mut visit: impl FnMut(usize, ObjRef, usize)) {
    let base = Base::get();
    let mut word = words.start;
    while word < words.end {
        // The next object is usually live too. Testing just that lets the processor run ahead of the bitmap's load.
        if !marks.is_set(Ref(word as u32)) {
            let Some(next) = marks.next_set(word..words.end) else { return };
            word = next;
        }
        // SAFETY: the first live word after an object's end starts an object.
        let object = unsafe { base.decode_non_null(Ref(word as u32)) };
        let bytes = object.bytes();
        visit(word, object, bytes);
        word += bytes / 8;
    }
}
