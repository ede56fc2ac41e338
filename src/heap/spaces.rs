//! The spaces: handing out memory, and deciding which collection runs.

use super::cards::{self, ObjectStarts};
use super::full::{self, MarkTable};
use super::references::{self, SoftPolicy};
use super::sizing::Sizes;
use super::{Base, ObjRef, Roots, Tlab, minor, verify};
use crate::arch::{self, PAGE, Reservation};
use crate::metadata::{ARRAY_ELEMENTS, Class, NoSafepoint};
use crate::options::HeapOptions;
use parking_lot::Mutex;
use std::io;
use std::ops::Range;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

pub struct Heap {
    pub(super) spaces: Mutex<Spaces>,
    options: &'static HeapOptions,
}

pub(super) struct Spaces {
    pub region: Reservation,
    pub old: Space,
    pub eden: Space,
    pub survivors: [Space; 2],
    /// Which survivor space is occupied.
    pub from: usize,
    pub starts: ObjectStarts,
    pub marks: MarkTable,
    pub sizes: Sizes,
    /// For minor and for full collections: the count, and the total time.
    totals: [(u64, Duration); 2],
    last_collection: Instant,
    history: History,
}

pub(super) struct Space {
    pub start: usize,
    pub top: usize,
    /// Memory from here on has not been written, and is zero.
    untouched: usize,
    /// The end of the committed memory. See `commit`.
    pub committed: usize,
    pub end: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Placement {
    Young,
    Old,
    /// In the old generation, past the usual limits: for a thread that cannot wait for a collection.
    Reserve,
}

/// How much of a new object has to be zero.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fill {
    Zeros,
    /// Only an array's header and its padding.
    NotElements,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Collection {
    /// Becomes a full collection if the old generation is over its size.
    Minor,
    Full,
    /// Asked for by the program. Also gives free memory back to the system.
    Explicit,
    /// Before an `OutOfMemoryError`. Also clears every soft reference.
    LastResort,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct SpaceUsage {
    pub initial: usize,
    pub used: usize,
    pub committed: usize,
    pub max: usize,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    pub eden: SpaceUsage,
    pub survivor: SpaceUsage,
    pub old: SpaceUsage,
    /// The number of collections, and their time in all.
    pub minor: (u64, Duration),
    pub full: (u64, Duration),
}

/// What past collections have shown.
#[derive(Default)]
pub struct History {
    /// The last minor and the last full collection.
    pub last: [Option<Report>; 2],
    /// The most that each of [`Usage::spaces`] has held at a collection.
    pub peaks: [SpaceUsage; 3],
}

/// What one collection did.
#[derive(Clone, Copy)]
pub struct Report {
    pub is_full: bool,
    pub before: Usage,
    pub after: Usage,
    pub pause: Duration,
    pub end: Instant,
}

static HEAP: OnceLock<Heap> = OnceLock::new();

/// This much at the start of each space uses no huge pages, so that a short program stays small.
const SMALL_PAGES: usize = 4 << 20;

#[inline]
pub fn heap() -> &'static Heap {
    HEAP.get().expect("boot creates the heap first")
}

impl Heap {
    /// Reserves the address space. Called once.
    pub fn create(options: &'static HeapOptions) -> io::Result<()> {
        assert!(HEAP.get().is_none(), "one VM per process");
        let sizes = Sizes::new(options);
        let (eden_bytes, survivor_bytes) = sizes.young_limits()[1];
        let old_end = PAGE + options.max.next_multiple_of(PAGE);
        let bytes = old_end + eden_bytes + 2 * survivor_bytes;
        // `commit` takes a page past the end of each space.
        let region = Reservation::with_gap_above(cards::TABLE_BYTES + bytes + PAGE)?;
        let base = region.addresses().start + cards::TABLE_BYTES;
        // SAFETY: there is no heap yet, as asserted above.
        unsafe { Base::set(base) };

        let mut start = base + PAGE;
        let [old, first, eden, second] = [old_end - PAGE, survivor_bytes, eden_bytes, survivor_bytes].map(|bytes| {
            region.prefer_huge_pages(start + SMALL_PAGES..start + bytes);
            let space = Space { start, top: start, untouched: start, committed: start, end: start + bytes };
            start = space.end;
            space
        });
        let starts = ObjectStarts::new(old_end)?;
        let marks = MarkTable::new(bytes)?;
        let survivors = [first, second];
        let totals = Default::default();
        let last_collection = Instant::now();
        let mut spaces = Spaces {
            region,
            old,
            eden,
            survivors,
            from: 0,
            starts,
            marks,
            sizes,
            totals,
            last_collection,
            history: History::default(),
        };
        spaces.commit_first_pages()?;
        // Boot allocates at least this much.
        arch::populate(spaces.eden.start..spaces.eden.start + eden_bytes.min(192 << 10));
        HEAP.get_or_init(|| Heap { spaces: spaces.into(), options });
        Ok(())
    }

    /// The address of `bytes` bytes, zeroed as `fill` says, or `None` if a collection has to come first.
    /// The caller makes it an object before its next safepoint.
    pub fn allocate(&self, tlab: &Tlab, bytes: usize, placement: Placement, fill: Fill) -> Option<usize> {
        let mut spaces = self.spaces.lock();
        let buffer = self.options.tlab_size.unwrap_or(tlab.next_size());
        let (memory, written) = match placement {
            Placement::Young if bytes <= spaces.sizes.eden() / 2 => {
                let buffered = self.options.use_tlab && self.options.stress.is_none() && bytes <= buffer / 2;
                let room = spaces.eden_room();
                let taken = Some(if buffered { buffer.min(room) & !7 } else { bytes });
                let taken = taken.filter(|taken| (bytes..=room).contains(taken))?;
                spaces.commit_young(taken).ok()?;
                spaces.eden.take(taken)
            }
            Placement::Reserve => spaces.take_old(bytes, self.options.max)?,
            // While the old generation's target size is below its maximum, exceeding it triggers a collection. After
            // that, the only limit is the whole heap.
            _ if spaces.old.used() + bytes > spaces.sizes.old && spaces.sizes.old < spaces.sizes.old_max() => {
                return None;
            }
            _ => {
                let usable = spaces.sizes.usable();
                spaces.take_old(bytes, usable)?
            }
        };
        drop(spaces);
        // SAFETY: the memory is this thread's alone, and no collection can start until it reaches a safepoint.
        let zero = |offset: usize, count| unsafe { ((memory.start + offset) as *mut u8).write_bytes(0, count) };
        if fill == Fill::NotElements && memory.len() == bytes {
            zero(0, ARRAY_ELEMENTS);
            zero(bytes - 8, 8);
        } else {
            zero(0, written);
        }
        tlab.count(bytes);
        if memory.len() > bytes {
            tlab.refill(memory.start + bytes..memory.end);
        }
        Some(memory.start)
    }

    /// Whether an object of this size could fit in an empty heap.
    pub fn could_hold(&self, bytes: usize) -> bool {
        bytes <= self.options.max
    }

    /// Collects, so as to make room for `wanted` bytes. `report` hears of each collection.
    ///
    /// # Safety
    /// Every thread is at a safepoint with its TLAB retired, and `roots` shows all that they hold.
    pub unsafe fn collect(
        &self,
        kind: Collection,
        wanted: usize,
        roots: &dyn Roots,
        report: &mut dyn FnMut(Report),
        unloaded: &mut dyn FnMut(&Class),
    ) {
        let spaces = &mut *self.spaces.lock();
        let is_due = |spaces: &Spaces| spaces.old.used() > spaces.sizes.old;
        let minor = kind == Collection::Minor && !is_due(spaces);
        if minor {
            report(self.run(spaces, roots, false, |spaces| {
                let start = Instant::now();
                let old = spaces.old.used();
                let used = spaces.used();
                let ages = minor::collect(spaces, roots);
                let survival = (spaces.used() - old) as f64 / (used - old).max(1) as f64;
                spaces.sizes.after_minor(&ages, survival, start.elapsed(), start - spaces.last_collection);
            }));
        }
        if !minor || is_due(spaces) {
            // As in HotSpot, an unused soft reference is kept for one second per free megabyte.
            let patience = (spaces.sizes.usable().saturating_sub(spaces.old.used()) >> 20) as i64 * 1000;
            let soft =
                if kind == Collection::LastResort { SoftPolicy::Clear } else { SoftPolicy::ClearUnusedFor(patience) };
            report(self.run(spaces, roots, true, |spaces| {
                full::collect(spaces, roots, soft, unloaded);
                spaces.sizes.after_full(spaces.old.used() + wanted, kind == Collection::Explicit);
                spaces.release_unused(kind == Collection::Explicit);
            }));
        }
    }

    fn run(&self, spaces: &mut Spaces, roots: &dyn Roots, is_full: bool, collect: impl FnOnce(&mut Spaces)) -> Report {
        let before = spaces.usage();
        let start = Instant::now();
        let young = spaces.occupied();
        if self.options.stress.is_some() {
            verify::verify(spaces, roots, is_full);
        }
        collect(spaces);
        if self.options.stress.is_some() {
            for range in &young[1..] {
                // SAFETY: the collection has emptied it. Poisoning it makes a stale reference fail,
                // and not read an old copy.
                unsafe { (range.start as *mut u8).write_bytes(0xdb, range.len()) };
            }
            verify::verify(spaces, roots, false);
        }
        // SAFETY: this is the collection, and it has finished moving objects.
        references::advance_soft_clock(&unsafe { NoSafepoint::new() });
        let (count, time) = &mut spaces.totals[usize::from(is_full)];
        let pause = start.elapsed();
        *count += 1;
        *time += pause;
        spaces.last_collection = Instant::now();
        let report = Report { is_full, before, after: spaces.usage(), pause, end: spaces.last_collection };
        spaces.history.last[usize::from(is_full)] = Some(report);
        for (index, peak) in spaces.history.peaks.iter_mut().enumerate() {
            *peak = report.after.spaces()[index].peak_with(before.spaces()[index]).peak_with(*peak);
        }
        report
    }

    pub fn history<T>(&self, body: impl FnOnce(&mut History) -> T) -> T {
        body(&mut self.spaces.lock().history)
    }

    /// Visits every object, including garbage that has not been collected yet.
    ///
    /// # Safety
    /// Every other thread is at a safepoint.
    pub unsafe fn for_each_object<'t>(&self, _: &'t NoSafepoint, mut visit: impl FnMut(ObjRef<'t>)) {
        let occupied = self.spaces.lock().occupied();
        for Range { mut start, end } in occupied {
            while start < end {
                // SAFETY: the spaces hold objects back to back, but for the unused ends of TLABs, which are zero.
                let object = Some(unsafe { ObjRef::at(start) }).filter(|object| object.class_id().0 != 0);
                start += object.map_or(8, ObjRef::bytes);
                if let Some(object) = object {
                    visit(object);
                }
            }
        }
    }

    pub fn usage(&self) -> Usage {
        self.spaces.lock().usage()
    }

    /// All of the heap's addresses, and those that are in use, in order.
    pub fn extent(&self) -> (Range<usize>, [Range<usize>; 4]) {
        let spaces = self.spaces.lock();
        (spaces.region.addresses(), spaces.occupied())
    }

    pub fn collections(&self) -> u64 {
        self.spaces.lock().totals.iter().map(|(count, _)| count).sum()
    }

    pub fn time_since_collection(&self) -> Duration {
        self.spaces.lock().last_collection.elapsed()
    }
}

impl Spaces {
    /// The used part of each space, in the order of their addresses.
    pub fn occupied(&self) -> [Range<usize>; 4] {
        [&self.old, &self.survivors[0], &self.eden, &self.survivors[1]].map(|space| space.start..space.top)
    }

    pub fn used(&self) -> usize {
        self.occupied().iter().map(Range::len).sum()
    }

    fn eden_room(&self) -> usize {
        self.sizes.eden().saturating_sub(self.eden.used()).min(self.sizes.usable().saturating_sub(self.used()))
    }

    fn take_old(&mut self, bytes: usize, limit: usize) -> Option<(Range<usize>, usize)> {
        (self.used() + bytes <= limit && self.commit_old(bytes).is_ok()).then(|| {
            let taken = self.old.take(bytes);
            self.starts.record(Base::get(), taken.0.clone());
            taken
        })
    }

    /// Allocates `bytes` in the old generation, within its target size. The caller divides them into objects, and
    /// records those in `starts`.
    pub fn take_old_within_size(&mut self, bytes: usize) -> Option<usize> {
        (self.old.used() + bytes <= self.sizes.old && self.commit_old(bytes).is_ok())
            .then(|| self.old.take(bytes).0.start)
    }

    pub fn empty_young(&mut self) {
        for space in self.survivors.iter_mut().chain([&mut self.eden]) {
            space.top = space.start;
        }
    }

    /// After a full collection, releases the pages past each space's size. If `eagerly`, the old generation also
    /// releases its free pages down to its initial size.
    fn release_unused(&mut self, eagerly: bool) {
        let old = if eagerly { self.sizes.old_initial() } else { self.sizes.old }.max(self.old.used());
        let [first, second] = &mut self.survivors;
        let survivor = self.sizes.survivor();
        for (space, keep) in
            [(&mut self.old, old), (&mut self.eden, self.sizes.eden()), (first, survivor), (second, survivor)]
        {
            let unused = (space.start + keep).next_multiple_of(PAGE)..space.untouched.next_multiple_of(PAGE);
            if !unused.is_empty() {
                space.untouched = unused.start;
                // SAFETY: the pages are past the space's objects.
                unsafe { arch::release(unused) };
            }
        }
    }

    fn usage(&self) -> Usage {
        let sizes = &self.sizes;
        let [(eden_initial, survivor_initial), (eden_max, survivor_max)] = sizes.young_limits();
        let space =
            |initial, used: usize, size: usize, max| SpaceUsage { initial, used, committed: size.max(used), max };
        // What the old generation holds beyond its maximum is reported as part of the young spaces,
        // which it was taken from.
        let old = self.old.used().min(sizes.old_max());
        let young = self.eden.used() + self.old.used() - old;
        let eden = young.min(eden_max);
        let survivor = (self.survivors[self.from].used() + young - eden).min(survivor_max);
        Usage {
            eden: space(eden_initial, eden, sizes.eden(), eden_max),
            survivor: space(survivor_initial, survivor, sizes.survivor(), survivor_max),
            old: space(sizes.old_initial(), old, sizes.old.min(sizes.old_max()), sizes.old_max()),
            minor: self.totals[0],
            full: self.totals[1],
        }
    }
}

impl Space {
    fn used(&self) -> usize {
        self.top - self.start
    }

    pub fn set_top(&mut self, top: usize) {
        self.top = top;
        self.untouched = self.untouched.max(top);
    }

    /// Takes the next `bytes`. Also returns how many at the start have been used before, and so need zeroing.
    fn take(&mut self, bytes: usize) -> (Range<usize>, usize) {
        let start = self.top;
        let written = (self.untouched - self.top).min(bytes);
        self.set_top(start + bytes);
        (start..self.top, written)
    }
}

impl SpaceUsage {
    /// This, with the greater amounts of the two.
    pub fn peak_with(self, other: SpaceUsage) -> SpaceUsage {
        SpaceUsage { used: self.used.max(other.used), committed: self.committed.max(other.committed), ..self }
    }
}

impl Usage {
    /// Eden, the survivor space and the old generation.
    pub fn spaces(&self) -> [SpaceUsage; 3] {
        [self.eden, self.survivor, self.old]
    }

    /// The three spaces together.
    pub fn total(&self) -> SpaceUsage {
        let sum = |part: fn(&SpaceUsage) -> usize| self.spaces().iter().map(part).sum();
        SpaceUsage {
            initial: sum(|space| space.initial),
            used: sum(|space| space.used),
            committed: sum(|space| space.committed),
            max: sum(|space| space.max),
        }
    }
}
