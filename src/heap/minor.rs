//! The minor collection: copies what is live in Eden and one survivor space to the other, or to the old generation.

use super::cards::{self, ObjectStarts};
use super::continuations::{self, is_continuation};
use super::global::{self, Reach};
use super::object::EVERYWHERE;
use super::references::{self, Discovered, SoftPolicy, Tracer};
use super::spaces::Spaces;
use super::{Base, Mark, ObjRef, Roots};
use crate::arch::{move_bytes, prefetch};
use crate::classfile::Type;
use crate::metadata::{Arena, Ref, Shape, Slot};
use std::collections::VecDeque;
use std::ops::Range;

/// The bytes that survived, by age.
pub(super) type Ages = [usize; Mark::AGE_MAX as usize + 1];

/// A tag bit on a work item: the item is the address of a whole object, not of a field.
const WHOLE: usize = 1;

/// The length of the prefetch queue: how many slots wait while their objects are prefetched.
const LOOKAHEAD: usize = 12;

struct Scavenger<'a> {
    base: Base,
    roots: &'a dyn Roots,
    /// The from-space: Eden and the occupied survivor space, which are adjacent.
    condemned: Range<u32>,
    young_start: usize,
    /// What is free in the other survivor space.
    survivor: Range<usize>,
    old_top: usize,
    starts: &'a mut ObjectStarts,
    threshold: u32,
    ages: Ages,
    /// The work list: fields of copied objects that still point into from-space,
    /// and (tagged [`WHOLE`]) copied arrays and reference objects.
    work: Vec<usize>,
    /// The prefetch queue, for the slots of arrays and of dirty cards, whose objects are likely to be scattered.
    waiting: VecDeque<&'a Slot>,
    discovered: Discovered,
}

/// The world is stopped.
pub(super) fn collect(spaces: &mut Spaces, roots: &dyn Roots) -> Ages {
    let base = Base::get();
    let survivor_bytes = spaces.commit_empty_survivor();
    let from = &spaces.survivors[spaces.from];
    let to = &spaces.survivors[1 - spaces.from];
    let condemned = from.start.min(spaces.eden.start)..from.top.max(spaces.eden.top);
    let old = spaces.old.start..spaces.old.top;
    let mut scavenger = Scavenger {
        base,
        roots,
        condemned: base.compress(condemned.start).0..base.compress(condemned.end).0,
        young_start: spaces.survivors[0].start,
        survivor: to.start..to.start + survivor_bytes,
        old_top: old.end,
        starts: &mut spaces.starts,
        threshold: spaces.sizes.tenuring_threshold,
        ages: Ages::default(),
        work: Vec::new(),
        waiting: VecDeque::with_capacity(LOOKAHEAD + 1),
        discovered: Discovered::default(),
    };
    scavenger.scan_dirty_cards(old);
    roots.for_each_slot(&mut |slot| _ = scavenger.update(slot));
    scavenger.update(&references::PENDING);
    Arena::retain_recent_roots(|slot| scavenger.update(slot));
    global::for_each_young(Reach::Strong, |slot| scavenger.update(slot));
    scavenger.drain();
    references::process(&mut scavenger);
    global::for_each_young(Reach::Weak, |slot| {
        slot.store(scavenger.survivor_of(slot.load()).unwrap_or(Ref::NULL));
        scavenger.is_young(slot.load())
    });
    continuations::sweep_young(roots, |owner| scavenger.survivor_of(owner), |owner| scavenger.is_young(owner));

    let Scavenger { survivor, old_top, ages, .. } = scavenger;
    spaces.old.set_top(old_top);
    spaces.empty_young();
    spaces.from = 1 - spaces.from;
    spaces.survivors[spaces.from].set_top(survivor.start);
    ages
}

impl<'a> Scavenger<'a> {
    #[inline(always)]
    fn is_condemned(&self, reference: Ref) -> bool {
        reference.0.wrapping_sub(self.condemned.start) < self.condemned.end - self.condemned.start
    }

    #[inline(always)]
    fn is_young(&self, reference: Ref) -> bool {
        self.base.address(reference) >= self.young_start
    }

    /// Where an object is now, unless it is condemned and has not been copied.
    #[inline(always)]
    fn survivor_of(&self, reference: Ref) -> Option<Ref> {
        if !self.is_condemned(reference) {
            return Some(reference);
        }
        // SAFETY: a from-space object has its header intact,
        // or else a class ID of 0 followed by the forwarding reference.
        let [class, forwarded] = unsafe { (self.base.address(reference) as *const [u32; 2]).read() };
        (class == 0).then_some(Ref(forwarded))
    }

    /// Copies the object in `slot` if need be, updates the slot, and returns whether the object is still young.
    #[inline(always)]
    fn update(&mut self, slot: &Slot) -> bool {
        let mut reference = slot.load();
        if self.is_condemned(reference) {
            reference = match self.survivor_of(reference) {
                Some(copy) => copy,
                None => self.copy(reference),
            };
            slot.store(reference);
        }
        self.is_young(reference)
    }

    #[inline(always)]
    fn update_field(&mut self, slot: &Slot) {
        if self.update(slot) && slot.address() < self.young_start {
            cards::mark_card(self.base, slot);
        }
    }

    #[inline(always)]
    fn copy(&mut self, reference: Ref) -> Ref {
        let from = self.base.address(reference);
        // SAFETY: the object is live and not yet copied. Its copy goes to free space: the survivor space's end is
        // checked, and the old generation has room for the whole heap.
        unsafe {
            let object = ObjRef::at(from);
            let layout = &object.class().layout;
            let bytes = object.bytes();
            let mut mark = *object.mark().as_ptr();
            let age = mark >> Mark::AGE_SHIFT & Mark::AGE_MAX;
            let to;
            if age < self.threshold && bytes <= self.survivor.len() {
                to = self.survivor.start;
                self.survivor.start += bytes;
                // A threshold of 16 never promotes, and the age must not carry into the hash.
                let older = (age + 1).min(Mark::AGE_MAX);
                self.ages[older as usize] += bytes;
                mark += (older - age) << Mark::AGE_SHIFT;
            } else {
                to = self.old_top;
                self.old_top += bytes;
                self.starts.record(self.base, to..to + bytes);
            }
            prefetch(from + 256);
            prefetch(from - 256);
            prefetch(to + 512);
            move_bytes(from as *const u8, to as *mut u8, bytes);
            *ObjRef::at(to).mark().as_ptr() = mark;
            let copy = self.base.compress(to);
            (from as *mut [u32; 2]).write([0, copy.0]);
            if let Shape::Plain | Shape::Loader = layout.shape {
                // The first field is followed first, since that is the order in which programs tend to read them.
                for offset in layout.references.iter().rev() {
                    // Read the original, since a load from the copy would stall on the stores that made it.
                    let target = Slot::at(from + offset.0 as usize).load();
                    if self.is_condemned(target) {
                        prefetch(self.base.address(target));
                        self.work.push(to + offset.0 as usize);
                    }
                }
            } else if !matches!(layout.shape, Shape::Array(element) if element != Type::Reference) {
                self.work.push(to | WHOLE);
            }
            copy
        }
    }

    /// Updates a field, and then the fields of the objects that this copies.
    #[inline(never)]
    fn follow(&mut self, mut slot: &Slot) {
        loop {
            self.update_field(slot);
            let Some(item) = self.work.pop_if(|item| *item & WHOLE == 0) else { return };
            // SAFETY: a field of a finished copy.
            slot = unsafe { Slot::at(item) };
        }
    }

    #[inline(always)]
    fn follow_soon(&mut self, slot: &'a Slot) {
        if self.is_young(slot.load()) {
            prefetch(self.base.address(slot.load()));
            prefetch(self.base.address(slot.load()) + 48);
            self.waiting.push_back(slot);
            if self.waiting.len() > LOOKAHEAD
                && let Some(first) = self.waiting.pop_front()
            {
                self.follow(first);
            }
        }
    }

    fn drain(&mut self) {
        loop {
            match self.work.pop() {
                // SAFETY: a field of a finished copy.
                Some(item) if item & WHOLE == 0 => self.follow(unsafe { Slot::at(item) }),
                // SAFETY: a finished copy.
                Some(item) => self.scan(unsafe { ObjRef::at(item - WHOLE) }),
                None => match self.waiting.pop_front() {
                    Some(slot) => self.follow(slot),
                    None => return,
                },
            }
        }
    }

    fn scan(&mut self, object: ObjRef<'a>) {
        object.for_each_slot(
            EVERYWHERE,
            #[inline(always)]
            |slot| self.follow_soon(slot),
        );
        if let Some(referent) = references::referent(object)
            && (self.survivor_of(referent.load()).is_some() || !self.discovered.put_aside(object, SoftPolicy::Keep))
        {
            self.update_field(referent);
        }
        if is_continuation(object) {
            self.scan_stack(object);
        }
    }

    #[inline(never)]
    fn scan_stack(&mut self, continuation: ObjRef) {
        let roots = self.roots;
        if roots.update_young_parked(continuation, &mut |slot| self.update(slot)) {
            continuations::remember(continuation);
        }
    }

    /// Scans the old objects on dirty cards. An old reference object's young referent is treated as strong,
    /// until the next full collection.
    fn scan_dirty_cards(&mut self, mut old: Range<usize>) {
        while let Some(dirty) = cards::take_dirty_run(old.clone()) {
            // SAFETY: the old generation is objects from end to end, and their classes are loaded.
            let mut address = unsafe { self.starts.covering(self.base, dirty.start) }.address();
            while address < dirty.end {
                // SAFETY: as above.
                let object = unsafe { ObjRef::at(address) };
                object.for_each_slot(
                    dirty.clone(),
                    #[inline(always)]
                    |slot| self.follow_soon(slot),
                );
                if let Some(referent) = references::referent(object) {
                    self.follow_soon(referent);
                }
                if is_continuation(object) {
                    self.scan_stack(object);
                }
                address += object.bytes();
            }
            old.start = dirty.end.next_multiple_of(cards::CARD_BYTES).min(old.end);
        }
        // The first object promoted during this scan may share the last card,
        // which may have been cleaned after it was marked. Mark it again.
        cards::mark_range(old.end..self.old_top.min(old.end + 1));
    }
}

impl Tracer for Scavenger<'_> {
    fn discovered(&mut self) -> &mut Discovered {
        &mut self.discovered
    }

    fn is_reached(&mut self, slot: &Slot) -> bool {
        let is_reached = self.survivor_of(slot.load()).is_some();
        if is_reached {
            self.update_field(slot);
        }
        is_reached
    }

    fn revive(&mut self, slot: &Slot) {
        self.update_field(slot);
        self.drain();
    }
}
