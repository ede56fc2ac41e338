//! Global references: roots that last until they are deleted, for C and for the VM itself.
//!
//! - Cells come in pages that are never freed, so a stale reference reads null or another object, never
//!   unmapped memory.
//! - Each thread keeps some free cells, so that creating and deleting take no lock.
//! - Only threads in the Java state use any of this, so the collector never sees a change half made.

use super::{ObjRef, Root};
use crate::metadata::{NoSafepoint, Ref, Slot};
use parking_lot::Mutex;
use std::cell::Cell;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    Strong,
    /// Cleared once the object is not even phantom reachable.
    Weak,
}

/// A handle to a cell. Copies stand for the same reference, and only one of them may be deleted.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Global(&'static Entry);

#[repr(C)]
struct Entry {
    slot: Slot,
    in_use: AtomicBool,
}

const PAGE_BYTES: usize = 4096;
const BATCH: usize = 32;

#[repr(C, align(4096))]
struct Page {
    may_hold_young: AtomicBool,
    entries: [Entry; PAGE_BYTES / size_of::<Entry>() - 1],
}

struct Table {
    pages: Vec<&'static Page>,
    free: Vec<Global>,
}

static TABLES: [Mutex<Table>; 2] = [const { Mutex::new(Table { pages: Vec::new(), free: Vec::new() }) }; 2];

/// A thread's free cells, for each [`Reach`].
#[derive(Default)]
pub struct GlobalCache([FreeCells; 2]);

struct FreeCells {
    count: Cell<usize>,
    cells: [Cell<Option<Global>>; 2 * BATCH],
}

impl Default for FreeCells {
    fn default() -> Self {
        FreeCells { count: Cell::new(0), cells: [const { Cell::new(None) }; 2 * BATCH] }
    }
}

impl GlobalCache {
    #[inline(always)]
    pub fn create(&self, reach: Reach, object: ObjRef) -> Global {
        let free = &self.0[reach as usize];
        let last = free.count.get().wrapping_sub(1);
        let global = match free.cells.get(last).and_then(Cell::get) {
            Some(global) => {
                free.count.set(last);
                global
            }
            None => free.refill(reach),
        };
        global.set(object);
        global.0.in_use.store(true, Relaxed);
        global
    }

    /// Deleting twice is harmless until the cell is used again.
    #[inline(always)]
    pub fn delete(&self, reach: Reach, global: Global) {
        if global.0.in_use.load(Relaxed) {
            global.0.in_use.store(false, Relaxed);
            global.0.slot.store(Ref::NULL);
            let free = &self.0[reach as usize];
            if free.count.get() >= 2 * BATCH {
                free.spill(reach, BATCH);
            }
            free.cells[free.count.get() % (2 * BATCH)].set(Some(global));
            free.count.set(free.count.get() + 1);
        }
    }
}

impl FreeCells {
    #[cold]
    fn refill(&self, reach: Reach) -> Global {
        let table = &mut *TABLES[reach as usize].lock();
        if table.free.len() < BATCH {
            let entries = std::array::from_fn(|_| Entry { slot: Slot::null(), in_use: false.into() });
            let page: &'static Page = Box::leak(Box::new(Page { may_hold_young: false.into(), entries }));
            std::ptr::from_ref(page).expose_provenance();
            table.pages.push(page);
            table.free.extend(page.entries.iter().rev().map(Global));
        }
        for cell in &self.cells[..BATCH - 1] {
            cell.set(table.free.pop());
        }
        self.count.set(BATCH - 1);
        table.free.pop().expect("the table had a whole batch")
    }

    #[cold]
    fn spill(&self, reach: Reach, keep: usize) {
        let surplus = &self.cells[keep..self.count.get()];
        TABLES[reach as usize].lock().free.extend(surplus.iter().filter_map(Cell::get));
        self.count.set(keep);
    }
}

impl Global {
    /// `None` if a weak reference has been cleared.
    #[inline(always)]
    pub fn get(self, token: &NoSafepoint) -> Option<ObjRef<'_>> {
        self.0.slot.get(token)
    }

    #[inline(always)]
    pub fn set(self, object: ObjRef) {
        self.0.slot.set(Some(object));
        // SAFETY: an entry is inside a page, which is aligned to its size.
        let page = unsafe { &*((self.address() & !(PAGE_BYTES - 1)) as *const Page) };
        // Test before storing, to avoid false sharing between threads that use the same page.
        if !page.may_hold_young.load(Relaxed) {
            page.may_hold_young.store(true, Relaxed);
        }
    }

    /// The address of the cell, which starts with its [`Slot`] and is a multiple of 4.
    #[inline(always)]
    pub fn address(self) -> usize {
        std::ptr::from_ref(self.0).expose_provenance()
    }

    /// # Safety
    /// `address` came from [`Global::address`].
    #[inline(always)]
    pub unsafe fn at(address: usize) -> Global {
        // SAFETY: cells are never freed.
        Global(unsafe { &*(address as *const Entry) })
    }

    /// Whether a cell has this address.
    pub fn exists(reach: Reach, address: usize) -> bool {
        let is_in = |page: &&Page| page.entries.as_ptr_range().contains(&(address as *const Entry));
        TABLES[reach as usize].lock().pages.iter().any(is_in)
    }

    /// Visits every cell's slot. A free one is null.
    pub fn for_each(reach: Reach, visit: impl FnMut(&Slot)) {
        for_each(reach, visit);
    }

    pub fn is_in_use(self) -> bool {
        self.0.in_use.load(Relaxed)
    }
}

pub(super) fn for_each(reach: Reach, visit: impl FnMut(&Slot)) {
    TABLES[reach as usize].lock().pages.iter().flat_map(|page| &page.entries).map(|entry| &entry.slot).for_each(visit);
}

/// Visits at least the cells that hold young objects. `visit` says whether one still does.
pub(super) fn for_each_young(reach: Reach, mut visit: impl FnMut(&Slot) -> bool) {
    for page in TABLES[reach as usize].lock().pages.iter().filter(|page| page.may_hold_young.load(Relaxed)) {
        let mut young = false;
        for entry in &page.entries {
            young |= visit(&entry.slot);
        }
        page.may_hold_young.store(young, Relaxed);
    }
}
