//! One worker of a minor collection. It copies depth first, so that objects end up next to those that refer to them.

use super::Ages;
use super::buffers::{Buffer, Destination};
use crate::arch::{move_bytes, prefetch};
use crate::classfile::Type;
use crate::heap::cards::{self, ObjectStarts};
use crate::heap::continuations::{self, is_continuation};
use crate::heap::object::EVERYWHERE;
use crate::heap::parallel::WorkList;
use crate::heap::parallel::forwarding::{self, Intact};
use crate::heap::references::{self, Discovered, SoftPolicy, Tracer};
use crate::heap::slices::Slice;
use crate::heap::space::objects_in;
use crate::heap::{Base, Mark, ObjRef, Roots};
use crate::metadata::{ClassId, Layout, Ref, Shape, Slot};
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::AtomicU64;

/// Something of a finished copy that has yet to be scanned. The low two bits say what:
/// 0 for the address of a field, [`WHOLE`] for that of an object, and [`SLICE`] for a packed [`Slice`].
pub type Item = usize;

const TAG: Item = 3;
const WHOLE: Item = 1;
const SLICE: Item = 2;

/// If an object below this size does not fit in the survivor space, that counts as full.
const SMALL_OBJECT: usize = 1 << 10;

/// The length of the prefetch queue: how many slots wait while their objects are prefetched.
const LOOKAHEAD: usize = 12;

/// What all the workers of one collection have in common.
pub struct Shared<'a> {
    pub roots: &'a dyn Roots,
    /// The from-space: Eden and the occupied survivor space, which are adjacent.
    pub condemned: Range<u32>,
    pub young_start: usize,
    pub survivor: Destination<'a>,
    pub old: Destination<'a>,
    pub starts: &'a ObjectStarts,
    pub threshold: u32,
}

/// `PARALLEL` says whether other workers run beside this one, so that forwarding has to be atomic.
pub struct Scavenger<'a, 'b, const PARALLEL: bool> {
    shared: &'a Shared<'b>,
    base: Base,
    // Copies of what the innermost loop needs of `shared`.
    condemned: Range<u32>,
    young_start: usize,
    starts: &'a ObjectStarts,
    /// An object of this age is promoted. It drops to 0 when the survivor space is full.
    threshold: u32,
    survivor: Buffer,
    old: Buffer,
    ages: Ages,
    pub work: WorkList<'a, Item>,
    /// The prefetch queue, for the slots of arrays and of dirty cards, whose objects are likely to be scattered.
    waiting: VecDeque<&'a Slot>,
    discovered: Discovered,
}

/// # Safety
/// An object starts at `address`, and only the collector uses its header.
#[inline(always)]
pub unsafe fn header_at<'a>(address: usize) -> &'a AtomicU64 {
    // SAFETY: the caller's promise.
    unsafe { AtomicU64::from_ptr(address as *mut u64) }
}

impl<'a, 'b, const PARALLEL: bool> Scavenger<'a, 'b, PARALLEL> {
    pub fn new(shared: &'a Shared<'b>, work: WorkList<'a, Item>) -> Self {
        Scavenger {
            shared,
            base: Base::get(),
            condemned: shared.condemned.clone(),
            young_start: shared.young_start,
            starts: shared.starts,
            threshold: shared.threshold,
            survivor: Buffer::default(),
            old: Buffer::default(),
            ages: Ages::default(),
            work,
            waiting: VecDeque::with_capacity(LOOKAHEAD + 1),
            discovered: Discovered::default(),
        }
    }

    /// Takes over what another worker's [`Scavenger::finish`] has returned.
    pub fn adopt(&mut self, ages: Ages, discovered: Discovered) {
        for (own, other) in self.ages.iter_mut().zip(ages) {
            *own += other;
        }
        self.discovered.append(discovered);
    }

    pub fn finish(mut self) -> (Ages, Discovered) {
        self.shared.survivor.retire(&mut self.survivor);
        self.shared.old.retire(&mut self.old);
        (self.ages, self.discovered)
    }

    #[inline(always)]
    fn is_condemned(&self, reference: Ref) -> bool {
        reference.0.wrapping_sub(self.condemned.start) < self.condemned.end - self.condemned.start
    }

    #[inline(always)]
    pub fn is_young(&self, reference: Ref) -> bool {
        self.base.address(reference) >= self.young_start
    }

    /// Where an object is now, unless it is condemned and has not been copied.
    #[inline(always)]
    pub fn survivor_of(&self, reference: Ref) -> Option<Ref> {
        if !self.is_condemned(reference) {
            return Some(reference);
        }
        // SAFETY: nothing overwrites the from-space during the collection.
        forwarding::read(unsafe { header_at(self.base.address(reference)) }).err().map(Ref)
    }

    /// Copies the object in `slot` if need be, updates the slot, and returns whether the object is still young.
    #[inline(always)]
    pub fn update(&mut self, slot: &Slot) -> bool {
        let mut reference = slot.load();
        if self.is_condemned(reference) {
            reference = self.evacuate(self.base.address(reference)).unwrap_or_else(Ref);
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

    /// Copies the condemned object at `from`. The error is the copy that it has already.
    #[inline(always)]
    fn evacuate(&mut self, from: usize) -> Result<Ref, u32> {
        // SAFETY: the object is live. Its header may be overwritten at any time, so only the value read here is used.
        // The rest of it does not change, and the copy goes to memory that this worker has taken.
        unsafe {
            let header = header_at(from);
            let seen = forwarding::read(header)?;
            let (class, mut mark) = (ClassId(seen.0 as u32), (seen.0 >> 32) as u32);
            let layout = &class.class().layout;
            let bytes = ObjRef::at(from).bytes_with(layout);
            let age = mark >> Mark::AGE_SHIFT & Mark::AGE_MAX;
            let to = self.place(header, seen, bytes, age < self.threshold)?;
            if to >= self.young_start {
                // A threshold of 16 never promotes, and the age must not carry into the hash.
                let older = (age + 1).min(Mark::AGE_MAX);
                self.ages[older as usize] += bytes;
                mark += (older - age) << Mark::AGE_SHIFT;
            } else {
                self.starts.record(self.base, to..to + bytes);
            }
            prefetch(from + 256);
            prefetch(from - 256);
            prefetch(to + 512);
            move_bytes(from as *const u8, to as *mut u8, bytes);
            (to as *mut [u32; 2]).write([class.0, mark]);
            let copy = self.base.compress(to);
            if !PARALLEL {
                forwarding::forward(header, copy.0);
            }
            self.push_contents(layout, from, to, bytes);
            Ok(copy)
        }
    }

    /// Finds the address of an object's copy. Beside other workers, it also forwards the object, unless one of them
    /// does that first.
    #[inline(always)]
    fn place(&mut self, header: &AtomicU64, seen: Intact, bytes: usize, stays_young: bool) -> Result<usize, u32> {
        let buffer = if stays_young { &mut self.survivor.free } else { &mut self.old.free };
        let to = buffer.start;
        if to + bytes > buffer.end {
            return self.place_slowly(header, seen, bytes, stays_young);
        }
        if PARALLEL {
            forwarding::try_forward(header, seen, self.base.compress(to).0)?;
        }
        buffer.start = to + bytes;
        Ok(to)
    }

    #[cold]
    fn place_slowly(
        &mut self,
        header: &AtomicU64,
        seen: Intact,
        bytes: usize,
        stays_young: bool,
    ) -> Result<usize, u32> {
        if PARALLEL {
            forwarding::claim(header, seen)?;
        }
        let to = stays_young.then(|| self.place_in_survivor(bytes)).flatten().unwrap_or_else(|| self.promote(bytes));
        if PARALLEL {
            forwarding::forward(header, self.base.compress(to).0);
        }
        Ok(to)
    }

    fn place_in_survivor(&mut self, bytes: usize) -> Option<usize> {
        let to = self.shared.survivor.allocate(&mut self.survivor, bytes, !PARALLEL);
        if to.is_none() && bytes < SMALL_OBJECT {
            self.threshold = 0;
        }
        to
    }

    fn promote(&mut self, bytes: usize) -> usize {
        self.shared.old.allocate(&mut self.old, bytes, !PARALLEL).expect("allocation has committed room to promote")
    }

    /// Puts on the work list whatever of a new copy may point at a young object.
    ///
    /// # Safety
    /// An object with that layout and size has been copied from `from` to `to`.
    #[inline(always)]
    unsafe fn push_contents(&mut self, layout: &Layout, from: usize, to: usize, bytes: usize) {
        match layout.shape {
            // The first field is followed first, since that is the order in which programs tend to read them.
            Shape::Plain | Shape::Loader => {
                for offset in layout.references.iter().rev() {
                    // SAFETY: the caller's promise. This reads the original, since a load from the copy would stall on
                    // the stores that made it.
                    let target = unsafe { Slot::at(from + offset.0 as usize) }.load();
                    // A pinned array in the other survivor space is not condemned, but its card may need marking.
                    if self.is_young(target) {
                        prefetch(self.base.address(target));
                        self.work.stack.push(to + offset.0 as usize);
                    }
                }
            }
            Shape::Array(Type::Reference) if Slice::is_needed(bytes) => self.push_slices(to, bytes),
            Shape::Array(element) if element != Type::Reference => {}
            _ => self.work.stack.push(to | WHOLE),
        }
    }

    #[cold]
    fn push_slices(&mut self, array: usize, bytes: usize) {
        let pack = |Slice(array, number)| (array.0 as usize) << 32 | (number as usize) << 2 | SLICE;
        self.work.stack.extend(Slice::all_of(self.base.compress(array), bytes).map(pack));
    }

    /// Updates a field, and then the fields of the objects that this copies.
    #[inline(never)]
    fn follow(&mut self, mut slot: &Slot) {
        loop {
            self.update_field(slot);
            if PARALLEL {
                self.work.share();
            }
            let Some(item) = self.work.stack.pop_if(|item| *item & TAG == 0) else { return };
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

    /// Works until this worker's own stack is empty.
    pub fn drain(&mut self) {
        loop {
            let Some(item) = self.work.stack.pop() else {
                let Some(slot) = self.waiting.pop_front() else { return };
                self.follow(slot);
                continue;
            };
            // SAFETY: each item is of a finished copy.
            unsafe {
                match item & TAG {
                    WHOLE => self.scan(ObjRef::at(item - WHOLE)),
                    SLICE => {
                        let (array, window) = Slice(Ref((item >> 32) as u32), item as u32 >> 2).open(self.base);
                        self.scan_slots(array, window);
                    }
                    _ => self.follow(Slot::at(item)),
                }
            }
        }
    }

    #[inline(always)]
    fn scan_slots(&mut self, object: ObjRef<'a>, window: Range<usize>) {
        object.for_each_slot(
            window,
            #[inline(always)]
            |slot| self.follow_soon(slot),
        );
    }

    fn scan(&mut self, object: ObjRef<'a>) {
        self.scan_slots(object, EVERYWHERE);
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
        let roots = self.shared.roots;
        if roots.update_young_parked(continuation, &mut |slot| self.update(slot)) {
            continuations::remember(continuation.address());
        }
    }

    /// Scans the old objects on a run of dirty cards. An old reference object's young referent is treated as strong,
    /// until the next full collection.
    ///
    /// Two workers may both update the fields of an instance that spans their runs, and then store the same values.
    pub fn scan_cards(&mut self, dirty: Range<usize>) {
        // SAFETY: the cards are below what was the old generation's top, where nothing changes but reference fields.
        for object in unsafe { objects_in(self.starts.covering(self.base, dirty.start)..dirty.end) } {
            self.scan_slots(object, dirty.clone());
            if let Some(referent) = references::referent(object) {
                self.follow_soon(referent);
            }
            if is_continuation(object) && dirty.contains(&object.address()) {
                self.scan_stack(object);
            }
        }
    }
}

impl Tracer for Scavenger<'_, '_, false> {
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
