//! The memory of continuations' JVM stacks.
//!
//! - Stacks are cut from slabs, with no guard pages between them, since by default Linux allows a process only 65,530
//!   mappings. Overflow is detected by explicit checks, so none is needed.
//! - A continuation makes a *reservation* when it is constructed, where a failure can be thrown to the program. It
//!   takes the stack only when it first runs. That cannot fail, and likely gets a *warm* stack,
//!   whose first page is still resident.
//! - A stack's *watermark* sends the first call below it to the slow path, which lowers it. So the stack's depth is
//!   known, and the pages of a deep call can be given back when its thread parks or ends.

use super::JvmStack;
use crate::arch::{self, PAGE, Region};
use crate::settings::options;
use parking_lot::Mutex;
use std::cell::Cell;
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::LazyLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

const STACKS_IN_SLAB: usize = u64::BITS as usize;
/// At each of these numbers of stacks, the size of further ones is halved. That saves page tables, which cost a stack
/// 1/512 of its address space, however little of that it uses.
const HALVINGS: [usize; 2] = [1 << 16, 1 << 18];
/// The most free stacks that keep their pages.
const MAX_WARM: usize = 8192;
/// The address space that slabs leave to the rest of the process.
const HEADROOM: usize = 512 << 20;
/// What a parked thread costs: a page, its share of a page table, and its objects.
const BYTES_PER_THREAD: usize = 6 << 10;
/// The depth that a stack starts with, and whose pages it always keeps.
const SHALLOW: usize = 8 << 10;
/// While [`DEEP_BYTES`] is below this, stacks keep their pages, so a few threads that go deep often pay nothing for it.
const DEEP_BUDGET: usize = 32 << 20;

/// The sum of all stacks' depths beyond [`SHALLOW`].
static DEEP_BYTES: AtomicUsize = AtomicUsize::new(0);

pub(super) struct Stack {
    number: usize,
    addresses: Range<usize>,
    /// An upper bound on the bytes used, from the high end, since the stack's pages were last released.
    depth: Cell<usize>,
}

struct Slab {
    region: Region,
    /// A bit for each stack that is free and has no pages.
    cold: u64,
}

struct Pool {
    slabs: Vec<Slab>,
    /// The slabs that have a cold stack.
    open: BTreeSet<usize>,
    warm: Vec<Stack>,
    reservations: usize,
}

static POOL: Mutex<Pool> =
    Mutex::new(Pool { slabs: Vec::new(), open: BTreeSet::new(), warm: Vec::new(), reservations: 0 });

fn new_slab(index: usize) -> Option<Slab> {
    let bytes = options().stack_size >> HALVINGS.iter().filter(|&&first| index * STACKS_IN_SLAB >= first).count();
    let bytes = bytes.checked_next_multiple_of(PAGE)?.checked_add(JvmStack::SLACK)?;
    let region = Region::reserve(bytes.checked_mul(STACKS_IN_SLAB)?).ok()?;
    // Only a probe, which is unmapped at once: it fails if too little address space would be left.
    if index > 0 {
        Region::reserve(HEADROOM).ok()?;
    }
    region.avoid_huge_pages();
    Some(Slab { region, cold: u64::MAX })
}

/// False if there is no memory or no address space for one more stack.
pub(super) fn reserve() -> bool {
    static MOST: LazyLock<usize> = LazyLock::new(|| options().heap.ram() / BYTES_PER_THREAD);
    let pool = &mut *POOL.lock();
    if pool.reservations >= *MOST {
        return false;
    }
    if pool.reservations == pool.slabs.len() * STACKS_IN_SLAB {
        let Some(slab) = new_slab(pool.slabs.len()) else { return false };
        pool.open.insert(pool.slabs.len());
        pool.slabs.push(slab);
    }
    pool.reservations += 1;
    true
}

/// Gives up a reservation whose stack was never taken.
pub(super) fn cancel() {
    POOL.lock().reservations -= 1;
}

impl Stack {
    /// The caller has a reservation.
    pub fn take() -> Stack {
        let pool = &mut *POOL.lock();
        pool.warm.pop().unwrap_or_else(|| {
            let index = *pool.open.first().expect("each reservation has a stack");
            let slab = &mut pool.slabs[index];
            let place = slab.cold.trailing_zeros() as usize;
            slab.cold &= !(1 << place);
            if slab.cold == 0 {
                pool.open.remove(&index);
            }
            let bytes = (slab.region.end() - slab.region.start()) / STACKS_IN_SLAB;
            let start = slab.region.start() + place * bytes;
            Stack { number: index * STACKS_IN_SLAB + place, addresses: start..start + bytes, depth: SHALLOW.into() }
        })
    }

    /// The high end. The first stacks' bases are staggered, or their frames would all map to the same few cache sets.
    pub fn base(&self) -> usize {
        self.addresses.end - if self.number < MAX_WARM { self.number % 4 * (PAGE / 4) } else { 0 }
    }

    /// A frame whose pointer is below this has overflowed.
    pub fn limit(&self) -> usize {
        self.addresses.start + JvmStack::SLACK
    }

    pub fn watermark(&self) -> usize {
        self.limit().max(self.addresses.end - self.depth.get())
    }

    /// Lowers the watermark to `address` or further, but not past the limit.
    pub fn deepen(&self, address: usize) {
        self.set_depth(self.depth_for(address).max(self.depth.get()));
    }

    fn depth_for(&self, address: usize) -> usize {
        (self.addresses.end - address).next_power_of_two().clamp(SHALLOW, self.addresses.len())
    }

    fn set_depth(&self, depth: usize) {
        let old = self.depth.replace(depth);
        if depth != old {
            DEEP_BYTES.fetch_add(depth.wrapping_sub(old), Relaxed);
        }
    }

    /// Whether [`Stack::trim`] could have anything to do.
    #[inline]
    pub fn is_deep(&self) -> bool {
        self.depth.get() > SHALLOW
    }

    /// Releases the pages well below `lowest`, if most of the stack's depth is unused and [`DEEP_BUDGET`] is exceeded.
    ///
    /// # Safety
    /// Nothing below `lowest` is in use.
    pub unsafe fn trim(&self, lowest: usize) {
        let needed = self.depth_for(lowest);
        let is_mostly_unused = self.depth.get() > if needed == SHALLOW { SHALLOW } else { 2 * needed };
        if is_mostly_unused && DEEP_BYTES.load(Relaxed) > DEEP_BUDGET {
            // SAFETY: the caller's promise.
            unsafe { arch::release(self.addresses.start..self.addresses.end - needed) };
            self.set_depth(needed);
        }
    }

    /// Returns the stack to the pool, and ends its reservation.
    ///
    /// # Safety
    /// Nothing uses the stack's memory any more.
    pub unsafe fn give_back(self) {
        // SAFETY: the caller's promise.
        unsafe { self.trim(self.base()) };
        let pool = &mut *POOL.lock();
        pool.reservations -= 1;
        if pool.warm.len() < MAX_WARM {
            return pool.warm.push(self);
        }
        self.set_depth(SHALLOW);
        let index = self.number / STACKS_IN_SLAB;
        let slab = &mut pool.slabs[index];
        slab.cold |= 1 << (self.number % STACKS_IN_SLAB);
        // Linux frees a page table only if one call covers all of it.
        let unused = if slab.cold == u64::MAX { slab.region.start()..slab.region.end() } else { self.addresses };
        // SAFETY: the caller's promise, and the other stacks there are free.
        unsafe { arch::release(unused) };
        pool.open.insert(index);
    }
}
