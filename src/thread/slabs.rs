//! The memory of continuations' JVM stacks.
//!
//! - Stacks are cut from slabs, with no guard mappings between them, since a process may have only 65,530 mappings.
//! - A continuation makes a *reservation* when it is constructed, where a failure can be thrown to the program. It takes
//!   the stack only when it first runs, which cannot fail, and likely gets one whose first page is still there.

use super::JvmStack;
use crate::arch::{PAGE, Region};
use crate::settings::options;
use parking_lot::Mutex;
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::LazyLock;

const STACKS_IN_SLAB: usize = u64::BITS as usize;
/// After each of these numbers of stacks, they are half the size. Page tables cost a stack 1/512 of its address space,
/// however little of that it uses.
const HALVINGS: [usize; 2] = [1 << 16, 1 << 18];
/// How many free stacks keep their pages.
const MOST_WARM: usize = 8192;
/// The address space that slabs leave to the rest of the process.
const HEADROOM: usize = 512 << 20;
/// What a parked thread costs: a page, its share of a page table, and its objects.
const BYTES_PER_THREAD: usize = 6 << 10;

pub(super) struct Stack {
    number: usize,
    pub addresses: Range<usize>,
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
            Stack { number: index * STACKS_IN_SLAB + place, addresses: start..start + bytes }
        })
    }

    /// The high end. Those of the first stacks are staggered, or their frames would compete for a few of the cache's sets.
    pub fn base(&self) -> usize {
        self.addresses.end - if self.number < MOST_WARM { self.number % 4 * (PAGE / 4) } else { 0 }
    }

    /// Ends the reservation too.
    ///
    /// # Safety
    /// Nothing uses the stack's memory any more.
    pub unsafe fn give_back(self) {
        let pool = &mut *POOL.lock();
        pool.reservations -= 1;
        if pool.warm.len() < MOST_WARM {
            return pool.warm.push(self);
        }
        let index = self.number / STACKS_IN_SLAB;
        let slab = &mut pool.slabs[index];
        slab.cold |= 1 << (self.number % STACKS_IN_SLAB);
        // Linux frees a page table only if one call covers all of it.
        let unused = if slab.cold == u64::MAX { slab.region.start()..slab.region.end() } else { self.addresses };
        // SAFETY: the caller's promise, and the other stacks there are free.
        unsafe { slab.region.release(unused) };
        pool.open.insert(index);
    }
}
