//! The heap's four spaces: making them, and looking at what they hold.

use super::allocation::Window;
use super::cards::{self, ObjectStarts};
use super::full::{MarkTable, SPACE_ALIGNMENT};
use super::sizing::Sizes;
use super::space::{Space, objects_in};
use super::usage::{History, Usage};
use super::{Base, ObjRef};
use crate::arch::{self, PAGE, Reservation};
use crate::metadata::NoSafepoint;
use crate::options::HeapOptions;
use parking_lot::{Mutex, MutexGuard};
use std::io;
use std::ops::Range;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

pub struct Heap {
    /// Only [`Heap::lock`] takes this.
    spaces: Mutex<Spaces>,
    pub(super) window: Window,
    pub(super) options: &'static HeapOptions,
}

pub(super) struct Spaces {
    pub region: Reservation,
    pub old: Space,
    pub eden: Space,
    pub survivors: [Space; 2],
    /// Which survivor space is occupied. The other has at most some pinned arrays.
    pub from: usize,
    /// How many arrays the last collection left in Eden, and their bytes.
    pub pinned_in_eden: (usize, usize),
    pub starts: &'static ObjectStarts,
    pub marks: MarkTable,
    pub sizes: Sizes,
    /// For minor and for full collections: the count, and the total time.
    pub totals: [(u64, Duration); 2],
    pub last_collection: Instant,
    pub history: History,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SpaceName {
    Old,
    Eden,
    Survivor,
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
        let mut end: usize = 0;
        // The first page is where null points.
        let offsets = [PAGE + options.old_addresses(), survivor_bytes, eden_bytes, survivor_bytes].map(|bytes| {
            let start = end.next_multiple_of(SPACE_ALIGNMENT);
            end = start + bytes;
            start.max(PAGE)..end
        });
        // `commit` takes a page past the end of each space.
        let region = Reservation::with_gap_above(cards::TABLE_BYTES + end + PAGE)?;
        let base = region.addresses().start + cards::TABLE_BYTES;
        // SAFETY: there is no heap yet, as asserted above.
        unsafe { Base::set(base) };

        let starts = &*Box::leak(Box::new(ObjectStarts::new(offsets[0].end)?));
        let [old, first, eden, second] = offsets.map(|offsets| {
            region.prefer_huge_pages(base + offsets.start + SMALL_PAGES..base + offsets.end);
            Space::new(base + offsets.start..base + offsets.end, (offsets.start == PAGE).then_some(starts))
        });
        let mut spaces = Spaces {
            region,
            old,
            eden,
            survivors: [first, second],
            from: 0,
            pinned_in_eden: (0, 0),
            starts,
            marks: MarkTable::new(end)?,
            sizes,
            totals: Default::default(),
            last_collection: Instant::now(),
            history: History::default(),
        };
        spaces.commit_first_pages()?;
        // Boot allocates at least this much.
        arch::populate(spaces.eden.start..spaces.eden.start + eden_bytes.min(192 << 10));
        HEAP.get_or_init(|| Heap { spaces: spaces.into(), window: Window::default(), options });
        Ok(())
    }

    /// Locks the spaces, and closes Eden's window so that their figures are exact.
    pub(super) fn lock(&self) -> MutexGuard<'_, Spaces> {
        let mut spaces = self.spaces.lock();
        if let Some(unused) = self.window.close() {
            // SAFETY: no thread has taken it, and none can now.
            unsafe { spaces.eden.give_back(unused) };
            spaces.eden.note_written();
        }
        spaces
    }

    pub fn history<T>(&self, body: impl FnOnce(&mut History) -> T) -> T {
        body(&mut self.lock().history)
    }

    /// Visits every object, including garbage that has not been collected yet.
    ///
    /// # Safety
    /// Every other thread is at a safepoint.
    pub unsafe fn for_each_object<'t>(&self, _: &'t NoSafepoint, visit: impl FnMut(ObjRef<'t>)) {
        let occupied = self.lock().occupied();
        // SAFETY: no thread is making an object, so each range is whole objects and fillers.
        occupied.into_iter().flat_map(|addresses| unsafe { objects_in(addresses) }).for_each(visit);
    }

    pub fn usage(&self) -> Usage {
        self.lock().usage()
    }

    /// All of the heap's addresses, and those that are in use, in order.
    pub fn extent(&self) -> (Range<usize>, Vec<Range<usize>>) {
        let spaces = self.lock();
        (spaces.region.addresses(), spaces.occupied())
    }

    pub fn space_of(&self, object: ObjRef) -> SpaceName {
        let spaces = self.lock();
        match object.address() {
            address if address < spaces.young_start() => SpaceName::Old,
            address if spaces.eden.bounds().contains(&address) => SpaceName::Eden,
            _ => SpaceName::Survivor,
        }
    }

    pub fn collections(&self) -> u64 {
        self.lock().totals.iter().map(|(count, _)| count).sum()
    }

    pub fn time_since_collection(&self) -> Duration {
        self.lock().last_collection.elapsed()
    }
}

impl Spaces {
    /// In the order of their addresses.
    pub fn all(&self) -> [&Space; 4] {
        [&self.old, &self.survivors[0], &self.eden, &self.survivors[1]]
    }

    pub fn young_start(&self) -> usize {
        self.survivors[0].start
    }

    /// The ranges that hold objects, in order.
    pub fn occupied(&self) -> Vec<Range<usize>> {
        self.all().into_iter().flat_map(Space::occupied).collect()
    }

    pub fn used(&self) -> usize {
        self.all().into_iter().map(Space::used).sum()
    }

    pub fn young_used(&self) -> usize {
        self.used() - self.old.used()
    }

    pub fn empty_eden(&mut self, pinned: &[Range<usize>]) {
        self.eden.empty_except(pinned);
        self.pinned_in_eden = (self.eden.pinned_count(), self.eden.used());
    }
}
