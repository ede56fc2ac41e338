//! Local references: a stack of slots per thread, with one segment per native call, local frame or scope.
//!
//! - Only the owning thread pushes and pops. The collector rewrites slots while that thread is stopped or in C.
//! - A slot never moves, so a [`Local`] stays valid until its segment is popped.
//! - A deleted slot is null. It is reused, so that a loop that deletes what it creates needs bounded memory.

use super::serial::{Serial, Serials};
use super::{FramePointer, Thread};
use crate::heap::{Base, ObjRef};
use crate::metadata::{ClassRef, NoSafepoint, Ref, Slot};
use smallvec::SmallVec;
use std::cell::{Cell, RefCell};
use std::ptr::NonNull;

/// A rooted reference to an object: the address of a slot that the collector keeps up to date.
/// It must not be used after its scope, or the call that it is an argument of, has ended. Debug builds check the
/// former.
#[derive(Clone, Copy, Debug)]
pub struct Local(NonNull<Slot>, Serial);

impl Local {
    /// `None` if the slot holds null.
    ///
    /// # Safety
    /// The slot is a root, and keeps its object for as long as the result is used.
    #[inline(always)]
    pub unsafe fn in_slot(slot: &Slot) -> Option<Local> {
        (!slot.load().is_null()).then(|| Local(slot.into(), Serial::default()))
    }

    /// A `Local` for a root in the method area. The caller keeps the root's class loaded.
    #[inline(always)]
    pub fn of_root(slot: &'static Slot) -> Option<Local> {
        // SAFETY: such a root is set once and never cleared.
        unsafe { Local::in_slot(slot) }
    }

    #[inline(always)]
    pub fn get(self, token: &NoSafepoint) -> ObjRef<'_> {
        // SAFETY: the slot is a root that is not null, and the token holds off collection.
        unsafe { Base::get().decode_non_null(self.compressed(token)) }
    }

    /// Good until the next safepoint.
    #[inline(always)]
    pub fn compressed(self, _: &NoSafepoint) -> Ref {
        // SAFETY: the slot is a root, and the serial number is its own.
        unsafe {
            self.1.check(self.0.as_ref());
            self.0.as_ref().load()
        }
    }

    #[inline(always)]
    pub fn class(self, token: &NoSafepoint) -> ClassRef {
        self.get(token).class()
    }

    /// The slot's address, which is what C knows as a `jobject`.
    #[inline(always)]
    pub fn address(self) -> usize {
        self.0.as_ptr().expose_provenance()
    }
}

pub(super) const CHUNK_BYTES: usize = 4096;
const SLOT_BYTES: usize = size_of::<Slot>();

#[repr(C, align(4096))]
struct Chunk {
    index: u32,
    slots: [Slot; CHUNK_BYTES / SLOT_BYTES - 1],
    serials: Serials,
}

/// `top` and `floor` are not adjacent. If they were, they would be saved with one wide load, which store forwarding
/// cannot serve from two narrow stores.
#[repr(C)]
pub(super) struct Locals {
    /// The next free slot, or the end of a full chunk.
    pub top: Cell<usize>,
    rare: RefCell<SlowState>,
    /// Where the current segment starts. The lowest bit is set if `PushLocalFrame` made it.
    pub floor: Cell<usize>,
}

/// The part of the table that creating and deleting a local reference do not touch on their fast paths.
#[derive(Default)]
struct SlowState {
    chunks: Vec<Box<Chunk>>,
    /// Deleted slots for reuse. The list is valid only while the floor and the top equal `holes_in`.
    holes: Vec<usize>,
    holes_in: (usize, usize),
    /// For each `PushLocalFrame`: the enclosing segment, and the JVM frame that was current.
    pushed: Vec<(Segment, FramePointer)>,
}

/// The saved `PushLocalFrame` records of a JVM stack that is not running. They are in the order of its frames.
#[derive(Default)]
pub(super) struct PushedFrames(RefCell<Vec<(Segment, FramePointer)>>);

/// The state to restore when a segment ends.
#[derive(Clone, Copy)]
#[must_use]
pub struct Segment {
    top: usize,
    floor: usize,
}

const PUSHED: usize = 1;

impl SlowState {
    fn first_slot(&mut self, index: usize) -> usize {
        if index == self.chunks.len() {
            let slots = std::array::from_fn(|_| Slot::null());
            self.chunks.push(Box::new(Chunk { index: index as u32, slots, serials: Serials::new() }));
        }
        std::ptr::from_ref(&*self.chunks[index]).expose_provenance() + SLOT_BYTES
    }

    /// For a value of `floor` or `top`: the index of its chunk, and its slot's index there. The address just past a
    /// full chunk counts as in that chunk.
    fn position(address: usize) -> (usize, usize) {
        let chunk = (address - 1) & !(CHUNK_BYTES - 1);
        // SAFETY: a floor or a top is in a chunk or just past it, and a chunk is aligned to its size.
        (unsafe { (*(chunk as *const Chunk)).index } as usize, (address - chunk) / SLOT_BYTES - 1)
    }

    fn slots(&self, from: (usize, usize), to: (usize, usize)) -> impl DoubleEndedIterator<Item = &Slot> {
        (from.0..=to.0).flat_map(move |index| {
            let slots = &self.chunks[index].slots;
            &slots[if index == from.0 { from.1 } else { 0 }..if index == to.0 { to.1 } else { slots.len() }]
        })
    }
}

impl Locals {
    pub fn new() -> Locals {
        let mut rare = SlowState::default();
        let start = rare.first_slot(0);
        Locals { top: start.into(), floor: start.into(), rare: rare.into() }
    }

    pub fn clear(&mut self) {
        let rare = self.rare.get_mut();
        *rare = SlowState { chunks: rare.chunks.drain(..).take(1).collect(), ..SlowState::default() };
        self.top.set(rare.first_slot(0));
        self.floor.set(self.top.get());
    }

    pub fn swap_pushed(&mut self, other: &PushedFrames) {
        std::mem::swap(&mut self.rare.get_mut().pushed, &mut other.0.borrow_mut());
    }

    /// The slow path for a full chunk: returns a deleted slot of this segment,
    /// or else the first slot of the next chunk.
    #[cold]
    fn find_slot(&self) -> usize {
        let rare = &mut *self.rare.borrow_mut();
        let segment = (self.floor.get() & !PUSHED, self.top.get());
        let (from, to) = (SlowState::position(segment.0), SlowState::position(segment.1));
        if rare.holes_in != segment {
            rare.holes.clear();
        }
        // Searching only when the segment has doubled keeps the cost of millions of live references linear.
        if rare.holes.is_empty() && (to.0 - from.0 + 1).is_power_of_two() {
            let mut holes = std::mem::take(&mut rare.holes);
            holes.extend(rare.slots(from, to).rev().filter(|slot| slot.load().is_null()).map(Slot::address));
            // If less than about a quarter is free, grow instead, or the search would soon be repeated.
            if 4 * holes.len() >= (to.0 - from.0) * CHUNK_BYTES / SLOT_BYTES {
                (rare.holes, rare.holes_in) = (holes, segment);
            }
        }
        // SAFETY: the holes are slots of this segment.
        let is_free = |&hole: &usize| unsafe { Slot::at(hole) }.load().is_null();
        std::iter::from_fn(|| rare.holes.pop()).find(is_free).unwrap_or_else(|| {
            let slot = rare.first_slot(to.0 + 1);
            self.top.set(slot + SLOT_BYTES);
            slot
        })
    }

    /// Makes the locals from `start` to the top stale.
    fn expire_from(&self, start: usize) {
        let (from, to) = (SlowState::position(start), SlowState::position(self.top.get()));
        // The borrow fails under `pop_local_frame`, which holds it. Skipping is harmless there: such a segment has only
        // C's `jobject`s, which carry no serial number.
        if let Ok(rare) = self.rare.try_borrow()
            && from < to
        {
            for slot in rare.slots(from, to) {
                // SAFETY: the slot is in one of this thread's chunks.
                unsafe { Serial::renew(slot) };
            }
        }
    }

    /// Visits the slots in use, and frees surplus chunks.
    pub fn for_each_slot(&self, visit: impl FnMut(&Slot)) {
        let mut rare = self.rare.borrow_mut();
        let top = SlowState::position(self.top.get());
        // Keep some spare chunks, since C may delete a reference whose frame it has popped.
        rare.chunks.truncate(top.0 + 16);
        rare.slots((0, 0), top).for_each(visit);
    }
}

impl Thread {
    /// Visits the slots of all local references. Call it only on the current thread, or on one that is stopped.
    pub fn for_each_local(&self, visit: impl FnMut(&Slot)) {
        self.locals.for_each_slot(visit);
    }

    /// Roots `object` in the current segment.
    #[inline(always)]
    pub fn local(&self, object: ObjRef) -> Local {
        // SAFETY: an `ObjRef` does not outlive a safepoint.
        unsafe { self.local_of(object.compressed()) }
    }

    /// As [`Thread::local`], for a bare reference.
    ///
    /// # Safety
    /// It is not null, and has been read from a root or the heap since the last safepoint.
    #[inline(always)]
    pub unsafe fn local_of(&self, reference: Ref) -> Local {
        let mut address = self.locals.top.get();
        if address.is_multiple_of(CHUNK_BYTES) {
            address = self.locals.find_slot();
        } else {
            self.locals.top.set(address + SLOT_BYTES);
        }
        // SAFETY: a free slot in one of this thread's chunks.
        let slot = unsafe { Slot::at(address) };
        slot.store(reference);
        // SAFETY: as above.
        Local(slot.into(), unsafe { Serial::renew(slot) })
    }

    #[inline(always)]
    pub fn local_or_null(&self, object: Option<ObjRef>) -> Option<Local> {
        object.map(|object| self.local(object))
    }

    /// Gives up a local that this code made itself, without the cost of a scope.
    #[inline(always)]
    pub fn release(&self, local: Local) {
        // SAFETY: a local is the address of a slot.
        self.delete_local(unsafe { local.0.as_ref() });
    }

    /// Clears a slot of any segment, or an argument of a native call. If it is the top one, the top moves down past all
    /// the deleted slots, within the current segment and chunk.
    #[inline(always)]
    pub fn delete_local(&self, slot: &Slot) {
        slot.store(Ref::NULL);
        if slot.address() + SLOT_BYTES == self.locals.top.get() {
            let (floor, mut top) = (self.locals.floor.get() & !PUSHED, self.locals.top.get());
            // SAFETY: `top` is not its chunk's first slot, so the slot before it is in the same chunk.
            let is_on_deleted = |top: usize| unsafe { Slot::at(top - SLOT_BYTES) }.load().is_null();
            while top != floor && top % CHUNK_BYTES != SLOT_BYTES && is_on_deleted(top) {
                top -= SLOT_BYTES;
            }
            self.locals.top.set(top);
        }
    }

    /// Whether `address` is that of a slot for this thread's locals, in use or not.
    pub fn has_local_slot(&self, address: usize) -> bool {
        let is_in = |slots: &[Slot]| slots.as_ptr_range().contains(&(address as *const Slot));
        address.is_multiple_of(SLOT_BYTES) && self.locals.rare.borrow().chunks.iter().any(|chunk| is_in(&chunk.slots))
    }

    /// Whether `address` is that of a slot that the collector keeps up to date.
    pub fn is_live_local(&self, address: usize) -> bool {
        self.has_local_slot(address)
            && SlowState::position(address + SLOT_BYTES) <= SlowState::position(self.locals.top.get())
    }

    #[inline(always)]
    pub fn begin_segment(&self) -> Segment {
        let top = self.locals.top.get();
        Segment { top, floor: self.locals.floor.replace(top) }
    }

    /// Segments must end in last-in, first-out order.
    #[inline(always)]
    pub fn end_segment(&self, segment: Segment) {
        if cfg!(debug_assertions) {
            self.locals.expire_from(segment.top);
        }
        self.locals.top.set(segment.top);
        self.locals.floor.set(segment.floor);
    }

    /// Ends a segment, except that `kept` become part of the enclosing one. They stay where they are.
    pub fn end_segment_keeping(&self, segment: Segment, kept: &[Local]) {
        if kept.is_empty() {
            return self.end_segment(segment);
        }
        let objects: SmallVec<[Ref; 8]> = kept.iter().map(|local| local.compressed(self)).collect();
        let (from, to) = (SlowState::position(segment.top), SlowState::position(self.locals.top.get()));
        self.locals.rare.borrow().slots(from, to).for_each(|slot| slot.store(Ref::NULL));
        for (local, object) in kept.iter().zip(objects) {
            // SAFETY: a local is the address of a slot.
            unsafe { local.0.as_ref() }.store(object);
        }
        self.locals.floor.set(segment.floor);
    }

    /// Runs `body`, and drops the locals that it made. Its result must not hold one.
    #[inline(always)]
    pub fn scope<T>(&mut self, body: impl FnOnce(&mut Thread) -> T) -> T {
        let segment = self.begin_segment();
        let result = body(self);
        self.end_segment(segment);
        result
    }

    /// As [`Thread::scope`], but the object that `body` gives is rooted again in the enclosing segment.
    #[inline(always)]
    pub fn scope_keeping<E>(&mut self, body: impl FnOnce(&mut Thread) -> Result<Local, E>) -> Result<Local, E> {
        let kept = self.scope(|thread| body(thread).map(|local| local.get(thread).compressed()))?;
        // SAFETY: closing a scope reaches no safepoint.
        Ok(unsafe { self.local_of(kept) })
    }

    /// JNI's `PushLocalFrame`.
    #[inline]
    pub fn push_local_frame(&self) {
        let pushed = &mut self.locals.rare.borrow_mut().pushed;
        let frame = self.jvm_stack.top();
        if self.locals.floor.get() & PUSHED == 0 {
            // Drop the records of native methods that returned without calling `PopLocalFrame`.
            // The JVM stack grows down, so theirs are the records at or below the current frame.
            while pushed.pop_if(|(_, owner)| *owner <= frame).is_some() {}
        }
        pushed.push((self.begin_segment(), frame));
        self.locals.floor.set(self.locals.floor.get() | PUSHED);
    }

    /// JNI's `PopLocalFrame`. Does nothing if the current native method has pushed none.
    #[inline]
    pub fn pop_local_frame(&self) {
        if self.locals.floor.get() & PUSHED != 0 {
            let pushed = &mut self.locals.rare.borrow_mut().pushed;
            let frame = self.jvm_stack.top();
            if let Some((segment, _)) = std::iter::from_fn(|| pushed.pop()).find(|(_, owner)| *owner >= frame) {
                self.end_segment(segment);
            }
        }
    }
}
