//! The full collection, a sliding mark-compact: marks what is live,
//! slides all of it into the old generation, and unloads dead classes.
//!
//! Marking sets a bit for every word of a live object. An object's new address is then a count of the bits
//! before it, so one pass both updates references and moves objects, and headers are left alone.

use super::continuations::{self, is_continuation};
use super::global::{self, Reach};
use super::object::EVERYWHERE;
use super::references::{self, Discovered, SoftPolicy, Tracer};
use super::spaces::Spaces;
use super::{Base, ObjRef, Roots, cards};
use crate::arch::{self, PAGE, Reservation, move_bytes, prefetch};
use crate::metadata::{Arena, Class, Loader, Ref, Shape, Slot, VM_WORD};
use std::ops::Range;

/// Covers 64 words of the heap.
#[derive(Clone, Copy)]
#[repr(C, packed(4))]
struct Block {
    live: u64,
    /// Where the first live word goes.
    destination: u32,
}

/// The mark bitmap of the whole heap. Between collections it is all zero, and its pages are released.
pub(super) struct MarkTable(Reservation);

impl MarkTable {
    const HEAP_BYTES_PER_BLOCK: usize = 512;

    pub fn new(heap_bytes: usize) -> std::io::Result<MarkTable> {
        Reservation::new((heap_bytes / Self::HEAP_BYTES_PER_BLOCK + 1) * size_of::<Block>()).map(MarkTable)
    }

    /// The pages of the table that describe a part of the heap.
    fn pages(&self, addresses: &Range<usize>) -> Range<usize> {
        let block = |address: usize| {
            self.0.addresses().start + (address - Base::get().0) / Self::HEAP_BYTES_PER_BLOCK * size_of::<Block>()
        };
        block(addresses.start) / PAGE * PAGE..(block(addresses.end) + size_of::<Block>()).next_multiple_of(PAGE)
    }

    pub fn commit(&self, addresses: &Range<usize>) -> std::io::Result<()> {
        self.0.commit(self.pages(addresses))
    }

    /// # Safety
    /// The result is the only view of the table, is used only for committed parts of the heap, and is dropped before
    /// [`MarkTable::clear`].
    pub unsafe fn view<'a>(&self) -> Marks<'a> {
        let table = self.0.addresses();
        // SAFETY: the caller's promise; zeroed memory is a valid `Block`.
        Marks(unsafe { std::slice::from_raw_parts_mut(table.start as *mut Block, table.len() / size_of::<Block>()) })
    }

    /// Clears the marks of a committed part of the heap, and those that share their pages.
    pub fn clear(&mut self, addresses: &Range<usize>) {
        // SAFETY: `view`'s callers have dropped their views.
        unsafe { arch::release(self.pages(addresses)) };
    }
}

pub(super) struct Marks<'a>(&'a mut [Block]);

impl Marks<'_> {
    #[inline(always)]
    pub fn is_set(&self, word: Ref) -> bool {
        self.0[word.0 as usize / 64].live >> (word.0 % 64) & 1 != 0
    }

    #[inline(always)]
    pub fn set(&mut self, first: Ref, mut words: usize) {
        let (mut index, mut bit) = (first.0 as usize / 64, first.0 as usize % 64);
        while words > 0 {
            let here = words.min(64 - bit);
            self.0[index].live |= u64::MAX >> (64 - here) << bit;
            index += 1;
            bit = 0;
            words -= here;
        }
    }

    #[inline(always)]
    fn next_set(&self, words: Range<usize>) -> Option<usize> {
        let mut word = words.start;
        while word < words.end {
            match self.0[word / 64].live >> (word % 64) {
                0 => word = (word / 64 + 1) * 64,
                bits => return Some(word + bits.trailing_zeros() as usize),
            }
        }
        None
    }

    #[inline(always)]
    fn destination(&self, Ref(word): Ref) -> Ref {
        // Null stays null: the first block is never live, and its destination is 0.
        let block = self.0[word as usize / 64];
        Ref(block.destination + (block.live & ((1 << (word % 64)) - 1)).count_ones())
    }

    #[inline(always)]
    fn forward(&self, slot: &Slot) {
        slot.store(self.destination(slot.load()));
    }
}

struct Marker<'a> {
    base: Base,
    roots: &'a dyn Roots,
    marks: Marks<'a>,
    work: Vec<Ref>,
    /// The arenas that are marked, but whose roots have not been traced yet.
    arenas: Vec<&'static Arena>,
    discovered: Discovered,
    soft: SoftPolicy,
}

/// The world is stopped.
pub(super) fn collect(spaces: &mut Spaces, roots: &dyn Roots, soft: SoftPolicy, unloaded: impl FnMut(&Class)) {
    let base = Base::get();
    // SAFETY: dropped before the table is cleared below.
    let marks = unsafe { spaces.marks.view() };
    let mut marker =
        Marker { base, roots, marks, work: Vec::new(), arenas: Vec::new(), discovered: Discovered::default(), soft };
    let arenas = Arena::all();
    for arena in arenas.iter().filter(|arena| arena.is_pinned()) {
        marker.reach_arena(arena);
    }
    roots.for_each_running_class(&mut |class| marker.reach_arena(class.arena));
    for_each_strong_root(roots, &mut |slot| marker.reach(slot));
    marker.drain();
    references::process(&mut marker);

    let marks = marker.marks;
    let words = |range: Range<usize>| base.compress(range.start).0 as usize..base.compress(range.end).0 as usize;
    let occupied = spaces.occupied().map(words);
    let mut destination = occupied[0].start as u32;
    for range in &occupied {
        for block in &mut marks.0[range.start / 64..range.end.div_ceil(64)] {
            block.destination = destination;
            destination += block.live.count_ones();
        }
    }

    for_each_strong_root(roots, &mut |slot| marks.forward(slot));
    for arena in arenas.iter().filter(|arena| arena.is_marked()) {
        arena.for_each_root(|slot| marks.forward(slot));
    }
    global::for_each(
        Reach::Weak,
        |slot| if marks.is_set(slot.load()) { marks.forward(slot) } else { slot.store(Ref::NULL) },
    );
    continuations::sweep_all(
        roots,
        |owner| marks.is_set(owner),
        |owner| {
            roots.for_each_parked_slot(owner, &mut |slot| marks.forward(slot));
            marks.destination(owner.compressed())
        },
    );

    let top = slide(&marks, occupied, &mut spaces.starts, spaces.old.start);

    cards::clean(spaces.old.start..spaces.old.top);
    for space in spaces.occupied().iter().filter(|space| !space.is_empty()) {
        spaces.marks.clear(space);
    }
    spaces.old.set_top(top);
    spaces.empty_young();
    // SAFETY: only marked objects are left, all of them old, and each marked its class's arena.
    unsafe { Arena::unload_unmarked(unloaded) };
}

/// Forwards the references in the live objects, and slides the objects down to `top`. Returns the end of the last.
#[multiversion::multiversion(targets("x86_64+popcnt+bmi1+bmi2"))]
fn slide(marks: &Marks, occupied: [Range<usize>; 4], starts: &mut cards::ObjectStarts, mut top: usize) -> usize {
    let base = Base::get();
    for mut range in occupied {
        while let Some(word) = marks.next_set(range.clone()) {
            // SAFETY: the first live word after an object's end starts an object. Objects only move down, and in
            // order, so this one is still intact.
            let object = unsafe { ObjRef::at(base.address(Ref(word as u32))) };
            let bytes = object.bytes();
            prefetch(object.address() + 512);
            object.for_each_slot(
                EVERYWHERE,
                #[inline(always)]
                |slot| marks.forward(slot),
            );
            if let Some(referent) = references::referent(object) {
                marks.forward(referent);
            }
            if top != object.address() {
                // SAFETY: as above.
                unsafe { move_bytes(object.address() as *const u8, top as *mut u8, bytes) };
                starts.record(base, top..top + bytes);
            }
            top += bytes;
            range.start = word + bytes / 8;
        }
    }
    top
}

pub(super) fn for_each_strong_root(roots: &dyn Roots, visit: &mut dyn FnMut(&Slot)) {
    roots.for_each_slot(visit);
    visit(&references::PENDING);
    global::for_each(Reach::Strong, visit);
}

impl Marker<'_> {
    /// Marks the object's first word only. `drain` marks the rest, so that the object is read just once.
    #[inline(always)]
    fn reach(&mut self, slot: &Slot) {
        let reference = slot.load();
        if !reference.is_null() && !self.marks.is_set(reference) {
            self.marks.set(reference, 1);
            prefetch(self.base.address(reference));
            self.work.push(reference);
        }
    }

    #[inline(always)]
    fn reach_arena(&mut self, arena: &'static Arena) {
        if arena.mark() {
            self.arenas.push(arena);
        }
    }

    fn drain(&mut self) {
        loop {
            while let Some(reference) = self.work.pop() {
                // SAFETY: read from a root or a live object, and nothing moves during marking.
                let object = unsafe { ObjRef::at(self.base.address(reference)) };
                self.marks.set(reference, object.bytes() / 8);
                self.reach_arena(object.class().arena);
                prefetch(object.address() + 256);
                let before = self.work.len();
                object.for_each_slot(
                    EVERYWHERE,
                    #[inline(always)]
                    |slot| self.reach(slot),
                );
                // Trace the first field first. A minor collection puts that field's object next,
                // so this visits memory in order.
                self.work[before..].reverse();
                if !matches!(object.class().layout.shape, Shape::Plain | Shape::Array(_)) {
                    self.trace_special(object);
                }
            }
            let Some(arena) = self.arenas.pop() else { return };
            arena.for_each_root(|slot| self.reach(slot));
        }
    }

    fn trace_special(&mut self, object: ObjRef) {
        if let Some(referent) = references::referent(object) {
            if !self.is_reached(referent) && !self.discovered.put_aside(object, self.soft) {
                self.reach(referent);
            }
        } else if is_continuation(object) {
            let roots = self.roots;
            roots.for_each_parked_slot(object, &mut |slot| self.reach(slot));
            roots.for_each_parked_class(object, &mut |class| self.reach_arena(class.arena));
        } else if let Some(class) = object.mirrored() {
            self.reach_arena(class.arena);
        // SAFETY: what is left is a `ClassLoader`, whose word is null or its record.
        } else if let Some(loader) = unsafe { (object.get::<i64>(VM_WORD) as *const Loader).as_ref() } {
            self.reach_arena(loader.arena);
        }
    }
}

impl Tracer for Marker<'_> {
    fn discovered(&mut self) -> &mut Discovered {
        &mut self.discovered
    }

    fn is_reached(&mut self, slot: &Slot) -> bool {
        slot.load().is_null() || self.marks.is_set(slot.load())
    }

    fn revive(&mut self, slot: &Slot) {
        self.reach(slot);
        self.drain();
    }
}
