//! The table that leads from an object's header to its class.

use super::{Class, ClassRef};
use parking_lot::Mutex;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Relaxed, Release};

/// The class word of an object's header: an index, whether instances are finalized, and a generation.
///
/// An index is used again after its class unloads, but with a new generation. So no two classes ever
/// have one ID, and inline caches need no clearing. No class has the ID 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct ClassId(pub u32);

const CAPACITY: usize = 1 << 22;
const FINALIZED: u32 = CAPACITY as u32;
const GENERATION: u32 = FINALIZED << 1;

static CLASSES: [AtomicPtr<Class>; CAPACITY] = [const { AtomicPtr::new(std::ptr::null_mut()) }; CAPACITY];

struct Unused {
    next_index: u32,
    recycled: Vec<u32>,
}

static UNUSED: Mutex<Unused> = Mutex::new(Unused { next_index: 1, recycled: Vec::new() });

impl ClassId {
    pub const INDEX: u32 = CAPACITY as u32 - 1;
    pub const FINALIZED: u32 = FINALIZED;

    /// The address of the table. It also points entry 0 at zeroed memory, since a load through null reads the ID 0.
    pub fn table() -> usize {
        static NOTHING: [u64; size_of::<Class>() / 8] = [0; _];
        CLASSES[0].store(NOTHING.as_ptr().cast_mut().cast(), Relaxed);
        CLASSES.as_ptr().expose_provenance()
    }

    #[inline(always)]
    fn entry(self) -> &'static AtomicPtr<Class> {
        &CLASSES[self.0 as usize % CAPACITY]
    }

    /// # Safety
    /// The ID is from the header of a live object, or has been loaded since the last safepoint. The class lasts past the
    /// next one only if something keeps it.
    #[inline(always)]
    pub unsafe fn class(self) -> ClassRef {
        // SAFETY: an object keeps its class loaded.
        unsafe { &*self.entry().load(Relaxed) }
    }

    /// Whether a loaded class has this ID. Only for use while no collection can unload one.
    pub fn is_loaded(self) -> bool {
        // SAFETY: an entry is cleared before its class is freed, which happens only while the world is stopped.
        self.0 & Self::INDEX != 0
            && unsafe { self.entry().load(Relaxed).as_ref() }.is_some_and(|class| class.id == self)
    }

    #[inline(always)]
    pub fn has_finalizer(self) -> bool {
        self.0 & FINALIZED != 0
    }

    /// `None` if the table is full.
    pub(super) fn register(class: *mut Class, has_finalizer: bool) -> Option<ClassId> {
        let unused = &mut *UNUSED.lock();
        let bits = unused.recycled.pop().or_else(|| {
            let index = Some(unused.next_index).filter(|&index| (index as usize) < CAPACITY)?;
            unused.next_index += 1;
            Some(index)
        })?;
        let id = ClassId(bits | if has_finalizer { FINALIZED } else { 0 });
        id.entry().store(class, Release);
        Some(id)
    }

    /// Frees the ID of a class that no instance and no cache has seen,
    /// so that it can be reused without a new generation.
    pub(super) fn give_back(self) {
        self.entry().store(std::ptr::null_mut(), Relaxed);
        UNUSED.lock().recycled.push(self.0 & !FINALIZED);
    }

    pub(super) fn unregister(self) {
        self.entry().store(std::ptr::null_mut(), Relaxed);
        // An index whose generations have run out is never used again.
        if let Some(next) = (self.0 & !FINALIZED).checked_add(GENERATION) {
            UNUSED.lock().recycled.push(next);
        }
    }
}
