//! One worker of a full collection's marking.
//!
//! Objects that are traced one after another tend to be neighbours. So a worker gathers the marks of one block, and sets
//! them with one atomic operation when it moves on. Two workers may then both trace an object, which does no harm. Where
//! it would, as for a reference object, the worker sets the mark at once and goes on only if it was the first.

use super::bitmap::{BLOCK, Marks, bits_of};
use crate::arch::prefetch;
use crate::classfile::Type;
use crate::heap::continuations::is_continuation;
use crate::heap::object::EVERYWHERE;
use crate::heap::parallel::WorkList;
use crate::heap::references::{self, Discovered, SoftPolicy, Tracer};
use crate::heap::slices::Slice;
use crate::heap::{Base, ObjRef, Roots};
use crate::metadata::{Arena, FieldOffset, Loader, Ref, Shape, Slot, VM_WORD};
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

/// An object to mark if it is not marked yet, with the number [`WHOLE`], or a slice of a marked array.
pub type Item = Slice;

const WHOLE: u32 = u32::MAX;

pub struct Marker<'a> {
    base: Base,
    roots: &'a dyn Roots,
    marks: Marks<'a>,
    /// The block of the last object, and its marks that are not in the bitmap yet.
    block: usize,
    gathered: u64,
    pub work: WorkList<'a, Item>,
    /// The arenas that are marked, but whose roots have not been traced yet.
    arenas: Vec<&'static Arena>,
    pub discovered: Discovered,
    soft: SoftPolicy,
}

impl<'a> Marker<'a> {
    pub fn new(roots: &'a dyn Roots, marks: Marks<'a>, soft: SoftPolicy, work: WorkList<'a, Item>) -> Self {
        let discovered = Discovered::default();
        Marker { base: Base::get(), roots, marks, block: 0, gathered: 0, work, arenas: Vec::new(), discovered, soft }
    }

    /// Null counts as marked.
    #[inline(always)]
    pub fn reach(&mut self, reference: Ref) {
        if !self.marks.is_set(reference) {
            prefetch(self.base.address(reference));
            self.work.stack.push(Slice(reference, WHOLE));
        }
    }

    #[inline(always)]
    pub fn reach_arena(&mut self, arena: &'static Arena) {
        if arena.mark() {
            self.arenas.push(arena);
        }
    }

    /// Works until this worker's own stack is empty. All its marks are then in the bitmap.
    pub fn drain(&mut self) {
        loop {
            while let Some(item) = self.work.stack.pop() {
                if item.1 == WHOLE {
                    let mut next = item.0;
                    while !next.is_null() {
                        next = self.trace(next);
                    }
                } else {
                    // SAFETY: nothing moves during marking.
                    let (array, window) = unsafe { item.open(self.base) };
                    self.reach_slots(array, window);
                    self.work.share();
                }
            }
            let Some(arena) = self.arenas.pop() else { break };
            arena.for_each_root(|slot| self.reach(slot.load()));
        }
        self.publish();
    }

    /// Puts the gathered marks in the bitmap. Returns the block's marks from before.
    #[inline(always)]
    fn publish(&mut self) -> u64 {
        self.marks.live[self.block].fetch_or(std::mem::take(&mut self.gathered), Relaxed)
    }

    /// Marks an object and reaches what it refers to. Returns an object that is to be traced next, or null.
    #[inline(always)]
    fn trace(&mut self, reference: Ref) -> Ref {
        let word = reference.0 as usize;
        if word / BLOCK != self.block {
            self.publish();
            self.block = word / BLOCK;
            self.work.share();
        }
        let first = bits_of(word, 1);
        if (self.gathered | self.marks.live[self.block].load(Relaxed)) & first != 0 {
            return Ref::NULL;
        }
        // SAFETY: read from a root or a live object, and nothing moves during marking.
        let object = unsafe { ObjRef::at(self.base.address(reference)) };
        prefetch(object.address() + 1024);
        let (class, bytes) = (object.class(), object.bytes());
        let is_special = !matches!(class.layout.shape, Shape::Plain | Shape::Array(_));
        let (end, block_end) = (word + bytes / 8, (self.block + 1) * BLOCK);
        self.gathered |= bits_of(word, end.min(block_end) - word);
        if (is_special || end > block_end) && !self.claim(first, block_end..end) {
            return Ref::NULL;
        }
        self.reach_arena(class.arena);
        match class.layout.shape {
            Shape::Plain => return self.reach_fields(object, &class.layout.references),
            Shape::Array(Type::Reference) if Slice::is_needed(bytes) => {
                self.work.stack.extend(Slice::all_of(reference, bytes));
            }
            Shape::Array(Type::Reference) => self.reach_slots(object, EVERYWHERE),
            Shape::Array(_) => {}
            _ => self.trace_special(object),
        }
        Ref::NULL
    }

    /// Returns the first field's object if that is not marked, and puts the others on the stack. A minor collection
    /// places that object next, so this order goes through memory from low to high.
    #[inline(always)]
    fn reach_fields(&mut self, object: ObjRef, fields: &[FieldOffset]) -> Ref {
        let mut next = Ref::NULL;
        for &offset in fields.iter().rev() {
            let reference = object.slot(offset).load();
            if !self.marks.is_set(reference) {
                if !next.is_null() {
                    prefetch(self.base.address(next));
                    self.work.stack.push(Slice(next, WHOLE));
                }
                next = reference;
            }
        }
        next
    }

    /// Publishes the marks in an object's first block, and marks the `rest` of it. False if another worker was first.
    #[inline(always)]
    fn claim(&mut self, first: u64, rest: Range<usize>) -> bool {
        let is_first = self.publish() & first == 0;
        if is_first && !rest.is_empty() {
            self.block = (rest.end - 1) / BLOCK;
            self.gathered = self.marks.set_rest(rest);
            self.work.share();
        }
        is_first
    }

    #[inline(always)]
    fn reach_slots(&mut self, object: ObjRef, window: Range<usize>) {
        let before = self.work.stack.len();
        object.for_each_slot(
            window,
            #[inline(always)]
            |slot| self.reach(slot.load()),
        );
        // The first comes first, as in `reach_fields`.
        self.work.stack[before..].reverse();
    }

    #[inline(never)]
    fn trace_special(&mut self, object: ObjRef) {
        self.reach_slots(object, EVERYWHERE);
        if let Some(referent) = references::referent(object) {
            if !self.is_reached(referent) && !self.discovered.put_aside(object, self.soft) {
                self.reach(referent.load());
            }
        } else if is_continuation(object) {
            let roots = self.roots;
            roots.for_each_parked_slot(object, &mut |slot| self.reach(slot.load()));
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
        self.marks.is_set(slot.load())
    }

    fn revive(&mut self, slot: &Slot) {
        self.reach(slot.load());
        self.drain();
    }
}
